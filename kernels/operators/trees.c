/* Walks several paths at once, so that their loads overlap: a group of rows through one tree, or one row through a
 * group of trees. Either way a row's votes are tallied in the order of the trees, and in doubles. */
#include "kernels/kernel.h"
#include "spec/lowering/forest.h"

/* A block of rows goes through a tree while that is in the cache, and the block's own keys must stay there too. */
enum { BLOCK_BYTES = 64 << 10, MAX_BLOCK_GROUPS = 64 };
enum { CYCLES_PER_TREE = 24, CYCLES_PER_KEY = 2 };

typedef struct forest {
    const kernel_call *call;
    const forest_attrs *attrs;
    const forest_node *nodes;
    const forest_tree *trees;
    const forest_vote *votes;
    int64_t tree_count, feature_count;
} forest;

/* ---- Scratch: a block's tallies, then its keys ---- */

/* Leaves read a key too, so there is always one. */
static int64_t keys_per_row(int64_t features)
{
    return max_i64(features, 1);
}

static int64_t group_bytes(int64_t features, int64_t targets)
{
    return FOREST_LANES * (keys_per_row(features) * (int64_t)sizeof(uint32_t) + targets * (int64_t)sizeof(double));
}

static int64_t block_groups(int64_t features, int64_t targets)
{
    return clamp_i64(BLOCK_BYTES / group_bytes(features, targets), 1, MAX_BLOCK_GROUPS);
}

static scratch_need forest_scratch(const kernel_site *site)
{
    int64_t features = site->inputs[FOREST_FEATURES]->shape[0].constant;
    int64_t targets = ((const forest_attrs *)site->attrs)->targets;
    extent groups = extent_ceil_div(site->inputs[FOREST_INPUT]->shape[0], extent_of(FOREST_LANES));
    groups = extent_min(groups, extent_of(block_groups(features, targets)));
    return (scratch_need){.per_worker = extent_times(groups, group_bytes(features, targets))};
}

/* ---- Keys ---- */

static uint32_t *keys_of_row(const forest *job, uint32_t *block_keys, int64_t row)
{
    int64_t lane = row % FOREST_LANES;
    return block_keys + (row - lane) * keys_per_row(job->feature_count) + lane;
}

static void make_keys(const forest *job, int64_t row, uint32_t *keys)
{
    const tensor *x = job->call->inputs[FOREST_INPUT];
    const uint32_t *features = job->call->inputs[FOREST_FEATURES]->data;
    keys[0] = MISSING_KEY;
    if (x->dtype == CLIKA_F32) {
        const float *numbers = (const float *)x->data + row * x->shape[1];
        for (int64_t i = 0; i < job->feature_count; i++)
            keys[i * FOREST_LANES] = key_of_float(numbers[features[i]]);
        return;
    }
    const double *numbers = (const double *)x->data + row * x->shape[1];
    const double *cuts = job->call->inputs[FOREST_CUTS]->data;
    const uint32_t *starts = job->call->inputs[FOREST_CUT_STARTS]->data;
    for (int64_t i = 0; i < job->feature_count; i++)
        keys[i * FOREST_LANES] = key_of_double(numbers[features[i]], cuts + starts[i], starts[i + 1] - starts[i]);
}

/* ---- Walking ---- */

/* Takes each lane from a node to its leaf. lane_stride is 1 if each has a row of its own, and 0 if they share one. */
__attribute__((always_inline)) static inline void descend(const forest_node *nodes, const uint32_t *keys,
                                                          size_t lane_stride, uint32_t depth, uint32_t *at)
{
    for (; depth > 0; depth--) {
        uint32_t common_span = LEAF_SPAN;
#pragma GCC unroll 8
        for (size_t lane = 0; lane < FOREST_LANES; lane++) {
            const forest_node *node = &nodes[at[lane]];
            common_span &= node->span;
            at[lane] = node->child + (keys[node->key + lane * lane_stride] - node->low > node->span);
        }
        if (common_span == LEAF_SPAN)
            return;
    }
}

__attribute__((always_inline)) static inline void tally(const forest_vote *vote, vote_rule rule, double *tallies)
{
    do {
        double *total = &tallies[vote->target];
        if (rule == VOTES_SUM || rule == VOTES_AVERAGE)
            *total += vote->weight;
        else if (isnan(*total) || (rule == VOTES_MIN ? vote->weight < *total : vote->weight > *total))
            *total = vote->weight;
    } while (vote++->more);
}

