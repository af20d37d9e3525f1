#include "runtime/compile/budgets.h"

#include <math.h>

#include "spec/base/integers.h"

/* A box is tight enough when its largest corner passes no limit by more than one part in SLACK. */
enum { SLACK = 32, MAX_BOXES = 2048 };

typedef struct box {
    interval *ranges; /* for each of the search's dimensions */
    int64_t most;     /* -1 when it holds no admitted shape */
    bool tight;
} box;

typedef struct search {
    expression_pool *pool;
    budget_list budgets;
    expression **dimensions; /* that the budgets depend on */
    size_t dimension_count;
    int64_t (*measure)(void *context);
    void *context;
    arena *memory;
} search;

budget_list find_budgets(graph *source, const admission *rules)
{
    budget_list found = {ARENA_ARRAY(source->memory, budget, rules->limit_count), rules->limit_count};
    for (size_t i = 0; i < found.count; i++) {
        const admitted_limit *limit = &rules->limits[i];
        extent product = extent_of(1);
        for (const input_axis *at = limit->axes; at < limit->axes + limit->count; at++)
            product = extent_mul(product, source->main.inputs[at->input]->type.shape[at->axis]);
        found.at[i] = (budget){extent_simplify(product), limit->max};
    }
    return found;
}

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
    for (size_t i = 0; i < state->budgets.count; i++)
        mark_extent(marked, state->budgets.at[i].product);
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
    box measured = {ranges, -1, true};
    for (const budget *each = state->budgets.at; each < state->budgets.at + state->budgets.count; each++) {
        interval product = extent_range(each->product);
        if (product.min > each->max)
            return measured;
        measured.tight &= product.max <= saturating_add(each->max, each->max / SLACK);
    }
    measured.most = state->measure(state->context);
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
    box *found = boxes;
    for (box *each = boxes; each < boxes + count; each++)
        found = each->most > found->most ? each : found;
    return found;
}

int64_t most_within_budgets(expression_pool *pool, budget_list budgets, int64_t (*measure)(void *context),
                            void *context, arena *temporary)
{
    if (budgets.count == 0)
        return measure(context);
    search state = {pool, budgets, .measure = measure, .context = context, .memory = temporary};
    find_dimensions(&state);
    interval *whole = ARENA_ARRAY(temporary, interval, state.dimension_count);
    for (size_t i = 0; i < state.dimension_count; i++)
        whole[i] = state.dimensions[i]->range;

    box *boxes = NULL;
    size_t count = 0;
    box first = measure_box(&state, arena_copy(temporary, whole, state.dimension_count, sizeof *whole));
    ARENA_APPEND(temporary, boxes, count, first);
    box *highest = boxes;
    while (!highest->tight && highest->most >= 0 && count < MAX_BOXES) {
        box upper = halve(&state, highest);
        ARENA_APPEND(temporary, boxes, count, upper);
        highest = neediest(boxes, count);
    }
    use_ranges(&state, whole);
    return max_i64(highest->most, 0);
}
