#include "spec/operators/sequences.h"

#include "spec/base/integers.h"

static extent length_of(const shape_context *cx)
{
    return input_type(cx, 0)->shape[0];
}

static clika_status output_length(shape_context *cx, extent length)
{
    return set_output(cx, 0, 1, &length);
}

static clika_status output_like_item(shape_context *cx, const tensor *item)
{
    tensor_type type = type_of_tensor(item);
    return set_output(cx, 0, type.rank, type.shape);
}

static clika_status scalar_shape(shape_context *cx)
{
    return set_output(cx, 0, 0, NULL);
}

/* Checks -length <= position < limit, where an absent position is the last that is allowed. */
static clika_status check_position(shape_context *cx, int32_t input, extent limit)
{
    TRY(require_scalar(cx, input));
    extent position = input_type(cx, input) ? input_element(cx, input, 0) : extent_plus(limit, -1);
    extent inside =
        extent_and(extent_less_equal(extent_times(length_of(cx), -1), position), extent_less(position, limit));
    return require(cx, inside, "position {} is outside a sequence of {}", position, length_of(cx));
}

/* ---- Sequences ---- */

static void sequence_empty_read(attribute_reader *reader, void *attrs)
{
    ((empty_attrs *)attrs)->dtype = read_dtype(reader, "dtype", CLIKA_F32);
}

static clika_dtype sequence_empty_dtype(const void *attrs, const clika_dtype *inputs, int32_t output)
{
    (void)inputs;
    (void)output;
    return ((const empty_attrs *)attrs)->dtype;
}

/* One item for each input. */
static clika_status construct_shape(shape_context *cx)
{
    return output_length(cx, extent_of(cx->input_count));
}

static clika_status insert_shape(shape_context *cx)
{
    TRY(check_position(cx, 2, extent_plus(length_of(cx), 1)));
    return output_length(cx, extent_plus(length_of(cx), 1));
}

static clika_status erase_shape(shape_context *cx)
{
    TRY(check_position(cx, 1, length_of(cx)));
    return output_length(cx, extent_plus(length_of(cx), -1));
}

static clika_status at_shape(shape_context *cx)
{
    TRY(check_position(cx, 1, length_of(cx)));
    const tensor *items = input_data(cx, 0);
    if (!items)
        return CLIKA_OK;
    int64_t position = input_element(cx, 1, 0).constant;
    return output_like_item(cx, &items[position < 0 ? position + length_of(cx).constant : position]);
}

static bool length_carry(shape_context *cx, extent *elements)
{
    elements[0] = length_of(cx);
    return true;
}

static void split_read(attribute_reader *reader, void *attrs)
{
    *(split_to_sequence_attrs *)attrs =
        (split_to_sequence_attrs){read_int(reader, "axis", 0), read_flag(reader, "keepdims", true)};
}

static clika_status split_shape(shape_context *cx)
{
    const tensor_type *data = input_type(cx, 0);
    const tensor_type *sizes = input_type(cx, 1);
    int32_t axis = 0;
    TRY(check_axis(cx, ((const split_to_sequence_attrs *)cx->attrs)->axis, data->rank, &axis));
    TRY(require_rank(cx, 1, 0, 1));
    if (!sizes || sizes->rank == 0) {
        extent size = sizes ? input_element(cx, 1, 0) : extent_of(1);
        TRY(require(cx, extent_less(extent_of(0), size), "cannot split into parts of {}", size, size));
        return output_length(cx, extent_ceil_div(data->shape[axis], size));
    }
    if (input_data(cx, 1)) {
        extent total = extent_of(0);
        for (int64_t i = 0; i < sizes->shape[0].constant; i++) {
            extent size = input_element(cx, 1, i);
            TRY(require(cx, extent_less_equal(extent_of(0), size), "part {} has size {}", extent_of(i), size));
            total = extent_add(total, size);
        }
        TRY(require_equal(cx, total, data->shape[axis], "the parts' total and the axis"));
    }
    return output_length(cx, sizes->shape[0]);
}

static void concat_read(attribute_reader *reader, void *attrs)
{
    require_attribute(reader, "axis");
    *(concat_from_sequence_attrs *)attrs =
        (concat_from_sequence_attrs){read_int(reader, "axis", 0), read_flag(reader, "new_axis", false)};
}

