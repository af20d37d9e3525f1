/* The one form of every tree ensemble, as clika.Forest takes it.
 *
 * Each feature becomes a key: an unsigned number in the features' order, with NaN first. Every kind of branch is then
 * one test, whether the key lies in a range that may wrap around, so a step down a tree needs no jump.
 */
#pragma once

#include <math.h>
#include <stdint.h>
#include <string.h>

/* This many rows, or trees, are walked at once. The keys of so many rows lie together, feature by feature. */
enum { FOREST_LANES = 8 };

/* Numbers have the keys from FIRST_KEY up, and all are below UNUSED_KEY. */
enum { MISSING_KEY = 0, FIRST_KEY = 1 };
#define UNUSED_KEY UINT32_MAX

/* A leaf takes every key and is its own child, so walking on from it does no harm. */
#define LEAF_SPAN UINT32_MAX

typedef struct forest_node {
    uint32_t low, span; /* the range is low to low + span; in a leaf, low is the index of its first vote */
    uint32_t key;       /* the place of its feature among those used, times FOREST_LANES */
    uint32_t child;     /* for a key in the range; the node after that is for the others */
} forest_node;

typedef struct forest_tree {
    uint32_t root;
    uint32_t depth; /* no leaf is more steps away */
} forest_tree;

/* Every leaf has one at least. */
typedef struct forest_vote {
    double weight;
    uint32_t target;
    uint32_t more; /* whether the next vote is this leaf's too */
} forest_vote;

/* Values are those of TreeEnsemble's attribute. */
typedef enum vote_rule { VOTES_AVERAGE, VOTES_SUM, VOTES_MIN, VOTES_MAX } vote_rule;

/* What changes no tally. */
static inline double neutral_vote(vote_rule rule)
{
    return rule == VOTES_MIN || rule == VOTES_MAX ? NAN : 0;
}

static inline uint32_t key_of_float(float number)
{
    uint32_t bits;
    memcpy(&bits, &number, sizeof bits);
    uint32_t middle = UINT32_C(1) << 31;
    uint32_t magnitude = bits & ~middle;
    uint32_t key = bits & middle ? middle - magnitude : middle + magnitude;
    return isnan(number) ? MISSING_KEY : key;
}

/* A double has too many bits, so its key is its place among the sorted values that its feature is tested against. */
static inline uint32_t key_of_double(double number, const double *cuts, uint32_t count)
{
    if (isnan(number))
        return MISSING_KEY;
    uint32_t below = 0;
    for (uint32_t left = count; left > 1; left -= left / 2)
        below += cuts[below + left / 2] < number ? left / 2 : 0;
    below += below < count && cuts[below] < number;
    return FIRST_KEY + 2 * below + (below < count && cuts[below] == number);
}

/* Of clika.Forest, which takes x [rows, features] to [rows, targets]. */
typedef struct forest_attrs {
    int64_t least_features, targets;
    vote_rule rule;
    int32_t gives_f64;
} forest_attrs;

enum {
    FOREST_INPUT,
    FOREST_NODES,      /* these three hold the structs above */
    FOREST_TREES,      /* [trees, 2] */
    FOREST_VOTES,      /* [votes, 2] */
    FOREST_FEATURES,   /* those that some branch tests */
    FOREST_BASE,       /* added to the first targets */
    FOREST_CUTS,       /* only for an f64 input: those of each used feature in turn */
    FOREST_CUT_STARTS, /* where each feature's begin, and the last one's end */
    FOREST_INPUT_COUNT
};
