#include "spec/shape_rule.h"

#include <inttypes.h>
#include <string.h>

#include "spec/base/integers.h"
#include "spec/extents/expression.h"

/* ---- Types ---- */

extent type_count(const tensor_type *type)
{
    return extent_product(type->shape, 0, type->rank);
}

extent type_bytes(const tensor_type *type)
{
    int64_t bits = (int64_t)dtype_bits(type->dtype);
    extent count = type_count(type);
    if (bits == 6)
        return extent_ceil_div(extent_times(count, 3), extent_of(4));
    return bits % 8 ? extent_ceil_div(count, extent_of(8 / bits)) : extent_times(count, bits / 8);
}

bool type_same_shape(const tensor_type *a, const tensor_type *b)
{
    bool same = a->rank == b->rank && a->rank != RANK_UNKNOWN;
    for (int32_t axis = 0; same && axis < a->rank; axis++)
        same = extent_same(a->shape[axis], b->shape[axis]);
    return same;
}

bool type_is_fixed(const tensor_type *type)
{
    bool fixed = type->rank != RANK_UNKNOWN;
    for (int32_t axis = 0; fixed && axis < type->rank; axis++)
        fixed = extent_is_constant(type->shape[axis]);
    return fixed;
}

bool type_is_plannable(const tensor_type *type)
{
    bool plannable = type->rank != RANK_UNKNOWN;
    for (int32_t axis = 0; plannable && axis < type->rank; axis++)
        plannable = !extent_depends_on_data(type->shape[axis]);
    return plannable;
}

tensor_type type_of_tensor(const tensor *value)
{
    tensor_type type = {.dtype = value->dtype, .rank = value->rank, .data = value->data};
    for (int32_t axis = 0; axis < value->rank; axis++)
        type.shape[axis] = extent_of(value->shape[axis]);
    return type;
}

tensor tensor_of_type(const tensor_type *type)
{
    tensor value = {.dtype = type->dtype, .rank = type->rank, .data = (void *)type->data};
    for (int32_t axis = 0; axis < type->rank; axis++)
        value.shape[axis] = type->shape[axis].constant;
    return value;
}

/* ---- Inputs ---- */

const tensor_type *input_type(const shape_context *cx, int32_t input)
{
    return input < cx->input_count ? cx->inputs[input] : NULL;
}

extent input_element(shape_context *cx, int32_t input, int64_t index)
{
    const tensor_type *type = cx->inputs[input];
    if (type->data)
        return extent_of(element_as_integer(type->dtype, type->data, index));
    extent element;
    if (type->elements)
        element = type->elements[index];
    else if (type->dtype == CLIKA_BOOL)
        element = extent_from_data(cx, 0, 1);
    else
        element = extent_from_data(cx, INT64_MIN, INT64_MAX);
    cx->needs_data |= extent_depends_on_data(element);
    return element;
}

const void *input_data(shape_context *cx, int32_t input)
{
    const tensor_type *type = input_type(cx, input);
    cx->needs_data |= type && !type->data;
    return type ? type->data : NULL;
}

clika_status input_list(shape_context *cx, int32_t input, extent_list *list)
{
    const tensor_type *type = input_type(cx, input);
    extent count = type ? type_count(type) : extent_of(0);
    list->count = -1;
    if (!extent_is_constant(count)) {
        cx->needs_data = true;
        return CLIKA_OK;
    }
    if (count.constant > (int64_t)COUNT_OF(list->at))
        return error_set(cx->error, CLIKA_UNSUPPORTED, "input %d is for more than %d axes", input, CLIKA_MAX_RANK);
    for (list->count = 0; list->count < count.constant; list->count++)
        list->at[list->count] = input_element(cx, input, list->count);
    return CLIKA_OK;
}

clika_status input_axes(shape_context *cx, int32_t input, int32_t rank, axis_list *axes)
{
    extent_list list;
    TRY(input_list(cx, input, &list));
    *axes = (axis_list){.count = -1};
    if (list.count < 0)
        return CLIKA_OK;
    int_list listed = {list.count};
    for (int32_t i = 0; i < list.count; i++) {
        if (!extent_is_constant(list.at[i])) {
            cx->needs_data = true;
            return CLIKA_OK;
        }
        listed.at[i] = list.at[i].constant;
    }
    return check_axes(cx, &listed, rank, axes);
}

