/* sampling_routines.pool_planes, which sampling.c exports. */
#pragma once

#include "kernels/simd/vector.h"

struct planar_pool;

void SIMD_NAME(pool_planes)(const struct planar_pool *job, int64_t begin, int64_t end, void *scratch);
