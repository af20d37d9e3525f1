/* AArch64's Advanced SIMD. See kernels/simd/vector.h. */
#pragma once

#include <arm_neon.h>

#define SIMD_NAME(name) name##_neon
#define VEC_LANES 4
#define VEC_REGISTERS 32

typedef float32x4_t vec;
typedef uint32x4_t vec_mask;

SIMD_INLINE vec vec_splat(float x)
{
    return vdupq_n_f32(x);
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
    return vcvt_f32_f16(vreinterpret_f16_u16(vld1_u16(from)));
}

SIMD_INLINE vec vec_load_bf16(const uint16_t *from)
{
    return vreinterpretq_f32_u32(vshll_n_u16(vld1_u16(from), 16));
}

SIMD_INLINE void vec_store_f16(uint16_t *to, vec v)
{
    vst1_u16(to, vreinterpret_u16_f16(vcvt_f16_f32(v)));
}

SIMD_INLINE vec vec_load_bytes(const uint8_t *from)
{
    return (vec)(uint32x4_t){from[0], from[1], from[2], from[3]};
}

SIMD_INLINE void vec_store_bytes(uint8_t *to, vec v)
{
    uint16x4_t halves = vmovn_u32((uint32x4_t)v);
    uint8x8_t bytes = vmovn_u16(vcombine_u16(halves, halves));
    memcpy(to, &bytes, VEC_LANES);
}

SIMD_INLINE vec vec_dot_quads(vec u, vec s)
{
    int16x8_t low = (int16x8_t)vmovl_u8(vget_low_u8((uint8x16_t)u)) * vmovl_s8(vget_low_s8((int8x16_t)s));
    int16x8_t high = (int16x8_t)vmovl_high_u8((uint8x16_t)u) * vmovl_high_s8((int8x16_t)s);
    return (vec)vpaddq_s32(vpaddlq_s16(low), vpaddlq_s16(high));
}

SIMD_INLINE vec vec_pick(vec v, vec indices)
{
    uint32x4_t bytes = ((uint32x4_t)indices & 3) * 0x04040404U + 0x03020100U;
    return (vec)vqtbl1q_u8((uint8x16_t)v, (uint8x16_t)bytes);
}

SIMD_INLINE vec vec_from_nibble(vec v, int index)
{
    return vcvtq_f32_s32((int32x4_t)((uint32x4_t)v << (28 - 4 * index)) >> 28);
}

SIMD_INLINE vec_mask vec_less(vec a, vec b)
{
    return vcltq_f32(a, b);
}

SIMD_INLINE vec_mask vec_less_equal(vec a, vec b)
{
    return vcleq_f32(a, b);
}

SIMD_INLINE vec_mask vec_equal(vec a, vec b)
{
    return vceqq_f32(a, b);
}

SIMD_INLINE vec vec_select(vec_mask mask, vec a, vec b)
{
    return vbslq_f32(mask, a, b);
}

SIMD_INLINE vec vec_fma(vec a, vec b, vec c)
{
    return vfmaq_f32(c, a, b);
}

SIMD_INLINE vec vec_fnma(vec a, vec b, vec c)
{
    return vfmsq_f32(c, a, b);
}

SIMD_INLINE vec vec_min(vec a, vec b)
{
    return vminq_f32(a, b);
}

SIMD_INLINE vec vec_max(vec a, vec b)
{
    return vmaxq_f32(a, b);
}

SIMD_INLINE vec vec_sqrt(vec v)
{
    return vsqrtq_f32(v);
}

SIMD_INLINE vec vec_round(vec v)
{
    return vrndnq_f32(v);
}

SIMD_INLINE vec vec_floor(vec v)
{
    return vrndmq_f32(v);
}

SIMD_INLINE vec vec_ceil(vec v)
{
    return vrndpq_f32(v);
}

SIMD_INLINE float vec_reduce_sum(vec v)
{
    return vaddvq_f32(v);
}

SIMD_INLINE float vec_reduce_max(vec v)
{
    return vmaxvq_f32(v);
}

SIMD_INLINE float vec_reduce_min(vec v)
{
    return vminvq_f32(v);
}

SIMD_INLINE void vec_transpose(vec rows[VEC_LANES])
{
    vec low02 = vzip1q_f32(rows[0], rows[2]);
    vec high02 = vzip2q_f32(rows[0], rows[2]);
    vec low13 = vzip1q_f32(rows[1], rows[3]);
    vec high13 = vzip2q_f32(rows[1], rows[3]);
    rows[0] = vzip1q_f32(low02, low13);
    rows[1] = vzip2q_f32(low02, low13);
    rows[2] = vzip1q_f32(high02, high13);
    rows[3] = vzip2q_f32(high02, high13);
}
