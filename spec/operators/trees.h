/* Ensembles of decision trees. All become clika.Forest: see spec/lowering/forest.h. */
#pragma once

#include "spec/lowering/forest.h"
#include "spec/operators/classical.h"

/* Up to BRANCH_MEMBER, values are those of TreeEnsemble's attribute. */
typedef enum node_mode {
    BRANCH_LEQ,
    BRANCH_LT,
    BRANCH_GTE,
    BRANCH_GT,
    BRANCH_EQ,
    BRANCH_NEQ,
    BRANCH_MEMBER,
    NODE_LEAF
} node_mode;

/* The lists of all three operators. Their lengths agree, and their contents are not checked yet. */
typedef struct tree_attrs {
    scoring_attrs scoring;
    vote_rule rule;
    int64_t targets;
    const tensor *base; /* for the first targets */

    /* For each node. children[0] is for a test that holds, and missing may be empty. */
    const tensor *modes, *features, *thresholds, *missing, *children[2];
    const tensor *vote_targets, *vote_weights;

    /* The older two name a node by a pair of ids. */
    const tensor *tree_ids, *node_ids, *vote_tree_ids, *vote_node_ids;
    /* TreeEnsemble counts branches and leaves apart, and each leaf is one vote. NULL in the older two. */
    const tensor *roots, *child_is_leaf[2], *members;
} tree_attrs;
