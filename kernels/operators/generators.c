#include "kernels/elements/reals.h"
#include "kernels/movement/strided_copy.h"
#include "spec/operators/movement.h"
#include "spec/types/packed.h"

static void fill_packed(const tensor *result, uint64_t element)
{
    int bits = (int)dtype_bits(result->dtype);
    int64_t count = tensor_count(result);
    for (int64_t i = 0; i < count; i++)
        store_code(result->data, i, bits, element);
}

static clika_status constant_of_shape_run(kernel_call *call)
{
    const constant_of_shape_attrs *attrs = call->attrs;
    const tensor *result = call->outputs[0];
    if (dtype_in(result->dtype, TYPES_PACKED))
        fill_packed(result, attrs->bits);
    else
        fill_elements(call, result->data, &attrs->bits, dtype_size(result->dtype), tensor_count(result));
    return CLIKA_OK;
}

static void fill_integer_range(const tensor *result, uint64_t start, uint64_t delta)
{
    size_t size = dtype_size(result->dtype);
    for (size_t i = 0; i < (size_t)result->shape[0]; i++) {
        uint64_t number = start + i * delta;
        copy_element((char *)result->data + i * size, &number, size);
    }
}

static void fill_float_range(const tensor *result, double start, double delta)
{
    for (int64_t i = 0; i < result->shape[0]; i++)
        set_float_at(result, i, i == 0 ? start : start + (double)i * delta);
}

static clika_status range_run(kernel_call *call)
{
    const tensor *start = call->inputs[0];
    const tensor *delta = call->inputs[2];
    if (dtype_in(start->dtype, TYPES_INTEGER))
        fill_integer_range(call->outputs[0], (uint64_t)tensor_integer(start, 0), (uint64_t)tensor_integer(delta, 0));
    else
        fill_float_range(call->outputs[0], tensor_number(start, 0), tensor_number(delta, 0));
    return CLIKA_OK;
}

static clika_status eye_like_run(kernel_call *call)
{
    const tensor *result = call->outputs[0];
    int64_t height = result->shape[0];
    int64_t width = result->shape[1];
    int64_t diagonal = clamp_i64(((const eye_like_attrs *)call->attrs)->diagonal, -height, width);
    memset(result->data, 0, tensor_bytes(result));
    for (int64_t row = max_i64(-diagonal, 0); row < min_i64(height, width - diagonal); row++)
        element_set_number(result->dtype, result->data, row * width + row + diagonal, 1);
    return CLIKA_OK;
}

static clika_status one_hot_run(kernel_call *call)
{
    const one_hot_attrs *attrs = call->attrs;
    const tensor *indices = call->inputs[0];
    const tensor *result = call->outputs[0];
    int32_t axis = wrap_axis(attrs->axis, result->rank);
    int64_t depth = result->shape[axis];
    int64_t inner = shape_product(result->shape, axis + 1, result->rank);
    size_t size = dtype_size(result->dtype);
    const char *off = call->inputs[2]->data;
    const char *on = off + size;
    bool wraps = attrs->wraps_negative && !dtype_in(indices->dtype, TYPES_UNSIGNED);

    fill_elements(call, result->data, off, size, tensor_count(result));
    int64_t count = tensor_count(indices);
    for (int64_t i = 0; i < count; i++) {
        int64_t index = tensor_integer(indices, i);
        if (index < 0 && wraps)
            index += depth;
        if (index >= 0 && index < depth)
            copy_element((char *)result->data + (size_t)((i / inner * depth + index) * inner + i % inner) * size, on,
                         size);
    }
    return CLIKA_OK;
}

const op_kernel generator_kernels[] = {
    {"ConstantOfShape", constant_of_shape_run},
    {"EyeLike", eye_like_run},
    {"OneHot", one_hot_run},
    {"Range", range_run},
    {0},
};
