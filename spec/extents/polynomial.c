#include "spec/extents/polynomial.h"

#include <stdlib.h>
#include <string.h>

/* Bounds the recursion through aliases of aliases. */
enum { MAX_ALIAS_DEPTH = 6 };

static int compare_factors(const term *a, const term *b)
{
    for (int i = 0; i <= MAX_DEGREE; i++) {
        if (a->factors[i] == b->factors[i])
            continue;
        if (!a->factors[i] || !b->factors[i])
            return a->factors[i] ? 1 : -1;
        return a->factors[i]->age < b->factors[i]->age ? -1 : 1;
    }
    return 0;
}

void polynomial_add_term(polynomial *sum, term added)
{
    if (added.coefficient == 0)
        return;
    if (added.factors[0])
        sum->pool = added.factors[0]->pool;
    int32_t at = 0;
    while (at < sum->count && compare_factors(&sum->terms[at], &added) < 0)
        at++;

    term *place = &sum->terms[at];
    size_t following = (size_t)(sum->count - at);
    if (following && compare_factors(place, &added) == 0) {
        sum->overflowed |= __builtin_add_overflow(place->coefficient, added.coefficient, &added.coefficient);
        memmove(place, place + 1, --following * sizeof *place);
        sum->count--;
    }
    /* Every coefficient can be negated. */
    sum->overflowed |= sum->count == MAX_TERMS || added.coefficient == INT64_MIN;
    if (sum->overflowed || added.coefficient == 0)
        return;
    memmove(place + 1, place, following * sizeof *place);
    *place = added;
    sum->count++;
}

void polynomial_add(polynomial *sum, const polynomial *added, int64_t scale)
{
    sum->overflowed |= added->overflowed;
    for (int32_t i = 0; i < added->count; i++) {
        term scaled = added->terms[i];
        sum->overflowed |= __builtin_mul_overflow(scaled.coefficient, scale, &scaled.coefficient);
        polynomial_add_term(sum, scaled);
    }
}

static bool multiply_terms(const term *a, const term *b, term *product)
{
    *product = (term){0};
    expression *const *left = a->factors;
    expression *const *right = b->factors;
    for (int degree = 0; *left || *right; degree++) {
        if (degree == MAX_DEGREE)
            return false;
        bool left_first = *left && (!*right || (*left)->age <= (*right)->age);
        product->factors[degree] = left_first ? *left++ : *right++;
    }
    return !__builtin_mul_overflow(a->coefficient, b->coefficient, &product->coefficient);
}

polynomial polynomial_mul(const polynomial *a, const polynomial *b)
{
    polynomial product = {.overflowed = a->overflowed || b->overflowed};
    for (int32_t i = 0; i < a->count; i++) {
        for (int32_t j = 0; j < b->count; j++) {
            term part;
            product.overflowed |= !multiply_terms(&a->terms[i], &b->terms[j], &part);
            polynomial_add_term(&product, part);
        }
    }
    return product;
}

static bool mentions_alias(const term *product)
{
    for (expression *const *factor = product->factors; *factor; factor++) {
        if ((*factor)->has_alias)
            return true;
    }
    return false;
}

static void add_expanded(polynomial *sum, extent value, int depth)
{
    expression *node = value.expression;
    if (node && node->has_alias && depth < MAX_ALIAS_DEPTH) {
        add_expanded(sum, node->alias, depth + 1);
        return;
    }
    if (!node || node->kind != EXPRESSION_POLYNOMIAL) {
        polynomial_add_term(sum, node ? (term){1, {node}} : (term){value.constant});
        return;
    }
    for (int32_t i = 0; i < node->term_count; i++) {
        const term *part = &node->terms[i];
        if (!mentions_alias(part)) {
            polynomial_add_term(sum, *part);
            continue;
        }
        polynomial product = {.count = 1, .terms = {{1}}};
        for (expression *const *factor = part->factors; *factor; factor++) {
            polynomial expanded = {0};
            add_expanded(&expanded, (extent){.expression = *factor}, depth);
            product = polynomial_mul(&product, &expanded);
        }
        polynomial_add(sum, &product, part->coefficient);
    }
}

polynomial polynomial_of(extent value)
{
    /* Most have one term, and clearing room for all would take longer than the rest. */
    polynomial sum;
    sum.pool = NULL;
    sum.overflowed = false;
    sum.count = 0;
    add_expanded(&sum, value, 0);
    return sum;
}

extent polynomial_extent(const polynomial *sum)
{
    return expression_polynomial(sum->pool, sum->terms, sum->count);
}

int64_t polynomial_constant(const polynomial *sum)
{
    return sum->count && !sum->terms[0].factors[0] ? sum->terms[0].coefficient : 0;
}

int64_t polynomial_common_factor(const polynomial *sum, int64_t start)
{
    int64_t common = start;
    for (int32_t i = 0; i < sum->count; i++) {
        int64_t other = sum->terms[i].factors[0] ? llabs(sum->terms[i].coefficient) : 0;
        while (other) {
            int64_t remainder = common % other;
            common = other;
            other = remainder;
        }
    }
    return common;
}

bool term_cancel_factors(term *dividend, const term *divisor)
{
    term rest = {dividend->coefficient};
    expression *const *cancelled = divisor->factors;
    int degree = 0;
    for (expression *const *factor = dividend->factors; *factor; factor++) {
        if (*factor == *cancelled)
            cancelled++;
        else
            rest.factors[degree++] = *factor;
    }
    *dividend = rest;
    return !*cancelled;
}
