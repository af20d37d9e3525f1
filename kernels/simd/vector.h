/* Vectors of floats, for the instruction set that the including file is being compiled for.
 *
 * What GCC's vector extensions can say is written once, here. Each header in isa/ supplies the rest:
 *
 *   SIMD_NAME(name)                  name with the instruction set appended, for the table that a file exports
 *   VEC_LANES, VEC_REGISTERS         floats in a vector, and vector registers; both are macros
 *   vec, vec_mask                    a vector, and the result of a comparison
 *   vec_splat(x)
 *   vec_load_partial(p, count)       for 0 <= count <= VEC_LANES; other lanes are 0, and their memory is not touched
 *   vec_store_partial(p, v, count)
 *   vec_load_f16(p), vec_load_bf16(p), vec_store_f16(p, v)
 *   vec_load_bytes(p), vec_store_bytes(p, v)     the lowest byte of each lane's bits; loading zeroes the others
 *   vec_fma(a, b, c)                 a * b + c; rounded once, except in the portable build
 *   vec_fnma(a, b, c)                c - a * b
 *   vec_min(a, b), vec_max(a, b)     a NaN in b comes through; one in a may not
 *   vec_sqrt(v)
 *   vec_round(v), vec_floor(v), vec_ceil(v)      vec_round takes ties to even
 *   vec_less(a, b), vec_less_equal(a, b), vec_equal(a, b)      false for NaN
 *   vec_select(mask, a, b)           a where the mask holds
 *   vec_reduce_sum(v), vec_reduce_max(v), vec_reduce_min(v)    the last two may miss a NaN
 *   vec_transpose(rows)              of VEC_LANES vectors, in place
 *
 * Those with tuned kernels also supply these, on the bits of each lane:
 *
 *   vec_dot_quads(u, s)              the exact i32 sum of four u8 times four i8
 *   vec_pick(v, indices)             the lanes of v that the i32 indices name, modulo VEC_LANES
 *   vec_from_nibble(v, index)        one of the eight signed 4-bit integers, as a float
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

/* UNROLLED goes before a loop over registers. gcc keeps an array in registers only if every index is a constant.
 * With a sanitizer, forced inlining and unrolling only make the build slow. */
#ifdef SIMD_SANITIZED
#define SIMD_INLINE static inline
#define UNROLLED
#else
#define SIMD_INLINE static inline __attribute__((always_inline))
#define UNROLLED _Pragma("GCC unroll 32")
#endif

#ifndef SIMD_ISA_HEADER
#define SIMD_ISA_HEADER "kernels/simd/isa/portable.h"
#endif
#include SIMD_ISA_HEADER

/* Casting between these and vec keeps the bits. */
typedef int32_t vec_i32 __attribute__((vector_size(sizeof(vec))));
typedef uint32_t vec_u32 __attribute__((vector_size(sizeof(vec))));

/* A vector at any float's address. */
typedef float unaligned_vec __attribute__((vector_size(sizeof(vec)), aligned(sizeof(float))));

SIMD_INLINE vec vec_load(const float *from)
{
    return *(const unaligned_vec *)from;
}

SIMD_INLINE void vec_store(float *to, vec v)
{
    *(unaligned_vec *)to = v;
}

/* A whole vector if count reaches that. The test folds away where count is a constant. */
SIMD_INLINE vec vec_load_lanes(const float *from, int64_t count)
{
    return count >= VEC_LANES ? vec_load(from) : vec_load_partial(from, count);
}

SIMD_INLINE void vec_store_lanes(float *to, vec v, int64_t count)
{
    if (count >= VEC_LANES)
        vec_store(to, v);
    else
        vec_store_partial(to, v, count);
}

/* The first count lanes of v, and fill in the others. */
SIMD_INLINE vec vec_first_lanes(vec v, int64_t count, vec fill)
{
    static const float lane_numbers[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    return vec_select(vec_less(vec_load(lane_numbers), vec_splat((float)count)), v, fill);
}

SIMD_INLINE vec vec_from_integers(vec_i32 integers)
{
    return __builtin_convertvector(integers, vec);
}

SIMD_INLINE vec vec_zero(void)
{
    return vec_splat(0.0F);
}

SIMD_INLINE vec vec_add(vec a, vec b)
{
    return a + b;
}

SIMD_INLINE vec vec_abs(vec v)
{
    return (vec)((vec_u32)v & 0x7fffffffU);
}

/* For a magnitude whose sign bit is clear. */
SIMD_INLINE vec vec_with_sign_of(vec magnitude, vec sign)
{
    return (vec)((vec_u32)magnitude | ((vec_u32)sign & 0x80000000U));
}

/* The larger, leaving a NaN in x out. x86's maximum does just that, and sooner than a comparison and a choice. */
SIMD_INLINE vec vec_raise_to(vec largest, vec x)
{
#ifdef __AVX2__
    return vec_max(x, largest);
#else
    return vec_select(vec_less(largest, x), x, largest);
#endif
}

/* Keeps a NaN in v. */
SIMD_INLINE vec vec_clamp(vec v, vec low, vec high)
{
    return vec_min(high, vec_max(low, v));
}

/* 2 to the power of a whole n from -126 to 127; -127 gives 0 and 128 gives infinity. */
SIMD_INLINE vec vec_power_of_two(vec n)
{
    return (vec)((vec_u32)(n + (0x1.8p23F + 127)) << 23);
}

/* v * 2^n, for a whole n from -252 to 254. */
SIMD_INLINE vec vec_scale(vec v, vec n)
{
#if VEC_LANES == 16
    return _mm512_scalef_ps(v, n);
#else
    vec half = vec_floor(n * 0.5F);
    return v * vec_power_of_two(half) * vec_power_of_two(n - half);
#endif
}

/* Lane i of the result stands for all the lanes of vector i, or is 0 from count on. */
SIMD_INLINE vec vec_reduce_each(const vec *vectors, int64_t count, bool takes_max)
{
    vec lanes[VEC_LANES];
    UNROLLED
    for (int i = 0; i < VEC_LANES; i++)
        lanes[i] = i < count ? vectors[i] : vec_zero();
    vec_transpose(lanes);
    UNROLLED
    for (int half = VEC_LANES / 2; half > 0; half /= 2) {
        UNROLLED
        for (int i = 0; i < half; i++)
            lanes[i] = takes_max ? vec_max(lanes[i], lanes[i + half]) : vec_add(lanes[i], lanes[i + half]);
    }
    return lanes[0];
}

/* No instruction is moved across this. gcc would gather an unrolled loop's prefetches into one burst, which stalls. */
SIMD_INLINE void keep_order(void)
{
    __asm__ volatile("");
}

/* Keeps an index in one register, where gcc would rather step a pointer for each row that it indexes. */
SIMD_INLINE int64_t opaque(int64_t index)
{
    __asm__("" : "+r"(index));
    return index;
}
