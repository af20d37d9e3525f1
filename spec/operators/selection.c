/* Operators that pick elements by their values. */
#include "spec/base/integers.h"
#include "spec/operators/movement.h"

/* The first input's type, as a vector if it is flattened, and the axis to select along. */
static clika_status selected_axis(shape_context *cx, bool flattens, int64_t given, tensor_type *data, int32_t *axis)
{
    *data = *input_type(cx, 0);
    if (flattens) {
        data->shape[0] = type_count(data);
        data->rank = 1;
    }
    return check_axis(cx, given, data->rank, axis);
}

/* ---- Compress and NonZero ---- */

static void compress_read(attribute_reader *reader, void *attrs)
{
    compress_attrs *compress = attrs;
    compress->axis = read_int(reader, "axis", 0);
    compress->flattens = !has_attribute(reader, "axis");
}

static int64_t count_true(const uint8_t *flags, int64_t count)
{
    int64_t found = 0;
    for (int64_t i = 0; i < count; i++)
        found += flags[i] != 0;
    return found;
}

static clika_status compress_shape(shape_context *cx)
{
    const compress_attrs *attrs = cx->attrs;
    const tensor_type *condition = input_type(cx, 1);
    tensor_type result;
    int32_t axis = 0;
    TRY(selected_axis(cx, attrs->flattens, attrs->axis, &result, &axis));
    TRY(require_rank(cx, 1, 1, 1));
    extent limit = extent_min(result.shape[axis], condition->shape[0]);
    bool countable = condition->data && extent_is_constant(limit);
    result.shape[axis] = countable ? extent_of(count_true(condition->data, limit.constant)) : extent_at_most(cx, limit);
    return set_output(cx, 0, result.rank, result.shape);
}

static clika_status non_zero_shape(shape_context *cx)
{
    const tensor_type *data = input_type(cx, 0);
    extent shape[] = {extent_of(data->rank), extent_at_most(cx, type_count(data))};
    /* A scalar's output is empty, so no kernel runs to count. */
    if (data->rank == 0 && data->data && data->dtype != CLIKA_STRING)
        shape[1] = extent_of(element_as_number(data->dtype, data->data, 0) != 0);
    return set_output(cx, 0, 2, shape);
}

/* ---- Unique and TopK ---- */

static void unique_read(attribute_reader *reader, void *attrs)
{
    unique_attrs *unique = attrs;
    unique->axis = read_int(reader, "axis", 0);
    unique->flattens = !has_attribute(reader, "axis");
    unique->sorted = read_flag(reader, "sorted", true);
}

static clika_status unique_shape(shape_context *cx)
{
    const unique_attrs *attrs = cx->attrs;
    tensor_type result;
    int32_t axis = 0;
    TRY(selected_axis(cx, attrs->flattens, attrs->axis, &result, &axis));
    extent all = result.shape[axis];
    extent distinct = extent_at_most(cx, all);
    result.shape[axis] = distinct;
    TRY(set_output(cx, 0, result.rank, result.shape));
    TRY(set_output(cx, 1, 1, &distinct));
    TRY(set_output(cx, 2, 1, &all));
    return set_output(cx, 3, 1, &distinct);
}

static void top_k_read(attribute_reader *reader, void *attrs)
{
    top_k_attrs *top = attrs;
    attribute_as_input(reader, "k", 1);
    top->axis = read_int(reader, "axis", -1);
    top->largest = read_flag(reader, "largest", true);
}

static clika_status top_k_shape(shape_context *cx)
{
    tensor_type result;
    int32_t axis = 0;
    TRY(selected_axis(cx, false, ((const top_k_attrs *)cx->attrs)->axis, &result, &axis));
    TRY(require_scalar(cx, 1));
    extent size = result.shape[axis];
    extent k = input_element(cx, 1, 0);
    TRY(require(cx, extent_and(extent_less_equal(extent_of(0), k), extent_less_equal(k, size)),
                "k is {}, outside 0..{}", k, size));
    result.shape[axis] = extent_depends_on_data(k) ? extent_from_data(cx, 0, extent_range(size).max) : k;
    TRY(set_output(cx, 0, result.rank, result.shape));
    return set_output(cx, 1, result.rank, result.shape);
}

static bool top_k_follows(shape_context *cx, int32_t axis, int32_t *followed)
{
    followed[0] = axis;
    return axis != wrap_axis(((const top_k_attrs *)cx->attrs)->axis, cx->outputs[0].rank);
}

#define TYPES_ORDERED (TYPES_NUMBER | TYPE(BOOL) | TYPE(STRING))

const op_schema selection_schemas[] = {
    {"Compress", "T, bool -> T", ATTRS(compress_attrs, compress_read), .shape = compress_shape, .widen = WIDEN_PACKED},
    {"NonZero", "T -> i64", .t = TYPES_ORDERED, .shape = non_zero_shape},
    {"TopK", "T, i64 -> T, i64", .t = TYPES_NUMBER, ATTRS(top_k_attrs, top_k_read), .shape = top_k_shape,
     .follows = top_k_follows},
    {"Unique", "T -> T, i64?, i64?, i64?", .t = TYPES_ORDERED, ATTRS(unique_attrs, unique_read), .shape = unique_shape},
    {0},
};
