/* Vector loops over runs of floats: kernel_set.elementwise. An output may be the very same memory as an input. */
#pragma once

#include "kernels/movement/broadcast.h"
#include "spec/lowering/activation.h"

/* Functions of one float, beyond the kinds of activation. */
typedef enum unary_kind {
    UNARY_NONE,
    UNARY_ABS,
    UNARY_CEIL,
    UNARY_COS,
    UNARY_ERF,
    UNARY_EXP,
    UNARY_FLOOR,
    UNARY_LOG,
    UNARY_NEG,
    UNARY_RECIPROCAL,
    UNARY_ROUND,
    UNARY_SIN,
    UNARY_SQRT,
} unary_kind;

typedef enum binary_kind {
    BINARY_NONE,
    BINARY_ADD,
    BINARY_DIV,
    BINARY_MAX,
    BINARY_MIN,
    BINARY_MUL,
    BINARY_PRELU,
    BINARY_SUB,
} binary_kind;

typedef struct elementwise_routines {
    void (*activate)(const activation *function, const float *x, float *y, int64_t count);
    void (*activate_f64)(const activation *function, const double *x, double *y, int64_t count);
    void (*unary)(unary_kind kind, const float *x, float *y, int64_t count);
    /* At least one of the tile's two inputs has a step of 1. */
    void (*binary)(binary_kind kind, const broadcast_tile *tile);
    void (*from_f16)(const uint16_t *x, float *y, int64_t count);
    void (*to_f16)(const float *x, uint16_t *y, int64_t count);
} elementwise_routines;
