/* Operators that make a tensor from a shape and a few numbers. */
#include <math.h>
#include <string.h>

#include "spec/base/integers.h"
#include "spec/operators/movement.h"

/* ---- ConstantOfShape ---- */

static void constant_of_shape_read(attribute_reader *reader, void *attrs)
{
    constant_of_shape_attrs *fill = attrs;
    fill->dtype = CLIKA_F32;
    const attribute *given = find_attribute(reader, "value", ATTRIBUTE_TENSOR);
    if (!given)
        return;
    if (tensor_count(&given->value) != 1 || given->value.dtype == CLIKA_STRING) {
        reject_attributes(reader, CLIKA_INVALID_MODEL, "attribute \"value\" must hold one number");
        return;
    }
    fill->dtype = given->value.dtype;
    memcpy(&fill->bits, given->value.data, dtype_size(fill->dtype));
}

static clika_dtype constant_of_shape_dtype(const void *attrs, const clika_dtype *inputs, int32_t output)
{
    (void)inputs;
    (void)output;
    return ((const constant_of_shape_attrs *)attrs)->dtype;
}

static clika_status constant_of_shape_shape(shape_context *cx)
{
    extent_list shape;
    TRY(input_list(cx, 0, &shape));
    return shape.count < 0 ? CLIKA_OK : set_output(cx, 0, shape.count, shape.at);
}

/* ---- Range ---- */

/* Exact even when limit - start does not fit an int64_t. */
static int64_t count_steps(int64_t start, int64_t limit, int64_t delta)
{
    if (delta > 0 ? limit <= start : limit >= start)
        return 0;
    uint64_t distance = delta > 0 ? (uint64_t)limit - (uint64_t)start : (uint64_t)start - (uint64_t)limit;
    uint64_t stride = delta > 0 ? (uint64_t)delta : 0 - (uint64_t)delta;
    uint64_t steps = (distance - 1) / stride + 1;
    return steps > INT64_MAX ? INT64_MAX : (int64_t)steps;
}

static clika_status integer_range_length(shape_context *cx, extent *length)
{
    extent start = input_element(cx, 0, 0);
    extent limit = input_element(cx, 1, 0);
    extent delta = input_element(cx, 2, 0);
    TRY(require(cx, extent_not(extent_equal(delta, extent_of(0))), "delta is {}", delta, delta));
    if (extent_is_constant(start) && extent_is_constant(limit) && extent_is_constant(delta)) {
        *length = extent_of(count_steps(start.constant, limit.constant, delta.constant));
        return CLIKA_OK;
    }
    extent descends = extent_less(delta, extent_of(0));
    extent distance = extent_select(descends, extent_sub(start, limit), extent_sub(limit, start));
    extent stride = extent_select(descends, extent_times(delta, -1), delta);
    /* A distance that saturates has no bound, though its quotient would seem to. */
    if (extent_depends_on_data(distance) && extent_range(distance).max == INT64_MAX)
        *length = extent_from_data(cx, 0, INT64_MAX);
    else
        *length = extent_ceil_div(extent_max(distance, extent_of(0)), stride);
    return CLIKA_OK;
}

static clika_status float_range_length(shape_context *cx, extent *length)
{
    double numbers[3];
    for (int32_t input = 0; input < 3; input++) {
        const void *data = input_data(cx, input);
        if (!data) {
            *length = extent_from_data(cx, 0, INT64_MAX);
            return CLIKA_OK;
        }
        numbers[input] = element_as_number(input_type(cx, input)->dtype, data, 0);
    }
    if (numbers[2] == 0)
        return shape_error(cx, "delta is 0");
    double steps = ceil((numbers[1] - numbers[0]) / numbers[2]);
    if (isnan(steps) || steps > (double)MAX_TENSOR_BYTES)
        return shape_error(cx, "the range from %g to %g by %g has no usable length", numbers[0], numbers[1],
                           numbers[2]);
    *length = extent_of((int64_t)fmax(steps, 0));
    return CLIKA_OK;
}

