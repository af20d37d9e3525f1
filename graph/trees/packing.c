#include "graph/trees/packing.h"

#include <stdlib.h>

#include "spec/base/integers.h"

typedef struct packer {
    arena *memory;
    const tree_attrs *lists;
    const ensemble *trees;

    uint32_t *features; /* those used, in order */
    uint32_t feature_count;
    uint32_t *columns; /* for each branch, the place of its feature among those */
    double *cuts;      /* NULL for an f32 input */
    uint32_t *cut_starts;

    forest_node *nodes;
    uint32_t node_count;
    forest_vote *votes;
    uint32_t vote_count;
    forest_node *heads; /* for each linked node, what a parent holds for it */
    uint32_t *depths;
    uint32_t *member_keys; /* of one branch at a time */
} packer;

static int compare_words(const void *left, const void *right)
{
    uint32_t a = *(const uint32_t *)left;
    uint32_t b = *(const uint32_t *)right;
    return (a > b) - (a < b);
}

static int compare_doubles(const void *left, const void *right)
{
    double a = *(const double *)left;
    double b = *(const double *)right;
    return (a > b) - (a < b);
}

/* Returns how many are left. */
static uint32_t sort_distinct(void *items, uint32_t count, size_t size, int (*compare)(const void *, const void *))
{
    qsort(items, count, size, compare);
    char *bytes = items;
    uint32_t kept = 0;
    for (uint32_t i = 0; i < count; i++) {
        if (kept == 0 || compare(bytes + (kept - 1) * size, bytes + i * size) != 0)
            memmove(bytes + kept++ * size, bytes + i * size, size);
    }
    return kept;
}

/* ---- Features and their keys ---- */

static void list_features(packer *job)
{
    const ensemble *trees = job->trees;
    job->features = ARENA_ARRAY(job->memory, uint32_t, (size_t)trees->node_count);
    job->columns = ARENA_ARRAY(job->memory, uint32_t, (size_t)trees->node_count);
    for (int32_t i = 0; i < trees->node_count; i++) {
        if (trees->nodes[i].mode != NODE_LEAF)
            job->features[job->feature_count++] = (uint32_t)trees->nodes[i].feature;
    }
    job->feature_count = sort_distinct(job->features, job->feature_count, sizeof(uint32_t), compare_words);
    for (int32_t i = 0; i < trees->node_count; i++) {
        uint32_t feature = (uint32_t)trees->nodes[i].feature;
        const uint32_t *found = bsearch(&feature, job->features, job->feature_count, sizeof feature, compare_words);
        job->columns[i] = found ? (uint32_t)(found - job->features) : 0;
    }
}

static void list_cuts(packer *job)
{
    const ensemble *trees = job->trees;
    double *grouped = ARENA_ARRAY(job->memory, double, (size_t)trees->value_count);
    uint32_t *ends = ARENA_ARRAY(job->memory, uint32_t, job->feature_count + 2);
    for (int32_t i = 0; i < trees->node_count; i++)
        ends[job->columns[i] + 1] += (uint32_t)trees->nodes[i].value_count;
    for (uint32_t column = 0; column < job->feature_count; column++)
        ends[column + 1] += ends[column];
    /* Each of ends starts where its feature does, and moves on as that is filled. */
    for (int32_t i = 0; i < trees->node_count; i++) {
        for (int32_t at = 0; at < trees->nodes[i].value_count; at++)
            grouped[ends[job->columns[i]]++] = trees->values[trees->nodes[i].first_value + at];
    }

    job->cuts = grouped;
    job->cut_starts = ARENA_ARRAY(job->memory, uint32_t, job->feature_count + 1);
    for (uint32_t column = 0, begin = 0; column < job->feature_count; begin = ends[column++]) {
        uint32_t count = sort_distinct(grouped + begin, ends[column] - begin, sizeof(double), compare_doubles);
        memmove(job->cuts + job->cut_starts[column], grouped + begin, count * sizeof(double));
        job->cut_starts[column + 1] = job->cut_starts[column] + count;
    }
}

/* The keys of the nearest inputs on each side of a number. They are the same if an input can equal it. */
typedef struct key_bracket {
    uint32_t at_most, at_least;
} key_bracket;

