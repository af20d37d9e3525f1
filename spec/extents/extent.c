#include "spec/extents/extent.h"

#include "spec/base/integers.h"
#include "spec/extents/polynomial.h"

static extent binary(expression_kind kind, extent a, extent b)
{
    return expression_apply(kind, a, b, extent_of(0));
}

/* For an operation whose operands can be swapped, so that both orders intern alike. */
static extent symmetric(expression_kind kind, extent a, extent b)
{
    bool swap = a.expression && (!b.expression || b.expression->age < a.expression->age);
    return swap ? binary(kind, b, a) : binary(kind, a, b);
}

static bool both_constant(extent a, extent b)
{
    return !a.expression && !b.expression;
}

static bool is_kind(extent value, expression_kind kind)
{
    return value.expression && value.expression->kind == kind;
}

static bool can_be(extent value, int64_t number)
{
    interval range = extent_range(value);
    return range.min <= number && number <= range.max;
}

interval extent_range(extent value)
{
    return value.expression ? value.expression->range : (interval){value.constant, value.constant};
}

int64_t extent_typical(extent value)
{
    return value.expression ? value.expression->typical : value.constant;
}

bool extent_depends_on_data(extent value)
{
    return value.expression && value.expression->depends_on_data;
}

bool extent_same(extent a, extent b)
{
    if (a.expression == b.expression)
        return a.constant == b.constant;
    return extent_is(extent_equal(a, b), 1);
}

/* ---- Sums and products ---- */

/* a + sign * b */
static polynomial combination(extent a, extent b, int64_t sign)
{
    polynomial sum = polynomial_of(a);
    polynomial added = polynomial_of(b);
    polynomial_add(&sum, &added, sign);
    return sum;
}

extent extent_add(extent a, extent b)
{
    if (both_constant(a, b))
        return extent_of(saturating_add(a.constant, b.constant));
    polynomial sum = combination(a, b, 1);
    return sum.overflowed ? symmetric(EXPRESSION_ADD, a, b) : polynomial_extent(&sum);
}

extent extent_sub(extent a, extent b)
{
    int64_t difference;
    if (both_constant(a, b) && !__builtin_sub_overflow(a.constant, b.constant, &difference))
        return extent_of(difference);
    polynomial sum = combination(a, b, -1);
    return sum.overflowed ? extent_add(a, extent_times(b, -1)) : polynomial_extent(&sum);
}

extent extent_mul(extent a, extent b)
{
    if (both_constant(a, b))
        return extent_of(saturating_mul(a.constant, b.constant));
    polynomial left = polynomial_of(a);
    polynomial right = polynomial_of(b);
    polynomial product = polynomial_mul(&left, &right);
    return product.overflowed ? symmetric(EXPRESSION_MUL, a, b) : polynomial_extent(&product);
}

extent extent_plus(extent a, int64_t b)
{
    return extent_add(a, extent_of(b));
}

extent extent_times(extent a, int64_t b)
{
    return extent_mul(a, extent_of(b));
}

extent extent_product(const extent *extents, int32_t begin, int32_t end)
{
    extent product = extent_of(1);
    for (int32_t i = begin; i < end; i++)
        product = extent_mul(product, extents[i]);
    return product;
}

/* ---- Division ---- */

/* Splits dividend into whole * divisor + rest, where rest has a constant in 0..divisor - 1. */
static void split_multiples(const polynomial *dividend, int64_t divisor, polynomial *whole, polynomial *rest)
{
    *whole = *rest = (polynomial){0};
    for (int32_t i = 0; i < dividend->count; i++) {
        term part = dividend->terms[i];
        int64_t remainder = part.coefficient % divisor;
        if (part.factors[0] && remainder != 0) {
            polynomial_add_term(rest, part);
            continue;
        }
        polynomial_add_term(rest, (term){remainder < 0 ? remainder + divisor : remainder});
        part.coefficient = floor_div(part.coefficient, divisor);
        polynomial_add_term(whole, part);
    }
}

/* What was learnt can put a quotient in its own dividend, as x = 3 * (x / 3) does. Merging that would never end. */
static bool has_later_quotient(extent dividend, const expression *quotient)
{
    const polynomial sum = polynomial_of(dividend);
    for (int32_t i = 0; i < sum.count; i++) {
        const expression *atom = sum.terms[i].factors[0];
        if (atom && atom->kind == EXPRESSION_FLOOR_DIV && atom->age >= quotient->age)
            return true;
    }
    return false;
}

