#include "spec/operators/views.h"

#include "spec/base/integers.h"

/* ---- Reshape ---- */

static void reshape_read(attribute_reader *reader, void *attrs)
{
    attribute_as_input(reader, "shape", 1);
    *(reshape_attrs *)attrs = (reshape_attrs){.allow_zero = read_flag(reader, "allowzero", false)};
}

/* The target before the run has settled which of its computed extents are 0. */
typedef struct expected_target {
    extent_list extents;
    extent holds; /* none of them is */
} expected_target;

/* Replaces each 0 in the target by the input's extent on that axis. */
static clika_status copy_zero_extents(shape_context *cx, extent_list *target, expected_target *expected)
{
    const tensor_type *data = input_type(cx, 0);
    for (int32_t axis = 0; axis < target->count; axis++) {
        extent wanted = target->at[axis];
        if (axis < data->rank && extent_same(wanted, data->shape[axis]))
            continue;
        extent given = extent_likely(extent_not(extent_equal(wanted, extent_of(0))));
        if (axis < data->rank)
            target->at[axis] = extent_select(given, wanted, data->shape[axis]);
        else
            TRY(require(cx, given, "the target copies axis {} of a tensor of rank {}", extent_of(axis),
                        extent_of(data->rank)));
        if (extent_is(given, 0))
            expected->extents.at[axis] = target->at[axis];
        else if (axis < data->rank)
            expected->holds = extent_and(expected->holds, given);
    }
    return CLIKA_OK;
}

/* count / others. An extent that may be 0 does not cancel in that, and the quotient's range would ruin the memory
 * bound. But if the expected extents divide the count, then a 0 among them makes the count 0, and the quotient too. */
static extent open_extent(extent count, extent others, const expected_target *expected)
{
    extent divisor = extent_of(1);
    for (int32_t axis = 0; axis < expected->extents.count; axis++) {
        extent given = expected->extents.at[axis];
        if (extent_is(given, -1))
            continue;
        if (extent_range(given).min < 0)
            return extent_exact_div(count, others);
        divisor = extent_mul(divisor, given);
    }
    extent quotient = extent_exact_div(count, divisor);
    bool divides = extent_same(extent_mul(quotient, divisor), count);
    return divides ? extent_select(expected->holds, quotient, extent_of(0)) : extent_exact_div(count, others);
}

/* Replaces the -1 in the target, if there is one, by what the other extents leave. */
static clika_status infer_open_extent(shape_context *cx, extent_list *target, const expected_target *expected)
{
    extent is_open[2 * CLIKA_MAX_RANK];
    extent open_count = extent_of(0);
    extent others = extent_of(1);
    for (int32_t axis = 0; axis < target->count; axis++) {
        is_open[axis] = extent_not(extent_likely(extent_not(extent_equal(target->at[axis], extent_of(-1)))));
        open_count = extent_add(open_count, is_open[axis]);
        others = extent_mul(others, extent_select(is_open[axis], extent_of(1), target->at[axis]));
    }
    if (extent_is(open_count, 0))
        return CLIKA_OK;

    TRY(require(cx, extent_less_equal(open_count, extent_of(1)), "the target has {} extents of -1", open_count,
                open_count));
    extent determined = extent_or(extent_equal(open_count, extent_of(0)), extent_less(extent_of(0), others));
    TRY(require(cx, determined, "-1 is ambiguous beside extents whose product is {}", others, others));
    extent rest = open_extent(type_count(input_type(cx, 0)), others, expected);
    for (int32_t axis = 0; axis < target->count; axis++)
        target->at[axis] = extent_select(is_open[axis], rest, target->at[axis]);
    return CLIKA_OK;
}

static clika_status reshape_shape(shape_context *cx)
{
    const reshape_attrs *attrs = cx->attrs;
    extent_list target;
    TRY(input_list(cx, 1, &target));
    if (target.count < 0)
        return CLIKA_OK;
    expected_target expected = {target, extent_of(1)};
    if (!attrs->allow_zero)
        TRY(copy_zero_extents(cx, &target, &expected));
    TRY(infer_open_extent(cx, &target, &expected));
    TRY(require_same(cx, type_count(input_type(cx, 0)), extent_product(target.at, 0, target.count),
                     "cannot reshape {} elements into {}"));
    return set_output(cx, 0, target.count, target.at);
}

