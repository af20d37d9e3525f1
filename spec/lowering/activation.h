/* A function of one float that other kernels can apply to their results before storing them. Operators name theirs in
 * op_schema.activation, and kernels/simd/activate.h computes them. */
#pragma once

typedef enum activation_kind {
    ACTIVATION_NONE,
    ACTIVATION_RELU,
    ACTIVATION_CLIP,       /* min(max(x, alpha), beta); neither bound is NaN */
    ACTIVATION_LEAKY_RELU, /* x < 0 ? alpha * x : x */
    ACTIVATION_SIGMOID,
    ACTIVATION_TANH,
    ACTIVATION_SILU, /* x * sigmoid(alpha * x); alpha is 1 for plain SiLU */
    ACTIVATION_GELU,
    ACTIVATION_GELU_TANH,
    ACTIVATION_HARD_SWISH,   /* x * clip(x / 6 + 0.5, 0, 1) */
    ACTIVATION_HARD_SIGMOID, /* clip(alpha * x + beta, 0, 1) */
    ACTIVATION_ELU,          /* beta * (x < 0 ? alpha * (e^x - 1) : x) */
    ACTIVATION_MISH,
    ACTIVATION_SOFTPLUS,
    ACTIVATION_SOFTSIGN,
    ACTIVATION_THRESHOLDED_RELU, /* x <= alpha ? 0 : x */
    ACTIVATION_AFFINE,           /* alpha * x + beta */
    ACTIVATION_SCALED_TANH,      /* alpha * tanh(beta * x) */
} activation_kind;

typedef struct activation {
    activation_kind kind;
    float alpha, beta; /* 0 where the kind has no use for them */
} activation;
