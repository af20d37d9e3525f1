/* Operators that put the elements of their inputs in another order, or repeat them. */
#include "spec/operators/movement.h"

#include <inttypes.h>

#include "spec/base/integers.h"

/* ---- Transpose ---- */

static void transpose_read(attribute_reader *reader, void *attrs)
{
    *(transpose_attrs *)attrs = (transpose_attrs){.perm = read_ints(reader, "perm")};
}

static clika_status transpose_shape(shape_context *cx)
{
    const transpose_attrs *attrs = cx->attrs;
    const tensor_type *data = input_type(cx, 0);
    if (attrs->perm.count != 0 && attrs->perm.count != data->rank)
        return shape_error(cx, "perm lists %" PRId64 " axes for a tensor of rank %d", attrs->perm.count, data->rank);
    axis_list axes;
    TRY(check_axes(cx, &attrs->perm, data->rank, &axes));

    extent shape[CLIKA_MAX_RANK];
    for (int32_t axis = 0; axis < data->rank; axis++)
        shape[axis] = data->shape[transpose_source_axis(attrs, data->rank, axis)];
    return set_output(cx, 0, data->rank, shape);
}

static bool transpose_follows(shape_context *cx, int32_t axis, int32_t *followed)
{
    followed[0] = transpose_source_axis(cx->attrs, cx->outputs[0].rank, axis);
    return true;
}

/* ---- Concat and Split ---- */

static void concat_read(attribute_reader *reader, void *attrs)
{
    *(concat_attrs *)attrs = (concat_attrs){.axis = read_int(reader, "axis", reader->opset < 4 ? 1 : 0)};
}

/* One of a part's extents off the joined axis, and its length along that. */
typedef struct part_side {
    extent size, length;
} part_side;

/* A loop of no trips gives 0 for the extents that only a trip would show. Such a part fits any other. */
static bool is_blank(part_side side)
{
    return extent_is(side.size, 0) && extent_is(side.length, 0);
}

static bool may_be_blank(part_side side)
{
    return extent_range(side.size).min <= 0 && extent_range(side.length).min <= 0;
}

static clika_status join_sides(shape_context *cx, part_side first, part_side second, extent *size)
{
    if (is_blank(first) || is_blank(second)) {
        *size = is_blank(first) ? second.size : first.size;
        return CLIKA_OK;
    }
    TRY(require_equal(cx, first.size, second.size, "extents off the joined axis"));
    part_side better = extent_is_constant(second.size) || extent_depends_on_data(first.size) ? second : first;
    bool checked_in_run = extent_depends_on_data(first.size) || extent_depends_on_data(second.size);
    *size = checked_in_run && may_be_blank(better) ? extent_max(first.size, second.size) : better.size;
    return CLIKA_OK;
}

static clika_status concat_shape(shape_context *cx)
{
    const concat_attrs *attrs = cx->attrs;
    tensor_type joined = *input_type(cx, 0);
    int32_t along;
    TRY(check_axis(cx, attrs->axis, joined.rank, &along));
    for (int32_t input = 1; input < cx->input_count; input++) {
        const tensor_type *part = input_type(cx, input);
        if (!part)
            return shape_error(cx, "input %d is absent", input);
        TRY(require_rank(cx, input, joined.rank, joined.rank));
        for (int32_t axis = 0; axis < joined.rank; axis++) {
            part_side so_far = {joined.shape[axis], joined.shape[along]};
            if (axis != along)
                TRY(join_sides(cx, so_far, (part_side){part->shape[axis], part->shape[along]}, &joined.shape[axis]));
        }
        joined.shape[along] = extent_add(joined.shape[along], part->shape[along]);
    }
    return set_output(cx, 0, joined.rank, joined.shape);
}

static bool concat_follows(shape_context *cx, int32_t axis, int32_t *followed)
{
    for (int32_t input = 0; input < cx->input_count; input++)
        followed[input] = axis;
    return axis != wrap_axis(((const concat_attrs *)cx->attrs)->axis, cx->outputs[0].rank);
}

static void split_read(attribute_reader *reader, void *attrs)
{
    attribute_as_input(reader, "split", 1);
    int64_t parts = read_int(reader, "num_outputs", reader->output_count);
    if (parts != reader->output_count)
        reject_attributes(reader, CLIKA_INVALID_MODEL, "num_outputs is %" PRId64 ", but the node has %d outputs", parts,
                          reader->output_count);
    *(split_attrs *)attrs = (split_attrs){.axis = read_int(reader, "axis", 0)};
}

