/* Any CPU, through GCC's vector extensions. See kernels/simd/vector.h. */
#pragma once

#include <math.h>

#include "spec/types/halves.h"

#define SIMD_NAME(name) name##_portable
#define VEC_LANES 4
#define VEC_REGISTERS 16

typedef float vec __attribute__((vector_size(16)));
typedef int32_t vec_mask __attribute__((vector_size(16)));

SIMD_INLINE vec vec_splat(float x)
{
    return (vec){x, x, x, x};
}

SIMD_INLINE vec vec_load_partial(const float *from, int64_t count)
{
    vec v = vec_splat(0.0F);
    UNROLLED
    for (int i = 0; i < VEC_LANES; i++) {
        if (i < count)
            v[i] = from[i];
    }
    return v;
}

SIMD_INLINE void vec_store_partial(float *to, vec v, int64_t count)
{
    UNROLLED
    for (int i = 0; i < VEC_LANES; i++) {
        if (i < count)
            to[i] = v[i];
    }
}

SIMD_INLINE vec vec_load_f16(const uint16_t *from)
{
    return (vec){f16_to_float(from[0]), f16_to_float(from[1]), f16_to_float(from[2]), f16_to_float(from[3])};
}

SIMD_INLINE vec vec_load_bf16(const uint16_t *from)
{
    return (vec){bf16_to_float(from[0]), bf16_to_float(from[1]), bf16_to_float(from[2]), bf16_to_float(from[3])};
}

SIMD_INLINE void vec_store_f16(uint16_t *to, vec v)
{
    for (int i = 0; i < VEC_LANES; i++)
        to[i] = f16_from_float(v[i]);
}

SIMD_INLINE vec vec_load_bytes(const uint8_t *from)
{
    return (vec)(vec_mask){from[0], from[1], from[2], from[3]};
}

SIMD_INLINE void vec_store_bytes(uint8_t *to, vec v)
{
    for (int i = 0; i < VEC_LANES; i++)
        to[i] = (uint8_t)((vec_mask)v)[i];
}

SIMD_INLINE vec_mask vec_less(vec a, vec b)
{
    return a < b;
}

SIMD_INLINE vec_mask vec_less_equal(vec a, vec b)
{
    return a <= b;
}

SIMD_INLINE vec_mask vec_equal(vec a, vec b)
{
    return a == b;
}

SIMD_INLINE vec vec_select(vec_mask mask, vec a, vec b)
{
    return (vec)((mask & (vec_mask)a) | (~mask & (vec_mask)b));
}

SIMD_INLINE vec vec_fma(vec a, vec b, vec c)
{
    return a * b + c;
}

SIMD_INLINE vec vec_fnma(vec a, vec b, vec c)
{
    return c - a * b;
}

SIMD_INLINE vec vec_min(vec a, vec b)
{
    return vec_select(a < b, a, b);
}

SIMD_INLINE vec vec_max(vec a, vec b)
{
    return vec_select(a > b, a, b);
}

SIMD_INLINE vec vec_sqrt(vec v)
{
    return (vec){sqrtf(v[0]), sqrtf(v[1]), sqrtf(v[2]), sqrtf(v[3])};
}

SIMD_INLINE vec vec_round(vec v)
{
    return (vec){rintf(v[0]), rintf(v[1]), rintf(v[2]), rintf(v[3])};
}

SIMD_INLINE vec vec_floor(vec v)
{
    return (vec){floorf(v[0]), floorf(v[1]), floorf(v[2]), floorf(v[3])};
}

SIMD_INLINE vec vec_ceil(vec v)
{
    return (vec){ceilf(v[0]), ceilf(v[1]), ceilf(v[2]), ceilf(v[3])};
}

SIMD_INLINE float vec_reduce_sum(vec v)
{
    return (v[0] + v[2]) + (v[1] + v[3]);
}

SIMD_INLINE float vec_reduce_max(vec v)
{
    vec two = vec_max(v, (vec){v[2], v[3], v[0], v[1]});
    return vec_max(two, vec_splat(two[1]))[0];
}

SIMD_INLINE float vec_reduce_min(vec v)
{
    vec two = vec_min(v, (vec){v[2], v[3], v[0], v[1]});
    return vec_min(two, vec_splat(two[1]))[0];
}

SIMD_INLINE void vec_transpose(vec rows[VEC_LANES])
{
    vec old[VEC_LANES] = {rows[0], rows[1], rows[2], rows[3]};
    UNROLLED
    for (int i = 0; i < VEC_LANES; i++)
        rows[i] = (vec){old[0][i], old[1][i], old[2][i], old[3][i]};
}
