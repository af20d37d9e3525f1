/* Tensors with real shapes, as kernels see them: always dense and row-major. */
#pragma once

#include "spec/base/error.h"
#include "spec/types/dtype.h"

enum { RANK_UNKNOWN = -1 };

/* No tensor is larger, nor would be with its zero extents taken as 1. So products of extents cannot overflow. */
#define MAX_TENSOR_BYTES ((int64_t)1 << 56)

typedef struct tensor {
    clika_dtype dtype;
    int32_t rank;
    int64_t shape[CLIKA_MAX_RANK];
    void *data;
} tensor;

/* The product of shape[begin] to shape[end - 1]. */
int64_t shape_product(const int64_t *shape, int32_t begin, int32_t end);
/* Whether no extent is negative and the whole is within MAX_TENSOR_BYTES. */
bool shape_is_valid(clika_dtype dtype, int32_t rank, const int64_t *shape);
/* Element strides of a dense tensor. */
void shape_strides(int32_t rank, const int64_t *shape, int64_t *strides);

/* "2x3", or "scalar". */
typedef struct shape_text {
    char text[CLIKA_MAX_RANK * 21 + 1];
} shape_text;

shape_text shape_to_text(int32_t rank, const int64_t *shape);

int64_t tensor_count(const tensor *value);
size_t tensor_bytes(const tensor *value);
bool tensor_same_shape(const tensor *a, const tensor *b);

static inline void *element_at(const tensor *value, int64_t index)
{
    return (char *)value->data + (size_t)index * dtype_size(value->dtype);
}

/* For an axis that a shape rule has accepted. */
static inline int32_t wrap_axis(int64_t axis, int32_t rank)
{
    return (int32_t)(axis < 0 ? axis + rank : axis);
}

/* One element of an integer, bool or TYPES_FLOAT array, which may be unaligned. For parameters, not for loops. */
int64_t element_as_integer(clika_dtype dtype, const void *data, int64_t index);
double element_as_number(clika_dtype dtype, const void *data, int64_t index);
int64_t tensor_integer(const tensor *value, int64_t index);
double tensor_number(const tensor *value, int64_t index);
/* Writes one element of an integer or bool array. */
void element_set_integer(clika_dtype dtype, void *data, int64_t index, int64_t number);
/* The same for TYPES_FLOAT too. */
void element_set_number(clika_dtype dtype, void *data, int64_t index, double number);

clika_tensor tensor_to_public(const tensor *value);
tensor tensor_from_public(const clika_tensor *value);

/* Checks of a host's tensor: that it is there, with a dtype and a rank; then that its data covers its shape. */
clika_status tensor_check_form(const clika_tensor *given, clika_error *error);
clika_status tensor_check_data(const clika_tensor *given, clika_error *error);