static clika_status split_evenly(shape_context *cx, int32_t axis)
{
    tensor_type part = *input_type(cx, 0);
    extent whole = part.shape[axis];
    int32_t last = cx->output_count - 1;
    part.shape[axis] = extent_ceil_div(whole, extent_of(cx->output_count));
    for (int32_t output = 0; output < last; output++)
        TRY(set_output(cx, output, part.rank, part.shape));
    part.shape[axis] = extent_sub(whole, extent_times(part.shape[axis], last));
    TRY(require(cx, extent_less_equal(extent_of(0), part.shape[axis]), "cannot split an extent of {} into {} parts",
                whole, extent_of(cx->output_count)));
    return set_output(cx, last, part.rank, part.shape);
}

static clika_status split_shape(shape_context *cx)
{
    const split_attrs *attrs = cx->attrs;
    tensor_type part = *input_type(cx, 0);
    int32_t axis;
    TRY(check_axis(cx, attrs->axis, part.rank, &axis));
    const tensor_type *sizes = input_type(cx, 1);
    if (!sizes)
        return split_evenly(cx, axis);

    TRY(require_same(cx, type_count(sizes), extent_of(cx->output_count), "there are {} sizes for {} outputs"));
    extent whole = part.shape[axis];
    extent sum = extent_of(0);
    for (int32_t output = 0; output < cx->output_count; output++) {
        part.shape[axis] = input_element(cx, 1, output);
        if (extent_depends_on_data(part.shape[axis]))
            part.shape[axis] = extent_from_data(cx, 0, extent_range(whole).max);
        sum = extent_add(sum, part.shape[axis]);
        TRY(set_output(cx, output, part.rank, part.shape));
    }
    return require_same(cx, sum, whole, "the sizes add up to {}, but the axis has an extent of {}");
}

static bool split_follows(shape_context *cx, int32_t axis, int32_t *followed)
{
    followed[0] = axis;
    return axis != wrap_axis(((const split_attrs *)cx->attrs)->axis, cx->outputs[0].rank);
}

/* ---- Expand and Tile ---- */

static clika_status expand_shape(shape_context *cx)
{
    extent_list target;
    TRY(input_list(cx, 1, &target));
    if (target.count < 0)
        return CLIKA_OK;
    tensor_type result = *input_type(cx, 0);
    TRY(shape_broadcast(cx, &result.rank, result.shape, target.count, target.at));
    return set_output(cx, 0, result.rank, result.shape);
}

/* The first Tile takes a count and an axis, which may be floats. Expansion turns those into repeats. */
static void tile_read(attribute_reader *reader, void *attrs)
{
    (void)attrs;
    if (reader->opset >= 6 && reader->input_count > 2)
        reject_attributes(reader, CLIKA_UNSUPPORTED, "input 2 is not supported after opset 5");
}

static clika_status tile_shape(shape_context *cx)
{
    tensor_type result = *input_type(cx, 0);
    TRY(require_same(cx, type_count(input_type(cx, 1)), extent_of(result.rank),
                     "there are {} repeats for a tensor of rank {}"));
    for (int32_t axis = 0; axis < result.rank; axis++) {
        extent repeats = input_element(cx, 1, axis);
        TRY(require(cx, extent_less_equal(extent_of(0), repeats), "axis {} cannot be repeated {} times",
                    extent_of(axis), repeats));
        result.shape[axis] = extent_mul(result.shape[axis], repeats);
    }
    return set_output(cx, 0, result.rank, result.shape);
}

/* ---- DepthToSpace and SpaceToDepth ---- */

static void depth_space_read(attribute_reader *reader, void *attrs)
{
    depth_space_attrs *blocks = attrs;
    require_attribute(reader, "blocksize");
    blocks->block_size = read_int_within(reader, "blocksize", 1, 1, 1 << 24);
    blocks->channel_major = read_choice(reader, "mode", (const char *const[]){"DCR", "CRD", NULL}) == 1;
}

static clika_status divide_evenly(shape_context *cx, extent *size, int64_t divisor)
{
    TRY(require(cx, extent_equal(extent_mod(*size, extent_of(divisor)), extent_of(0)),
                "an extent of {} is not a multiple of {}", *size, extent_of(divisor)));
    *size = extent_floor_div(*size, extent_of(divisor));
    return CLIKA_OK;
}

