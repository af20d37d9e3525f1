/* The rarer functions of vectors. As in math.h, errors are a few 1e-7. */
#pragma once

#include <math.h>

#include "kernels/simd/math.h"

/* Unlike vec_exp_no_overflow, it goes down through the subnormals. */
SIMD_INLINE vec vec_exp_gradual(vec x)
{
    x = vec_clamp(x, vec_splat(-105.0F), vec_splat(89.0F));
    vec n = vec_fma(x, vec_splat(LOG2_E), vec_splat(ROUNDING_SHIFT)) - ROUNDING_SHIFT;
    return vec_scale(twice_exp_near_zero(minus_multiple_of_ln2(x, n)), n - 1.0F);
}

/* log(1 + u), for u from -0.5 to 1, by the series of 2 atanh(u / (u + 2)). */
SIMD_INLINE vec log1p_near_zero(vec u)
{
    static const float terms[] = {2.0F / 13, 2.0F / 11, 2.0F / 9, 2.0F / 7, 2.0F / 5, 2.0F / 3};
    vec s = u / (u + 2.0F);
    vec square = s * s;
    /* 2 s is u - s u, so the largest term carries no rounding error. */
    return vec_fnma(s, vec_fnma(square, vec_polynomial(square, terms, COUNT_OF(terms)), u), u);
}

SIMD_INLINE vec vec_log(vec x)
{
    const uint32_t root_half_bits = 0x3f3504f3;
    vec_mask subnormal = vec_less(x, vec_splat(0x1p-126F));
    vec_u32 bits = (vec_u32)vec_select(subnormal, x * 0x1p23F, x);
    /* x is 2^n m, with m between the roots of 1/2 and 2. */
    vec_i32 exponent = (vec_i32)(bits - root_half_bits) >> 23;
    vec m = (vec)(bits - ((vec_u32)exponent << 23));
    vec n = __builtin_convertvector(exponent, vec) - vec_select(subnormal, vec_splat(23.0F), vec_zero());
    vec result = vec_fma(n, vec_splat(0.693147181F), log1p_near_zero(m - 1.0F));

    result = vec_select(vec_less(x, vec_splat(INFINITY)), result, x);
    result = vec_select(vec_equal(x, vec_zero()), vec_splat(-INFINITY), result);
    return vec_select(vec_less(x, vec_zero()), vec_splat(NAN), result);
}

SIMD_INLINE vec vec_softplus(vec x)
{
    return vec_relu(x) + log1p_near_zero(vec_exp_no_overflow(-vec_abs(x)));
}

/* tanh(softplus(x)) is t / (t + 2), where t is e^x (e^x + 2). */
SIMD_INLINE vec vec_mish(vec x)
{
    vec grown = vec_exp_no_overflow(vec_min(vec_splat(20.0F), x));
    vec t = grown * (grown + 2.0F);
    return x * (t / (t + 2.0F));
}

SIMD_INLINE vec vec_elu(vec x, float alpha)
{
    vec negative = alpha * expm1_in_range(vec_clamp(x, vec_splat(-80.0F), vec_zero()));
    return vec_select(vec_less(x, vec_zero()), negative, x);
}

/* sin(x + phase * pi), for a phase of 0 or 1/2. */
SIMD_INLINE vec shifted_sine(vec x, float phase)
{
    /* pi, in parts so short that their products with a multiple below the limit are exact. */
    static const float pi_parts[] = {0x1.92p+1F, 0x1.fb4p-11F, 0x1.444p-23F, 0x1.68c234p-38F};
    static const float terms[] = {2.60554702e-06F, -0.000198095033F, 0.00833306462F, -0.166666597F, 1.0F};
    const float limit = 4096.0F;

    vec shifted = vec_fma(x, vec_splat(0.318309886F), vec_splat(phase)) + ROUNDING_SHIFT;
    vec multiple = (shifted - ROUNDING_SHIFT) - phase;
    vec r = x;
    UNROLLED
    for (size_t i = 0; i < COUNT_OF(pi_parts); i++)
        r = vec_fnma(multiple, vec_splat(pi_parts[i]), r);
    vec sine = r * vec_polynomial(r * r, terms, COUNT_OF(terms));
    sine = (vec)((vec_u32)sine ^ (vec_u32)shifted << 31);
    sine = vec_clamp(sine, vec_splat(-1.0F), vec_splat(1.0F));

    vec too_large = vec_select(vec_less(vec_splat(limit), vec_abs(x)), vec_splat(1.0F), vec_zero());
    if (vec_reduce_max(too_large) == 0)
        return sine;
    for (int lane = 0; lane < VEC_LANES; lane++) {
        if (too_large[lane] != 0)
            sine[lane] = phase == 0 ? sinf(x[lane]) : cosf(x[lane]);
    }
    return sine;
}

SIMD_INLINE vec vec_sin(vec x)
{
    return shifted_sine(x, 0.0F);
}

SIMD_INLINE vec vec_cos(vec x)
{
    return shifted_sine(x, 0.5F);
}

/* The series, once the argument is within tan(pi / 8) of 0: atan a is pi / 4 + atan((a - 1) / (a + 1)), and
 * pi / 2 - atan(1 / a). */
SIMD_INLINE vec vec_atan(vec x)
{
    static const float terms[] = {-1.0F / 15, 1.0F / 13, -1.0F / 11, 1.0F / 9, -1.0F / 7, 1.0F / 5, -1.0F / 3};
    vec a = vec_abs(x);
    vec_mask middle = vec_less(vec_splat((float)M_SQRT2 - 1), a);
    vec_mask far = vec_less(vec_splat((float)M_SQRT2 + 1), a);
    vec r = vec_select(far, vec_splat(-1.0F), vec_select(middle, a - 1.0F, a)) /
            vec_select(far, a, vec_select(middle, a + 1.0F, vec_splat(1.0F)));
    vec start = vec_select(far, vec_splat((float)M_PI_2), vec_select(middle, vec_splat((float)M_PI_4), vec_zero()));
    vec square = r * r;
    return vec_with_sign_of(vec_abs(start + vec_fma(vec_polynomial(square, terms, COUNT_OF(terms)), square * r, r)), x);
}
