#include "spec/operators/window.h"

#include "spec/base/integers.h"

/* With these, no index within a window can overflow. */
#define MAX_WINDOW_NUMBER ((int64_t)INT32_MAX)
#define MAX_WINDOW_REACH ((int64_t)1 << 60)

static int_list read_at_least(attribute_reader *reader, const char *name, int64_t low)
{
    int_list list = read_ints(reader, name);
    for (int64_t i = 0; i < list.count; i++) {
        if (list.at[i] < low || list.at[i] > MAX_WINDOW_NUMBER)
            reject_attributes(reader, CLIKA_INVALID_MODEL, "attribute \"%s\" has a number out of range", name);
    }
    return list;
}

void read_window(attribute_reader *reader, window_attrs *attrs)
{
    static const char *const paddings[] = {"NOTSET", "SAME_UPPER", "SAME_LOWER", "VALID", "", NULL};
    int padding = read_choice(reader, "auto_pad", paddings);
    attrs->padding = padding > AUTO_PAD_VALID ? AUTO_PAD_NONE : (auto_pad)padding;
    attrs->kernel = read_at_least(reader, "kernel_shape", 1);
    attrs->strides = read_at_least(reader, "strides", 1);
    attrs->dilations = read_at_least(reader, "dilations", 1);
    /* Some exporters write both, and then auto_pad rules. */
    if (has_attribute(reader, "pads") && attrs->padding == AUTO_PAD_NONE)
        attrs->pads = read_at_least(reader, "pads", 0);
    attrs->ceil_mode = read_flag(reader, "ceil_mode", false);
    attrs->output_padding = read_at_least(reader, "output_padding", 0);
    attrs->output_shape = read_at_least(reader, "output_shape", 0);
}

static bool pads_to_same(const window_attrs *attrs)
{
    return attrs->padding == AUTO_PAD_SAME_UPPER || attrs->padding == AUTO_PAD_SAME_LOWER;
}

/* ---- Shapes ---- */

static clika_status check_lists(shape_context *cx, const window_attrs *attrs, int32_t rank, bool needs_kernel)
{
    const int_list *per_axis[] = {&attrs->kernel, &attrs->strides, &attrs->dilations, &attrs->output_padding};
    bool fits = !needs_kernel || attrs->kernel.count == rank;
    for (size_t i = 0; i < COUNT_OF(per_axis); i++)
        fits &= per_axis[i]->count == 0 || per_axis[i]->count == rank;
    fits &= attrs->pads.count == 0 || attrs->pads.count == 2 * (int64_t)rank;
    /* Some exporters put the batch and the channels before an output shape. */
    int64_t shaped = attrs->output_shape.count;
    fits &= shaped == 0 || shaped == rank || shaped == rank + 2;
    return fits ? CLIKA_OK : shape_error(cx, "its attributes are not for an input with %d spatial axes", rank);
}

/* ONNX's shape inference and ONNX Runtime round the room toward zero. So a window that is too large by less than a
 * stride has one position, and by less than two strides none. */
static clika_status allow_overhang(shape_context *cx, const window_attrs *attrs, extent input, extent span,
                                   extent padded, extent stride, extent *output)
{
    extent zero = extent_of(0);
    extent excess = extent_sub(span, padded);
    extent is_empty = extent_equal(input, zero);
    extent fits = extent_or(extent_less(excess, extent_times(stride, 2)), is_empty);
    TRY(require(cx, fits, "a window of {} does not fit in a padded extent of {}", span, padded));
    /* Where one element is enough for the window, the extent stays as simple as a convolution's. */
    bool may_exceed = extent_range(excess).max > 0 && extent_range(extent_add(excess, input)).max > 1;
    if (may_exceed && !attrs->ceil_mode && !extent_is(stride, 1))
        *output = extent_max(*output, extent_and(extent_less(excess, stride), extent_not(is_empty)));
    else if (may_exceed || extent_range(input).min <= 0)
        *output = extent_max(*output, zero);
    return CLIKA_OK;
}

static clika_status sliding_extent(shape_context *cx, const window_attrs *attrs, int32_t axis, int32_t rank,
                                   extent input, extent span, extent *output)
{
    extent stride = extent_of(listed_or(&attrs->strides, axis, 1));
    if (pads_to_same(attrs)) {
        *output = extent_ceil_div(input, stride);
        return CLIKA_OK;
    }
    int64_t before = listed_or(&attrs->pads, axis, 0);
    extent padded = extent_plus(input, before + listed_or(&attrs->pads, rank + axis, 0));
    extent room = extent_sub(padded, span);
    if (!attrs->ceil_mode) {
        *output = extent_plus(extent_floor_div(room, stride), 1);
    } else {
        /* The last window may hang over the end, but must start before the trailing padding. */
        extent starts = extent_ceil_div(extent_plus(input, before), stride);
        extent rounded_up = extent_plus(extent_ceil_div(room, stride), 1);
        *output = extent_sub(rounded_up, extent_less(starts, rounded_up));
    }
    if (attrs->may_be_padding && axis == rank - 1) {
        *output = extent_max(*output, extent_of(0));
        return CLIKA_OK;
    }
    if (attrs->may_overhang)
        return allow_overhang(cx, attrs, input, span, padded, stride, output);
    extent fits = extent_or(extent_less(extent_of(0), *output), extent_equal(input, extent_of(0)));
    *output = extent_range(input).min > 0 ? *output : extent_max(*output, extent_of(0));
    return require(cx, fits, "a window of {} does not fit in a padded extent of {}", span, padded);
}

