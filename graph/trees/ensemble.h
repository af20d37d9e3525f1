/* An ensemble's lists, linked into trees and checked: every index is in range, and no path comes back to a node. */
#pragma once

#include "spec/operators/trees.h"

enum { NO_VOTE = -1 };

/* Trees may share nodes. */
typedef struct tree_node {
    node_mode mode;
    bool takes_missing; /* NaN passes the test */
    int32_t feature;
    int32_t children[2];              /* for a test that holds, then for one that fails */
    int32_t first_value, value_count; /* a branch's threshold or members; none is NaN */
    int32_t first_vote;               /* a leaf's, or NO_VOTE */
} tree_node;

typedef struct ensemble {
    tree_node *nodes;
    int32_t node_count;
    int32_t *order; /* every node, each before its children */
    int32_t *roots;
    int32_t root_count;
    double *values;
    int32_t value_count;
    int32_t *next_votes; /* for each vote, the next of the same leaf, or NO_VOTE */
} ensemble;

/* The result lives in memory. */
clika_status ensemble_link(arena *memory, const tree_attrs *lists, ensemble *linked, clika_error *error);
