#include "kernels/products/blas.h"

#include <cblas.h>
#include <limits.h>
#include <pthread.h>

/* The serial build of OpenBLAS is not thread-safe, and the whole process shares it, so the lock must be global too. */
static pthread_mutex_t serial_build_lock = PTHREAD_MUTEX_INITIALIZER;

typedef struct blas_operand {
    enum CBLAS_TRANSPOSE transpose;
    int stride;
} blas_operand;

/* OpenBLAS prints a complaint about a stride below the row's length, even when there is only one row. */
static bool describe_operand(matrix source, int64_t rows, int64_t columns, blas_operand *operand)
{
    bool by_rows = source.column_stride == 1 && (rows == 1 || source.row_stride >= columns);
    int64_t length = by_rows ? columns : rows;
    int64_t lines = by_rows ? rows : columns;
    int64_t stride = by_rows ? source.row_stride : source.column_stride;
    if (lines == 1)
        stride = length;
    if ((!by_rows && source.row_stride != 1) || stride < length || stride > INT_MAX)
        return false;
    *operand = (blas_operand){by_rows ? CblasNoTrans : CblasTrans, (int)stride};
    return true;
}

static void call_gemm(const gemm_problem *p, blas_operand a, blas_operand b, int c_stride)
{
    int rows = (int)p->rows;
    int columns = (int)p->columns;
    int depth = (int)p->depth;
    if (p->dtype == CLIKA_F32)
        cblas_sgemm(CblasRowMajor, a.transpose, b.transpose, rows, columns, depth, (float)p->alpha, p->a.data, a.stride,
                    p->b.data, b.stride, (float)p->beta, p->c, c_stride);
    else
        cblas_dgemm(CblasRowMajor, a.transpose, b.transpose, rows, columns, depth, p->alpha, p->a.data, a.stride,
                    p->b.data, b.stride, p->beta, p->c, c_stride);
}

bool blas_gemm(const gemm_problem *problem)
{
    blas_operand a;
    blas_operand b;
    blas_operand c;
    if (problem->depth == 0 || max_i64(problem->depth, max_i64(problem->rows, problem->columns)) > INT_MAX)
        return false;
    if (!describe_operand(problem->a, problem->rows, problem->depth, &a) ||
        !describe_operand(problem->b, problem->depth, problem->columns, &b) ||
        !describe_operand(row_major(problem->c, problem->c_stride), problem->rows, problem->columns, &c))
        return false;

    int build = openblas_get_parallel();
    if (build == OPENBLAS_SEQUENTIAL) {
        pthread_mutex_lock(&serial_build_lock);
        call_gemm(problem, a, b, c.stride);
        pthread_mutex_unlock(&serial_build_lock);
        return true;
    }
    /* Set here and not earlier, so that a host keeps its own count unless a graph needs OpenBLAS. With OpenMP, each
     * thread has its own. */
    if (build == OPENBLAS_OPENMP || openblas_get_num_threads() != 1)
        openblas_set_num_threads(1);
    call_gemm(problem, a, b, c.stride);
    return true;
}
