#include "spec/operators/resize.h"

#include <float.h>
#include <math.h>

#include "spec/base/integers.h"

/* The first Upsample is for pictures alone. */
static const tensor *read_picture_scales(attribute_reader *reader)
{
    require_attribute(reader, "height_scale");
    require_attribute(reader, "width_scale");
    float *numbers = ARENA_ARRAY(reader->memory, float, 4);
    numbers[0] = numbers[1] = 1;
    numbers[2] = read_float(reader, "height_scale", 1);
    numbers[3] = read_float(reader, "width_scale", 1);
    tensor *scales = ARENA_NEW(reader->memory, tensor);
    *scales = (tensor){CLIKA_F32, 1, {4}, numbers};
    return scales;
}

static void upsample_read(attribute_reader *reader, void *attrs)
{
    static const char *const modes[] = {"nearest", "linear", "bilinear", NULL};
    *(resize_attrs *)attrs = (resize_attrs){
        .mode = read_choice(reader, "mode", modes) ? INTERPOLATION_LINEAR : INTERPOLATION_NEAREST,
        .mapping = MAPPING_ASYMMETRIC,
        .rounding = NEAREST_BY_DIRECTION,
    };
    attribute_as_input(reader, "scales", 1);
    if (reader->opset < 7 && reader->input_count < 2 && !has_attribute(reader, "scales"))
        reader->added_inputs[1] = read_picture_scales(reader);
}

static void resize_read(attribute_reader *reader, void *attrs)
{
    static const char *const modes[] = {"nearest", "linear", "cubic", NULL};
    static const char *const mappings[] = {"half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners",
                                           "asymmetric", "tf_half_pixel_for_nn", "tf_crop_and_resize", NULL};
    static const char *const roundings[] = {"round_prefer_floor", "round_prefer_ceil", "floor", "ceil", NULL};
    static const char *const policies[] = {"stretch", "not_larger", "not_smaller", NULL};
    if (reader->opset < 11) {
        upsample_read(reader, attrs);
        insert_absent_input(reader, RESIZE_ROI);
        return;
    }
    *(resize_attrs *)attrs = (resize_attrs){
        .axes = read_ints(reader, "axes"),
        .mode = (interpolation)read_choice(reader, "mode", modes),
        .mapping = (coordinate_mapping)read_choice(reader, "coordinate_transformation_mode", mappings),
        .rounding = (nearest_rounding)read_choice(reader, "nearest_mode", roundings),
        .aspect = (aspect_policy)read_choice(reader, "keep_aspect_ratio_policy", policies),
        .antialias = read_flag(reader, "antialias", false),
        .exclude_outside = read_flag(reader, "exclude_outside", false),
        .cubic_coefficient = read_float(reader, "cubic_coeff_a", -0.75F),
        .extrapolation_value = read_float(reader, "extrapolation_value", 0),
    };
}

/* floor(length * scale), with the product rounded to f32 as exporters expect: 10 * 0.7f is 7, not 6.9999999. */
static extent scaled_extent(extent length, float scale)
{
    enum { EXACT_DENOMINATOR = 256 };
    int64_t denominator = 1;
    while (scale != floorf(scale)) {
        scale *= 2;
        denominator *= 2;
    }
    extent product = extent_times(length, (int64_t)scale);
    extent half_ulp = extent_of(0);
    for (int64_t half = 1; denominator > EXACT_DENOMINATOR && half < denominator / 2; half *= 2) {
        extent is_finer = extent_less(product, extent_of(saturating_mul(half, (int64_t)1 << FLT_MANT_DIG)));
        half_ulp = extent_select(is_finer, half_ulp, extent_of(half));
    }
    return extent_floor_div(extent_add(product, half_ulp), extent_of(denominator));
}

static clika_status apply_scales(shape_context *cx, const axis_list *axes, extent *shape)
{
    const void *scales = input_data(cx, RESIZE_SCALES);
    for (int32_t i = 0; i < axes->count; i++) {
        float scale = scales ? (float)element_as_number(CLIKA_F32, scales, i) : 1;
        if (!(scale >= 0x1p-32F && scale <= 0x1p32F))
            return shape_error(cx, "the scale of axis %d is %g", axes->at[i], scale);
        extent *length = &shape[axes->at[i]];
        *length = scales ? scaled_extent(*length, scale) : extent_from_data(cx, 0, INT64_MAX);
    }
    return CLIKA_OK;
}