/* (x / a + k) / b is (x + k * a) / (a * b), which keeps a stack of strided layers one division deep. */
static bool merge_divisions(const polynomial *dividend, int64_t divisor, extent *quotient)
{
    int64_t constant = polynomial_constant(dividend);
    if (dividend->count != (constant ? 2 : 1))
        return false;
    const term *last = &dividend->terms[dividend->count - 1];
    const expression *inner = last->factors[0];
    if (!inner || last->factors[1] || last->coefficient != 1 || inner->kind != EXPRESSION_FLOOR_DIV)
        return false;
    int64_t inner_divisor = inner->operands[1].constant;
    if (inner_divisor <= 0 || saturating_mul(inner_divisor, divisor) > INT32_MAX ||
        has_later_quotient(inner->operands[0], inner))
        return false;
    extent shifted = extent_plus(inner->operands[0], constant * inner_divisor);
    *quotient = extent_floor_div(shifted, extent_of(inner_divisor * divisor));
    return true;
}

static extent divide_by_positive(extent a, int64_t divisor)
{
    polynomial dividend = polynomial_of(a);
    if (dividend.overflowed)
        return binary(EXPRESSION_FLOOR_DIV, a, extent_of(divisor));
    polynomial whole;
    polynomial rest;
    split_multiples(&dividend, divisor, &whole, &rest);

    int64_t common = polynomial_common_factor(&rest, divisor);
    polynomial reduced = {0};
    for (int32_t i = 0; i < rest.count; i++) {
        rest.terms[i].coefficient /= common;
        polynomial_add_term(&reduced, rest.terms[i]);
    }
    extent quotient;
    if (!merge_divisions(&reduced, divisor / common, &quotient))
        quotient = binary(EXPRESSION_FLOOR_DIV, polynomial_extent(&reduced), extent_of(divisor / common));
    return extent_add(polynomial_extent(&whole), quotient);
}

/* Divides by one term, if every term of the dividend has its atoms. */
static bool cancel_term(const polynomial *dividend, const term *divisor, extent *quotient)
{
    polynomial rest = {0};
    for (int32_t i = 0; i < dividend->count; i++) {
        term part = dividend->terms[i];
        if (!term_cancel_factors(&part, divisor))
            return false;
        polynomial_add_term(&rest, part);
    }
    *quotient = extent_floor_div(polynomial_extent(&rest), extent_of(divisor->coefficient));
    return true;
}

/* Divides by a sum, if the quotient is one term. */
static bool cancel_sum(const polynomial *dividend, const polynomial *divisor, extent *quotient)
{
    for (int32_t i = 0; i < dividend->count; i++) {
        term candidate = dividend->terms[i];
        if (!term_cancel_factors(&candidate, &divisor->terms[0]))
            continue;
        candidate.coefficient /= divisor->terms[0].coefficient;
        polynomial factor = {0};
        polynomial_add_term(&factor, candidate);
        polynomial difference = polynomial_mul(&factor, divisor);
        polynomial_add(&difference, dividend, -1);
        if (!difference.overflowed && difference.count == 0) {
            *quotient = polynomial_extent(&factor);
            return true;
        }
    }
    return false;
}

extent extent_exact_div(extent a, extent b)
{
    if (extent_is_constant(b))
        return extent_floor_div(a, b);
    polynomial dividend = polynomial_of(a);
    polynomial divisor = polynomial_of(b);
    extent quotient;
    if (!dividend.overflowed && !divisor.overflowed) {
        if (divisor.count == 1 && cancel_term(&dividend, &divisor.terms[0], &quotient))
            return quotient;
        if (divisor.count > 1 && cancel_sum(&dividend, &divisor, &quotient))
            return quotient;
    }
    return binary(EXPRESSION_FLOOR_DIV, a, b);
}

extent extent_floor_div(extent a, extent b)
{
    if (a.expression && !b.expression && b.constant > 0)
        return divide_by_positive(a, b.constant);
    if (b.expression && !can_be(b, 0))
        return extent_exact_div(a, b);
    return binary(EXPRESSION_FLOOR_DIV, a, b);
}

extent extent_ceil_div(extent a, extent b)
{
    /* This form simplifies best, if the sum cannot saturate. */
    if (a.expression && !b.expression && b.constant > 0 && saturating_add(extent_range(a).max, b.constant) < INT64_MAX)
        return extent_floor_div(extent_plus(a, b.constant - 1), b);
    return extent_times(extent_floor_div(extent_times(a, -1), b), -1);
}

extent extent_truncating_div(extent a, extent b)
{
    extent zero = extent_of(0);
    extent same_sign = extent_equal(extent_less(a, zero), extent_less(b, zero));
    return extent_select(same_sign, extent_floor_div(a, b), extent_ceil_div(a, b));
}

extent extent_mod(extent a, extent b)
{
    if (both_constant(a, b) || b.constant <= 0)
        return binary(EXPRESSION_MOD, a, b);
    polynomial dividend = polynomial_of(a);
    if (dividend.overflowed)
        return binary(EXPRESSION_MOD, a, b);
    polynomial whole;
    polynomial rest;
    split_multiples(&dividend, b.constant, &whole, &rest);
    extent remainder = polynomial_extent(&rest);
    interval range = extent_range(remainder);
    return range.min >= 0 && range.max < b.constant ? remainder : binary(EXPRESSION_MOD, remainder, b);
}

