/* The nodes and values that a pattern was found at. */
#pragma once

#include "graph/ir/ir.h"

enum { MAX_MATCHED_NAMES = 24, MAX_MATCHED_NODES = 24 };

typedef struct match {
    node *root;
    const char *rule;
    graph_observer *observer; /* or NULL */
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

/* How a guard says no. It gives NULL, which serves as false too:
 *     if (groups != channels)
 *         return decline(m, "the convolution is not depthwise");
 * Each guard has that form, tests one condition, and has a literal reason that no other guard gives. */
void *decline(const match *m, const char *reason);

/* -1 when the match has no such name. */
int match_name_index(const match *m, const char *name);