static void walk_group(const forest *job, forest_tree tree, const uint32_t *keys, double *tallies)
{
    uint32_t at[FOREST_LANES];
    for (int lane = 0; lane < FOREST_LANES; lane++)
        at[lane] = tree.root;
    descend(job->nodes, keys, 1, tree.depth, at);
#pragma GCC unroll 8
    for (int lane = 0; lane < FOREST_LANES; lane++)
        tally(&job->votes[job->nodes[at[lane]].low], job->attrs->rule, tallies + lane * job->attrs->targets);
}

static void walk_row(const forest *job, const uint32_t *keys, double *tallies)
{
    for (int64_t first = 0; first < job->tree_count; first += FOREST_LANES) {
        int64_t count = min_i64(job->tree_count - first, FOREST_LANES);
        uint32_t at[FOREST_LANES];
        uint32_t depth = 0;
        for (int lane = 0; lane < FOREST_LANES; lane++) {
            const forest_tree *tree = &job->trees[first + min_i64(lane, count - 1)];
            at[lane] = tree->root;
            depth = (uint32_t)max_i64(depth, tree->depth);
        }
        descend(job->nodes, keys, 0, depth, at);
        for (int lane = 0; lane < count; lane++)
            tally(&job->votes[job->nodes[at[lane]].low], job->attrs->rule, tallies);
    }
}

/* ---- Blocks of rows ---- */

static void write_scores(const forest *job, int64_t row, const double *tallies)
{
    const forest_attrs *attrs = job->attrs;
    const tensor *base = job->call->inputs[FOREST_BASE];
    void *scores = job->call->outputs[0]->data;
    for (int64_t target = 0; target < attrs->targets; target++) {
        double score = tallies[target];
        if (attrs->rule == VOTES_AVERAGE)
            score /= (double)max_i64(job->tree_count, 1);
        else if (attrs->rule != VOTES_SUM && isnan(score))
            score = 0;
        if (target < base->shape[0])
            score += ((const double *)base->data)[target];
        if (attrs->gives_f64)
            ((double *)scores)[row * attrs->targets + target] = score;
        else
            ((float *)scores)[row * attrs->targets + target] = (float)score;
    }
}

static void run_block(const forest *job, int64_t first, int64_t rows, double *tallies)
{
    int64_t targets = job->attrs->targets;
    uint32_t *keys = (uint32_t *)(tallies + rows * targets);
    for (int64_t i = 0; i < rows * targets; i++)
        tallies[i] = neutral_vote(job->attrs->rule);
    for (int64_t row = 0; row < rows; row++)
        make_keys(job, first + row, keys_of_row(job, keys, row));

    int64_t grouped = rows - rows % FOREST_LANES;
    for (int64_t tree = 0; grouped && tree < job->tree_count; tree++) {
        for (int64_t row = 0; row < grouped; row += FOREST_LANES)
            walk_group(job, job->trees[tree], keys + row * keys_per_row(job->feature_count), tallies + row * targets);
    }
    for (int64_t row = grouped; row < rows; row++)
        walk_row(job, keys_of_row(job, keys, row), tallies + row * targets);

    for (int64_t row = 0; row < rows; row++)
        write_scores(job, first + row, tallies + row * targets);
}

static void run_groups(void *context, int64_t begin, int64_t end, int32_t worker)
{
    const forest *job = context;
    int64_t last_row = min_i64(end * FOREST_LANES, job->call->outputs[0]->shape[0]);
    int64_t block_rows = block_groups(job->feature_count, job->attrs->targets) * FOREST_LANES;
    for (int64_t row = begin * FOREST_LANES; row < last_row; row += block_rows)
        run_block(job, row, min_i64(block_rows, last_row - row), worker_scratch(job->call, worker));
}

static clika_status forest_run(kernel_call *call)
{
    forest job = {
        .call = call,
        .attrs = call->attrs,
        .nodes = call->inputs[FOREST_NODES]->data,
        .trees = call->inputs[FOREST_TREES]->data,
        .votes = call->inputs[FOREST_VOTES]->data,
        .tree_count = call->inputs[FOREST_TREES]->shape[0],
        .feature_count = call->inputs[FOREST_FEATURES]->shape[0],
    };
    int64_t row_cost = job.tree_count * CYCLES_PER_TREE + job.feature_count * CYCLES_PER_KEY;
    parallel_for(call, ceil_div(call->outputs[0]->shape[0], FOREST_LANES), FOREST_LANES * row_cost, run_groups, &job);
    return CLIKA_OK;
}

const op_kernel tree_kernels[] = {
    {"clika.Forest", forest_run, forest_scratch},
    {0},
};
