/* Vectors of u8 codes, one to a lane. */
#pragma once

#include "kernels/simd/vector.h"
#include "spec/operators/quantization.h"

/* For 0 <= count <= VEC_LANES. */
SIMD_INLINE vec_i32 load_codes(const uint8_t *from, int64_t count)
{
    if (count == VEC_LANES)
        return (vec_i32)vec_load_bytes(from);
    uint8_t padded[VEC_LANES] = {0};
    memcpy(padded, from, (size_t)count);
    return (vec_i32)vec_load_bytes(padded);
}

SIMD_INLINE vec decode(vec_i32 codes, byte_coding coding)
{
    return vec_from_integers(codes - coding.zero) * coding.scale;
}

/* Rounds to the nearest, ties to even, and then adds the zero point. The result must fit a u8. */
SIMD_INLINE void store_codes(uint8_t *to, vec steps, int32_t zero, int64_t count)
{
    /* At this size floats are spaced by 1, so the addition rounds and leaves the integer in the low bits. */
    vec codes = (vec)((vec_u32)(steps + 0x1.8p23F) + (uint32_t)zero);
    if (count == VEC_LANES) {
        vec_store_bytes(to, codes);
        return;
    }
    uint8_t padded[VEC_LANES];
    vec_store_bytes(padded, codes);
    memcpy(to, padded, (size_t)count);
}