static key_bracket keys_around(const packer *job, int32_t branch, int32_t value)
{
    double number = job->trees->values[job->trees->nodes[branch].first_value + value];
    if (job->cuts) {
        const uint32_t *starts = job->cut_starts + job->columns[branch];
        uint32_t key = key_of_double(number, job->cuts + starts[0], starts[1] - starts[0]);
        return (key_bracket){key, key};
    }
    float nearest = (float)number;
    uint32_t key = key_of_float(nearest);
    return (key_bracket){key - (nearest > number), key + (nearest < number)};
}

/* ---- Nodes ---- */

/* A test, whose two children come next. */
static forest_node add_test(packer *job, int32_t branch, uint32_t low, uint32_t high)
{
    job->node_count += 2;
    return (forest_node){low, high - low, job->columns[branch] * FOREST_LANES, job->node_count - 2};
}

static void place(packer *job, uint32_t slot, int32_t node)
{
    job->nodes[slot] = job->heads[node];
    if (job->trees->nodes[node].mode == NODE_LEAF)
        job->nodes[slot].child = slot;
}

static forest_node add_last_test(packer *job, int32_t branch, uint32_t low, uint32_t high)
{
    const tree_node *source = &job->trees->nodes[branch];
    forest_node test = add_test(job, branch, low, high);
    bool negated = source->mode == BRANCH_NEQ;
    place(job, test.child, source->children[negated]);
    place(job, test.child + 1, source->children[!negated]);
    return test;
}

static forest_node add_comparison(packer *job, int32_t branch)
{
    const tree_node *source = &job->trees->nodes[branch];
    key_bracket keys = keys_around(job, branch, 0);
    if (source->mode == BRANCH_LEQ || source->mode == BRANCH_LT)
        return add_last_test(job, branch, source->takes_missing ? MISSING_KEY : FIRST_KEY,
                             source->mode == BRANCH_LEQ ? keys.at_most : keys.at_least - 1);
    return add_last_test(job, branch, source->mode == BRANCH_GTE ? keys.at_least : keys.at_most + 1,
                         source->takes_missing ? MISSING_KEY : UNUSED_KEY);
}

/* A binary search of the sorted keys. */
static forest_node add_search(packer *job, int32_t branch, const uint32_t *keys, uint32_t count)
{
    if (count == 1)
        return add_last_test(job, branch, keys[0], keys[0]);
    uint32_t half = count / 2;
    forest_node test = add_test(job, branch, MISSING_KEY, keys[half] - 1);
    job->nodes[test.child] = add_search(job, branch, keys, half);
    job->nodes[test.child + 1] = add_search(job, branch, keys + half, count - half);
    return test;
}

/* Lists the keys that equal one of the branch's values, and returns their count, which is never 0. */
static uint32_t list_member_keys(packer *job, int32_t branch)
{
    const tree_node *source = &job->trees->nodes[branch];
    uint32_t count = 0;
    /* NaN differs from everything, so it always passes BRANCH_NEQ. */
    if (source->takes_missing && source->mode != BRANCH_NEQ)
        job->member_keys[count++] = MISSING_KEY;
    for (int32_t i = 0; i < source->value_count; i++) {
        key_bracket keys = keys_around(job, branch, i);
        if (keys.at_most == keys.at_least)
            job->member_keys[count++] = keys.at_most;
    }
    if (count == 0)
        job->member_keys[count++] = UNUSED_KEY;
    return sort_distinct(job->member_keys, count, sizeof(uint32_t), compare_words);
}

static bool compares_order(const tree_node *branch)
{
    return branch->mode <= BRANCH_GT && branch->value_count == 1;
}

static void add_branch(packer *job, int32_t branch)
{
    const tree_node *source = &job->trees->nodes[branch];
    job->depths[branch] = 1 + (uint32_t)max_i64(job->depths[source->children[0]], job->depths[source->children[1]]);
    if (compares_order(source)) {
        job->heads[branch] = add_comparison(job, branch);
        return;
    }
    uint32_t count = list_member_keys(job, branch);
    job->heads[branch] = add_search(job, branch, job->member_keys, count);
    for (uint32_t reach = 1; reach < count; reach *= 2)
        job->depths[branch]++;
}

