#include "kernels/windows/resize_tables.h"

#include <math.h>

#include "spec/operators/resize.h"

/* Sizes give a scale as two integers, so that a position halfway between two elements is found to be exactly that. */
typedef struct ratio {
    double numerator, denominator;
} ratio;

typedef struct axis_mapping {
    int64_t from, to, stride;
    ratio scale;
    double roi_start, roi_end;
    bool divides_in_f32;
} axis_mapping;

static double scale_of(const axis_mapping *axis)
{
    return axis->scale.numerator / axis->scale.denominator;
}

static void map_axes(const kernel_call *call, axis_mapping *axes)
{
    const resize_attrs *attrs = call->attrs;
    const tensor *x = call->inputs[0];
    const tensor *scales = kernel_input(call, RESIZE_SCALES);
    bool has_scales = scales && tensor_count(scales) > 0;
    for (int32_t axis = 0; axis < x->rank; axis++) {
        int64_t stride = shape_product(x->shape, axis + 1, x->rank);
        axes[axis] = (axis_mapping){x->shape[axis], call->outputs[0]->shape[axis], stride, {1, 1}, 0, 1};
    }

    int32_t count = resized_axis_count(attrs, x->rank);
    const axis_mapping *deciding = NULL;
    for (int32_t i = 0; i < count; i++) {
        axis_mapping *axis = &axes[wrap_axis(resized_axis(attrs, i), x->rank)];
        axis->scale = has_scales ? (ratio){tensor_number(scales, i), 1}
                                 : (ratio){tensor_number(call->inputs[RESIZE_SIZES], i), (double)axis->from};
        /* A scale such as 0.1 was rounded to f32. Rounding the quotient too gives the element that was meant. */
        axis->divides_in_f32 = has_scales && attrs->mode == INTERPOLATION_NEAREST;
        if (!deciding || (scale_of(axis) < scale_of(deciding)) == (attrs->aspect == ASPECT_NOT_LARGER))
            deciding = axis;
        if (attrs->mapping == MAPPING_TF_CROP) {
            axis->roi_start = tensor_number(call->inputs[RESIZE_ROI], i);
            axis->roi_end = tensor_number(call->inputs[RESIZE_ROI], count + i);
        }
    }
    for (int32_t i = 0; i < count && !has_scales && attrs->aspect != ASPECT_STRETCH; i++)
        axes[wrap_axis(resized_axis(attrs, i), x->rank)].scale = deciding->scale;
}

static double unscaled(const axis_mapping *axis, double position)
{
    double coordinate = position * axis->scale.denominator / axis->scale.numerator;
    return axis->divides_in_f32 ? (float)coordinate : coordinate;
}

/* Where in the input an output position lies. */
static double source_coordinate(const resize_attrs *attrs, const axis_mapping *axis, double position)
{
    double last = (double)axis->from - 1;
    double steps = (double)axis->to - 1;
    double centre = unscaled(axis, position + 0.5);
    switch (attrs->mapping) {
    case MAPPING_HALF_PIXEL:
        return centre - 0.5;
    case MAPPING_HALF_PIXEL_SYMMETRIC:
        return unscaled(axis, position - steps / 2) + last / 2;
    case MAPPING_PYTORCH_HALF_PIXEL:
        return steps > 0 ? centre - 0.5 : 0;
    case MAPPING_ALIGN_CORNERS:
        return steps > 0 ? position * last / steps : 0;
    case MAPPING_ASYMMETRIC:
        return unscaled(axis, position);
    case MAPPING_TF_HALF_PIXEL:
        return centre;
    default:
        /* Rounded to the roi's precision, so that a crop which ends on the edge stays inside. */
        return (float)(last *
                       (axis->roi_start + (axis->roi_end - axis->roi_start) * (steps > 0 ? position / steps : 0.5)));
    }
}

static int64_t nearest_index(const resize_attrs *attrs, const axis_mapping *axis, double coordinate)
{
    switch (attrs->rounding) {
    case NEAREST_PREFER_FLOOR:
        return -floor_to_index(0.5 - coordinate);
    case NEAREST_PREFER_CEIL:
        return floor_to_index(coordinate + 0.5);
    case NEAREST_FLOOR:
        return floor_to_index(coordinate);
    case NEAREST_CEIL:
        return -floor_to_index(-coordinate);
    default:
        return scale_of(axis) < 1 ? -floor_to_index(-coordinate) : floor_to_index(coordinate);
    }
}

/* Antialiasing stretches the filter over as many elements as merge into one. */
static double filter_scale(const resize_attrs *attrs, const axis_mapping *axis)
{
    return attrs->antialias ? fmin(scale_of(axis), 1) : 1;
}

