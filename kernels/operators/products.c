#include "spec/operators/products.h"

#include <math.h>
#include <string.h>

#include "kernels/kernel_set.h"
#include "kernels/products/cached.h"
#include "kernels/products/stacked.h"

/* ---- MatMul and Gemm ---- */

/* A tensor as a batch of matrices. */
typedef struct factor {
    matrix first;
    int64_t rows, columns;
    int32_t batch_rank;
    const int64_t *batch_shape;
} factor;

/* A vector becomes one row, and the caller transposes it if it needs a column. */
static factor factor_of(const tensor *source, bool transpose)
{
    int32_t rank = source->rank;
    int64_t rows = rank > 1 ? source->shape[rank - 2] : 1;
    int64_t columns = source->shape[rank - 1];
    factor result = {row_major(source->data, columns), rows, columns, rank > 1 ? rank - 2 : 0, source->shape};
    if (transpose) {
        result.first = transposed(result.first);
        result.rows = columns;
        result.columns = rows;
    }
    return result;
}

typedef struct batch {
    factor a, b;
    int32_t rank;
    const int64_t *shape;
} batch;

/* Where the matrix that broadcasts to this index of the batch starts. */
static const void *matrix_in_batch(const batch *all, const factor *source, int64_t index, size_t element_size)
{
    int64_t offset = 0;
    int64_t stride = source->rows * source->columns;
    for (int32_t back = 1; back <= source->batch_rank; back++) {
        int64_t own = source->batch_shape[source->batch_rank - back];
        int64_t whole = all->shape[all->rank - back];
        offset += own == 1 ? 0 : index % whole * stride;
        index /= whole;
        stride *= own;
    }
    return (const char *)source->first.data + (size_t)offset * element_size;
}

static void locate_product(const void *context, int64_t index, gemm_problem *problem)
{
    const batch *all = context;
    size_t size = dtype_size(problem->dtype);
    problem->a.data = matrix_in_batch(all, &all->a, index, size);
    problem->b.data = matrix_in_batch(all, &all->b, index, size);
    problem->c = (char *)problem->c + (size_t)(index * problem->rows * problem->columns) * size;
}

static void multiply(kernel_call *call, const gemm_attrs *attrs, double beta)
{
    const tensor *a = call->inputs[0];
    const tensor *b = call->inputs[1];
    tensor *c = call->outputs[0];
    batch all = {
        .a = factor_of(a, attrs->transpose_a && a->rank > 1),
        .b = factor_of(b, attrs->transpose_b || b->rank == 1),
        .rank = c->rank - (a->rank > 1) - (b->rank > 1),
        .shape = c->shape,
    };
    int64_t count = shape_product(all.shape, 0, all.rank);
    gemm_problem first = {c->dtype,    all.a.rows, all.b.columns, all.a.columns, all.a.first,
                          all.b.first, c->data,    all.b.columns, attrs->alpha,  beta};
    kernel_report(call, c->dtype == CLIKA_F32 && call->kernels->gemm ? "gemm" : "general",
                  2.0 * (double)tensor_count(c) * (double)first.depth);
    if (!attrs->transpose_a && shape_product(b->shape, 0, all.b.batch_rank) == 1) {
        first.rows *= count;
        gemm_parallel(call, &first);
    } else {
        gemm_batched(call, &first, count, locate_product, &all);
    }
}

static clika_status matmul_run(kernel_call *call)
{
    multiply(call, &(gemm_attrs){.alpha = 1}, 0);
    return CLIKA_OK;
}

static void broadcast_to_matrix(const tensor *source, tensor *target)
{
    size_t size = dtype_size(target->dtype);
    size_t row_bytes = (size_t)target->shape[1] * size;
    size_t source_row_bytes = source->rank > 0 ? (size_t)source->shape[source->rank - 1] * size : size;
    size_t source_stride = source->rank == 2 && source->shape[0] > 1 ? source_row_bytes : 0;
    for (size_t row = 0; row < (size_t)target->shape[0]; row++) {
        const char *from = (const char *)source->data + row * source_stride;
        for (size_t at = 0; at < row_bytes; at += source_row_bytes)
            memcpy((char *)target->data + row * row_bytes + at, from, source_row_bytes);
    }
}

static clika_status gemm_run(kernel_call *call)
{
    const gemm_attrs *attrs = call->attrs;
    const tensor *addend = kernel_input(call, 2);
    if (addend)
        broadcast_to_matrix(addend, call->outputs[0]);
    multiply(call, attrs, addend ? attrs->beta : 0);
    return CLIKA_OK;
}

/* ---- Packed weights ---- */