/* Exporters give a leaf a weight for every class, and most are zero. */
static void add_leaf(packer *job, int32_t leaf)
{
    const tree_attrs *lists = job->lists;
    uint32_t first = job->vote_count;
    for (int32_t at = job->trees->nodes[leaf].first_vote; at != NO_VOTE; at = job->trees->next_votes[at]) {
        forest_vote vote = {tensor_number(lists->vote_weights, at), (uint32_t)tensor_integer(lists->vote_targets, at),
                            .more = true};
        if (vote.weight != neutral_vote(lists->rule))
            job->votes[job->vote_count++] = vote;
    }
    if (job->vote_count == first)
        job->votes[job->vote_count++] = (forest_vote){neutral_vote(lists->rule)};
    job->votes[job->vote_count - 1].more = false;
    job->heads[leaf] = (forest_node){first, LEAF_SPAN};
}

/* ---- Trees ---- */

static void reserve_tables(packer *job)
{
    const ensemble *trees = job->trees;
    size_t nodes = (size_t)trees->root_count;
    size_t votes = (size_t)list_length(job->lists->vote_weights);
    for (const tree_node *node = trees->nodes; node < trees->nodes + trees->node_count; node++) {
        if (node->mode == NODE_LEAF)
            votes += node->first_vote == NO_VOTE;
        else
            nodes += compares_order(node) ? 2 : 2 + 4 * (size_t)node->value_count;
    }
    job->nodes = ARENA_ARRAY(job->memory, forest_node, nodes);
    job->votes = ARENA_ARRAY(job->memory, forest_vote, votes);
    job->heads = ARENA_ARRAY(job->memory, forest_node, (size_t)trees->node_count);
    job->depths = ARENA_ARRAY(job->memory, uint32_t, (size_t)trees->node_count);
    job->member_keys = ARENA_ARRAY(job->memory, uint32_t, (size_t)trees->value_count + 1);
}

static void add_node(packer *job, int32_t node)
{
    if (job->trees->nodes[node].mode == NODE_LEAF)
        add_leaf(job, node);
    else
        add_branch(job, node);
}

/* Children come before their parents, and a subtree lies together. The roots come first, as every row reads them. */
static forest_tree *add_trees(packer *job)
{
    const ensemble *trees = job->trees;
    job->node_count = (uint32_t)trees->root_count;
    for (int32_t i = trees->node_count; i-- > 0;)
        add_node(job, trees->order[i]);
    forest_tree *packed = ARENA_ARRAY(job->memory, forest_tree, (size_t)trees->root_count);
    for (uint32_t i = 0; i < (uint32_t)trees->root_count; i++) {
        place(job, i, trees->roots[i]);
        packed[i] = (forest_tree){i, job->depths[trees->roots[i]]};
    }
    return packed;
}

static tensor table_of(clika_dtype dtype, void *items, int64_t count, size_t size)
{
    return (tensor){dtype, 2, {count, (int64_t)(size / dtype_size(dtype))}, items};
}

packed_forest pack_forest(arena *memory, const tree_attrs *lists, const ensemble *trees, clika_dtype dtype)
{
    packer job = {memory, lists, trees};
    list_features(&job);
    if (dtype == CLIKA_F64)
        list_cuts(&job);
    reserve_tables(&job);
    forest_tree *roots = add_trees(&job);

    packed_forest packed = {.least_features = job.feature_count ? (int64_t)job.features[job.feature_count - 1] + 1 : 0};
    packed.tables[FOREST_NODES] = table_of(CLIKA_U32, job.nodes, job.node_count, sizeof *job.nodes);
    packed.tables[FOREST_TREES] = table_of(CLIKA_U32, roots, trees->root_count, sizeof *roots);
    packed.tables[FOREST_VOTES] = table_of(CLIKA_U64, job.votes, job.vote_count, sizeof *job.votes);
    packed.tables[FOREST_FEATURES] = (tensor){CLIKA_U32, 1, {job.feature_count}, job.features};
    if (job.cuts) {
        packed.tables[FOREST_CUTS] = (tensor){CLIKA_F64, 1, {job.cut_starts[job.feature_count]}, job.cuts};
        packed.tables[FOREST_CUT_STARTS] = (tensor){CLIKA_U32, 1, {job.feature_count + 1}, job.cut_starts};
    }
    return packed;
}