/* ---- Flatten, Squeeze and Unsqueeze ---- */

static void flatten_read(attribute_reader *reader, void *attrs)
{
    *(flatten_attrs *)attrs = (flatten_attrs){.axis = read_int(reader, "axis", 1)};
}

static clika_status flatten_shape(shape_context *cx)
{
    const flatten_attrs *attrs = cx->attrs;
    const tensor_type *data = input_type(cx, 0);
    int32_t axis = data->rank;
    if (attrs->axis != data->rank)
        TRY(check_axis(cx, attrs->axis, data->rank, &axis));
    extent shape[] = {extent_product(data->shape, 0, axis), extent_product(data->shape, axis, data->rank)};
    return set_output(cx, 0, 2, shape);
}

static void axes_read(attribute_reader *reader, void *attrs)
{
    (void)attrs;
    attribute_as_input(reader, "axes", 1);
}

/* With no axes given, the rank depends on which extents are 1. */
static clika_status squeeze_all_shape(shape_context *cx)
{
    const tensor_type *data = input_type(cx, 0);
    extent shape[CLIKA_MAX_RANK];
    int32_t rank = 0;
    for (int32_t axis = 0; axis < data->rank; axis++) {
        extent is_one = extent_equal(data->shape[axis], extent_of(1));
        if (!extent_is_constant(is_one))
            return CLIKA_OK;
        if (!is_one.constant)
            shape[rank++] = data->shape[axis];
    }
    return set_output(cx, 0, rank, shape);
}

static clika_status squeeze_shape(shape_context *cx)
{
    const tensor_type *data = input_type(cx, 0);
    axis_list axes;
    TRY(input_axes(cx, 1, data->rank, &axes));
    if (axes.count < 0)
        return CLIKA_OK;
    if (axes.count == 0)
        return squeeze_all_shape(cx);

    extent shape[CLIKA_MAX_RANK];
    int32_t rank = 0;
    for (int32_t axis = 0; axis < data->rank; axis++) {
        if (axes.mask >> axis & 1)
            TRY(require(cx, extent_equal(data->shape[axis], extent_of(1)), "cannot squeeze axis {} of extent {}",
                        extent_of(axis), data->shape[axis]));
        else
            shape[rank++] = data->shape[axis];
    }
    return set_output(cx, 0, rank, shape);
}

static clika_status unsqueeze_shape(shape_context *cx)
{
    const tensor_type *data = input_type(cx, 0);
    extent added = type_count(input_type(cx, 1));
    if (!extent_is_constant(added))
        return CLIKA_OK;
    if (added.constant > CLIKA_MAX_RANK - data->rank)
        return error_set(cx->error, CLIKA_UNSUPPORTED, "the output has more than %d axes", CLIKA_MAX_RANK);

    int32_t rank = data->rank + (int32_t)added.constant;
    axis_list axes;
    TRY(input_axes(cx, 1, rank, &axes));
    if (axes.count < 0)
        return CLIKA_OK;
    extent shape[CLIKA_MAX_RANK];
    const extent *kept = data->shape;
    for (int32_t axis = 0; axis < rank; axis++)
        shape[axis] = axes.mask >> axis & 1 ? extent_of(1) : *kept++;
    return set_output(cx, 0, rank, shape);
}

/* ---- Shape and Size ---- */

static void shape_read(attribute_reader *reader, void *attrs)
{
    *(shape_attrs *)attrs = (shape_attrs){read_int(reader, "start", 0), read_int(reader, "end", INT64_MAX)};
}

static int32_t clamp_axis(int64_t axis, int32_t rank)
{
    return (int32_t)clamp_i64(axis < 0 ? axis + rank : axis, 0, rank);
}

int32_t shape_first_axis(const shape_attrs *attrs, int32_t rank)
{
    return clamp_axis(attrs->start, rank);
}

static clika_status shape_shape(shape_context *cx)
{
    const shape_attrs *attrs = cx->attrs;
    int32_t rank = input_type(cx, 0)->rank;
    extent length = extent_of(max_i64(clamp_axis(attrs->end, rank) - clamp_axis(attrs->start, rank), 0));
    return set_output(cx, 0, 1, &length);
}