static clika_status depth_to_space_shape(shape_context *cx)
{
    int64_t side = ((const depth_space_attrs *)cx->attrs)->block_size;
    TRY(require_rank(cx, 0, 4, 4));
    const extent *from = input_type(cx, 0)->shape;
    extent shape[] = {from[0], from[1], extent_times(from[2], side), extent_times(from[3], side)};
    TRY(divide_evenly(cx, &shape[1], side * side));
    return set_output(cx, 0, 4, shape);
}

static clika_status space_to_depth_shape(shape_context *cx)
{
    int64_t side = ((const depth_space_attrs *)cx->attrs)->block_size;
    TRY(require_rank(cx, 0, 4, 4));
    const extent *from = input_type(cx, 0)->shape;
    extent shape[] = {from[0], extent_times(from[1], side * side), from[2], from[3]};
    TRY(divide_evenly(cx, &shape[2], side));
    TRY(divide_evenly(cx, &shape[3], side));
    return set_output(cx, 0, 4, shape);
}

/* ---- ReverseSequence and Trilu ---- */

static void reverse_sequence_read(attribute_reader *reader, void *attrs)
{
    reverse_sequence_attrs *axes = attrs;
    axes->batch_axis = read_int_within(reader, "batch_axis", 1, 0, 1);
    axes->time_axis = read_int_within(reader, "time_axis", 0, 0, 1);
    if (axes->batch_axis == axes->time_axis)
        reject_attributes(reader, CLIKA_INVALID_MODEL, "batch_axis and time_axis are the same");
}

static clika_status reverse_sequence_shape(shape_context *cx)
{
    const reverse_sequence_attrs *attrs = cx->attrs;
    TRY(require_rank(cx, 0, 2, CLIKA_MAX_RANK));
    TRY(require_shape(cx, 1, 1, &input_type(cx, 0)->shape[attrs->batch_axis]));
    return output_like_input(cx, 0, 0);
}

static void trilu_read(attribute_reader *reader, void *attrs)
{
    *(trilu_attrs *)attrs = (trilu_attrs){.upper = read_flag(reader, "upper", true)};
}

static clika_status trilu_shape(shape_context *cx)
{
    TRY(require_rank(cx, 0, 2, CLIKA_MAX_RANK));
    TRY(require_scalar(cx, 1));
    return output_like_input(cx, 0, 0);
}

const op_schema movement_schemas[] = {
    {"Concat", "T... -> T", ATTRS(concat_attrs, concat_read), .shape = concat_shape, .follows = concat_follows,
     .moves = ALL_INPUTS, .widen = WIDEN_PACKED, .unaligned = ALL_INPUTS, .flags = OP_APPENDS},
    {"DepthToSpace", "T -> T", ATTRS(depth_space_attrs, depth_space_read), .shape = depth_to_space_shape,
     .widen = WIDEN_PACKED},
    {"Expand", "T, i64 -> T", .shape = expand_shape, .moves = INPUT(0), .widen = WIDEN_PACKED, .unaligned = ALL_INPUTS},
    {"ReverseSequence", "T, i64 -> T", ATTRS(reverse_sequence_attrs, reverse_sequence_read),
     .shape = reverse_sequence_shape, .widen = WIDEN_PACKED},
    {"SpaceToDepth", "T -> T", ATTRS(depth_space_attrs, depth_space_read), .shape = space_to_depth_shape,
     .widen = WIDEN_PACKED},
    {"Split", "T, i64? -> T...", ATTRS(split_attrs, split_read), .shape = split_shape, .follows = split_follows,
     .moves = INPUT(0), .widen = WIDEN_PACKED, .unaligned = ALL_INPUTS},
    {"Tile", "T, U, V? -> T", .u = TYPES_FLOAT | TYPE(I64), .v = TYPES_FLOAT | TYPE(I64), .read = tile_read,
     .shape = tile_shape, .moves = INPUT(0), .widen = WIDEN_PACKED, .unaligned = ALL_INPUTS},
    {"Transpose", "T -> T", ATTRS(transpose_attrs, transpose_read), .shape = transpose_shape,
     .follows = transpose_follows, .moves = INPUT(0), .widen = WIDEN_PACKED, .unaligned = ALL_INPUTS},
    {"Trilu", "T, i64? -> T", ATTRS(trilu_attrs, trilu_read), .shape = trilu_shape, .widen = WIDEN_PACKED},
    {0},
};
