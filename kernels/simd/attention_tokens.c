/* Reads keys and values as f32, however they are stored. */
#include "kernels/simd/attention.h"

SIMD_INLINE vec load_stored(clika_dtype dtype, const void *from, float scale)
{
    if (dtype == CLIKA_I8)
        return vec_from_integers((vec_i32)((vec_u32)vec_load_bytes(from) << 24) >> 24) * scale;
    if (dtype == CLIKA_F32)
        return vec_load(from);
    return dtype == CLIKA_F16 ? vec_load_f16(from) : vec_load_bf16(from);
}

SIMD_INLINE void gather_as(clika_dtype dtype, int64_t element_bytes, const stored_heads *operand, const char *token,
                           int64_t count)
{
    const int64_t size = operand->size;
    float *to = operand->room;
    for (; count > 0; count--, token += operand->token_bytes, to += size) {
        float scale = 1;
        if (dtype == CLIKA_I8)
            memcpy(&scale, token + size, sizeof scale);
        int64_t at = 0;
        for (; at + VEC_LANES <= size; at += VEC_LANES)
            vec_store(to + at, load_stored(dtype, token + at * element_bytes, scale));
        if (at == size)
            continue;
        float last[VEC_LANES] = {0};
        memcpy(last, token + at * element_bytes, (size_t)((size - at) * element_bytes));
        vec_store_partial(to + at, load_stored(dtype, last, scale), size - at);
    }
}

void SIMD_NAME(gather_tokens)(const stored_heads *operand, int64_t head, int64_t first, int64_t count)
{
    const char *token = stored_token(operand, head, first);
    if (operand->dtype == CLIKA_F32)
        gather_as(CLIKA_F32, sizeof(float), operand, token, count);
    else if (operand->dtype == CLIKA_F16)
        gather_as(CLIKA_F16, sizeof(uint16_t), operand, token, count);
    else if (operand->dtype == CLIKA_BF16)
        gather_as(CLIKA_BF16, sizeof(uint16_t), operand, token, count);
    else
        gather_as(CLIKA_I8, sizeof(int8_t), operand, token, count);
}
