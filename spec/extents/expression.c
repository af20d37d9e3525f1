#include "spec/extents/expression.h"

#include "spec/base/integers.h"
#include "spec/extents/polynomial.h"

/* What a free dimension is taken to be when choosing algorithms. The first axis is usually a batch. */
enum { TYPICAL_BATCH = 1, TYPICAL_EXTENT = 128 };

/* ---- Values ---- */

int64_t expression_compute(expression_kind kind, int64_t a, int64_t b, int64_t c)
{
    switch (kind) {
    case EXPRESSION_ADD:
        return saturating_add(a, b);
    case EXPRESSION_MUL:
        return saturating_mul(a, b);
    case EXPRESSION_FLOOR_DIV:
        return floor_div(a, b);
    case EXPRESSION_MOD:
        return floor_mod(a, b);
    case EXPRESSION_MIN:
        return min_i64(a, b);
    case EXPRESSION_MAX:
        return max_i64(a, b);
    case EXPRESSION_BROADCAST:
        return a == 1 ? b : a;
    case EXPRESSION_IS_ZERO:
        return a == 0;
    case EXPRESSION_LESS:
        return a < b;
    default:
        return a ? b : c;
    }
}

static int64_t compute_typical(const expression *node)
{
    if (node->kind != EXPRESSION_POLYNOMIAL)
        return expression_compute(node->kind, extent_typical(node->operands[0]), extent_typical(node->operands[1]),
                                  extent_typical(node->operands[2]));
    int64_t sum = 0;
    for (int32_t i = 0; i < node->term_count; i++) {
        int64_t product = node->terms[i].coefficient;
        for (expression *const *factor = node->terms[i].factors; *factor; factor++)
            product = saturating_mul(product, extent_typical((extent){.expression = *factor}));
        sum = saturating_add(sum, product);
    }
    return sum;
}

/* ---- Ranges ---- */

static interval hull(interval a, interval b)
{
    return (interval){min_i64(a.min, b.min), max_i64(a.max, b.max)};
}

/* Of a choice between two values, at least one of which may be chosen. */
static interval chosen_range(bool may_be_first, interval first, bool may_be_second, interval second)
{
    if (may_be_first && may_be_second)
        return hull(first, second);
    return may_be_first ? first : second;
}

/* For an operation that is monotonic in each operand. */
static interval corners(expression_kind kind, interval a, interval b)
{
    int64_t values[] = {expression_compute(kind, a.min, b.min, 0), expression_compute(kind, a.min, b.max, 0),
                        expression_compute(kind, a.max, b.min, 0), expression_compute(kind, a.max, b.max, 0)};
    interval range = {values[0], values[0]};
    for (size_t i = 1; i < COUNT_OF(values); i++)
        range = hull(range, (interval){values[i], values[i]});
    return range;
}

static interval quotient_range(interval a, interval b)
{
    if (b.min > 0 || b.max < 0)
        return corners(EXPRESSION_FLOOR_DIV, a, b);
    interval range = {0, 0};
    if (b.max > 0)
        range = hull(range, corners(EXPRESSION_FLOOR_DIV, a, (interval){1, b.max}));
    if (b.min < 0)
        range = hull(range, corners(EXPRESSION_FLOOR_DIV, a, (interval){b.min, -1}));
    return range;
}

static interval factors_range(const term *product)
{
    interval range = {1, 1};
    for (expression *const *factor = product->factors; *factor; factor++)
        range = corners(EXPRESSION_MUL, range, (*factor)->range);
    return range;
}

/* (a / b) * b is at most a, which the ranges of the two factors do not show. A Reshape with -1 gives such products. */
static int64_t most_with_quotient(const term *product, expression *quotient)
{
    expression *divisor = quotient->operands[1].expression;
    interval dividend = extent_range(quotient->operands[0]);
    if (quotient->kind != EXPRESSION_FLOOR_DIV || !divisor || divisor->range.min < 0 || dividend.min < 0)
        return INT64_MAX;
    bool is_term = divisor->kind == EXPRESSION_POLYNOMIAL && divisor->term_count == 1;
    term cancelled = is_term ? divisor->terms[0] : (term){1, {divisor}};
    term rest = *product;
    if (cancelled.coefficient < 1 || dividend.max == INT64_MAX || !term_cancel_factors(&rest, &cancelled) ||
        !term_cancel_factors(&rest, &(term){1, {quotient}}) || factors_range(&rest).min < 0)
        return INT64_MAX;
    return saturating_mul(dividend.max / cancelled.coefficient, factors_range(&rest).max);
}

static interval polynomial_range(const expression *node)
{
    interval sum = {0, 0};
    for (const term *part = node->terms; part < node->terms + node->term_count; part++) {
        interval product = factors_range(part);
        for (expression *const *factor = part->factors; *factor; factor++)
            product.max = min_i64(product.max, most_with_quotient(part, *factor));
        product = corners(EXPRESSION_MUL, product, (interval){part->coefficient, part->coefficient});
        sum = corners(EXPRESSION_ADD, sum, product);
    }
    return sum;
}

