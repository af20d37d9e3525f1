#include "kernels/products/gemm.h"

#include "kernels/elements/reals.h"
#include "kernels/kernel_set.h"
#include "kernels/products/blas.h"
#include "kernels/products/cached.h"
#include "kernels/products/openblas.h"
#include "kernels/routines/gemm_kernels.h"

enum {
    BLOCK_DEPTH = 256, /* of a panel in scratch */
    BLOCK_ROWS = 192,
    FEW_ROWS = 4 * TILE_ROWS, /* too few to repay packing */
    DOT_BATCH = 256,
    PLAIN_COLUMNS = 64,
    TUNED_TASK_COLUMNS = 64,
    BLAS_TASK_COLUMNS = 256,
};

/* ---- Plain loops, for what neither OpenBLAS nor the micro-kernels take ---- */

static uint64_t scale_integer(uint64_t value, double factor)
{
    return value * (uint64_t)saturating_truncate(factor);
}

static void plain_integer_row(const gemm_problem *p, int64_t row)
{
    const uint64_t *a = (const uint64_t *)p->a.data + row * p->a.row_stride;
    uint64_t *c = (uint64_t *)p->c + row * p->c_stride;
    bool whole_factors =
        (double)saturating_truncate(p->alpha) == p->alpha && (double)saturating_truncate(p->beta) == p->beta;
    for (int64_t column = 0; column < p->columns; column++) {
        const uint64_t *b = (const uint64_t *)p->b.data + column * p->b.column_stride;
        uint64_t sum = 0;
        for (int64_t k = 0; k < p->depth; k++)
            sum += a[k * p->a.column_stride] * b[k * p->b.row_stride];
        uint64_t before = p->beta == 0 ? 0 : c[column];
        if (whole_factors)
            c[column] = scale_integer(sum, p->alpha) + scale_integer(before, p->beta);
        else
            c[column] =
                (uint64_t)saturating_truncate(p->alpha * (double)(int64_t)sum + p->beta * (double)(int64_t)before);
    }
}

/* Adds one step of the depth to the sums of count columns. */
static void add_plain_terms(const gemm_problem *p, double a, int64_t b_start, int64_t count, double *sums)
{
    int64_t step = p->b.column_stride;
    if (p->dtype == CLIKA_F64) {
        for (int64_t i = 0; i < count; i++)
            sums[i] += a * ((const double *)p->b.data)[b_start + i * step];
    } else {
        for (int64_t i = 0; i < count; i++)
            sums[i] += a * ((const float *)p->b.data)[b_start + i * step];
    }
}

static void plain_float_row(const gemm_problem *p, int64_t row)
{
    for (int64_t first = 0; first < p->columns; first += PLAIN_COLUMNS) {
        int64_t count = min_i64(PLAIN_COLUMNS, p->columns - first);
        double sums[PLAIN_COLUMNS] = {0};
        for (int64_t k = 0; k < p->depth; k++) {
            double a = load_real(p->dtype, p->a.data, row * p->a.row_stride + k * p->a.column_stride);
            add_plain_terms(p, a, k * p->b.row_stride + first * p->b.column_stride, count, sums);
        }
        for (int64_t i = 0; i < count; i++) {
            int64_t at = row * p->c_stride + first + i;
            double before = p->beta == 0 ? 0 : p->beta * load_real(p->dtype, p->c, at);
            store_real(p->dtype, p->c, at, p->alpha * sums[i] + before);
        }
    }
}

/* ---- Micro-kernels ---- */

static void scale_floats(float *values, int64_t count, float factor)
{
    for (int64_t i = 0; i < count; i++)
        values[i] *= factor;
}

/* One vector times count others, all contiguous along the depth. */
static void multiply_by_dots(const gemm_kernels *kernels, const gemm_problem *p, const float *x, matrix others,
                             int64_t count, int64_t c_step)
{
    float sums[DOT_BATCH];
    for (int64_t first = 0; first < count; first += DOT_BATCH) {
        int64_t batch = min_i64(DOT_BATCH, count - first);
        const float *rows = (const float *)others.data + first * others.row_stride;
        kernels->dot_rows(x, rows, others.row_stride, batch, p->depth, sums);
        for (int64_t i = 0; i < batch; i++) {
            float *c = (float *)p->c + (first + i) * c_step;
            *c = (float)p->alpha * sums[i] + (p->beta == 0 ? 0 : *c);
        }
    }
}

/* Points the product at its part of b, in place or packed into scratch. */
static void supply_panel(const gemm_kernels *kernels, const gemm_problem *p, const float *b, float *scratch,
                         panel_product *panel)
{
    bool stays_cached = panel->rows <= FEW_ROWS || p->b.row_stride <= kernels->panel_width;
    if (p->b.column_stride == 1 && p->alpha == 1 && panel->columns % PANEL_ALIGNMENT == 0 && stays_cached) {
        panel->b = b;
        panel->b_stride = p->b.row_stride;
        return;
    }
    panel->b = scratch;
    panel->b_stride = round_up(panel->columns, PANEL_ALIGNMENT);
    if (p->b.column_stride == 1)
        kernels->pack_panel(b, p->b.row_stride, panel->depth, panel->columns, scratch);
    else
        kernels->pack_transposed_panel(b, p->b.column_stride, panel->depth, panel->columns, scratch);
    if (p->alpha != 1)
        scale_floats(scratch, panel->depth * panel->b_stride, (float)p->alpha);
}

