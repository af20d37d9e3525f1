#include "spec/operators/reductions.h"

/* ---- Reduce operators ---- */

static void reduce_read(attribute_reader *reader, void *attrs)
{
    reduce_attrs *reduce = attrs;
    attribute_as_input(reader, "axes", 1);
    reduce->keep_dims = read_flag(reader, "keepdims", true);
    reduce->noop_with_empty_axes = read_flag(reader, "noop_with_empty_axes", false);
}

static clika_status set_reduced_output(shape_context *cx, uint32_t axes, bool keep_dims)
{
    const tensor_type *data = input_type(cx, 0);
    extent shape[CLIKA_MAX_RANK];
    int32_t rank = 0;
    for (int32_t axis = 0; axis < data->rank; axis++) {
        if (!(axes >> axis & 1))
            shape[rank++] = data->shape[axis];
        else if (keep_dims)
            shape[rank++] = extent_of(1);
    }
    return set_output(cx, 0, rank, shape);
}

static bool follow_kept_axis(uint32_t reduced, bool keep_dims, int32_t axis, int32_t *followed)
{
    int32_t source = axis;
    for (int32_t passed = 0; !keep_dims && passed <= source; passed++)
        source += (int32_t)(reduced >> passed & 1);
    followed[0] = source;
    return !(reduced >> source & 1);
}

static clika_status reduce_shape(shape_context *cx)
{
    const reduce_attrs *attrs = cx->attrs;
    int32_t rank = input_type(cx, 0)->rank;
    axis_list axes;
    TRY(input_axes(cx, 1, rank, &axes));
    if (axes.count < 0)
        return CLIKA_OK;
    return set_reduced_output(cx, reduced_axes(attrs, axes.mask, rank), attrs->keep_dims);
}

static bool reduce_follows(shape_context *cx, int32_t axis, int32_t *followed)
{
    const reduce_attrs *attrs = cx->attrs;
    int32_t rank = input_type(cx, 0)->rank;
    axis_list axes;
    return input_axes(cx, 1, rank, &axes) == CLIKA_OK &&
           follow_kept_axis(reduced_axes(attrs, axes.mask, rank), attrs->keep_dims, axis, followed);
}

/* Carries a reduction of all the elements to one. */
static bool carry_total(shape_context *cx, extent *elements, extent (*combine)(extent, extent))
{
    const tensor_type *data = input_type(cx, 0);
    extent count = type_count(data);
    if (data->dtype != CLIKA_I64 || !data->elements || !extent_is_constant(count) || count.constant == 0 ||
        !extent_is(type_count(&cx->outputs[0]), 1))
        return false;
    elements[0] = data->elements[0];
    for (int64_t i = 1; i < count.constant; i++)
        elements[0] = combine(elements[0], data->elements[i]);
    return true;
}

static bool sum_carry(shape_context *cx, extent *elements)
{
    return carry_total(cx, elements, extent_add);
}

static bool product_carry(shape_context *cx, extent *elements)
{
    return carry_total(cx, elements, extent_mul);
}

static bool min_carry(shape_context *cx, extent *elements)
{
    return carry_total(cx, elements, extent_min);
}

static bool max_carry(shape_context *cx, extent *elements)
{
    return carry_total(cx, elements, extent_max);
}

/* ---- ArgMax and ArgMin ---- */

static void arg_read(attribute_reader *reader, void *attrs)
{
    arg_attrs *arg = attrs;
    arg->axis = read_int(reader, "axis", 0);
    arg->keep_dims = read_flag(reader, "keepdims", true);
    arg->select_last_index = read_flag(reader, "select_last_index", false);
}

static clika_status arg_shape(shape_context *cx)
{
    const arg_attrs *attrs = cx->attrs;
    const tensor_type *data = input_type(cx, 0);
    int32_t axis;
    TRY(check_axis(cx, attrs->axis, data->rank, &axis));
    TRY(set_reduced_output(cx, (uint32_t)1 << axis, attrs->keep_dims));
    extent has_choice = extent_less(extent_of(0), data->shape[axis]);
    extent nothing_asked = extent_equal(type_count(&cx->outputs[0]), extent_of(0));
    return require(cx, extent_or(has_choice, nothing_asked), "axis {} is empty, so no index can be chosen",
                   extent_of(axis), extent_of(axis));
}

