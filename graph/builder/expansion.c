#include "graph/builder/expansion.h"

#include <string.h>

#define EXPANSIONS(table) extern const expansion table[];
#include "graph/builder/expansion_tables.inc"
#undef EXPANSIONS

static const expansion *const tables[] = {
#define EXPANSIONS(table) table,
#include "graph/builder/expansion_tables.inc"
#undef EXPANSIONS
    NULL,
};

const expansion *find_expansion(const char *name)
{
    for (const expansion *const *table = tables; *table; table++) {
        for (const expansion *row = *table; row->name; row++) {
            if (row->name[0] == name[0] && strcmp(row->name, name) == 0)
                return row;
        }
    }
    return NULL;
}
