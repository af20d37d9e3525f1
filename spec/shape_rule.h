/* What a shape rule is written with.
 *
 * A rule runs once while compiling, on symbolic extents. If it met anything that depends on tensor values, it runs
 * again in each run, on real ones. It must refuse every shape that its kernel cannot take, and it never allocates.
 * Its inputs always have a known rank and the types that the signature names.
 */
#pragma once

#include "spec/attributes.h"
#include "spec/base/error.h"
#include "spec/extents/extent.h"
#include "spec/types/tensor.h"

/* Integer and bool tensors up to this size are followed through the graph as extents. */
enum { MAX_CARRIED_ELEMENTS = 64 };

typedef struct tensor_type {
    clika_dtype dtype;
    int32_t rank; /* or RANK_UNKNOWN */
    extent shape[CLIKA_MAX_RANK];
    const void *data;       /* the values, when they are constant or the run has them; may be unaligned */
    const extent *elements; /* otherwise, the values of a small tensor that is computed from shapes */
} tensor_type;

/* A condition on shapes that could not be settled while compiling, so each plan checks it. */
typedef struct requirement {
    extent condition;
    const char *message; /* each {} stands for the next value */
    extent values[2];
} requirement;

typedef struct shape_context {
    const void *attrs;
    int32_t input_count, output_count;
    const tensor_type *const *inputs; /* NULL where an optional one is absent */
    tensor_type *outputs;             /* at least as many as the signature names, with dtypes and RANK_UNKNOWN */
    clika_error *error;

    struct expression_pool *pool; /* NULL when every extent and value is real */
    requirement *requirements;
    size_t requirement_count;
    bool needs_data; /* the rule must run again during the run */
} shape_context;

/* ---- Types ---- */

extent type_count(const tensor_type *type);
extent type_bytes(const tensor_type *type);
/* Whether the ranks are known and the shapes provably equal. */
bool type_same_shape(const tensor_type *a, const tensor_type *b);
/* Whether the rank is known and every extent is a constant. */
bool type_is_fixed(const tensor_type *type);
/* Whether a plan can work out the shape, without any tensor's values. */
bool type_is_plannable(const tensor_type *type);
tensor_type type_of_tensor(const tensor *value);
/* For a fixed type. */
tensor tensor_of_type(const tensor_type *type);

/* ---- Inputs ---- */

/* NULL when the input is absent. */
const tensor_type *input_type(const shape_context *cx, int32_t input);
/* One element of an integer or bool input. One that only the run will know is a new symbol with no bounds. */
extent input_element(shape_context *cx, int32_t input, int64_t index);
/* The input's values, or NULL when they are not constant: then give what the rule can tell without them. */
const void *input_data(shape_context *cx, int32_t input);

/* The elements of an input that has up to two for each axis. */
typedef struct extent_list {
    int32_t count; /* -1 when even that is not constant */
    extent at[2 * CLIKA_MAX_RANK];
} extent_list;

/* An absent input gives an empty list. */
clika_status input_list(shape_context *cx, int32_t input, extent_list *list);

typedef struct axis_list {
    int32_t count; /* -1 when the axes are not constant */
    int32_t at[CLIKA_MAX_RANK];
    uint32_t mask; /* bit n is set when axis n is listed */
} axis_list;

/* 0 to count - 1. */
axis_list leading_axes(int32_t count);

/* Reads an input as distinct axes of a tensor of this rank, and wraps the negative ones. */
clika_status input_axes(shape_context *cx, int32_t input, int32_t rank, axis_list *axes);

/* ---- Checks ---- */

/* Fails now if the condition is false, and at plan if it is not settled yet. Each {} in message stands for the
 * next of a and b. */
clika_status require(shape_context *cx, extent condition, const char *message, extent a, extent b);
/* what is plural: "inner dimensions" gives "inner dimensions differ: 3 and 4". */
#define require_equal(cx, a, b, what) require_same(cx, a, b, what " differ: {} and {}")
clika_status require_same(shape_context *cx, extent a, extent b, const char *message);
clika_status require_rank(shape_context *cx, int32_t input, int32_t low, int32_t high);
/* Passes for an absent input, and for one element at any rank. */
clika_status require_scalar(shape_context *cx, int32_t input);
/* Passes for an absent input. */
clika_status require_shape(shape_context *cx, int32_t input, int32_t rank, const extent *shape);
/* Checks that an input, if present, broadcasts to this shape without changing it. */
clika_status require_broadcasts_to(shape_context *cx, int32_t input, int32_t rank, const extent *shape);
clika_status require_groups(shape_context *cx, extent channels, int64_t groups);
/* Checks -rank <= axis < rank, and wraps a negative axis. */
clika_status check_axis(shape_context *cx, int64_t axis, int32_t rank, int32_t *wrapped);
/* The same for a list, in which no axis may stand twice. */
clika_status check_axes(shape_context *cx, const int_list *listed, int32_t rank, axis_list *axes);
/* Refuses the shapes outright. */
#define shape_error(cx, ...) error_set((cx)->error, CLIKA_INVALID_INPUT, __VA_ARGS__)

/* ---- Outputs. One that the rule does not set keeps an unknown rank, until the run. ---- */

/* Also checks the rank, and that no extent is negative. */
clika_status set_output(shape_context *cx, int32_t output, int32_t rank, const extent *shape);
clika_status output_like_input(shape_context *cx, int32_t output, int32_t input);
/* The rule of an operator whose one output has the shape of its first input. */
clika_status same_shape_rule(shape_context *cx);
/* Broadcasts another shape into shape, whose rank grows if need be. */
clika_status shape_broadcast(shape_context *cx, int32_t *rank, extent *shape, int32_t other_rank, const extent *other);

/* For an extent that the rule will work out once input_data has the values. */
extent extent_from_data(shape_context *cx, int64_t min, int64_t max);
/* For an extent that only the kernel can find. It gets an output of the limit's size, and lowers the extent. */
extent extent_at_most(shape_context *cx, extent limit);
/* The same, for one that is often near its limit: a plan reserves for the limit, and the run allocates nothing. */
extent extent_within(shape_context *cx, extent limit);

/* Writes the message of a requirement that failed on these values, and returns CLIKA_INVALID_INPUT. */
clika_status requirement_error(const char *message, int64_t a, int64_t b, clika_error *error);
