/* Where the heads and tokens of an attention operand lie. */
#pragma once

#include "spec/operators/attention.h"

typedef struct heads {
    char *data;
    clika_dtype dtype;
    int64_t count[ROLE_COUNT], stride[ROLE_COUNT];
    int64_t size;
} heads;

static inline heads find_heads(const tensor *operand, const head_layout *layout)
{
    int64_t strides[HEADS_RANK];
    shape_strides(HEADS_RANK, operand->shape, strides);
    heads found = {operand->data, operand->dtype, .size = operand->shape[HEAD_SIZE_AXIS]};
    for (int role = 0; role < ROLE_COUNT; role++) {
        found.count[role] = operand->shape[layout->axis[role]];
        found.stride[role] = strides[layout->axis[role]];
    }
    if (layout->head_count) {
        found.data += dtype_bytes(found.dtype, layout->first_head * found.stride[ROLE_HEAD]);
        found.count[ROLE_HEAD] = layout->head_count;
    }
    return found;
}

static inline int64_t offset_of(const int64_t *stride, int64_t batch, int64_t head, int64_t token)
{
    return batch * stride[ROLE_BATCH] + head * stride[ROLE_HEAD] + token * stride[ROLE_TOKEN];
}
