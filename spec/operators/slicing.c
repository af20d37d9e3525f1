/* Operators that cut a tensor down, or add a border to it. */
#include "spec/base/integers.h"
#include "spec/operators/movement.h"

/* For when only the run will know which axes change. */
static clika_status output_from_data(shape_context *cx, bool may_grow)
{
    tensor_type result = *input_type(cx, 0);
    for (int32_t axis = 0; axis < result.rank; axis++)
        result.shape[axis] = extent_from_data(cx, 0, may_grow ? INT64_MAX : extent_range(result.shape[axis]).max);
    return set_output(cx, 0, result.rank, result.shape);
}

/* ---- Slice ---- */

/* Exporters write "to the end" as INT64_MAX, INT32_MAX or a row of nines. */
enum { LEAST_SENTINEL = 999999999 };

static void slice_read(attribute_reader *reader, void *attrs)
{
    (void)attrs;
    attribute_as_input(reader, "starts", 1);
    attribute_as_input(reader, "ends", 2);
    attribute_as_input(reader, "axes", 3);
}

static extent is_negative(extent value)
{
    return extent_less(value, extent_of(0));
}

/* Whether a start or an end is a sentinel that no position on the axis reaches, from either side. */
static bool is_out_of_reach(extent position, extent size)
{
    if (!extent_is_constant(position))
        return false;
    int64_t distance = position.constant < 0 ? -(position.constant + 1) : position.constant;
    if (distance >= MAX_TENSOR_BYTES)
        return true;
    return distance >= LEAST_SENTINEL && extent_is(extent_likely(extent_less_equal(size, extent_of(distance))), 1);
}

/* A start or an end, counted from the front. What is known to lie outside the axis becomes -1 or size. */
static extent position_on_axis(extent position, extent size)
{
    if (is_out_of_reach(position, size))
        return position.constant < 0 ? extent_of(-1) : size;
    extent wrapped = extent_select(is_negative(position), extent_add(position, size), position);
    if (extent_is(is_negative(wrapped), 1))
        return extent_of(-1);
    return extent_is(extent_less_equal(size, wrapped), 1) ? size : wrapped;
}

/* min(end, size) - max(start, 0), with the subtraction done first: that lets x[n : n + 4] be bounded by 4. */
static extent forward_span(extent size, extent start, extent end)
{
    extent from_start = extent_min(extent_sub(end, start), extent_sub(size, start));
    return extent_is(is_negative(start), 0) ? from_start : extent_min(from_start, extent_min(end, size));
}

static extent backward_span(extent size, extent start, extent end)
{
    extent last = extent_plus(size, -1);
    bool from_last = extent_is(extent_less_equal(last, start), 1);
    extent first = from_last ? last : extent_clamp(start, extent_of(0), last);
    return extent_sub(first, extent_max(end, extent_of(-1)));
}

static extent slice_length(shape_context *cx, extent size, extent start, extent end, extent step)
{
    if (extent_depends_on_data(start) || extent_depends_on_data(end) || extent_depends_on_data(step))
        return extent_from_data(cx, 0, extent_range(size).max);
    start = position_on_axis(start, size);
    end = position_on_axis(end, size);
    extent backward = is_negative(step);
    extent span = extent_select(backward, backward_span(size, start, end), forward_span(size, start, end));
    extent stride = extent_select(backward, extent_times(step, -1), step);
    return extent_ceil_div(extent_max(span, extent_of(0)), stride);
}

/* A fixed length if any list has one, so that lists which disagree are refused before their elements are read. */
static extent sliced_axis_count(const shape_context *cx)
{
    for (int32_t input = 1; input <= 4; input++) {
        const tensor_type *list = input_type(cx, input);
        if (list && extent_is_constant(type_count(list)))
            return type_count(list);
    }
    return type_count(input_type(cx, 1));
}

static clika_status slice_shape(shape_context *cx)
{
    tensor_type result = *input_type(cx, 0);
    extent count = sliced_axis_count(cx);
    for (int32_t input = 1; input <= 4; input++) {
        if (input_type(cx, input))
            TRY(require_equal(cx, count, type_count(input_type(cx, input)),
                              "the lengths of starts, ends, axes and steps"));
    }
    TRY(require(cx, extent_less_equal(count, extent_of(result.rank)), "there are {} starts for a tensor of rank {}",
                count, extent_of(result.rank)));
    axis_list axes = {.count = -1};
    if (input_type(cx, 3))
        TRY(input_axes(cx, 3, result.rank, &axes));
    else if (extent_is_constant(count))
        axes = leading_axes((int32_t)count.constant);
    if (axes.count < 0)
        return output_from_data(cx, false);

    for (int32_t i = 0; i < axes.count; i++) {
        extent step = input_type(cx, 4) ? input_element(cx, 4, i) : extent_of(1);
        TRY(require(cx, extent_not(extent_equal(step, extent_of(0))), "axis {} has a step of {}", extent_of(axes.at[i]),
                    step));
        extent *size = &result.shape[axes.at[i]];
        *size = slice_length(cx, *size, input_element(cx, 1, i), input_element(cx, 2, i), step);
    }
    return set_output(cx, 0, result.rank, result.shape);
}