static void multiply_row_block(const kernel_set *kernels, const gemm_problem *p, int64_t row, float *scratch)
{
    panel_product panel = {
        .rows = min_i64(BLOCK_ROWS, p->rows - row),
        .a_stride = p->a.row_stride,
        .a_step = p->a.column_stride,
        .c_stride = p->c_stride,
    };
    for (int64_t k = 0; k < p->depth; k += BLOCK_DEPTH) {
        panel.depth = min_i64(BLOCK_DEPTH, p->depth - k);
        panel.a = (const float *)p->a.data + row * p->a.row_stride + k * p->a.column_stride;
        panel.accumulate = k > 0 || p->beta != 0;
        for (int64_t column = 0; column < p->columns; column += kernels->gemm->panel_width) {
            panel.columns = min_i64(kernels->gemm->panel_width, p->columns - column);
            panel.c = (float *)p->c + row * p->c_stride + column;
            const float *b = (const float *)p->b.data + k * p->b.row_stride + column * p->b.column_stride;
            supply_panel(kernels->gemm, p, b, scratch, &panel);
            multiply_panel_in_cache(kernels, &panel);
        }
    }
}

static void tuned_gemm(const kernel_set *kernels, const gemm_problem *p, float *scratch)
{
    if (p->beta != 0 && p->beta != 1) {
        for (int64_t row = 0; row < p->rows; row++)
            scale_floats((float *)p->c + row * p->c_stride, p->columns, (float)p->beta);
    }
    bool contiguous_sums = p->a.column_stride == 1 && p->b.row_stride == 1;
    if (contiguous_sums && p->rows == 1) {
        multiply_by_dots(kernels->gemm, p, p->a.data, transposed(p->b), p->columns, 1);
    } else if (contiguous_sums && p->columns == 1) {
        multiply_by_dots(kernels->gemm, p, p->b.data, p->a, p->rows, p->c_stride);
    } else {
        for (int64_t row = 0; row < p->rows; row += BLOCK_ROWS)
            multiply_row_block(kernels, p, row, scratch);
    }
}

static bool is_tuned(const kernel_set *kernels, const gemm_problem *problem)
{
    return kernels->gemm && problem->dtype == CLIKA_F32 && problem->depth > 0;
}

clika_status gemm_load(const kernel_set *kernels, clika_dtype dtype, clika_error *error)
{
    bool needs_openblas = dtype == CLIKA_F64 || (dtype == CLIKA_F32 && !kernels->gemm);
    return needs_openblas ? openblas_load(error) : CLIKA_OK;
}

void gemm_serial(const kernel_set *kernels, const gemm_problem *problem, void *scratch)
{
    if (problem->rows == 0 || problem->columns == 0)
        return;
    if (is_tuned(kernels, problem)) {
        tuned_gemm(kernels, problem, scratch);
    } else if (problem->dtype == CLIKA_I64) {
        for (int64_t row = 0; row < problem->rows; row++)
            plain_integer_row(problem, row);
    } else if (!blas_gemm(problem)) {
        for (int64_t row = 0; row < problem->rows; row++)
            plain_float_row(problem, row);
    }
}

/* ---- Threads ---- */

/* Products are cut into the same blocks whatever the thread count, so they give the same bits. */
typedef struct gemm_job {
    const kernel_call *call;
    const gemm_problem *first;
    gemm_locator locate;
    const void *context;
    int64_t block_columns, row_blocks, column_blocks;
} gemm_job;

static void narrow_to_block(gemm_problem *p, int64_t row, int64_t column, int64_t columns)
{
    int64_t size = (int64_t)dtype_size(p->dtype);
    p->rows = min_i64(BLOCK_ROWS, p->rows - row);
    p->columns = min_i64(columns, p->columns - column);
    p->c = (char *)p->c + (row * p->c_stride + column) * size;
    if (p->depth == 0)
        return;
    p->a.data = (const char *)p->a.data + row * p->a.row_stride * size;
    p->b.data = (const char *)p->b.data + column * p->b.column_stride * size;
}

static void gemm_task(void *context, int64_t begin, int64_t end, int32_t worker)
{
    const gemm_job *job = context;
    int64_t blocks = job->row_blocks * job->column_blocks;
    for (int64_t item = begin; item < end; item++) {
        gemm_problem block = *job->first;
        if (job->locate)
            job->locate(job->context, item / blocks, &block);
        int64_t row = item % blocks / job->column_blocks * BLOCK_ROWS;
        narrow_to_block(&block, row, item % job->column_blocks * job->block_columns, job->block_columns);
        gemm_serial(job->call->kernels, &block, worker_scratch(job->call, worker));
    }
}

void gemm_batched(const kernel_call *call, const gemm_problem *first, int64_t count, gemm_locator locate,
                  const void *context)
{
    gemm_job job = {call, first, locate, context};
    job.block_columns = is_tuned(call->kernels, first) ? TUNED_TASK_COLUMNS : BLAS_TASK_COLUMNS;
    job.row_blocks = ceil_div(first->rows, BLOCK_ROWS);
    job.column_blocks = ceil_div(first->columns, job.block_columns);
    int64_t outputs = clamp_i64(first->rows, TILE_ROWS, BLOCK_ROWS) * min_i64(first->columns, job.block_columns);
    int64_t cycles = saturating_mul(outputs, first->depth) / 16 + 100;
    parallel_for(call, count * job.row_blocks * job.column_blocks, cycles, gemm_task, &job);
}

void gemm_parallel(const kernel_call *call, const gemm_problem *problem)
{
    gemm_batched(call, problem, 1, NULL, NULL);
}

scratch_need gemm_scratch(const kernel_site *site)
{
    (void)site;
    return (scratch_need){.per_worker = extent_of(GEMM_SCRATCH_BYTES)};
}
