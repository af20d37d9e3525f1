#include "spec/types/coordinates.h"

clika_coordinates coordinates_at(int32_t rank, const int64_t *shape, int64_t index)
{
    clika_coordinates position = {.size = rank};
    for (int32_t axis = rank - 1; axis >= 0 && index > 0; axis--) {
        position.at[axis] = index % shape[axis];
        index /= shape[axis];
    }
    return position;
}

int64_t coordinates_broadcast_index(const clika_coordinates *position, int32_t rank, const int64_t *shape)
{
    int64_t index = 0;
    for (int32_t axis = 0; axis < rank; axis++)
        index = index * shape[axis] + (shape[axis] == 1 ? 0 : position->at[position->size - rank + axis]);
    return index;
}

bool clika_coordinates_set(clika_coordinates *position, int32_t axis, int64_t value)
{
    if (!position || position->size < 0 || axis < 0 || axis >= CLIKA_MAX_RANK)
        return false;
    while (position->size <= axis)
        position->at[position->size++] = 0;
    position->at[axis] = value;
    return true;
}

int64_t clika_tensor_offset(const clika_tensor *tensor, const clika_coordinates *position)
{
    if (!tensor || !position || tensor->rank != position->size || tensor->rank < 0 || tensor->rank > CLIKA_MAX_RANK)
        return -1;
    int64_t offset = 0;
    for (int32_t axis = 0; axis < tensor->rank; axis++) {
        int64_t at = position->at[axis];
        if (at < 0 || at >= tensor->shape[axis])
            return -1;
        if (__builtin_mul_overflow(offset, tensor->shape[axis], &offset) || __builtin_add_overflow(offset, at, &offset))
            return -1;
    }
    return offset;
}
