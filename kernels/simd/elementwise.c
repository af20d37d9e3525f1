#include "kernels/elementwise_routines.h"
#include "kernels/simd/math.h"

SIMD_INLINE void activate_as(activation_kind kind, const activation *given, const float *x, float *y, int64_t count)
{
    const activation function = {kind, given->alpha, given->beta};
    int64_t i = 0;
    for (; i + VEC_LANES <= count; i += VEC_LANES)
        vec_store(y + i, vec_activate(vec_load(x + i), function));
    if (i < count)
        vec_store_partial(y + i, vec_activate(vec_load_partial(x + i, count - i), function), count - i);
}

/* Naming each kind gives it a loop of its own. */
static void activate(const activation *function, const float *x, float *y, int64_t count)
{
    switch (function->kind) {
    case ACTIVATION_NONE:
        activate_as(ACTIVATION_NONE, function, x, y, count);
        break;
    case ACTIVATION_RELU:
        activate_as(ACTIVATION_RELU, function, x, y, count);
        break;
    case ACTIVATION_CLIP:
        activate_as(ACTIVATION_CLIP, function, x, y, count);
        break;
    case ACTIVATION_LEAKY_RELU:
        activate_as(ACTIVATION_LEAKY_RELU, function, x, y, count);
        break;
    case ACTIVATION_SIGMOID:
        activate_as(ACTIVATION_SIGMOID, function, x, y, count);
        break;
    case ACTIVATION_TANH:
        activate_as(ACTIVATION_TANH, function, x, y, count);
        break;
    case ACTIVATION_SILU:
        activate_as(ACTIVATION_SILU, function, x, y, count);
        break;
    case ACTIVATION_GELU:
        activate_as(ACTIVATION_GELU, function, x, y, count);
        break;
    case ACTIVATION_GELU_TANH:
        activate_as(ACTIVATION_GELU_TANH, function, x, y, count);
        break;
    case ACTIVATION_HARD_SWISH:
        activate_as(ACTIVATION_HARD_SWISH, function, x, y, count);
        break;
    case ACTIVATION_HARD_SIGMOID:
        activate_as(ACTIVATION_HARD_SIGMOID, function, x, y, count);
        break;
    }
}

const elementwise_routines SIMD_NAME(elementwise) = {.activate = activate};