/* ---- Checks ---- */

clika_status requirement_error(const char *message, int64_t a, int64_t b, clika_error *error)
{
    error_set(error, CLIKA_INVALID_INPUT, "%s", "");
    int64_t next = a;
    for (const char *gap; (gap = strstr(message, "{}")); message = gap + 2) {
        error_append(error, "%.*s%" PRId64, (int)(gap - message), message, next);
        next = b;
    }
    error_append(error, "%s", message);
    return CLIKA_INVALID_INPUT;
}

clika_status require(shape_context *cx, extent condition, const char *message, extent a, extent b)
{
    if (extent_is(condition, 0))
        return requirement_error(message, extent_typical(a), extent_typical(b), cx->error);
    if (extent_is_constant(condition))
        return CLIKA_OK;
    if (extent_depends_on_data(condition) || extent_depends_on_data(a) || extent_depends_on_data(b))
        cx->needs_data = true;
    else
        ARENA_APPEND(cx->pool->memory, cx->requirements, cx->requirement_count,
                     ((requirement){condition, message, {a, b}}));
    return CLIKA_OK;
}

clika_status require_same(shape_context *cx, extent a, extent b, const char *message)
{
    return require(cx, extent_equal(a, b), message, a, b);
}

clika_status require_rank(shape_context *cx, int32_t input, int32_t low, int32_t high)
{
    const tensor_type *type = input_type(cx, input);
    if (!type || (type->rank >= low && type->rank <= high))
        return CLIKA_OK;
    if (low == high)
        return shape_error(cx, "input %d has rank %d, and needs %d", input, type->rank, low);
    return shape_error(cx, "input %d has rank %d, and needs %d to %d", input, type->rank, low, high);
}

clika_status require_scalar(shape_context *cx, int32_t input)
{
    const tensor_type *type = input_type(cx, input);
    extent count = type ? type_count(type) : extent_of(1);
    return require(cx, extent_equal(count, extent_of(1)), "input {} has {} elements, and needs one", extent_of(input),
                   count);
}

clika_status require_shape(shape_context *cx, int32_t input, int32_t rank, const extent *shape)
{
    const tensor_type *type = input_type(cx, input);
    TRY(require_rank(cx, input, rank, rank));
    for (int32_t axis = 0; type && axis < rank; axis++)
        TRY(require_same(cx, type->shape[axis], shape[axis], "an input has extent {} where {} is needed"));
    return CLIKA_OK;
}

clika_status require_broadcasts_to(shape_context *cx, int32_t input, int32_t rank, const extent *shape)
{
    const tensor_type *type = input_type(cx, input);
    TRY(require_rank(cx, input, 0, rank));
    for (int32_t axis = 0; type && axis < type->rank; axis++) {
        extent given = type->shape[axis];
        extent wanted = shape[rank - type->rank + axis];
        extent fits = extent_or(extent_equal(given, wanted), extent_equal(given, extent_of(1)));
        TRY(require(cx, fits, "extent {} does not broadcast to {}", given, wanted));
    }
    return CLIKA_OK;
}

clika_status require_groups(shape_context *cx, extent channels, int64_t groups)
{
    extent divides = extent_equal(extent_mod(channels, extent_of(groups)), extent_of(0));
    return require(cx, divides, "{} channels do not divide into {} groups", channels, extent_of(groups));
}

clika_status check_axis(shape_context *cx, int64_t axis, int32_t rank, int32_t *wrapped)
{
    if (axis < -rank || axis >= rank)
        return shape_error(cx, "axis %" PRId64 " is outside a tensor of rank %d", axis, rank);
    *wrapped = wrap_axis(axis, rank);
    return CLIKA_OK;
}

