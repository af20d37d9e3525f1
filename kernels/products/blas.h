/* Products on OpenBLAS. */
#pragma once

#include "kernels/products/gemm.h"

/* Computes an f32 or f64 product on the calling thread. False, with nothing done, for one that OpenBLAS cannot take:
 * an empty sum, sizes beyond 32 bits, or rows that overlap. Also when it is not loaded. */
bool blas_gemm(const gemm_problem *problem);