static clika_status concat_shape(shape_context *cx)
{
    const concat_from_sequence_attrs *attrs = cx->attrs;
    const tensor *items = input_data(cx, 0);
    if (!items)
        return CLIKA_OK;
    int64_t count = length_of(cx).constant;
    if (count == 0)
        return shape_error(cx, "the sequence is empty");
    int32_t rank = items[0].rank + (int32_t)attrs->new_axis;
    int32_t axis = 0;
    TRY(check_axis(cx, attrs->axis, rank, &axis));

    extent shape[CLIKA_MAX_RANK + 1];
    for (int32_t i = 0; i < rank; i++)
        shape[i] = extent_of(i == axis ? 0 : items[0].shape[i - (attrs->new_axis && i > axis)]);
    for (const tensor *item = items; item < items + count; item++) {
        tensor aligned = *item;
        if (!attrs->new_axis)
            aligned.shape[axis] = items[0].shape[axis];
        if (!tensor_same_shape(&aligned, items))
            return shape_error(cx, "cannot join the shapes %s and %s", shape_to_text(items->rank, items->shape).text,
                               shape_to_text(item->rank, item->shape).text);
        shape[axis] = extent_plus(shape[axis], attrs->new_axis ? 1 : item->shape[axis]);
    }
    return set_output(cx, 0, rank, shape);
}

/* ---- Optionals ---- */

static void optional_read(attribute_reader *reader, void *attrs)
{
    const attribute *type = find_attribute(reader, "type", ATTRIBUTE_TYPE);
    ((empty_attrs *)attrs)->dtype = type ? type->value.dtype : 0;
}

static clika_dtype optional_dtype(const void *attrs, const clika_dtype *inputs, int32_t output)
{
    (void)output;
    clika_dtype held = inputs[0] ? inputs[0] : ((const empty_attrs *)attrs)->dtype;
    return dtype_without_containers(held) && !(held & DTYPE_OPTIONAL) ? (clika_dtype)(held | DTYPE_OPTIONAL) : 0;
}

static clika_dtype content_dtype(const void *attrs, const clika_dtype *inputs, int32_t output)
{
    (void)attrs;
    (void)output;
    return (clika_dtype)(inputs[0] & ~DTYPE_OPTIONAL);
}

static clika_status content_shape(shape_context *cx)
{
    TRY(require(cx, extent_less(extent_of(0), length_of(cx)), "the optional holds nothing", extent_of(0),
                extent_of(0)));
    const tensor *content = input_data(cx, 0);
    if (content)
        return output_like_item(cx, content);
    return cx->outputs[0].dtype & DTYPE_SEQUENCE ? output_length(cx, extent_from_data(cx, 0, MAX_TENSOR_BYTES))
                                                 : CLIKA_OK;
}

#define WHOLE_BYTES .t = (TYPES_ALL & ~TYPES_PACKED)

const op_schema sequence_schemas[] = {
    {"ConcatFromSequence", "seq(T) -> T", WHOLE_BYTES, ATTRS(concat_from_sequence_attrs, concat_read),
     .shape = concat_shape},
    {"Optional", "any? -> *", .output_dtype = optional_dtype, ATTRS(empty_attrs, optional_read),
     .shape = construct_shape},
    {"OptionalGetElement", "any -> *", .output_dtype = content_dtype, .shape = content_shape},
    {"OptionalHasElement", "any? -> bool", .shape = scalar_shape},
    {"SequenceAt", "seq(T), index -> T", .shape = at_shape},
    {"SequenceConstruct", "T... -> seq(T)", .shape = construct_shape},
    {"SequenceEmpty", " -> seq(*)", .output_dtype = sequence_empty_dtype, ATTRS(empty_attrs, sequence_empty_read),
     .shape = construct_shape},
    {"SequenceErase", "seq(T), index? -> seq(T)", .shape = erase_shape},
    {"SequenceInsert", "seq(T), T, index? -> seq(T)", .shape = insert_shape},
    {"SequenceLength", "seq(T) -> i64", .shape = scalar_shape, .carry = length_carry},
    {"SplitToSequence", "T, index? -> seq(T)", WHOLE_BYTES, ATTRS(split_to_sequence_attrs, split_read),
     .shape = split_shape},
    {0},
};
