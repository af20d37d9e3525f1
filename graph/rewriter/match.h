/* The nodes and values that a pattern was found at. */
#pragma once

#include "graph/ir/ir.h"

enum { MAX_MATCHED_NAMES = 24, MAX_MATCHED_NODES = 24 };

typedef struct match {
    node *root;
    struct {
        const char *name;
        value *bound;
    } names[MAX_MATCHED_NAMES];
    int name_count;
    node *consumed[MAX_MATCHED_NODES]; /* the root, and the inner nodes that must go with it */
    int consumed_count;
} match;

node *match_root(const match *m);
/* The value that a name stands for; NULL when it is absent. */
value *matched(const match *m, const char *name);
/* The node whose output that is. */
node *matched_node(const match *m, const char *name);

/* -1 when the match has no such name. */
int match_name_index(const match *m, const char *name);
