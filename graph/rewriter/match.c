#include "graph/rewriter/match.h"

#include <string.h>

node *match_root(const match *m)
{
    return m->root;
}

void *decline(const match *m, const char *reason)
{
    if (m->observer && m->observer->declined)
        m->observer->declined(m->observer, m->rule, m->root->name, reason);
    return NULL;
}

int match_name_index(const match *m, const char *name)
{
    for (int i = 0; i < m->name_count; i++) {
        if (strcmp(m->names[i].name, name) == 0)
            return i;
    }
    return -1;
}

value *matched(const match *m, const char *name)
{
    int index = match_name_index(m, name);
    return index < 0 ? NULL : m->names[index].bound;
}

node *matched_node(const match *m, const char *name)
{
    value *bound = matched(m, name);
    return bound ? bound->producer : NULL;
}
