/* A tensor is copied to the heap as it enters a container, and never changes there. So containers share their items. */
#include "spec/operators/sequences.h"

#include "kernels/movement/strided_copy.h"
#include "spec/types/deep_copy.h"

static const tensor *items_of(const kernel_call *call)
{
    return call->inputs[0]->data;
}

static size_t length_of(const kernel_call *call)
{
    return (size_t)call->inputs[0]->shape[0];
}

static size_t position_of(const kernel_call *call, int32_t input, size_t fallback)
{
    if (!kernel_input(call, input))
        return fallback;
    int64_t position = tensor_integer(call->inputs[input], 0);
    return (size_t)(position < 0 ? position + call->inputs[0]->shape[0] : position);
}

static clika_status construct_run(kernel_call *call)
{
    tensor *items = call->outputs[0]->data;
    for (int32_t i = 0; i < call->input_count; i++)
        items[i] = tensor_deep_copy(call->heap, call->inputs[i]);
    return CLIKA_OK;
}

static clika_status insert_run(kernel_call *call)
{
    tensor *items = call->outputs[0]->data;
    size_t position = position_of(call, 2, length_of(call));
    memcpy(items, items_of(call), position * sizeof *items);
    items[position] = tensor_deep_copy(call->heap, call->inputs[1]);
    memcpy(items + position + 1, items_of(call) + position, (length_of(call) - position) * sizeof *items);
    return CLIKA_OK;
}

static clika_status erase_run(kernel_call *call)
{
    tensor *items = call->outputs[0]->data;
    size_t position = position_of(call, 1, length_of(call) - 1);
    memcpy(items, items_of(call), position * sizeof *items);
    memcpy(items + position, items_of(call) + position + 1, (length_of(call) - position - 1) * sizeof *items);
    return CLIKA_OK;
}

static clika_status at_run(kernel_call *call)
{
    const tensor *item = items_of(call) + position_of(call, 1, 0);
    copy_bytes(call, call->outputs[0]->data, item->data, tensor_bytes(item));
    return CLIKA_OK;
}

static clika_status length_run(kernel_call *call)
{
    element_set_integer(call->outputs[0]->dtype, call->outputs[0]->data, 0, (int64_t)length_of(call));
    return CLIKA_OK;
}

static clika_status split_run(kernel_call *call)
{
    const split_to_sequence_attrs *attrs = call->attrs;
    const tensor *data = call->inputs[0];
    const tensor *sizes = kernel_input(call, 1);
    int32_t axis = wrap_axis(attrs->axis, data->rank);
    int64_t outer = shape_product(data->shape, 0, axis);
    int64_t inner = shape_product(data->shape, axis + 1, data->rank);
    size_t size = dtype_size(data->dtype);
    int64_t start = 0;
    for (int64_t i = 0; i < call->outputs[0]->shape[0]; i++) {
        int64_t length = min_i64(sizes ? tensor_integer(sizes, sizes->rank ? i : 0) : 1, data->shape[axis] - start);
        tensor *item = (tensor *)call->outputs[0]->data + i;
        *item = *data;
        item->shape[axis] = length;
        item->data = arena_alloc(call->heap, tensor_bytes(item), 1);
        strided_copy copy = {item->data, (const char *)data->data + (size_t)(start * inner) * size, size};
        add_copy_axis(&copy, outer, length * inner, data->shape[axis] * inner);
        add_copy_axis(&copy, length * inner, 1, 1);
        copy_strided(call, &copy);
        start += length;
        if (!sizes && !attrs->keep_dims)
            memmove(item->shape + axis, item->shape + axis + 1, (size_t)(--item->rank - axis) * sizeof *item->shape);
    }
    return CLIKA_OK;
}

static clika_status concat_run(kernel_call *call)
{
    const tensor *joined = call->outputs[0];
    int32_t axis = wrap_axis(((const concat_from_sequence_attrs *)call->attrs)->axis, joined->rank);
    int64_t outer = shape_product(joined->shape, 0, axis);
    size_t size = dtype_size(joined->dtype);
    char *target = joined->data;
    for (const tensor *item = items_of(call); item < items_of(call) + length_of(call); item++) {
        int64_t row = tensor_count(item) / outer;
        strided_copy copy = {target, item->data, size};
        add_copy_axis(&copy, outer, tensor_count(joined) / outer, row);
        add_copy_axis(&copy, row, 1, 1);
        copy_strided(call, &copy);
        target += (size_t)row * size;
    }
    return CLIKA_OK;
}

/* An optional is a sequence of at most one, so it shares those kernels. */
const op_kernel sequence_kernels[] = {
    {"ConcatFromSequence", concat_run}, {"Optional", construct_run},    {"OptionalGetElement", at_run},
    {"OptionalHasElement", length_run}, {"SequenceAt", at_run},         {"SequenceConstruct", construct_run},
    {"SequenceEmpty", construct_run},   {"SequenceErase", erase_run},   {"SequenceInsert", insert_run},
    {"SequenceLength", length_run},     {"SplitToSequence", split_run}, {0},
};
