/* Dot products of the four bytes in each lane: all that the integer kernels of one CPU and another differ in.
 *
 *   add_quads(sums, u, s)         adds u8 times i8 to sums of 32 bits
 *   add_short_quads(sums, u, s)   the same, or faster, where the sums of each two bytes of a lane fit 16 bits
 *   short_totals(sums)            what those sums come to
 *   add_widened_quads(sums, u, s) add_quads, more slowly, where it must not saturate
 *   QUADS_ARE_SIGNED              u is i8 too
 *   PAIRS_SATURATE                the sum of each two products saturates at 16 bits, and short sums are two to a lane
 *
 * A file for VNNI defines HAS_VNNI first. */
#pragma once

#include "kernels/simd/vector.h"

#if defined(HAS_VNNI)

enum { QUADS_ARE_SIGNED = 0, PAIRS_SATURATE = 0 };

#if VEC_LANES == 16
#define DOT_QUADS "vpdpbusd"
#else
#define DOT_QUADS "%{vex%} vpdpbusd"
#endif

SIMD_INLINE vec_u32 add_quads(vec_u32 sums, vec u, vec s)
{
    /* With the intrinsic, gcc copies every sum to another register and back. */
    __asm__(DOT_QUADS " %2, %1, %0" : "+v"(sums) : "v"(u), "v"(s));
    return sums;
}

SIMD_INLINE vec_u32 add_short_quads(vec_u32 sums, vec u, vec s)
{
    return add_quads(sums, u, s);
}

SIMD_INLINE vec_i32 short_totals(vec_u32 sums)
{
    /* Or gcc keeps each sum in two registers, one for each type. */
    __asm__("" : "+v"(sums));
    return (vec_i32)sums;
}

#elif defined(__x86_64__)

enum { QUADS_ARE_SIGNED = 0, PAIRS_SATURATE = 1 };

SIMD_INLINE vec_u32 multiply_pairs(vec u, vec s)
{
#if VEC_LANES == 16
    return (vec_u32)_mm512_maddubs_epi16((__m512i)u, (__m512i)s);
#else
    return (vec_u32)_mm256_maddubs_epi16((__m256i)u, (__m256i)s);
#endif
}

SIMD_INLINE vec_i32 short_totals(vec_u32 sums)
{
#if VEC_LANES == 16
    /* With the intrinsic, gcc keeps each sum in two registers, one for each type. */
    __asm__("vpmaddwd %1, %0, %0" : "+v"(sums) : "v"(_mm512_set1_epi16(1)));
#else
    /* From memory, since a tile leaves no register for them. */
    static const vec_u32 ones = {0x10001, 0x10001, 0x10001, 0x10001, 0x10001, 0x10001, 0x10001, 0x10001};
    __asm__("vpmaddwd %1, %0, %0" : "+v"(sums) : "m"(ones));
#endif
    return (vec_i32)sums;
}

/* Given a plain addition, gcc reorders the sums and runs out of registers. */
SIMD_INLINE vec_u32 add_quads(vec_u32 sums, vec u, vec s)
{
    __asm__("vpaddd %1, %0, %0" : "+v"(sums) : "v"(short_totals(multiply_pairs(u, s))));
    return sums;
}

SIMD_INLINE vec_u32 add_short_quads(vec_u32 sums, vec u, vec s)
{
    __asm__("vpaddw %1, %0, %0" : "+v"(sums) : "v"(multiply_pairs(u, s)));
    return sums;
}

#else

enum { QUADS_ARE_SIGNED = 1, PAIRS_SATURATE = 0 };

#ifdef __ARM_FEATURE_DOTPROD

SIMD_INLINE vec_u32 add_quads(vec_u32 sums, vec u, vec s)
{
    return (vec_u32)vdotq_s32((int32x4_t)sums, (int8x16_t)u, (int8x16_t)s);
}

SIMD_INLINE vec_u32 add_short_quads(vec_u32 sums, vec u, vec s)
{
    return add_quads(sums, u, s);
}

#else

SIMD_INLINE vec_u32 add_quads(vec_u32 sums, vec u, vec s)
{
    int16x8_t low = vmull_s8(vget_low_s8((int8x16_t)u), vget_low_s8((int8x16_t)s));
    int16x8_t high = vmull_high_s8((int8x16_t)u, (int8x16_t)s);
    return sums + (vec_u32)vpaddq_s32(vpaddlq_s16(low), vpaddlq_s16(high));
}

SIMD_INLINE vec_u32 add_short_quads(vec_u32 sums, vec u, vec s)
{
    int16x8_t low = vmull_s8(vget_low_s8((int8x16_t)u), vget_low_s8((int8x16_t)s));
    int16x8_t high = vmull_high_s8((int8x16_t)u, (int8x16_t)s);
    return (vec_u32)vpadalq_s16((int32x4_t)sums, vpaddq_s16(low, high));
}

#endif

SIMD_INLINE vec_i32 short_totals(vec_u32 sums)
{
    return (vec_i32)sums;
}

#endif

SIMD_INLINE vec_u32 add_widened_quads(vec_u32 sums, vec u, vec s)
{
    return PAIRS_SATURATE ? sums + (vec_u32)vec_dot_quads(u, s) : add_quads(sums, u, s);
}

SIMD_INLINE vec splat_quad(const void *from)
{
    float bits;
    memcpy(&bits, from, sizeof bits);
    return vec_splat(bits);
}

/* Bytes of u8 as add_quads takes them: 128 lower where it takes only i8. */
SIMD_INLINE vec as_first_factor(vec bytes)
{
    return QUADS_ARE_SIGNED ? (vec)((vec_u32)bytes ^ 0x80808080U) : bytes;
}
