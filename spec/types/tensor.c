#include "spec/types/tensor.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "spec/base/integers.h"
#include "spec/types/halves.h"

int64_t shape_product(const int64_t *shape, int32_t begin, int32_t end)
{
    int64_t product = 1;
    for (int32_t axis = begin; axis < end; axis++)
        product *= shape[axis];
    return product;
}

bool shape_is_valid(clika_dtype dtype, int32_t rank, const int64_t *shape)
{
    int64_t bytes = (int64_t)dtype_size(dtype);
    for (int32_t axis = 0; axis < rank; axis++) {
        if (shape[axis] < 0)
            return false;
        bytes = saturating_mul(bytes, max_i64(shape[axis], 1));
    }
    return bytes <= MAX_TENSOR_BYTES;
}

void shape_strides(int32_t rank, const int64_t *shape, int64_t *strides)
{
    int64_t stride = 1;
    for (int32_t axis = rank - 1; axis >= 0; axis--) {
        strides[axis] = stride;
        stride *= shape[axis];
    }
}

shape_text shape_to_text(int32_t rank, const int64_t *shape)
{
    shape_text result = {"scalar"};
    size_t used = 0;
    for (int32_t axis = 0; axis < rank; axis++)
        used +=
            (size_t)snprintf(result.text + used, sizeof result.text - used, "%s%" PRId64, axis ? "x" : "", shape[axis]);
    return result;
}

int64_t tensor_count(const tensor *value)
{
    return shape_product(value->shape, 0, value->rank);
}

size_t tensor_bytes(const tensor *value)
{
    return (size_t)dtype_bytes(value->dtype, tensor_count(value));
}

bool tensor_same_shape(const tensor *a, const tensor *b)
{
    return a->rank == b->rank && memcmp(a->shape, b->shape, (size_t)max_i64(a->rank, 0) * sizeof *a->shape) == 0;
}

/* Zero-extends, as every supported CPU is little-endian. */
static uint64_t element_bits(clika_dtype dtype, const void *data, int64_t index)
{
    uint64_t bits = 0;
    size_t size = dtype_size(dtype);
    memcpy(&bits, (const char *)data + (size_t)index * size, size);
    return bits;
}

static double float_element(clika_dtype dtype, uint64_t bits)
{
    if (dtype == CLIKA_F16)
        return f16_to_float((uint16_t)bits);
    if (dtype == CLIKA_BF16)
        return bf16_to_float((uint16_t)bits);
    if (dtype == CLIKA_F32)
        return float_from_bits((uint32_t)bits);
    double number;
    memcpy(&number, &bits, sizeof number);
    return number;
}

int64_t element_as_integer(clika_dtype dtype, const void *data, int64_t index)
{
    uint64_t bits = element_bits(dtype, data, index);
    if (dtype_in(dtype, TYPES_FLOAT))
        return saturating_truncate(float_element(dtype, bits));
    size_t unused_bits = dtype_in(dtype, TYPES_SIGNED) ? 64 - dtype_bits(dtype) : 0;
    return (int64_t)(bits << unused_bits) >> unused_bits;
}

double element_as_number(clika_dtype dtype, const void *data, int64_t index)
{
    if (dtype_in(dtype, TYPES_SIGNED))
        return (double)element_as_integer(dtype, data, index);
    uint64_t bits = element_bits(dtype, data, index);
    return dtype_in(dtype, TYPES_FLOAT) ? float_element(dtype, bits) : (double)bits;
}

int64_t tensor_integer(const tensor *value, int64_t index)
{
    return element_as_integer(value->dtype, value->data, index);
}

double tensor_number(const tensor *value, int64_t index)
{
    return element_as_number(value->dtype, value->data, index);
}

void element_set_integer(clika_dtype dtype, void *data, int64_t index, int64_t number)
{
    size_t size = dtype_size(dtype);
    memcpy((char *)data + (size_t)index * size, &number, size);
}

void element_set_number(clika_dtype dtype, void *data, int64_t index, double number)
{
    int64_t bits;
    if (dtype == CLIKA_F64)
        memcpy(&bits, &number, sizeof bits);
    else if (dtype == CLIKA_F32)
        bits = float_to_bits((float)number);
    else if (dtype_in(dtype, TYPES_HALF))
        bits = dtype == CLIKA_F16 ? f16_from_float((float)number) : bf16_from_float((float)number);
    else
        bits = saturating_truncate(number);
    element_set_integer(dtype, data, index, bits);
}

clika_tensor tensor_to_public(const tensor *value)
{
    clika_tensor result = {.dtype = value->dtype, .rank = value->rank, .data = value->data};
    memcpy(result.shape, value->shape, (size_t)max_i64(value->rank, 0) * sizeof *result.shape);
    result.bytes = value->data ? tensor_bytes(value) : 0;
    return result;
}

tensor tensor_from_public(const clika_tensor *value)
{
    tensor result = {.dtype = value->dtype, .rank = value->rank, .data = (void *)value->data};
    memcpy(result.shape, value->shape, (size_t)value->rank * sizeof *result.shape);
    return result;
}

clika_status tensor_check_form(const clika_tensor *given, clika_error *error)
{
    if (!given)
        return error_set(error, CLIKA_INVALID_ARGUMENT, "the tensor is NULL");
    if (!dtype_in(given->dtype, TYPES_ALL))
        return error_set(error, CLIKA_INVALID_ARGUMENT, "%d is not a dtype", (int)given->dtype);
    if (given->rank < 0 || given->rank > CLIKA_MAX_RANK)
        return error_set(error, CLIKA_INVALID_ARGUMENT, "rank %d is outside 0..%d", given->rank, CLIKA_MAX_RANK);
    return CLIKA_OK;
}

clika_status tensor_check_data(const clika_tensor *given, clika_error *error)
{
    if (!shape_is_valid(given->dtype, given->rank, given->shape))
        return error_set(error, CLIKA_INVALID_ARGUMENT, "no tensor can have the shape %s",
                         shape_to_text(given->rank, given->shape).text);
    int64_t needed = dtype_bytes(given->dtype, shape_product(given->shape, 0, given->rank));
    if (given->bytes < (size_t)needed)
        return error_set(error, CLIKA_INVALID_ARGUMENT,
                         "the buffer is too short: it has %zu bytes, and %s of %s needs %" PRId64, given->bytes,
                         shape_to_text(given->rank, given->shape).text, clika_dtype_name(given->dtype), needed);
    if (needed && !given->data)
        return error_set(error, CLIKA_INVALID_ARGUMENT, "the data is NULL");
    if (needed && (uintptr_t)given->data % dtype_alignment(given->dtype))
        return error_set(error, CLIKA_INVALID_ARGUMENT, "the data is not aligned to its element size");
    return CLIKA_OK;
}