static extent spreading_extent(const window_attrs *attrs, int32_t axis, int32_t rank, extent input, extent span)
{
    int64_t stride = listed_or(&attrs->strides, axis, 1);
    if (attrs->output_shape.count)
        return extent_of(attrs->output_shape.at[attrs->output_shape.count - rank + axis]);
    if (pads_to_same(attrs))
        return extent_times(input, stride);
    int64_t pads = listed_or(&attrs->pads, axis, 0) + listed_or(&attrs->pads, rank + axis, 0);
    extent reach = extent_add(extent_times(extent_plus(input, -1), stride), span);
    return extent_plus(reach, listed_or(&attrs->output_padding, axis, 0) - pads);
}

clika_status window_output(shape_context *cx, const window_attrs *attrs, const extent *kernel, extent channels)
{
    TRY(require_rank(cx, 0, 3, CLIKA_MAX_RANK));
    tensor_type result = *input_type(cx, 0);
    int32_t rank = result.rank - 2;
    TRY(check_lists(cx, attrs, rank, !kernel));
    extent *spatial = result.shape + (attrs->channels_last ? 1 : 2);
    for (int32_t axis = 0; axis < rank; axis++) {
        extent taps = kernel ? kernel[axis] : extent_of(attrs->kernel.at[axis]);
        if (attrs->kernel.count)
            TRY(require_equal(cx, taps, extent_of(attrs->kernel.at[axis]), "the weights and kernel_shape"));
        TRY(require(cx, extent_less(extent_of(0), taps), "axis {} of the kernel has extent {}", extent_of(axis), taps));
        extent span = extent_plus(extent_times(extent_plus(taps, -1), listed_or(&attrs->dilations, axis, 1)), 1);
        extent reach = extent_add(span, extent_times(spatial[axis], listed_or(&attrs->strides, axis, 1)));
        TRY(require(cx, extent_less(reach, extent_of(MAX_WINDOW_REACH)), "a window of {} reaches too far", span, span));
        if (attrs->transposed)
            spatial[axis] = spreading_extent(attrs, axis, rank, spatial[axis], span);
        else
            TRY(sliding_extent(cx, attrs, axis, rank, spatial[axis], span, &spatial[axis]));
    }
    result.shape[window_channel_axis(attrs, result.rank)] = channels;
    return set_output(cx, 0, result.rank, result.shape);
}

/* ---- Real windows ---- */

/* Where the extents decide the padding, and not the reverse. */
static void derive_padding(const window_attrs *attrs, int32_t index, window_axis *axis)
{
    int64_t total = (axis->positions - 1) * axis->stride + (axis->taps - 1) * axis->dilation + 1 - axis->elements;
    total = max_i64(total + (attrs->transposed ? listed_or(&attrs->output_padding, index, 0) : 0), 0);
    axis->before = attrs->padding == AUTO_PAD_SAME_UPPER ? total / 2 : total - total / 2;
    axis->after = total - axis->before;
}

window window_of(const window_attrs *attrs, const tensor *input, const tensor *output, const int64_t *kernel)
{
    int32_t first = attrs->channels_last ? 1 : 2;
    const int64_t *elements = (attrs->transposed ? output : input)->shape + first;
    const int64_t *positions = (attrs->transposed ? input : output)->shape + first;
    window result = {.rank = input->rank - 2, .batch = input->shape[0]};
    for (int32_t i = 0; i < result.rank; i++) {
        result.axes[i] = (window_axis){elements[i],
                                       positions[i],
                                       kernel ? kernel[i] : attrs->kernel.at[i],
                                       listed_or(&attrs->strides, i, 1),
                                       listed_or(&attrs->dilations, i, 1),
                                       listed_or(&attrs->pads, i, 0),
                                       listed_or(&attrs->pads, result.rank + i, 0)};
        if (pads_to_same(attrs) || (attrs->transposed && attrs->output_shape.count))
            derive_padding(attrs, i, &result.axes[i]);
    }
    result.element_count = shape_product(elements, 0, result.rank);
    result.position_count = shape_product(positions, 0, result.rank);
    return result;
}

window planar_window_of(const window_attrs *attrs, const tensor *input, const tensor *output)
{
    window result = window_of(attrs, input, output, NULL);
    if (result.rank == 1) {
        result.axes[result.rank++] = result.axes[0];
        result.axes[0] = (window_axis){1, 1, 1, 1, 1};
    }
    return result;
}

index_range steps_within(int64_t start, int64_t step, int64_t count, int64_t low, int64_t high)
{
    int64_t begin = start >= low ? 0 : ceil_div(low - start, step);
    int64_t end = count;
    if (start + (count - 1) * step >= high)
        end = start >= high ? 0 : ceil_div(high - start, step);
    return (index_range){min_i64(begin, end), end};
}
