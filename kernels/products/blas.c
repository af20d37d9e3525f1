#include "kernels/products/blas.h"

#include <limits.h>

#include "kernels/products/openblas.h"

/* OpenBLAS keeps a product of up to 64^3 multiplications on the calling thread, whatever its thread count. */
enum { UNTHREADED_SIDE = 64, UNTHREADED_VOLUME = UNTHREADED_SIDE * UNTHREADED_SIDE * UNTHREADED_SIDE };

typedef struct blas_operand {
    enum CBLAS_TRANSPOSE transpose;
    int stride;
} blas_operand;

typedef struct blas_call {
    const openblas *library;
    blas_operand a, b, c;
} blas_call;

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

static void call_gemm(const blas_call *call, const gemm_problem *p)
{
    int rows = (int)p->rows;
    int columns = (int)p->columns;
    int depth = (int)p->depth;
    blas_operand a = call->a;
    blas_operand b = call->b;
    if (p->dtype == CLIKA_F32)
        call->library->sgemm(CblasRowMajor, a.transpose, b.transpose, rows, columns, depth, (float)p->alpha, p->a.data,
                             a.stride, p->b.data, b.stride, (float)p->beta, p->c, call->c.stride);
    else
        call->library->dgemm(CblasRowMajor, a.transpose, b.transpose, rows, columns, depth, p->alpha, p->a.data,
                             a.stride, p->b.data, b.stride, p->beta, p->c, call->c.stride);
}

static void sum_small_block(const blas_call *call, const gemm_problem *p, int64_t row, int64_t column)
{
    int64_t size = (int64_t)dtype_size(p->dtype);
    gemm_problem part = *p;
    part.rows = min_i64(UNTHREADED_SIDE, p->rows - row);
    part.columns = min_i64(UNTHREADED_SIDE, p->columns - column);
    part.c = (char *)p->c + (row * p->c_stride + column) * size;
    for (int64_t k = 0; k < p->depth; k += part.depth) {
        part.depth = min_i64(UNTHREADED_VOLUME / (part.rows * part.columns), p->depth - k);
        part.a.data = (const char *)p->a.data + (row * p->a.row_stride + k * p->a.column_stride) * size;
        part.b.data = (const char *)p->b.data + (k * p->b.row_stride + column * p->b.column_stride) * size;
        part.beta = k == 0 ? p->beta : 1;
        call_gemm(call, &part);
    }
}

/* The thread count may be the host's, so it is never changed. The OpenMP build follows that of the calling thread. */
static bool may_use_threads(const openblas *library)
{
    return library->get_parallel() == OPENBLAS_OPENMP || library->get_num_threads() > 1;
}

static void multiply_on_this_thread(const blas_call *call, const gemm_problem *p)
{
    if (!may_use_threads(call->library)) {
        call_gemm(call, p);
        return;
    }
    for (int64_t row = 0; row < p->rows; row += UNTHREADED_SIDE) {
        for (int64_t column = 0; column < p->columns; column += UNTHREADED_SIDE)
            sum_small_block(call, p, row, column);
    }
}

bool blas_gemm(const gemm_problem *problem)
{
    blas_call call;
    if (problem->depth == 0 || max_i64(problem->depth, max_i64(problem->rows, problem->columns)) > INT_MAX)
        return false;
    if (!describe_operand(problem->a, problem->rows, problem->depth, &call.a) ||
        !describe_operand(problem->b, problem->depth, problem->columns, &call.b) ||
        !describe_operand(row_major(problem->c, problem->c_stride), problem->rows, problem->columns, &call.c))
        return false;

    call.library = openblas_enter();
    if (!call.library)
        return false;
    multiply_on_this_thread(&call, problem);
    openblas_leave();
    return true;
}
