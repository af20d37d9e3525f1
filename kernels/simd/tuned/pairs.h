/* x86's operations on bytes, and on the 16-bit sums of two products that multiply_pairs makes of them. */
#pragma once

#include "kernels/simd/tuned/quads.h"

#if VEC_LANES == 16
typedef __m512i vec_bits;
#define INTRINSIC(name) _mm512_##name
#else
typedef __m256i vec_bits;
#define INTRINSIC(name) _mm256_##name
#endif

SIMD_INLINE vec larger_bytes(vec a, vec b)
{
    return (vec)INTRINSIC(max_epu8)((vec_bits)a, (vec_bits)b);
}

SIMD_INLINE vec smaller_bytes(vec a, vec b)
{
    return (vec)INTRINSIC(min_epu8)((vec_bits)a, (vec_bits)b);
}

/* Halves are rounded up. */
SIMD_INLINE vec middle_bytes(vec a, vec b)
{
    return (vec)INTRINSIC(avg_epu8)((vec_bits)a, (vec_bits)b);
}

SIMD_INLINE vec subtract_bytes(vec a, vec b)
{
    return (vec)INTRINSIC(sub_epi8)((vec_bits)a, (vec_bits)b);
}

/* Minus the magnitude of each i8, which unlike the magnitude always fits. */
SIMD_INLINE vec negative_bytes(vec bytes)
{
    return subtract_bytes(vec_zero(), (vec)INTRINSIC(abs_epi8)((vec_bits)bytes));
}

SIMD_INLINE vec_u32 add_shorts(vec_u32 a, vec_u32 b)
{
    return (vec_u32)INTRINSIC(add_epi16)((vec_bits)a, (vec_bits)b);
}

SIMD_INLINE vec_u32 subtract_shorts(vec_u32 a, vec_u32 b)
{
    return (vec_u32)INTRINSIC(sub_epi16)((vec_bits)a, (vec_bits)b);
}

SIMD_INLINE vec_u32 add_saturating(vec_u32 a, vec_u32 b)
{
    return (vec_u32)INTRINSIC(adds_epi16)((vec_bits)a, (vec_bits)b);
}

/* The larger of each 16 bits of largest, and the magnitude of those of sums. */
SIMD_INLINE vec_u32 larger_magnitudes(vec_u32 largest, vec_u32 sums)
{
    return (vec_u32)INTRINSIC(max_epu16)((vec_bits)largest, INTRINSIC(abs_epi16)((vec_bits)sums));
}

SIMD_INLINE bool any_saturated(vec_u32 magnitudes)
{
#if VEC_LANES == 16
    return _mm512_cmpge_epu16_mask((__m512i)magnitudes, _mm512_set1_epi16(INT16_MAX));
#else
    return !_mm256_testz_si256(_mm256_add_epi16((__m256i)magnitudes, _mm256_set1_epi16(1)),
                               _mm256_set1_epi16(INT16_MIN));
#endif
}

/* Adds the two products of the i16 in each lane. Given a plain addition, gcc runs out of registers. */
SIMD_INLINE vec_u32 add_pairs_of_shorts(vec_u32 sums, vec a, vec b)
{
    __asm__("vpaddd %1, %0, %0" : "+v"(sums) : "v"(INTRINSIC(madd_epi16)((vec_bits)a, (vec_bits)b)));
    return sums;
}

/* Given a plain addition, gcc would try to keep the sums in registers. */
SIMD_INLINE void add_in_memory(vec_u32 *sums, vec_u32 terms)
{
    __asm__ volatile("vpaddd %1, %0, %0\n\tvmovups %0, %1" : "+v"(terms), "+m"(*sums));
}
