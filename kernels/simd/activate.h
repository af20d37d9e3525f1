/* Every kind of activation, on vectors and in f64. Each lets NaN through. */
#pragma once

#include "kernels/simd/elementary.h"
#include "spec/lowering/activation.h"

/* The switch folds away where the kind is a constant. For floats in memory there is elementwise_routines.activate. */
SIMD_INLINE vec vec_activate(vec x, activation f)
{
    switch (f.kind) {
    case ACTIVATION_NONE:
        return x;
    case ACTIVATION_RELU:
        return vec_relu(x);
    case ACTIVATION_CLIP:
        return vec_clamp(x, vec_splat(f.alpha), vec_splat(f.beta));
    case ACTIVATION_LEAKY_RELU:
        return vec_leaky_relu(x, vec_splat(f.alpha));
    case ACTIVATION_SIGMOID:
        return vec_sigmoid(x);
    case ACTIVATION_TANH:
        return vec_tanh(x);
    case ACTIVATION_SILU:
        return vec_swish(x, f.alpha);
    case ACTIVATION_GELU:
        return vec_gelu(x);
    case ACTIVATION_GELU_TANH:
        return vec_gelu_tanh(x);
    case ACTIVATION_HARD_SWISH:
        return vec_hard_swish(x);
    case ACTIVATION_HARD_SIGMOID:
        return vec_hard_sigmoid(x, f.alpha, f.beta);
    case ACTIVATION_ELU:
        return f.beta * vec_elu(x, f.alpha);
    case ACTIVATION_MISH:
        return vec_mish(x);
    case ACTIVATION_SOFTPLUS:
        return vec_softplus(x);
    case ACTIVATION_SOFTSIGN:
        return x / (1.0F + vec_abs(x));
    case ACTIVATION_THRESHOLDED_RELU:
        return vec_select(vec_less_equal(x, vec_splat(f.alpha)), vec_zero(), x);
    case ACTIVATION_AFFINE:
        return x * f.alpha + f.beta;
    case ACTIVATION_SCALED_TANH:
        return f.alpha * vec_tanh(x * f.beta);
    }
    return x;
}

static inline double real_clamp(double x, double low, double high)
{
    double raised = x < low ? low : x;
    return raised > high ? high : raised;
}

static inline double real_sigmoid(double x)
{
    return 1 / (1 + exp(-x));
}

static inline double real_softplus(double x)
{
    return real_clamp(x, 0, INFINITY) + log1p(exp(-fabs(x)));
}

static inline double real_activate(double x, activation f)
{
    switch (f.kind) {
    case ACTIVATION_NONE:
        return x;
    case ACTIVATION_RELU:
        return real_clamp(x, 0, INFINITY);
    case ACTIVATION_CLIP:
        return real_clamp(x, f.alpha, f.beta);
    case ACTIVATION_LEAKY_RELU:
        return x < 0 ? f.alpha * x : x;
    case ACTIVATION_SIGMOID:
        return real_sigmoid(x);
    case ACTIVATION_TANH:
        return tanh(x);
    case ACTIVATION_SILU:
        return x * real_sigmoid(f.alpha * x);
    case ACTIVATION_GELU:
        return x / 2 * erfc(-x * M_SQRT1_2);
    case ACTIVATION_GELU_TANH:
        return x * real_sigmoid(2 * sqrt(M_2_PI) * (x + 0.044715 * x * x * x));
    case ACTIVATION_HARD_SWISH:
        return x * real_clamp(x / 6 + 0.5, 0, 1);
    case ACTIVATION_HARD_SIGMOID:
        return real_clamp(f.alpha * x + f.beta, 0, 1);
    case ACTIVATION_ELU:
        return f.beta * (x < 0 ? f.alpha * expm1(x) : x);
    case ACTIVATION_MISH:
        return x * tanh(real_softplus(x));
    case ACTIVATION_SOFTPLUS:
        return real_softplus(x);
    case ACTIVATION_SOFTSIGN:
        return x / (1 + fabs(x));
    case ACTIVATION_THRESHOLDED_RELU:
        return x <= f.alpha ? 0 : x;
    case ACTIVATION_AFFINE:
        return f.alpha * x + f.beta;
    case ACTIVATION_SCALED_TANH:
        return f.alpha * tanh(f.beta * x);
    }
    return x;
}