static bool shape_carry(shape_context *cx, extent *elements)
{
    const tensor_type *data = input_type(cx, 0);
    int32_t first = shape_first_axis(cx->attrs, data->rank);
    for (int64_t i = 0; i < cx->outputs[0].shape[0].constant; i++)
        elements[i] = data->shape[first + i];
    return true;
}

static clika_status size_shape(shape_context *cx)
{
    return set_output(cx, 0, 0, NULL);
}

static bool size_carry(shape_context *cx, extent *elements)
{
    elements[0] = type_count(input_type(cx, 0));
    return true;
}

/* ---- clika.WithRank ---- */

static clika_status with_rank_shape(shape_context *cx)
{
    const int32_t rank = ((const with_rank_attrs *)cx->attrs)->rank;
    if (input_type(cx, 0)->rank != RANK_UNKNOWN) {
        TRY(require_rank(cx, 0, rank, rank));
        return output_like_input(cx, 0, 0);
    }
    extent shape[CLIKA_MAX_RANK];
    for (int32_t axis = 0; axis < CLIKA_MAX_RANK; axis++)
        shape[axis] = axis < rank ? extent_from_data(cx, 0, MAX_TENSOR_BYTES) : extent_of(0);
    return set_output(cx, 0, rank, shape);
}

/* ---- Independent rows ---- */

/* A view keeps an axis if the same elements lie before it, or after it. */
static bool view_follows(shape_context *cx, int32_t axis, int32_t *followed)
{
    const tensor_type *data = input_type(cx, 0);
    const tensor_type *result = &cx->outputs[0];
    extent before = extent_product(result->shape, 0, axis);
    extent after = extent_product(result->shape, axis + 1, result->rank);
    if (extent_is(type_count(data), 0))
        return false;
    for (int32_t source = 0; source < data->rank; source++) {
        followed[0] = source;
        if (extent_same(data->shape[source], result->shape[axis]) &&
            (extent_same(extent_product(data->shape, 0, source), before) ||
             extent_same(extent_product(data->shape, source + 1, data->rank), after)))
            return true;
    }
    return false;
}

static bool reshape_follows(shape_context *cx, int32_t axis, int32_t *followed)
{
    followed[1] = FOLLOWS_SHAPE;
    return view_follows(cx, axis, followed);
}

/* Without axes, it would squeeze a selection of one position too. */
static bool squeeze_follows(shape_context *cx, int32_t axis, int32_t *followed)
{
    const tensor_type *axes = input_type(cx, 1);
    return axes && !extent_is(type_count(axes), 0) && view_follows(cx, axis, followed);
}

const op_schema view_schemas[] = {
    {"Flatten", "T -> T", ATTRS(flatten_attrs, flatten_read), .shape = flatten_shape, .follows = view_follows,
     .flags = OP_VIEW},
    {"Identity", "any -> any", .shape = same_shape_rule, .follows = view_follows, .flags = OP_VIEW},
    {"Reshape", "T, i64 -> T", ATTRS(reshape_attrs, reshape_read), .shape = reshape_shape, .follows = reshape_follows,
     .flags = OP_VIEW},
    {"Shape", "T -> i64", ATTRS(shape_attrs, shape_read), .shape = shape_shape, .carry = shape_carry,
     .unaligned = ALL_INPUTS, .flags = OP_SHAPE_ONLY},
    {"Size", "T -> i64", .shape = size_shape, .carry = size_carry, .unaligned = ALL_INPUTS, .flags = OP_SHAPE_ONLY},
    {"Squeeze", "T, i64? -> T", .read = axes_read, .shape = squeeze_shape, .follows = squeeze_follows,
     .flags = OP_VIEW},
    {"Unsqueeze", "T, i64 -> T", .read = axes_read, .shape = unsqueeze_shape, .follows = view_follows,
     .flags = OP_VIEW},
    {"clika.WithRank", "T -> T", TYPES_NUMBER | TYPE(BOOL), .attrs_size = sizeof(with_rank_attrs),
     .shape = with_rank_shape, .flags = OP_ANY_RANK},
    {0},
};