static clika_status apply_sizes(shape_context *cx, const axis_list *axes, extent *shape)
{
    aspect_policy policy = ((const resize_attrs *)cx->attrs)->aspect;
    extent numerator = extent_of(1);
    extent denominator = extent_of(1);
    for (int32_t i = 0; i < axes->count; i++) {
        extent size = input_element(cx, RESIZE_SIZES, i);
        extent *length = &shape[axes->at[i]];
        if (policy == ASPECT_STRETCH) {
            *length = size;
            continue;
        }
        extent smaller = extent_less(extent_mul(size, denominator), extent_mul(numerator, *length));
        extent decides = policy == ASPECT_NOT_LARGER ? smaller : extent_not(smaller);
        numerator = i == 0 ? size : extent_select(decides, size, numerator);
        denominator = i == 0 ? *length : extent_select(decides, *length, denominator);
    }
    for (int32_t i = 0; policy != ASPECT_STRETCH && i < axes->count; i++) {
        extent doubled = extent_times(extent_mul(shape[axes->at[i]], numerator), 2);
        shape[axes->at[i]] = extent_floor_div(extent_add(doubled, denominator), extent_times(denominator, 2));
    }
    return CLIKA_OK;
}

/* An empty input counts as absent. */
static extent element_count(const shape_context *cx, int32_t input)
{
    return input_type(cx, input) ? type_count(input_type(cx, input)) : extent_of(0);
}

static clika_status resize_shape(shape_context *cx)
{
    const resize_attrs *attrs = cx->attrs;
    const tensor_type *x = input_type(cx, 0);
    TRY(require_rank(cx, 0, 1, CLIKA_MAX_RANK));
    axis_list axes = leading_axes(x->rank);
    if (attrs->axes.count > 0)
        TRY(check_axes(cx, &attrs->axes, x->rank, &axes));
    if (attrs->mapping == MAPPING_TF_CROP)
        TRY(require(cx, extent_equal(element_count(cx, RESIZE_ROI), extent_times(extent_of(axes.count), 2)),
                    "the roi has {} elements for {} axes", element_count(cx, RESIZE_ROI), extent_of(axes.count)));

    extent scales = element_count(cx, RESIZE_SCALES);
    extent sizes = element_count(cx, RESIZE_SIZES);
    tensor_type result = *x;
    if (!extent_is_constant(scales) || !extent_is_constant(sizes)) {
        for (int32_t i = 0; i < axes.count; i++)
            result.shape[axes.at[i]] = extent_from_data(cx, 0, INT64_MAX);
        return set_output(cx, 0, result.rank, result.shape);
    }
    if ((scales.constant == 0) == (sizes.constant == 0))
        return shape_error(cx, "it needs either scales or sizes");
    TRY(require_equal(cx, extent_add(scales, sizes), extent_of(axes.count), "the counts of scales or sizes and axes"));
    TRY(scales.constant ? apply_scales(cx, &axes, result.shape) : apply_sizes(cx, &axes, result.shape));
    for (int32_t axis = 0; axis < x->rank; axis++) {
        extent has_source = extent_less(extent_of(0), x->shape[axis]);
        TRY(require(cx, extent_or(has_source, extent_equal(result.shape[axis], extent_of(0))),
                    "axis {} is empty, and cannot grow to {}", extent_of(axis), result.shape[axis]));
    }
    return set_output(cx, 0, result.rank, result.shape);
}

#define RESIZABLE (TYPES_NUMBER | TYPE(BOOL) | TYPE(STRING))

const op_schema resize_schemas[] = {
    {"Resize", "T, U?, f32?, i64? -> T", RESIZABLE, TYPES_FLOAT, ATTRS(resize_attrs, resize_read),
     .shape = resize_shape, .widen = WIDEN_HALVES},
    {"Upsample", "T, f32 -> T", RESIZABLE, ATTRS(resize_attrs, upsample_read)},
    {0},
};
