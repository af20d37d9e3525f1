/* Functions of vectors, with errors of a few 1e-7. NaN gives NaN, and no lane affects another.
 * The polynomials are minimax fits, highest power first. */
#pragma once

#include "kernels/simd/vector.h"
#include "spec/base/integers.h"

#define LOG2_E 1.44269504F
/* Adding this rounds a small float to a whole number, which lands in the sum's lowest bits. */
#define ROUNDING_SHIFT 0x1.8p23F
#define EXPONENT_BIAS 127

SIMD_INLINE vec vec_polynomial(vec x, const float *coefficients, size_t count)
{
    vec sum = vec_splat(coefficients[0]);
    UNROLLED
    for (size_t i = 1; i < count; i++)
        sum = vec_fma(sum, x, vec_splat(coefficients[i]));
    return sum;
}

/* The power of two whose biased exponent is in the lowest bits of a sum with ROUNDING_SHIFT. */
SIMD_INLINE vec power_from_shifted(vec shifted)
{
    return (vec)((vec_u32)shifted << 23);
}

/* x - n ln 2. The first part of ln 2 is short enough that its product with n is exact. */
SIMD_INLINE vec minus_multiple_of_ln2(vec x, vec n)
{
    return vec_fnma(n, vec_splat(1.42860677e-6F), vec_fnma(n, vec_splat(0x1.62e4p-1F), x));
}

/* 2 e^r, for |r| <= ln 2 / 2. */
SIMD_INLINE vec twice_exp_near_zero(vec r)
{
    static const float terms[] = {0.0165806357F, 0.0837959722F, 0.333352745F, 0.999982953F, 1.9999994F, 2.0F};
    return vec_polynomial(r, terms, COUNT_OF(terms));
}

/* e^x for x <= 89, as in a softmax. It is exactly 0 below about -87, so never subnormal. */
SIMD_INLINE vec vec_exp_no_overflow(vec x)
{
    /* Scaling 2 e^r by 2^(n - 1) reaches the largest floats, though 2^128 is not one. */
    const float shift = ROUNDING_SHIFT + EXPONENT_BIAS - 1;
    x = vec_max(vec_splat(-87.5F), x);
    vec shifted = vec_fma(x, vec_splat(LOG2_E), vec_splat(shift));
    return twice_exp_near_zero(minus_multiple_of_ln2(x, shifted - shift)) * power_from_shifted(shifted);
}

/* 2^x, for x from -127, which gives 0, to 128. From 127.5 it is infinite. */
SIMD_INLINE vec exp2_in_range(vec x)
{
    static const float terms[] = {0.00132647424F, 0.00967151765F, 0.0555073358F, 0.240222424F, 0.693147004F, 1.0F};
    const float shift = ROUNDING_SHIFT + EXPONENT_BIAS;
    vec shifted = x + shift;
    return vec_polynomial(x - (shifted - shift), terms, COUNT_OF(terms)) * power_from_shifted(shifted);
}

/* numerator / (1 + 2^exponent) */
SIMD_INLINE vec over_one_plus_exp2(vec numerator, vec exponent)
{
    return numerator / (exp2_in_range(vec_clamp(exponent, vec_splat(-127.0F), vec_splat(128.0F))) + 1.0F);
}

SIMD_INLINE vec vec_sigmoid(vec x)
{
    return over_one_plus_exp2(vec_splat(1.0F), x * -LOG2_E);
}

/* x * sigmoid(alpha * x) */
SIMD_INLINE vec vec_swish(vec x, float alpha)
{
    return over_one_plus_exp2(x, x * (alpha * -LOG2_E));
}