static bool arg_follows(shape_context *cx, int32_t axis, int32_t *followed)
{
    const arg_attrs *attrs = cx->attrs;
    uint32_t reduced = (uint32_t)1 << wrap_axis(attrs->axis, input_type(cx, 0)->rank);
    return follow_kept_axis(reduced, attrs->keep_dims, axis, followed);
}

/* ---- CumSum, CumProd and LogCumSumExp ---- */

static void cumulative_read(attribute_reader *reader, void *attrs)
{
    *(cumulative_attrs *)attrs =
        (cumulative_attrs){read_flag(reader, "exclusive", false), read_flag(reader, "reverse", false)};
}

/* The axis becomes an input, as the others have it. */
static void log_cumulative_read(attribute_reader *reader, void *attrs)
{
    static const int64_t first = 0;
    static const tensor first_axis = {CLIKA_I64, .data = (void *)&first};
    (void)attrs;
    if (reader->input_count > 1)
        reject_attributes(reader, CLIKA_UNSUPPORTED, "input 1 is not supported: it takes at most 1");
    reader->added_inputs[1] = &first_axis;
    attribute_as_input(reader, "axis", 1);
}

static clika_status cumulative_shape(shape_context *cx)
{
    TRY(require_scalar(cx, 1));
    return output_like_input(cx, 0, 0);
}

static bool cumulative_follows(shape_context *cx, int32_t axis, int32_t *followed)
{
    axis_list summed;
    followed[0] = axis;
    return input_axes(cx, 1, cx->outputs[0].rank, &summed) == CLIKA_OK && summed.count == 1 && summed.at[0] != axis;
}

#define REDUCES(types)                                                                                                \
    "T, i64? -> T", .t = (types), ATTRS(reduce_attrs, reduce_read), .shape = reduce_shape, .follows = reduce_follows, \
                    .flags = OP_REDUCES, .widen = WIDEN_HALVES
#define CHOOSES_INDEX                                                                                      \
    "T -> i64", .t = TYPES_NUMBER, ATTRS(arg_attrs, arg_read), .shape = arg_shape, .follows = arg_follows, \
                .widen = WIDEN_HALVES
#define ACCUMULATES                                                                                          \
    "T, index -> T", .t = TYPES_NUMBER, ATTRS(cumulative_attrs, cumulative_read), .shape = cumulative_shape, \
                     .follows = cumulative_follows, .widen = WIDEN_HALVES | WIDEN_INTEGERS

const op_schema reduction_schemas[] = {
    {"ArgMax", CHOOSES_INDEX},
    {"ArgMin", CHOOSES_INDEX},
    {"CumProd", ACCUMULATES},
    {"CumSum", ACCUMULATES},
    {"LogCumSumExp", "T, i64 -> T", .t = TYPES_FLOAT, .read = log_cumulative_read, .shape = cumulative_shape,
     .follows = cumulative_follows, .widen = WIDEN_HALVES},
    {"ReduceL1", REDUCES(TYPES_NUMBER)},
    {"ReduceL2", REDUCES(TYPES_NUMBER)},
    {"ReduceLogSum", REDUCES(TYPES_NUMBER)},
    {"ReduceLogSumExp", "T, i64? -> T", .t = TYPES_NUMBER, ATTRS(reduce_attrs, reduce_read)},
    {"ReduceMax", REDUCES(TYPES_NUMBER | TYPE(BOOL)), .carry = max_carry},
    {"ReduceMean", REDUCES(TYPES_NUMBER)},
    {"ReduceMin", REDUCES(TYPES_NUMBER | TYPE(BOOL)), .carry = min_carry},
    {"ReduceProd", REDUCES(TYPES_NUMBER), .carry = product_carry},
    {"ReduceSum", REDUCES(TYPES_NUMBER), .carry = sum_carry},
    {"ReduceSumSquare", REDUCES(TYPES_NUMBER)},
    {0},
};