static clika_status range_shape(shape_context *cx)
{
    for (int32_t input = 0; input < 3; input++)
        TRY(require_scalar(cx, input));
    extent length = extent_of(0);
    bool integers = dtype_in(input_type(cx, 0)->dtype, TYPES_INTEGER);
    TRY(integers ? integer_range_length(cx, &length) : float_range_length(cx, &length));
    return set_output(cx, 0, 1, &length);
}

static bool range_carry(shape_context *cx, extent *elements)
{
    extent delta = input_element(cx, 2, 0);
    for (int64_t i = 0; i < cx->outputs[0].shape[0].constant; i++)
        elements[i] = i == 0 ? input_element(cx, 0, 0) : extent_add(elements[i - 1], delta);
    return true;
}

/* ---- EyeLike and OneHot ---- */

static void eye_like_read(attribute_reader *reader, void *attrs)
{
    eye_like_attrs *eye = attrs;
    eye->diagonal = read_int(reader, "k", 0);
    eye->dtype = read_dtype(reader, "dtype", 0);
}

static clika_dtype eye_like_dtype(const void *attrs, const clika_dtype *inputs, int32_t output)
{
    (void)output;
    const eye_like_attrs *eye = attrs;
    clika_dtype dtype = eye->dtype ? eye->dtype : inputs[0];
    return dtype_in(dtype, TYPES_NUMBER | TYPE(BOOL)) ? dtype : 0;
}

static clika_status eye_like_shape(shape_context *cx)
{
    TRY(require_rank(cx, 0, 2, 2));
    return output_like_input(cx, 0, 0);
}

static void one_hot_read(attribute_reader *reader, void *attrs)
{
    one_hot_attrs *one_hot = attrs;
    one_hot->axis = read_int(reader, "axis", -1);
    one_hot->wraps_negative = reader->opset >= 11;
}

static extent one_hot_depth(shape_context *cx)
{
    clika_dtype dtype = input_type(cx, 1)->dtype;
    if (dtype_in(dtype, TYPES_INTEGER))
        return input_element(cx, 1, 0);
    const void *data = input_data(cx, 1);
    return data ? extent_of(element_as_integer(dtype, data, 0)) : extent_from_data(cx, 0, INT64_MAX);
}

static clika_status one_hot_shape(shape_context *cx)
{
    const one_hot_attrs *attrs = cx->attrs;
    const tensor_type *indices = input_type(cx, 0);
    TRY(require_rank(cx, 0, 0, CLIKA_MAX_RANK - 1));
    TRY(require_scalar(cx, 1));
    TRY(require_same(cx, type_count(input_type(cx, 2)), extent_of(2), "there are {} values where {} are needed"));
    int32_t added;
    TRY(check_axis(cx, attrs->axis, indices->rank + 1, &added));
    extent shape[CLIKA_MAX_RANK];
    for (int32_t axis = 0; axis < indices->rank; axis++)
        shape[axis + (axis >= added)] = indices->shape[axis];
    shape[added] = one_hot_depth(cx);
    return set_output(cx, 0, indices->rank + 1, shape);
}

const op_schema generator_schemas[] = {
    {"ConstantOfShape", "i64 -> *", .output_dtype = constant_of_shape_dtype,
     ATTRS(constant_of_shape_attrs, constant_of_shape_read), .shape = constant_of_shape_shape},
    {"EyeLike", "T -> *", .output_dtype = eye_like_dtype, ATTRS(eye_like_attrs, eye_like_read), .shape = eye_like_shape,
     .unaligned = ALL_INPUTS},
    {"OneHot", "U, V, T -> T", .u = TYPES_NUMBER, .v = TYPES_NUMBER, ATTRS(one_hot_attrs, one_hot_read),
     .shape = one_hot_shape, .widen = WIDEN_PACKED},
    {"Range", "T, T, T -> T", .t = TYPES_FLOAT | TYPES_SIGNED, .shape = range_shape, .carry = range_carry,
     .widen = WIDEN_HALVES},
    {0},
};
