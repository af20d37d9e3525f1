/* The only way to OpenBLAS. */
#pragma once

#include "kernels/products/gemm.h"

/* Computes an f32 or f64 product on the calling thread. False, with nothing done, for one that OpenBLAS cannot take:
 * an empty sum, sizes beyond 32 bits, or rows that overlap. */
bool blas_gemm(const gemm_problem *problem);
