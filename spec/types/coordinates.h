/* Positions in a tensor. Kernels use them to find where a row or tile starts, and then walk pointers. */
#pragma once

#include <clika/clika.h>

/* The position of the index-th element of a shape that is not empty. */
clika_coordinates coordinates_at(int32_t rank, const int64_t *shape, int64_t index);

/* Steps to the next position in row-major order. False, and back at the first, after the last. */
static inline bool coordinates_next(clika_coordinates *position, const int64_t *shape)
{
    for (int32_t axis = position->size - 1; axis >= 0; axis--) {
        if (++position->at[axis] < shape[axis])
            return true;
        position->at[axis] = 0;
    }
    return false;
}

static inline int64_t coordinates_offset(const clika_coordinates *position, const int64_t *strides)
{
    int64_t offset = 0;
    for (int32_t axis = 0; axis < position->size; axis++)
        offset += position->at[axis] * strides[axis];
    return offset;
}

/* The element of a dense tensor that broadcasting puts at a position, which has at least as many axes. */
int64_t coordinates_broadcast_index(const clika_coordinates *position, int32_t rank, const int64_t *shape);
