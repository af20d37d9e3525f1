/* Copies between strided views of memory: the one loop behind transposing, slicing, tiling, padding and joining. */
#pragma once

#include <string.h>

#include "kernels/kernel.h"

enum { MAX_COPY_AXES = 2 * CLIKA_MAX_RANK };

/* Strides are in elements, and may be negative. A source stride may be 0. */
typedef struct copy_axis {
    int64_t count, target_stride, source_stride;
} copy_axis;

/* The elements read and those written must be distinct. Neither need be aligned. */
typedef struct strided_copy {
    void *target;
    const void *source;
    size_t element_size;
    int32_t rank;
    copy_axis axes[MAX_COPY_AXES]; /* fastest when they follow the target's order, outermost first */
} strided_copy;

static inline void add_copy_axis(strided_copy *copy, int64_t count, int64_t target_stride, int64_t source_stride)
{
    copy->axes[copy->rank++] = (copy_axis){count, target_stride, source_stride};
}

/* A copy that fills a dense tensor from a view with its shape and these strides. */
strided_copy copy_into_tensor(const tensor *target, const void *source, const int64_t *source_strides);

/* call gives the threads and the vector kernels. With NULL, plain loops run on this thread, as a task needs. */
void copy_strided(const kernel_call *call, const strided_copy *copy);
void copy_bytes(const kernel_call *call, void *target, const void *source, size_t bytes);
void fill_elements(const kernel_call *call, void *target, const void *element, size_t element_size, int64_t count);

/* One element that is 0, false or the empty string. */
const void *zero_element(clika_dtype dtype);

/* memcpy, without a call for the sizes of numbers. */
static inline void copy_element(void *target, const void *source, size_t size)
{
    if (size == 4)
        memcpy(target, source, 4);
    else if (size == 8)
        memcpy(target, source, 8);
    else if (size == 1)
        memcpy(target, source, 1);
    else if (size == 2)
        memcpy(target, source, 2);
    else
        memcpy(target, source, size);
}
