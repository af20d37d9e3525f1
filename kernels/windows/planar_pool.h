/* MaxPool and AveragePool of f32 with the channels first, on the tuned kernels. */
#pragma once

#include "kernels/kernel.h"
#include "spec/operators/pooling.h"

enum { PLANAR_POOL_SCRATCH_BYTES = 24 << 10 };

/* False, having done nothing, for more than three axes or for rows that do not fit the scratch. */
bool run_planar_pool(const kernel_call *call, const window *geometry);
