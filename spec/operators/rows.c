#include "spec/operators/rows.h"

#include "spec/operators/attention.h"

static clika_status mask_rows_shape(shape_context *cx)
{
    const tensor_type *data = input_type(cx, 0);
    const tensor_type *mask = input_type(cx, 1);
    if (mask->rank > data->rank)
        return shape_error(cx, "the mask has rank %d, and the output only %d", mask->rank, data->rank);
    for (int32_t axis = 0; axis < mask->rank; axis++)
        TRY(require_equal(cx, mask->shape[axis], data->shape[axis], "the extents of the mask and the output"));
    return output_like_input(cx, 0, 0);
}

static bool mask_rows_follows(shape_context *cx, int32_t axis, int32_t *followed)
{
    followed[0] = axis;
    if (axis < input_type(cx, 1)->rank)
        followed[1] = axis;
    return true;
}

static clika_status kept_rows_shape(shape_context *cx)
{
    const extent *grid = input_type(cx, 0)->shape;
    extent kept = extent_within(cx, extent_mul(grid[0], grid[1]));
    TRY(set_output(cx, 0, 2, (extent[]){kept, extent_of(ROW_FIELDS)}));
    return set_output(cx, 1, 1, (extent[]){extent_plus(grid[0], 1)});
}

static clika_status with_row_extents(shape_context *cx, extent items, extent tokens)
{
    const row_axes *axes = cx->attrs;
    tensor_type result = *input_type(cx, 0);
    if (axes->batch != NO_AXIS)
        result.shape[axes->batch] = items;
    result.shape[axes->token] = tokens;
    return set_output(cx, 0, result.rank, result.shape);
}

static clika_status pack_rows_shape(shape_context *cx)
{
    return with_row_extents(cx, extent_of(1), input_type(cx, 1)->shape[0]);
}

static clika_status unpack_rows_shape(shape_context *cx)
{
    return with_row_extents(cx, input_type(cx, 2)->shape[0], input_type(cx, 2)->shape[1]);
}

static clika_status pack_scores_shape(shape_context *cx)
{
    const tensor_type *scores = input_type(cx, PACKING_INPUT);
    extent shape[HEADS_RANK] = {input_type(cx, PACKING_READ)->shape[0], extent_of(1), extent_of(1), extent_of(1)};
    for (int32_t back = 1; back <= scores->rank && back < HEADS_RANK; back++)
        shape[HEADS_RANK - back] = scores->shape[scores->rank - back];
    return set_output(cx, 0, HEADS_RANK, shape);
}

static clika_status pack_limits_shape(shape_context *cx)
{
    return output_like_input(cx, 0, PACKING_READ);
}

const op_schema row_schemas[] = {
    {"clika.KeptRows", "bool, any?... -> i64, i64", .attrs_size = sizeof(kept_rows_attrs), .shape = kept_rows_shape},
    {"clika.MaskRows", "T, bool -> T", .shape = mask_rows_shape, .follows = mask_rows_follows, .widen = WIDEN_PACKED},
    {"clika.PackLimits", "i64, i64, i64, bool -> i64", .shape = pack_limits_shape},
    {"clika.PackRows", "T, i64 -> T", TYPES_NUMBER | TYPE(BOOL), .attrs_size = sizeof(row_axes),
     .shape = pack_rows_shape},
    {"clika.PackScores", "T, i64, i64, bool -> T", TYPE(F32) | TYPE(BOOL), .shape = pack_scores_shape},
    {"clika.UnpackRows", "T, i64, bool -> T", TYPES_NUMBER | TYPE(BOOL), .attrs_size = sizeof(row_axes),
     .shape = unpack_rows_shape},
    {0},
};
