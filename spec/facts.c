/* What the simplifier may take for granted: conditions that plans check, and assumptions that they guard. */
#include <stdlib.h>

#include "spec/polynomial.h"

static bool mentions(const term *product, const expression *atom)
{
    for (expression *const *factor = product->factors; *factor; factor++) {
        if (*factor == atom)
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
        if (mentions(other, chosen->factors[0]) || (other->coefficient < 0) == (chosen->coefficient < 0))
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