/* e^x - 1, for |x| <= 87. Its relative error stays small near 0. */
SIMD_INLINE vec expm1_in_range(vec x)
{
    static const float terms[] = {0.00138825295F, 0.00836652238F, 0.0416672006F, 0.166665435F, 0.49999997F};
    const float shift = ROUNDING_SHIFT + EXPONENT_BIAS;
    vec shifted = vec_fma(x, vec_splat(LOG2_E), vec_splat(shift));
    vec r = minus_multiple_of_ln2(x, shifted - shift);
    vec power = power_from_shifted(shifted);
    return vec_fma(vec_fma(vec_polynomial(r, terms, COUNT_OF(terms)), r * r, r), power, power - 1.0F);
}

/* A ratio of polynomials in x^2, fitted up to 9. From there it rises past 1. */
SIMD_INLINE vec vec_tanh(vec x)
{
    static const float above[] = {1.34198279e-08F, 2.06612676e-05F, 0.00349899638F, 0.133839801F, 1.0F};
    static const float below[] = {7.80473215e-07F, 0.000329103874F, 0.0258902069F, 0.46717301F, 1.0F};
    x = vec_clamp(x, vec_splat(-10.0F), vec_splat(10.0F));
    vec square = x * x;
    vec ratio = x * vec_polynomial(square, above, COUNT_OF(above)) / vec_polynomial(square, below, COUNT_OF(below));
    return vec_clamp(ratio, vec_splat(-1.0F), vec_splat(1.0F));
}

SIMD_INLINE vec vec_erf(vec x)
{
    /* erf(a) / a in a^2 below 0.75, and log2 erfc(a) from there. */
    static const float near_terms[] = {0.00415878091F, -0.0263602026F, 0.112737343F, -0.376119286F, 1.12837911F};
    static const float far_terms[] = {-0.00203455496F, 0.0241740849F, -0.136333466F,
                                      -0.932000875F,   -1.62074602F,  -0.00147634791F};
    vec a = vec_min(vec_splat(4.0F), vec_abs(x));
    vec near = a * vec_polynomial(a * a, near_terms, COUNT_OF(near_terms));
    vec far = 1.0F - exp2_in_range(vec_polynomial(a, far_terms, COUNT_OF(far_terms)));
    return vec_with_sign_of(vec_select(vec_less(a, vec_splat(0.75F)), near, far), x);
}

SIMD_INLINE vec vec_relu(vec x)
{
    return vec_max(vec_zero(), x);
}

/* relu(x) - |x| Q(|x|), where Q is the normal distribution's tail. That needs neither erf nor a division. */
SIMD_INLINE vec vec_gelu(vec x)
{
    static const float log2_tail[] = {3.0286712e-05F, -0.000739238225F, 0.0079643121F, -0.0532037504F,
                                      -0.458947927F,  -1.15113735F,     -1.0F};
    vec a = vec_min(vec_splat(10.0F), vec_abs(x));
    /* This relu is NaN at minus infinity, as x times a closed gate is. */
    vec relu = vec_fma(vec_abs(x), vec_splat(0.5F), x * 0.5F);
    return vec_fnma(a, exp2_in_range(vec_polynomial(a, log2_tail, COUNT_OF(log2_tail))), relu);
}

/* (1 + tanh(u)) / 2 is sigmoid(2 u). */
SIMD_INLINE vec vec_gelu_tanh(vec x)
{
    const float linear = -2.0F * 0.797884561F * LOG2_E;
    return over_one_plus_exp2(x, x * vec_fma(x * x, vec_splat(linear * 0.044715F), vec_splat(linear)));
}

SIMD_INLINE vec vec_leaky_relu(vec x, vec slope)
{
    return vec_select(vec_less(x, vec_zero()), x * slope, x);
}

SIMD_INLINE vec vec_hard_sigmoid(vec x, float alpha, float beta)
{
    return vec_clamp(vec_fma(x, vec_splat(alpha), vec_splat(beta)), vec_zero(), vec_splat(1.0F));
}

SIMD_INLINE vec vec_hard_swish(vec x)
{
    return x * vec_hard_sigmoid(x, 1.0F / 6, 0.5F);
}
