#include "spec/operators/sampling.h"

static void grid_read(attribute_reader *reader, void *attrs)
{
    /* Opset 20 dropped the "bi". */
    static const char *const names[] = {"linear", "bilinear", "nearest", "cubic", "bicubic", NULL};
    static const interpolation modes[] = {INTERPOLATION_LINEAR, INTERPOLATION_LINEAR, INTERPOLATION_NEAREST,
                                          INTERPOLATION_CUBIC, INTERPOLATION_CUBIC};
    static const char *const paddings[] = {"zeros", "border", "reflection", NULL};
    grid_attrs *grid = attrs;
    grid->mode = modes[read_choice(reader, "mode", names)];
    grid->padding = (grid_padding)read_choice(reader, "padding_mode", paddings);
    grid->align_corners = read_flag(reader, "align_corners", false);
}

static clika_status grid_sample_shape(shape_context *cx)
{
    const tensor_type *x = input_type(cx, 0);
    const tensor_type *grid = input_type(cx, 1);
    TRY(require_rank(cx, 0, 3, CLIKA_MAX_RANK));
    TRY(require_rank(cx, 1, x->rank, x->rank));
    TRY(require_equal(cx, x->shape[0], grid->shape[0], "the batches of the input and the grid"));
    TRY(require(cx, extent_equal(grid->shape[x->rank - 1], extent_of(x->rank - 2)),
                "the grid has {} coordinates for {} axes", grid->shape[x->rank - 1], extent_of(x->rank - 2)));
    tensor_type result = *x;
    int64_t taps = 1;
    for (int32_t axis = 2; axis < x->rank; axis++) {
        result.shape[axis] = grid->shape[axis - 1];
        taps *= interpolation_width(((const grid_attrs *)cx->attrs)->mode);
    }
    if (taps > MAX_SAMPLE_TAPS)
        return error_set(cx->error, CLIKA_UNSUPPORTED, "cubic sampling over %d axes is not supported", x->rank - 2);
    return set_output(cx, 0, result.rank, result.shape);
}

static clika_status affine_grid_shape(shape_context *cx)
{
    extent_list size;
    TRY(input_list(cx, 1, &size));
    if (size.count < 0)
        return CLIKA_OK;
    if (size.count != 4 && size.count != 5)
        return shape_error(cx, "the size has %d elements, and needs 4 or 5", size.count);
    int32_t axes = size.count - 2;
    TRY(require_shape(cx, 0, 3, (extent[]){size.at[0], extent_of(axes), extent_of(axes + 1)}));
    size.at[1] = input_type(cx, 0)->shape[0];
    size.at[size.count] = extent_of(axes);
    return set_output(cx, 0, size.count, size.at + 1);
}

static void deform_conv_read(attribute_reader *reader, void *attrs)
{
    deform_conv_attrs *conv = attrs;
    read_window(reader, &conv->window);
    conv->groups = read_int_within(reader, "group", 1, 1, INT32_MAX);
    conv->offset_groups = read_int_within(reader, "offset_group", 1, 1, INT32_MAX);
}

static clika_status deform_conv_shape(shape_context *cx)
{
    const deform_conv_attrs *attrs = cx->attrs;
    const tensor_type *x = input_type(cx, 0);
    const tensor_type *weights = input_type(cx, DEFORM_WEIGHTS);
    TRY(require_rank(cx, 0, 3, CLIKA_MAX_RANK));
    TRY(require_rank(cx, DEFORM_WEIGHTS, x->rank, x->rank));
    TRY(require_equal(cx, x->shape[1], extent_times(weights->shape[1], attrs->groups),
                      "the channels of the input and the weights"));
    TRY(require_groups(cx, weights->shape[0], attrs->groups));
    TRY(require_groups(cx, x->shape[1], attrs->offset_groups));
    TRY(require_shape(cx, DEFORM_BIAS, 1, weights->shape));
    TRY(window_output(cx, &attrs->window, weights->shape + 2, weights->shape[0]));

    tensor_type per_position = cx->outputs[0];
    per_position.shape[1] = extent_times(extent_product(weights->shape, 2, x->rank), attrs->offset_groups);
    TRY(require_shape(cx, DEFORM_MASK, x->rank, per_position.shape));
    per_position.shape[1] = extent_times(per_position.shape[1], x->rank - 2);
    return require_shape(cx, DEFORM_OFFSETS, x->rank, per_position.shape);
}

const op_schema sampling_schemas[] = {
    {"AffineGrid", "T, i64 -> T", TYPES_FLOAT, ATTRS(grid_attrs, grid_read), .shape = affine_grid_shape,
     .widen = WIDEN_HALVES},
    {"DeformConv", "T, T, T, T?, T? -> T", TYPES_FLOAT, ATTRS(deform_conv_attrs, deform_conv_read),
     .shape = deform_conv_shape, .widen = WIDEN_HALVES},
    {"GridSample", "T, U -> T", TYPES_NUMBER | TYPE(BOOL), TYPES_FLOAT, ATTRS(grid_attrs, grid_read),
     .shape = grid_sample_shape, .widen = WIDEN_HALVES},
    {0},
};
