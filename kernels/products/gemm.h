/* Products of matrices that are read where they lie. For weights, which can be packed once, see
 * kernels/products/packed.h. */
#pragma once

#include "kernels/kernel.h"

/* Element (i, j) is at i * row_stride + j * column_stride. One of the two strides is 1. */
typedef struct matrix {
    const void *data;
    int64_t row_stride, column_stride;
} matrix;

/* A matrix whose rows are stride elements apart. */
static inline matrix row_major(const void *data, int64_t stride)
{
    return (matrix){data, stride, 1};
}

static inline matrix transposed(matrix source)
{
    return (matrix){source.data, source.column_stride, source.row_stride};
}

/* c = alpha * a b + beta * c. Any size may be 0, and c is not read when beta is 0. */
typedef struct gemm_problem {
    clika_dtype dtype; /* f32, f64, or i64, which wraps around */
    int64_t rows, columns, depth;
    matrix a; /* rows x depth */
    matrix b; /* depth x columns */
    void *c;  /* rows x columns, overlapping neither */
    int64_t c_stride;
    double alpha, beta;
} gemm_problem;

/* What a product of any size needs. A multiple of BUFFER_ALIGNMENT. */
enum { GEMM_SCRATCH_BYTES = 64 << 10 };

/* The load function of a kernel that takes these products. Without it, those meant for OpenBLAS get plain loops. */
clika_status gemm_load(const kernel_set *kernels, clika_dtype dtype, clika_error *error);

/* Runs on the calling thread, so a parallel task may call it. scratch is aligned to BUFFER_ALIGNMENT. */
void gemm_serial(const kernel_set *kernels, const gemm_problem *problem, void *scratch);

/* The scratch rule of a kernel that needs only what the threaded products below do: they use the first
 * GEMM_SCRATCH_BYTES of each worker's scratch. */
scratch_need gemm_scratch(const kernel_site *site);

void gemm_parallel(const kernel_call *call, const gemm_problem *problem);

/* Points a.data, b.data and c of problem, which is a copy of the first, at one product of a batch. */
typedef void (*gemm_locator)(const void *context, int64_t index, gemm_problem *problem);

/* count products that differ only in where they lie. */
void gemm_batched(const kernel_call *call, const gemm_problem *first, int64_t count, gemm_locator locate,
                  const void *context);
