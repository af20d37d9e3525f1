/* Vector loops over runs of floats: kernel_set.elementwise. An output may be the very same memory as an input. */
#pragma once

#include "kernels/movement/broadcast.h"
#include "spec/lowering/formula.h"

typedef struct elementwise_routines {
    void (*activate)(const activation *function, const float *x, float *y, int64_t count);
    void (*activate_f64)(const activation *function, const double *x, double *y, int64_t count);
    void (*unary)(unary_kind kind, const float *x, float *y, int64_t count);
    /* At least one of the tile's two inputs has a step of 1. */
    void (*binary)(binary_kind kind, const broadcast_tile *tile);
    /* x * scale + shift, rounded twice. x has a step of 1, and the other two have the same step. */
    void (*scale_and_shift)(const broadcast_tile *tile);
    void (*from_f16)(const uint16_t *x, float *y, int64_t count);
    void (*to_f16)(const float *x, uint16_t *y, int64_t count);
} elementwise_routines;
