#include "runtime/bound/boxes.h"

#include <math.h>

#include "spec/base/integers.h"

typedef struct box {
    interval *ranges; /* for each of the search's dimensions */
    verdict found;
} box;

typedef struct search {
    const box_search *job;
    expression_pool *pool;
    expression **dimensions;
    size_t dimension_count;
    arena *memory;
} search;

static void mark_extent(bool *marked, extent used)
{
    if (used.expression)
        marked[used.expression->age] = true;
}

static void mark_operands(bool *marked, const expression *current)
{
    for (int i = 0; i < MAX_OPERANDS; i++)
        mark_extent(marked, current->operands[i]);
    for (int32_t i = 0; i < current->term_count; i++) {
        for (expression *const *factor = current->terms[i].factors; *factor; factor++)
            marked[(*factor)->age] = true;
    }
}

static void find_dimensions(search *state)
{
    bool *marked = ARENA_ARRAY(state->memory, bool, state->pool->count);
    for (size_t i = 0; i < state->job->root_count; i++)
        mark_extent(marked, state->job->roots[i]);
    for (size_t age = state->pool->count; age-- > 0;) {
        expression *current = state->pool->all[age];
        if (marked[age] && current->kind == EXPRESSION_DIMENSION)
            ARENA_APPEND(state->memory, state->dimensions, state->dimension_count, current);
        else if (marked[age])
            mark_operands(marked, current);
    }
}

static void use_ranges(const search *state, const interval *ranges)
{
    for (size_t i = 0; i < state->dimension_count; i++)
        state->dimensions[i]->range = ranges[i];
    expression_pool_update(state->pool);
}

static box measure_box(const search *state, interval *ranges)
{
    use_ranges(state, ranges);
    box measured = {ranges, state->job->judge(state->job->context)};
    bool is_point = true;
    for (size_t i = 0; i < state->dimension_count; i++)
        is_point &= ranges[i].min == ranges[i].max;
    measured.found.tight |= is_point;
    return measured;
}

/* How many times its smallest extent the largest is; 1 when it cannot be halved. */
static double spread_of(interval range)
{
    return (double)range.max / fmax((double)range.min, 0.5);
}

/* Halves the widest range by its ratio, not its length, as products go by ratios. Returns the upper half. */
static box halve(const search *state, box *lower)
{
    size_t widest = 0;
    for (size_t i = 1; i < state->dimension_count; i++) {
        if (spread_of(lower->ranges[i]) > spread_of(lower->ranges[widest]))
            widest = i;
    }
    interval whole = lower->ranges[widest];
    int64_t middle = clamp_i64((int64_t)sqrt((double)whole.min * (double)whole.max), whole.min, whole.max - 1);
    interval *upper = arena_copy(state->memory, lower->ranges, state->dimension_count, sizeof *upper);
    upper[widest].min = middle + 1;
    lower->ranges[widest].max = middle;
    *lower = measure_box(state, lower->ranges);
    return measure_box(state, upper);
}

static box *neediest(box *boxes, size_t count)
{
    box *highest = boxes;
    for (box *each = boxes; each < boxes + count; each++)
        highest = each->found.most > highest->found.most ? each : highest;
    return highest;
}

int64_t search_boxes(const box_search *job, arena *temporary)
{
    search state = {job, job->pool, .memory = temporary};
    find_dimensions(&state);
    interval *whole = ARENA_ARRAY(temporary, interval, state.dimension_count);
    for (size_t i = 0; i < state.dimension_count; i++)
        whole[i] = state.dimensions[i]->range;

    box *boxes = NULL;
    size_t count = 0;
    box first = measure_box(&state, arena_copy(temporary, whole, state.dimension_count, sizeof *whole));
    ARENA_APPEND(temporary, boxes, count, first);
    box *highest = boxes;
    while (!highest->found.tight && highest->found.most >= 0 && count < job->max_boxes) {
        box upper = halve(&state, highest);
        ARENA_APPEND(temporary, boxes, count, upper);
        highest = neediest(boxes, count);
    }
    for (size_t i = 0; job->visit && i < count; i++) {
        if (boxes[i].found.most < 0)
            continue;
        use_ranges(&state, boxes[i].ranges);
        job->visit(job->context);
    }
    use_ranges(&state, whole);
    return max_i64(highest->found.most, 0);
}
