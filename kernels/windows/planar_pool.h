/* What sampling_routines.pool_planes works on. */
#pragma once

#include "spec/operators/window.h"

/* MaxPool or AveragePool with the channels first. Along the width, a window spans at most MAX_POOLED_SPAN. */
typedef struct planar_pool {
    const float *x;
    float *y;
    window_axis depth, height, width;
    bool largest;
    averaged_span averaged;
} planar_pool;

enum { MAX_POOLED_SPAN = 2016, POOL_BAND_FLOATS = 2048, POOL_SCRATCH_BYTES = 3 * POOL_BAND_FLOATS * sizeof(float) };