static bool slice_follows(shape_context *cx, int32_t axis, int32_t *followed)
{
    extent count = sliced_axis_count(cx);
    axis_list axes = {.count = -1};
    if (!input_type(cx, 3) && extent_is_constant(count))
        axes = leading_axes((int32_t)count.constant);
    else if (input_type(cx, 3) && input_axes(cx, 3, cx->outputs[0].rank, &axes) != CLIKA_OK)
        return false;
    followed[0] = axis;
    return axes.count >= 0 && !(axes.mask >> axis & 1);
}

/* ---- Pad ---- */

static void pad_read(attribute_reader *reader, void *attrs)
{
    static const char *const modes[] = {"constant", "reflect", "edge", "wrap", NULL};
    attribute_as_input(reader, reader->opset < 2 ? "paddings" : "pads", 1);
    attribute_as_input(reader, "value", 2);
    *(pad_attrs *)attrs = (pad_attrs){.mode = (pad_mode)read_choice(reader, "mode", modes)};
}

/* Negative pads crop first, and the border is made from what is kept. A crop that goes past the data eats into the
 * border on the other side. */
static clika_status pad_extent(shape_context *cx, extent *size, extent before, extent after)
{
    const pad_attrs *attrs = cx->attrs;
    extent zero = extent_of(0);
    extent kept = extent_add(extent_add(*size, extent_min(before, zero)), extent_min(after, zero));
    *size = extent_add(extent_add(*size, before), after);
    TRY(require(cx, extent_less_equal(zero, *size), "pads of {} and {} remove more than the axis has", before, after));
    if (attrs->mode == PAD_CONSTANT)
        return CLIKA_OK;
    return require(cx, extent_or(extent_less(zero, kept), extent_equal(*size, zero)),
                   "only constant mode can pad an extent of {} to {}", extent_max(kept, zero), *size);
}

static clika_status pad_shape(shape_context *cx)
{
    tensor_type result = *input_type(cx, 0);
    TRY(require_scalar(cx, 2));
    axis_list axes = leading_axes(result.rank);
    if (input_type(cx, 3))
        TRY(input_axes(cx, 3, result.rank, &axes));
    if (axes.count < 0)
        return output_from_data(cx, true);

    TRY(require_same(cx, type_count(input_type(cx, 1)), extent_of(2 * (int64_t)axes.count),
                     "there are {} pads where {} are needed"));
    for (int32_t i = 0; i < axes.count; i++)
        TRY(pad_extent(cx, &result.shape[axes.at[i]], input_element(cx, 1, i), input_element(cx, 1, axes.count + i)));
    return set_output(cx, 0, result.rank, result.shape);
}

/* ---- CenterCropPad ---- */

static void center_crop_pad_read(attribute_reader *reader, void *attrs)
{
    *(center_crop_pad_attrs *)attrs = (center_crop_pad_attrs){.axes = read_ints(reader, "axes")};
}

static clika_status center_crop_pad_shape(shape_context *cx)
{
    const center_crop_pad_attrs *attrs = cx->attrs;
    tensor_type result = *input_type(cx, 0);
    axis_list axes = leading_axes(result.rank);
    if (attrs->axes.count > 0)
        TRY(check_axes(cx, &attrs->axes, result.rank, &axes));
    TRY(require_same(cx, type_count(input_type(cx, 1)), extent_of(axes.count), "there are {} extents for {} axes"));
    for (int32_t i = 0; i < axes.count; i++)
        result.shape[axes.at[i]] = input_element(cx, 1, i);
    return set_output(cx, 0, result.rank, result.shape);
}

const op_schema slicing_schemas[] = {
    {"CenterCropPad", "T, index -> T", ATTRS(center_crop_pad_attrs, center_crop_pad_read),
     .shape = center_crop_pad_shape, .widen = WIDEN_PACKED},
    {"Pad", "T, i64, U?, index? -> T", ATTRS(pad_attrs, pad_read), .shape = pad_shape, .widen = WIDEN_PACKED,
     .unaligned = ALL_INPUTS},
    {"Slice", "T, index, index, index?, index? -> T", .read = slice_read, .shape = slice_shape,
     .follows = slice_follows, .moves = INPUT(0), .widen = WIDEN_PACKED, .unaligned = ALL_INPUTS},
    {0},
};
