/* Extents: integers that are a constant, or an expression of the graph's input dimensions.
 *
 * Shape rules are written once over these. While compiling they build simplified, interned expressions, which serve
 * fusion, the memory bound and the plan. On constants they just compute, with no allocation.
 * Arithmetic saturates, and division by zero gives 0. A condition is an extent that is 0 or 1.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct extent {
    int64_t constant;              /* the value, when there is no expression */
    struct expression *expression; /* see spec/extents/expression.h */
} extent;

/* INT64_MIN and INT64_MAX stand for no bound. */
typedef struct interval {
    int64_t min, max;
} interval;

static inline extent extent_of(int64_t constant)
{
    return (extent){constant, NULL};
}

static inline bool extent_is_constant(extent value)
{
    return !value.expression;
}

static inline bool extent_is(extent value, int64_t constant)
{
    return !value.expression && value.constant == constant;
}

/* Whether the two are provably equal. False means only that no proof was found. */
bool extent_same(extent a, extent b);
/* Holds every value that the extent can take. */
interval extent_range(extent value);
/* Its value at the opt shapes, with a guess for what is free. For choosing algorithms, never for correctness. */
int64_t extent_typical(extent value);
/* Whether it is known only during the run. */
bool extent_depends_on_data(extent value);

extent extent_add(extent a, extent b);
extent extent_sub(extent a, extent b);
extent extent_mul(extent a, extent b);
extent extent_plus(extent a, int64_t b);
extent extent_times(extent a, int64_t b);
/* The product of extents[begin] to extents[end - 1]. */
extent extent_product(const extent *extents, int32_t begin, int32_t end);
extent extent_floor_div(extent a, extent b);
extent extent_ceil_div(extent a, extent b);
/* floor_div for a divisor that the rule has required not to be 0, which lets common factors cancel. */
extent extent_exact_div(extent a, extent b);
/* Rounds toward zero, as C and ONNX's Div do. */
extent extent_truncating_div(extent a, extent b);
/* Takes the sign of b. */
extent extent_mod(extent a, extent b);
extent extent_round_up(extent a, int64_t multiple);
extent extent_min(extent a, extent b);
extent extent_max(extent a, extent b);
/* min(max(value, low), high) */
extent extent_clamp(extent value, extent low, extent high);

extent extent_equal(extent a, extent b);
extent extent_less(extent a, extent b);
extent extent_less_equal(extent a, extent b);
extent extent_not(extent condition);
extent extent_and(extent a, extent b);
extent extent_or(extent a, extent b);
extent extent_select(extent condition, extent if_true, extent if_false);

/* What two extents broadcast to, given that they can: shape_broadcast checks that too. */
extent extent_broadcast(extent a, extent b);

/* Marks a condition that real requests all but always meet, such as "this Reshape target is not 0".
 * For the specialized graph it becomes a guard, and the result is 1. Otherwise the result is the condition. */
extent extent_likely(extent condition);