extent extent_round_up(extent a, int64_t multiple)
{
    return extent_times(extent_ceil_div(a, extent_of(multiple)), multiple);
}

/* ---- Order ---- */

/* Whether a + gap <= b for certain, with a gap of 0 or 1. It looks depth levels into minima and maxima. */
static bool proves_order(extent a, extent b, int64_t gap, int depth)
{
    interval left = extent_range(a);
    interval right = extent_range(b);
    if (gap ? left.max < right.min : left.max <= right.min)
        return true;
    if (both_constant(a, b))
        return false;
    if (extent_range(extent_sub(b, a)).min >= gap)
        return true;
    if (depth > 0 && is_kind(a, EXPRESSION_MIN)) {
        const extent *parts = a.expression->operands;
        return proves_order(parts[0], b, gap, depth - 1) || proves_order(parts[1], b, gap, depth - 1);
    }
    if (depth > 0 && is_kind(b, EXPRESSION_MAX)) {
        const extent *parts = b.expression->operands;
        return proves_order(a, parts[0], gap, depth - 1) || proves_order(a, parts[1], gap, depth - 1);
    }
    return false;
}

static bool always_at_most(extent a, extent b)
{
    return proves_order(a, b, 0, 2);
}

extent extent_min(extent a, extent b)
{
    if (always_at_most(a, b))
        return a;
    return always_at_most(b, a) ? b : symmetric(EXPRESSION_MIN, a, b);
}

extent extent_max(extent a, extent b)
{
    if (always_at_most(b, a))
        return a;
    return always_at_most(a, b) ? b : symmetric(EXPRESSION_MAX, a, b);
}

extent extent_clamp(extent value, extent low, extent high)
{
    return extent_min(extent_max(value, low), high);
}

/* ---- Conditions ---- */

extent extent_equal(extent a, extent b)
{
    if (both_constant(a, b))
        return extent_of(a.constant == b.constant);
    polynomial difference = combination(a, b, -1);
    if (difference.overflowed)
        return extent_and(extent_less_equal(a, b), extent_less_equal(b, a));

    /* Scale and sign do not matter, so every way to state one equality interns alike. */
    int64_t constant = polynomial_constant(&difference);
    int64_t common = polynomial_common_factor(&difference, 0);
    if (common == 0 || constant % common != 0)
        return extent_of(constant == 0);
    if (difference.terms[difference.count - 1].coefficient < 0)
        common = -common;
    for (int32_t i = 0; i < difference.count; i++)
        difference.terms[i].coefficient /= common;
    return binary(EXPRESSION_IS_ZERO, polynomial_extent(&difference), extent_of(0));
}

extent extent_less(extent a, extent b)
{
    if (proves_order(a, b, 1, 2))
        return extent_of(1);
    return always_at_most(b, a) ? extent_of(0) : binary(EXPRESSION_LESS, a, b);
}

extent extent_less_equal(extent a, extent b)
{
    return extent_not(extent_less(b, a));
}

extent extent_not(extent condition)
{
    return extent_sub(extent_of(1), condition);
}

extent extent_and(extent a, extent b)
{
    return extent_min(a, b);
}

extent extent_or(extent a, extent b)
{
    return extent_max(a, b);
}

extent extent_select(extent condition, extent if_true, extent if_false)
{
    if (extent_is_constant(condition))
        return condition.constant ? if_true : if_false;
    /* "a == b ? a : b" is b, and "a != b ? a : b" is a. */
    extent equal = extent_equal(if_true, if_false);
    if (extent_is(equal, 1) || equal.expression == condition.expression)
        return if_false;
    if (extent_not(equal).expression == condition.expression)
        return if_true;
    return expression_apply(EXPRESSION_SELECT, condition, if_true, if_false);
}

static bool already_broadcast(extent whole, extent part, int depth)
{
    if (extent_same(whole, part))
        return true;
    if (depth == 0 || !is_kind(whole, EXPRESSION_BROADCAST))
        return false;
    const extent *parts = whole.expression->operands;
    return already_broadcast(parts[0], part, depth - 1) || already_broadcast(parts[1], part, depth - 1);
}

extent extent_broadcast(extent a, extent b)
{
    if (extent_is(a, 1) || (extent_is_constant(b) && b.constant != 1))
        return b;
    if (extent_is(b, 1) || !can_be(a, 1) || already_broadcast(a, b, 3))
        return a;
    if (!can_be(b, 1) || already_broadcast(b, a, 3))
        return b;
    return symmetric(EXPRESSION_BROADCAST, a, b);
}