static interval compute_range(const expression *node)
{
    interval a = extent_range(node->operands[0]);
    interval b = extent_range(node->operands[1]);
    switch (node->kind) {
    case EXPRESSION_POLYNOMIAL:
        return polynomial_range(node);
    case EXPRESSION_FLOOR_DIV:
        return quotient_range(a, b);
    case EXPRESSION_MOD:
        return (interval){b.min < 0 ? b.min + 1 : 0, b.max > 0 ? b.max - 1 : 0};
    case EXPRESSION_BROADCAST:
        return chosen_range(a.min <= 1 && a.max >= 1, b, a.min != 1 || a.max != 1, a);
    case EXPRESSION_IS_ZERO:
        return (interval){a.min == 0 && a.max == 0, a.min <= 0 && a.max >= 0};
    case EXPRESSION_SELECT:
        return chosen_range(a.min != 0 || a.max != 0, b, a.min <= 0 && a.max >= 0, extent_range(node->operands[2]));
    default:
        return corners(node->kind, a, b);
    }
}

void expression_pool_update(expression_pool *pool)
{
    for (size_t i = 0; i < pool->count; i++) {
        expression *node = pool->all[i];
        if (node->kind == EXPRESSION_DIMENSION || node->kind == EXPRESSION_DATA)
            continue;
        node->range = compute_range(node);
        node->typical = compute_typical(node);
    }
}

/* ---- Construction ---- */

expression_pool *expression_pool_create(arena *memory)
{
    expression_pool *pool = ARENA_NEW(memory, expression_pool);
    pool->memory = memory;
    pool->interned.memory = memory;
    return pool;
}

static void inherit_dependence(expression *node, const expression *operand)
{
    node->depends_on_data |= operand->depends_on_data;
    node->depends_on_free |= operand->depends_on_free;
}

static void find_dependence(expression *node)
{
    for (int i = 0; i < MAX_OPERANDS; i++) {
        if (node->operands[i].expression)
            inherit_dependence(node, node->operands[i].expression);
    }
    for (int32_t i = 0; i < node->term_count; i++) {
        for (expression *const *factor = node->terms[i].factors; *factor; factor++)
            inherit_dependence(node, *factor);
    }
}

static expression *add_to_pool(expression_pool *pool, const expression *prototype)
{
    expression *node = arena_copy(pool->memory, prototype, 1, sizeof *node);
    node->pool = pool;
    node->age = pool->count;
    ARENA_APPEND(pool->memory, pool->all, pool->count, node);
    return node;
}

static extent as_extent(expression *node)
{
    while (node->has_alias && node->alias.expression)
        node = node->alias.expression;
    if (node->has_alias)
        return node->alias;
    return node->range.min == node->range.max ? extent_of(node->range.min) : (extent){.expression = node};
}

static extent intern(expression_pool *pool, const expression *prototype, const void *key, size_t key_size)
{
    void **slot = map_slot(&pool->interned, key, key_size);
    if (!*slot) {
        expression *node = add_to_pool(pool, prototype);
        node->terms = arena_copy(pool->memory, node->terms, (size_t)node->term_count, sizeof(term));
        node->range = compute_range(node);
        node->typical = compute_typical(node);
        find_dependence(node);
        *slot = node;
    }
    return as_extent(*slot);
}

extent expression_dimension(expression_pool *pool, int32_t input, int32_t axis, const clika_dim_domain *domain)
{
    expression symbol = {.kind = EXPRESSION_DIMENSION, .input = input, .axis = axis};
    symbol.range = (interval){domain->min, domain->max};
    symbol.typical = domain->opt;
    if (domain->kind == CLIKA_DIM_FREE) {
        symbol.range = (interval){0, MAX_TENSOR_BYTES};
        symbol.typical = axis == 0 ? TYPICAL_BATCH : TYPICAL_EXTENT;
        symbol.depends_on_free = true;
    }
    return as_extent(add_to_pool(pool, &symbol));
}

extent expression_data(expression_pool *pool, interval range)
{
    expression symbol = {.kind = EXPRESSION_DATA, .range = range, .depends_on_data = true};
    symbol.typical = clamp_i64(TYPICAL_EXTENT, range.min, range.max);
    return as_extent(add_to_pool(pool, &symbol));
}

extent expression_data_within(expression_pool *pool, extent ceiling)
{
    expression symbol = {.kind = EXPRESSION_DATA, .operands = {ceiling}, .depends_on_data = true};
    symbol.range = (interval){0, extent_range(ceiling).max};
    symbol.typical = extent_typical(ceiling);
    return as_extent(add_to_pool(pool, &symbol));
}

extent expression_apply(expression_kind kind, extent a, extent b, extent c)
{
    const expression *symbolic = a.expression ? a.expression : b.expression;
    if (!symbolic && !c.expression)
        return extent_of(expression_compute(kind, a.constant, b.constant, c.constant));
    /* No polynomial has a key of this size. */
    struct {
        int64_t kind;
        extent operands[MAX_OPERANDS];
    } key = {kind, {a, b, c}};
    expression_pool *pool = (symbolic ? symbolic : c.expression)->pool;
    return intern(pool, &(expression){.kind = kind, .operands = {a, b, c}}, &key, sizeof key);
}

extent expression_polynomial(expression_pool *pool, const term *terms, int32_t count)
{
    if (count == 0)
        return extent_of(0);
    if (count == 1 && !terms[0].factors[0])
        return extent_of(terms[0].coefficient);
    if (count == 1 && terms[0].coefficient == 1 && !terms[0].factors[1])
        return as_extent(terms[0].factors[0]);
    expression prototype = {.kind = EXPRESSION_POLYNOMIAL, .terms = terms, .term_count = count};
    return intern(pool, &prototype, terms, (size_t)count * sizeof *terms);
}
