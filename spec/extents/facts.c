/* What the simplifier may take for granted: conditions that plans check, and assumptions that they guard. */
#include <stdlib.h>

#include "spec/extents/polynomial.h"

/* Deeper parts of an expression stay as they are, which bounds the stack. */
enum { MAX_SIMPLIFY_DEPTH = 16 };

static bool mentions(const term *product, const expression *atom)
{
    for (expression *const *factor = product->factors; *factor; factor++) {
        if (*factor == atom)
            return true;
    }
    return false;
}

/* n = (n / m) * m says only that m divides n. As a definition of n, it would put a quotient in every later extent. */
static bool has_quotient_factor(const term *product)
{
    for (expression *const *factor = product->factors; *factor; factor++) {
        if ((*factor)->kind == EXPRESSION_FLOOR_DIV && (*factor)->operands[1].expression && product->factors[1])
            return true;
    }
    return false;
}

/* Whether "sum = 0" can be solved for this term's atom, as a sum of the others with no negative product in it.
 * total = past + step keeps its range, where past = total - step would lose that it is never negative. */
static bool solves_for(const polynomial *sum, int32_t index)
{
    const term *chosen = &sum->terms[index];
    if (!chosen->factors[0] || chosen->factors[1] || chosen->factors[0]->has_alias || llabs(chosen->coefficient) != 1)
        return false;
    for (int32_t i = 0; i < sum->count; i++) {
        const term *other = &sum->terms[i];
        if (i == index || !other->factors[0])
            continue;
        if (mentions(other, chosen->factors[0]) || has_quotient_factor(other) ||
            (other->coefficient < 0) == (chosen->coefficient < 0))
            return false;
    }
    return true;
}

static void learn_zero(extent difference)
{
    polynomial sum = polynomial_of(difference);
    /* The youngest atom goes, since it tends to be the most involved. */
    int32_t index = sum.overflowed ? -1 : sum.count - 1;
    while (index >= 0 && !solves_for(&sum, index))
        index--;
    if (index < 0)
        return;

    expression *atom = sum.terms[index].factors[0];
    polynomial solution = {0};
    polynomial_add(&solution, &sum, -sum.terms[index].coefficient);
    polynomial_add_term(&solution, (term){1, {atom}});
    atom->alias = polynomial_extent(&solution);
    atom->has_alias = true;
    atom->alias_is_assumed = atom->pool->assuming;
    atom->pool->fact_count++;

    if (atom->kind == EXPRESSION_IS_ZERO && extent_is(atom->alias, 1))
        learn_zero(atom->operands[0]);
}

void extent_learn(extent condition)
{
    if (!extent_depends_on_data(condition))
        learn_zero(extent_not(condition));
}

extent extent_likely(extent condition)
{
    const expression *node = condition.expression;
    if (!node || node->depends_on_data || !(node->typical || node->depends_on_free))
        return condition;
    expression_pool *pool = node->pool;
    pool->doubts++;
    if (!pool->assuming)
        return condition;
    ARENA_APPEND(pool->memory, pool->guards, pool->guard_count, condition);
    extent_learn(condition);
    return extent_of(1);
}

void expression_pool_drop_assumptions(expression_pool *pool)
{
    for (size_t i = 0; i < pool->count; i++)
        pool->all[i]->has_alias &= !pool->all[i]->alias_is_assumed;
    pool->assuming = false;
    pool->fact_count++;
}

static extent simplify(extent value, int depth);

static extent simplify_polynomial(const expression *node, int depth)
{
    extent sum = extent_of(0);
    for (int32_t i = 0; i < node->term_count; i++) {
        extent product = extent_of(node->terms[i].coefficient);
        for (expression *const *factor = node->terms[i].factors; *factor; factor++)
            product = extent_mul(product, simplify((extent){.expression = *factor}, depth));
        sum = extent_add(sum, product);
    }
    return sum;
}

static extent simplify_operation(const expression *node, int depth)
{
    extent a = simplify(node->operands[0], depth);
    extent b = simplify(node->operands[1], depth);
    extent zero = extent_of(0);
    switch (node->kind) {
    case EXPRESSION_ADD:
        return extent_add(a, b);
    case EXPRESSION_MUL:
        return extent_mul(a, b);
    case EXPRESSION_FLOOR_DIV:
        return extent_is(extent_less(zero, node->operands[1]), 1) ? extent_exact_div(a, b) : extent_floor_div(a, b);
    case EXPRESSION_MOD:
        return extent_mod(a, b);
    case EXPRESSION_MIN:
        return extent_min(a, b);
    case EXPRESSION_MAX:
        return extent_max(a, b);
    case EXPRESSION_BROADCAST:
        return extent_is(extent_likely(extent_equal(a, b)), 1) ? a : extent_broadcast(a, b);
    case EXPRESSION_IS_ZERO:
        return extent_equal(a, zero);
    case EXPRESSION_LESS:
        return extent_less(a, b);
    default:
        return extent_select(a, b, simplify(node->operands[2], depth));
    }
}

static extent simplify(extent value, int depth)
{
    expression *node = value.expression;
    if (!node || depth == MAX_SIMPLIFY_DEPTH)
        return value;
    if (node->has_alias)
        return simplify(node->alias, depth + 1);
    if (node->kind == EXPRESSION_DIMENSION || node->kind == EXPRESSION_DATA)
        return value;
    if (node->simplified_at != node->pool->fact_count + 1) {
        bool is_polynomial = node->kind == EXPRESSION_POLYNOMIAL;
        node->simplified = is_polynomial ? simplify_polynomial(node, depth + 1) : simplify_operation(node, depth + 1);
        node->simplified_at = node->pool->fact_count + 1;
    }
    return node->simplified;
}

extent extent_simplify(extent value)
{
    return simplify(value, 0);
}