static int64_t filter_radius(const resize_attrs *attrs)
{
    return attrs->mode == INTERPOLATION_CUBIC ? 2 : 1;
}

static void fill_filter(const resize_attrs *attrs, const axis_mapping *axis, double coordinate, tap *taps,
                        int64_t group)
{
    int64_t first = floor_to_index(coordinate) - group / 2 + 1;
    double scale = filter_scale(attrs, axis);
    double total = 0;
    for (int64_t k = 0; k < group; k++) {
        int64_t inside = clamp_i64(first + k, 0, axis->from - 1);
        double distance = ((double)(first + k) - coordinate) * scale;
        double weight = attrs->mode == INTERPOLATION_CUBIC ? cubic_weight(distance, attrs->cubic_coefficient)
                                                           : linear_weight(distance);
        taps[k] = (tap){inside * axis->stride, attrs->exclude_outside && inside != first + k ? 0 : weight};
        total += taps[k].weight;
    }
    for (int64_t k = 0; k < group && total != 0; k++)
        taps[k].weight /= total;
}

static resize_table make_table(const resize_attrs *attrs, const axis_mapping *axis, tap *taps)
{
    resize_table table = {taps, 1, scale_of(axis) == 1 && axis->roi_start == 0 && axis->roi_end == 1};
    if (!table.is_identity && attrs->mode != INTERPOLATION_NEAREST)
        table.group = 2 * (int64_t)ceil((double)filter_radius(attrs) / filter_scale(attrs, axis));
    for (int64_t position = 0; position < axis->to; position++, taps += table.group) {
        if (table.is_identity) {
            *taps = (tap){position * axis->stride, 1};
            continue;
        }
        double coordinate = source_coordinate(attrs, axis, (double)position);
        if (attrs->mapping == MAPPING_TF_CROP && !(coordinate >= 0 && coordinate <= (double)axis->from - 1)) {
            for (int64_t k = 0; k < table.group; k++)
                taps[k] = (tap){TAP_OUTSIDE, 0};
        } else if (attrs->mode == INTERPOLATION_NEAREST) {
            *taps = (tap){clamp_i64(nearest_index(attrs, axis, coordinate), 0, axis->from - 1) * axis->stride, 1};
        } else {
            fill_filter(attrs, axis, coordinate, taps, table.group);
        }
    }
    return table;
}

void make_resize_tables(const kernel_call *call, resize_table *tables)
{
    axis_mapping axes[CLIKA_MAX_RANK] = {0};
    map_axes(call, axes);
    tap *room = call->scratch;
    for (int32_t axis = 0; axis < call->inputs[0]->rank; axis++) {
        tables[axis] = make_table(call->attrs, &axes[axis], room);
        room += tables[axis].group * axes[axis].to;
    }
}

row_taps make_row_taps(const kernel_call *call, const resize_table *last)
{
    const resize_attrs *attrs = call->attrs;
    const tensor *x = call->inputs[0];
    int64_t count = call->outputs[0]->shape[x->rank - 1];
    row_taps row = {count, round_up(count, ROW_TAPS_ALIGNMENT), last->group, x->shape[x->rank - 1]};
    if (x->dtype != CLIKA_F32 || attrs->mapping == MAPPING_TF_CROP || row.length > INT32_MAX ||
        count < ROW_TAPS_ALIGNMENT)
        return row;
    int32_t *offsets = (int32_t *)(last->taps + count * row.group);
    float *weights = (float *)(offsets + row.stride * row.group);
    for (int64_t k = 0; k < row.group; k++) {
        for (int64_t i = 0; i < row.stride; i++) {
            tap given = last->taps[min_i64(i, count - 1) * row.group + k];
            offsets[k * row.stride + i] = (int32_t)given.offset;
            weights[k * row.stride + i] = (float)given.weight;
        }
    }
    row.offsets = offsets;
    row.weights = attrs->mode == INTERPOLATION_NEAREST ? NULL : weights;
    return row;
}

extent resize_table_bytes(const kernel_site *site)
{
    const resize_attrs *attrs = site->attrs;
    int64_t group = attrs->mode == INTERPOLATION_NEAREST ? 1 : 2 * filter_radius(attrs);
    extent total = extent_of(0);
    for (int32_t axis = 0; axis < site->outputs[0].rank; axis++) {
        /* Rounding at most doubles a length, so to / scale <= 2 * from. */
        extent stretch = extent_times(site->inputs[0]->shape[axis], attrs->antialias ? 2 : 0);
        /* Row taps are half the size, and rounding their count up at most doubles it. */
        int64_t copies = axis + 1 == site->outputs[0].rank ? 2 : 1;
        total = extent_add(total, extent_times(extent_add(site->outputs[0].shape[axis], stretch), group * copies));
    }
    return extent_times(total, sizeof(tap));
}