clika_status check_axes(shape_context *cx, const int_list *listed, int32_t rank, axis_list *axes)
{
    *axes = (axis_list){0};
    for (int64_t i = 0; i < listed->count; i++) {
        int32_t axis = 0;
        TRY(check_axis(cx, listed->at[i], rank, &axis));
        if (axes->mask >> axis & 1)
            return shape_error(cx, "axis %d is listed twice", axis);
        axes->mask |= 1U << axis;
        axes->at[axes->count++] = axis;
    }
    return CLIKA_OK;
}

axis_list leading_axes(int32_t count)
{
    axis_list axes = {.count = count, .mask = (1U << count) - 1};
    for (int32_t axis = 0; axis < count; axis++)
        axes.at[axis] = axis;
    return axes;
}

/* ---- Outputs ---- */

clika_status set_output(shape_context *cx, int32_t output, int32_t rank, const extent *shape)
{
    if (rank > CLIKA_MAX_RANK)
        return error_set(cx->error, CLIKA_UNSUPPORTED, "the output has more than %d axes", CLIKA_MAX_RANK);
    tensor_type *type = &cx->outputs[output];
    type->rank = rank;
    for (int32_t axis = 0; axis < rank; axis++) {
        type->shape[axis] = shape[axis];
        TRY(require(cx, extent_less_equal(extent_of(0), shape[axis]), "output axis {} would have extent {}",
                    extent_of(axis), shape[axis]));
    }
    if (!type_is_fixed(type))
        return CLIKA_OK;
    tensor fixed = tensor_of_type(type);
    if (!shape_is_valid(fixed.dtype, rank, fixed.shape))
        return shape_error(cx, "an output of shape %s is too large", shape_to_text(rank, fixed.shape).text);
    return CLIKA_OK;
}

clika_status output_like_input(shape_context *cx, int32_t output, int32_t input)
{
    const tensor_type *source = cx->inputs[input];
    cx->outputs[output].rank = source->rank;
    memcpy(cx->outputs[output].shape, source->shape, (size_t)source->rank * sizeof *source->shape);
    return CLIKA_OK;
}

clika_status same_shape_rule(shape_context *cx)
{
    return output_like_input(cx, 0, 0);
}

static clika_status broadcast_extent(shape_context *cx, extent *result, extent other)
{
    extent a = *result;
    extent one = extent_of(1);
    extent stretches = extent_or(extent_equal(a, one), extent_equal(other, one));
    if (extent_is(stretches, 1)) {
        *result = extent_same(a, one) ? other : extent_broadcast(a, other);
        return CLIKA_OK;
    }
    extent equal = extent_equal(a, other);
    /* Where neither can stretch, equality is required, and there is nothing to assume. */
    if (!extent_is(stretches, 0))
        equal = extent_likely(equal);
    *result = extent_broadcast(a, other);
    return require(cx, extent_or(equal, stretches), "extents {} and {} do not broadcast", a, other);
}

clika_status shape_broadcast(shape_context *cx, int32_t *rank, extent *shape, int32_t other_rank, const extent *other)
{
    if (other_rank > CLIKA_MAX_RANK)
        return error_set(cx->error, CLIKA_UNSUPPORTED, "the output has more than %d axes", CLIKA_MAX_RANK);
    if (other_rank > *rank) {
        int32_t added = other_rank - *rank;
        memmove(shape + added, shape, (size_t)*rank * sizeof *shape);
        for (int32_t axis = 0; axis < added; axis++)
            shape[axis] = extent_of(1);
        *rank = other_rank;
    }
    for (int32_t axis = 0; axis < other_rank; axis++)
        TRY(broadcast_extent(cx, &shape[*rank - other_rank + axis], other[axis]));
    return CLIKA_OK;
}

extent extent_from_data(shape_context *cx, int64_t min, int64_t max)
{
    cx->needs_data = true;
    return cx->pool ? expression_data(cx->pool, (interval){min, max_i64(min, max)}) : extent_of(max);
}

extent extent_at_most(shape_context *cx, extent limit)
{
    return extent_from_data(cx, 0, extent_range(limit).max);
}

extent extent_within(shape_context *cx, extent limit)
{
    cx->needs_data = true;
    return cx->pool ? expression_data_within(cx->pool, limit) : limit;
}