typedef struct packing_job {
    const kernel_set *kernels;
    weight_format format;
    factor weights;
    int64_t parts, part_columns; /* of each matrix */
    char *packed;
} packing_job;

static void packing_task(void *context, int64_t begin, int64_t end, int32_t worker)
{
    (void)worker;
    const packing_job *job = context;
    int64_t depth = job->weights.rows;
    int64_t columns = job->weights.columns;
    for (int64_t item = begin; item < end; item++) {
        int64_t index = item / job->parts;
        int64_t first = item % job->parts * job->part_columns;
        matrix source = job->weights.first;
        source.data = (const char *)source.data + index * depth * columns * (int64_t)sizeof(float);
        pack_weight_columns(job->kernels, job->format, source, depth,
                            (index_range){first, min_i64(first + job->part_columns, columns)},
                            job->packed + index * packed_bytes(job->format, depth, columns));
    }
}

static clika_status pack_weights_run(kernel_call *call)
{
    enum { MAX_PART_COLUMNS = 2048 };
    const pack_weights_attrs *attrs = call->attrs;
    const tensor *weights = call->inputs[0];
    packing_job job = {call->kernels, attrs->format, factor_of(weights, attrs->transposed)};
    int64_t share = min_i64(ceil_div(job.weights.columns, call->workers->count), MAX_PART_COLUMNS);
    job.part_columns = round_up(share, call->kernels->gemm->panel_width);
    job.parts = ceil_div(job.weights.columns, job.part_columns);
    job.packed = call->outputs[0]->data;
    int64_t matrices = shape_product(weights->shape, 0, weights->rank - 2);
    parallel_for(call, matrices * job.parts, job.weights.rows * job.part_columns, packing_task, &job);
    return CLIKA_OK;
}

static packed_product dense_product(const kernel_call *call)
{
    const dense_attrs *attrs = call->attrs;
    const tensor *x = call->inputs[PRODUCT_INPUT];
    return (packed_product){
        .rows = shape_product(x->shape, 0, x->rank - 1),
        .columns = attrs->columns,
        .depth = attrs->depth,
        .a = x->data,
        .a_stride = attrs->depth,
        .weights = call->inputs[PRODUCT_WEIGHTS]->data,
        .format = attrs->format,
        .c = call->outputs[0]->data,
        .c_stride = attrs->columns,
        .epilogue = {attrs->epilogue, kernel_floats(call, PRODUCT_BIAS), kernel_floats(call, PRODUCT_OPERAND),
                     attrs->columns, kernel_floats(call, PRODUCT_SCALE)},
    };
}

static void report_dense(kernel_call *call)
{
    const dense_attrs *attrs = call->attrs;
    kernel_report(call, layout_of_weights(attrs->format)->name,
                  2.0 * (double)tensor_count(call->inputs[PRODUCT_INPUT]) * (double)attrs->columns);
}

static clika_status dense_run(kernel_call *call)
{
    packed_product product = dense_product(call);
    if (fits_in_cache(call->kernels, &product))
        packed_in_cache_parallel(call, &product);
    else
        packed_parallel(call, &product);
    report_dense(call);
    return CLIKA_OK;
}

static clika_status flushed_dense_run(kernel_call *call)
{
    packed_product product = dense_product(call);
    float limit = *kernel_floats(call, FLUSHED_LIMIT);
    int32_t within = 1;
    for (int64_t i = 0; i < product.rows * product.depth; i++)
        within &= fabsf(product.a[i]) <= limit;
    if (within)
        product.weights = kernel_floats(call, FLUSHED_WEIGHTS);
    packed_parallel(call, &product);
    report_dense(call);
    return CLIKA_OK;
}

static void dense_run_together(kernel_call *const *calls, int32_t count)
{
    packed_together(calls, count, dense_product);
    for (int32_t i = 0; i < count; i++)
        report_dense(calls[i]);
}

static scratch_need dense_scratch(const kernel_site *site)
{
    const dense_attrs *attrs = site->attrs;
    return (scratch_need){extent_of(stack_bytes(attrs->depth)),
                          extent_of(attrs->format == WEIGHTS_F32 ? 0 : PACKED_SCRATCH_BYTES)};
}

const op_kernel product_kernels[] = {
    {"Gemm", gemm_run, gemm_scratch, .load = gemm_load},
    {"MatMul", matmul_run, gemm_scratch, .load = gemm_load},
    {"clika.Dense", dense_run, dense_scratch, .run_together = dense_run_together},
    {"clika.FlushedDense", flushed_dense_run},
    {"clika.MatMul", gemm_run, gemm_scratch, .load = gemm_load},
    {"clika.PackWeights", pack_weights_run},
    {0},
};
