/* The choices are sorted by group, so that the rows that share weights go through one product. */
#include "spec/operators/experts.h"

#include <inttypes.h>
#include <string.h>

#include "kernels/movement/ranking.h"
#include "kernels/products/gemm.h"

/* A work item. Its shape does not depend on the threads, so neither do its sums. */
enum { TILE_ROWS = 64, TILE_COLUMNS = 256 };

typedef struct grouped_job {
    const kernel_call *call;
    ranking choices; /* the key is a group, and the index a row of the output */
    int64_t depth, columns, column_tiles;
} grouped_job;

static matrix weights_from(const grouped_job *job, int64_t group, int64_t column)
{
    const tensor *weights = job->call->inputs[GROUPED_WEIGHTS];
    int64_t first = group * job->depth * job->columns;
    if (((const grouped_matmul_attrs *)job->call->attrs)->transposed)
        return transposed(row_major(element_at(weights, first + column * job->depth), job->depth));
    return row_major(element_at(weights, job->depth ? first + column : 0), job->columns);
}

static void multiply_tile(const grouped_job *job, const ranked *chosen, int64_t rows, int64_t column, char *scratch)
{
    const tensor *x = job->call->inputs[GROUPED_INPUT];
    const tensor *bias = kernel_input(job->call, GROUPED_BIAS);
    const tensor *y = job->call->outputs[0];
    const int64_t group = (int64_t)chosen->key;
    const int64_t width = min_i64(job->columns - column, TILE_COLUMNS);
    const int64_t row_bytes = dtype_bytes(x->dtype, job->depth);
    const int64_t result_bytes = dtype_bytes(x->dtype, width);
    char *results = scratch + GEMM_SCRATCH_BYTES;
    char *gathered = results + dtype_bytes(x->dtype, (int64_t)TILE_ROWS * TILE_COLUMNS);
    for (int64_t i = 0; i < rows; i++) {
        memcpy(gathered + i * row_bytes, element_at(x, chosen[i].index / y->shape[1] * job->depth), (size_t)row_bytes);
        if (bias)
            memcpy(results + i * result_bytes, element_at(bias, group * job->columns + column), (size_t)result_bytes);
    }
    gemm_problem product = {
        .dtype = x->dtype,
        .rows = rows,
        .columns = width,
        .depth = job->depth,
        .a = row_major(gathered, job->depth),
        .b = weights_from(job, group, column),
        .c = results,
        .c_stride = width,
        .alpha = 1,
        .beta = bias != NULL,
    };
    gemm_serial(job->call->kernels, &product, scratch);
    for (int64_t i = 0; i < rows; i++)
        memcpy(element_at(y, chosen[i].index * job->columns + column), results + i * result_bytes,
               (size_t)result_bytes);
}

static void multiply_tiles(void *context, int64_t begin, int64_t end, int32_t worker)
{
    const grouped_job *job = context;
    const ranked *choices = job->choices.items;
    for (int64_t tile = begin; tile < end; tile++) {
        int64_t first = tile / job->column_tiles * TILE_ROWS;
        int64_t last = min_i64(first + TILE_ROWS, job->choices.count);
        for (int64_t next = first + 1; first < last; next++) {
            if (next < last && choices[next].key == choices[first].key)
                continue;
            multiply_tile(job, choices + first, next - first, tile % job->column_tiles * TILE_COLUMNS,
                          worker_scratch(job->call, worker));
            first = next;
        }
    }
}

static clika_status sort_choices(kernel_call *call, ranking *sorted)
{
    const tensor *choices = call->inputs[GROUPED_CHOICES];
    int64_t groups = call->inputs[GROUPED_WEIGHTS]->shape[0];
    *sorted = (ranking){call->scratch, tensor_count(choices)};
    for (int64_t i = 0; i < sorted->count; i++) {
        int64_t group = tensor_integer(choices, i);
        if (group < 0 || group >= groups)
            return kernel_error(call, "index %" PRId64 " is out of range for %" PRId64 " groups", group, groups);
        sorted->items[i] = (ranked){(uint64_t)group, i};
    }
    ranking_make_heap(sorted);
    ranking_sort_heap(sorted);
    return CLIKA_OK;
}

static clika_status grouped_matmul_run(kernel_call *call)
{
    grouped_job job = {call, .depth = call->inputs[GROUPED_INPUT]->shape[1], call->outputs[0]->shape[2]};
    TRY(sort_choices(call, &job.choices));
    job.column_tiles = ceil_div(job.columns, TILE_COLUMNS);
    int64_t cost = (job.depth + 1) * min_i64(job.choices.count, TILE_ROWS) * min_i64(job.columns, TILE_COLUMNS) / 8;
    parallel_for(call, ceil_div(job.choices.count, TILE_ROWS) * job.column_tiles, cost + 1, multiply_tiles, &job);
    kernel_report(call, "grouped", 2.0 * (double)tensor_count(call->outputs[0]) * (double)job.depth);
    return CLIKA_OK;
}

static scratch_need grouped_matmul_scratch(const kernel_site *site)
{
    const tensor_type *x = site->inputs[GROUPED_INPUT];
    extent tile = extent_times(extent_plus(x->shape[1], TILE_COLUMNS), dtype_bytes(x->dtype, TILE_ROWS));
    return (scratch_need){.shared = extent_times(type_count(site->inputs[GROUPED_CHOICES]), sizeof(ranked)),
                          .per_worker = extent_plus(tile, GEMM_SCRATCH_BYTES)};
}

const op_kernel expert_kernels[] = {
    {"GroupedMatMul", grouped_matmul_run, grouped_matmul_scratch, .load = gemm_load},
    {0},
};
