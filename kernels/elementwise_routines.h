/* Vector loops over runs of floats: kernel_set.elementwise. An output may be the very same memory as an input. */
#pragma once

#include <stdint.h>

#include "spec/activation.h"

typedef struct elementwise_routines {
    void (*activate)(const activation *function, const float *x, float *y, int64_t count);
} elementwise_routines;
