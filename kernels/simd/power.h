/* Powers of vectors. They are worked out in f64 to about 1e-11, so that one which is exact in f32 comes out exact. */
#pragma once

#include <math.h>

#include "kernels/simd/math.h"

/* These span two registers. Comparing them, or passing them to a function, would not compile well. */
typedef double vec_f64 __attribute__((vector_size(2 * sizeof(vec))));

/* Replaces x with a polynomial of it, highest power first. The compiler vectorizes the loop over lanes. */
SIMD_INLINE void apply_polynomial(vec_f64 *x, const double *terms, size_t count)
{
    double lanes[VEC_LANES];
    memcpy(lanes, x, sizeof lanes);
#pragma GCC unroll 1
    for (int lane = 0; lane < VEC_LANES; lane++) {
        double sum = terms[0];
        UNROLLED
        for (size_t i = 1; i < count; i++) {
#ifdef FP_FAST_FMA
            sum = fma(sum, lanes[lane], terms[i]);
#else
            sum = sum * lanes[lane] + terms[i];
#endif
        }
        lanes[lane] = sum;
    }
    memcpy(x, lanes, sizeof lanes);
}

/* For a normal, positive x and a finite y. */
SIMD_INLINE vec ordinary_power(vec x, vec y)
{
    static const double log_terms[] = {2.0 / 15, 2.0 / 13, 2.0 / 11, 2.0 / 9, 2.0 / 7, 2.0 / 5, 2.0 / 3, 2};
    static const double exp_terms[] = {1.0 / 362880, 1.0 / 40320, 1.0 / 5040, 1.0 / 720, 1.0 / 120,
                                       1.0 / 24,     1.0 / 6,     0.5,        1,         1};
    const uint32_t root_half_bits = 0x3f3504f3;
    const vec limit = vec_splat(200.0F);

    /* x is 2^n m, and log m is the series of 2 atanh((m - 1) / (m + 1)). */
    vec_i32 n = (vec_i32)((vec_u32)x - root_half_bits) >> 23;
    vec_f64 m = __builtin_convertvector((vec)((vec_u32)x - ((vec_u32)n << 23)), vec_f64);
    vec_f64 s = (m - 1) / (m + 1);
    vec_f64 sum = s * s;
    apply_polynomial(&sum, log_terms, COUNT_OF(log_terms));
    vec_f64 log2_x = __builtin_convertvector(vec_from_integers(n), vec_f64) + sum * s * M_LOG2E;

    vec_f64 exponent = log2_x * __builtin_convertvector(y, vec_f64);
    vec whole = vec_round(vec_clamp(__builtin_convertvector(exponent, vec), -limit, limit));
    sum = (exponent - __builtin_convertvector(whole, vec_f64)) * M_LN2;
    apply_polynomial(&sum, exp_terms, COUNT_OF(exp_terms));
    return vec_scale(vec_select(vec_less(vec_abs(whole), limit), __builtin_convertvector(sum, vec), vec_splat(1.0F)),
                     whole);
}

SIMD_INLINE vec vec_pow(vec x, vec y)
{
    const vec one = vec_splat(1.0F);
    vec magnitude = vec_abs(x);
    vec_mask is_zero = vec_equal(x, vec_zero());
    vec power = ordinary_power(magnitude, y);
    vec of_zero =
        vec_select(vec_less(y, vec_zero()), vec_splat(INFINITY), vec_select(vec_equal(y, vec_zero()), one, vec_zero()));
    power = vec_select(is_zero, of_zero, power);

    /* Only an odd power keeps a sign, and only a whole one takes a negative base. */
    vec_mask is_whole = vec_equal(vec_floor(y), y);
    vec signed_power = vec_select(vec_equal(vec_floor(y * 0.5F), y * 0.5F), power, vec_with_sign_of(power, x));
    power = vec_select(is_whole, signed_power, vec_select(vec_less(x, vec_zero()), vec_splat(NAN), power));

    /* The C library knows what subnormals, infinities and NaN give. */
    vec rare = vec_select(is_zero, vec_zero(), vec_select(vec_less(magnitude, vec_splat(0x1p-126F)), one, vec_zero()));
    rare = vec_select(vec_less(magnitude + vec_abs(y), vec_splat(INFINITY)), rare, one);
    if (vec_reduce_max(rare) == 0)
        return power;
    for (int lane = 0; lane < VEC_LANES; lane++) {
        if (rare[lane] != 0)
            power[lane] = powf(x[lane], y[lane]);
    }
    return power;
}
