/* A recurrent layer's products, with weights that are packed or as the file has them. */
#include <string.h>

#include "kernels/kernel_set.h"
#include "kernels/products/packed.h"
#include "kernels/recurrent/direction.h"
#include "kernels/routines/recurrent_routines.h"

/* A part has about this many weights, and a multiple of so many gates. */
enum { PART_FLOATS = 16 << 10, PART_GATES = 2 * MAX_PANEL_WIDTH };

/* Returns the factor with which a product keeps what this wrote. */
static double start_from_bias(const direction *d, const float *bias, float *sums, int64_t rows, int64_t count)
{
    for (int64_t row = 0; bias && row < rows; row++)
        memcpy(sums + row * d->width, bias, (size_t)count * sizeof(float));
    return bias ? 1 : 0;
}

void take_in_inputs(const direction *d)
{
    const tensor *x = d->call->inputs[RECURRENT_X];
    int64_t rows = d->steps * d->batch;
    int64_t features = x->shape[2];
    const float *weights = parameters_of(d, RECURRENT_W);
    const float *bias = parameters_of(d, RECURRENT_BIAS);
    if (d->attrs->packed) {
        packed_parallel(d->call, &(packed_product){rows, d->width, features, x->data, features, .weights = weights,
                                                   .c = d->inputs, .c_stride = d->width, .epilogue.bias = bias});
        return;
    }
    double kept = start_from_bias(d, bias, d->inputs, rows, d->width);
    gemm_parallel(d->call, &(gemm_problem){CLIKA_F32, rows, d->width, features, row_major(x->data, features),
                                           transposed(row_major(weights, features)), d->inputs, d->width, 1, kept});
}

static int64_t gate_alignment(const direction *d)
{
    return d->attrs->packed ? d->call->kernels->gemm->panel_width : 1;
}

void plan_recurrence(direction *d)
{
    int64_t alignment = gate_alignment(d);
    d->part_size = round_up(round_up(ceil_div(PART_FLOATS, d->size), PART_GATES), alignment);
    d->whole_gates = d->width / alignment * alignment;
}

typedef struct recurrence {
    const direction *d;
    const float *state, *weights, *bias;
    float *gates;
    int64_t begin, end, parts;
    bool backward;
} recurrence;

static void recur_unpacked(const recurrence *job, int64_t first, int64_t end, void *scratch)
{
    const direction *d = job->d;
    float *gates = job->gates + first;
    double kept = start_from_bias(d, job->bias ? job->bias + first : NULL, gates, d->item_count, end - first);
    matrix weights = transposed(row_major(job->weights + first * d->size, d->size));
    gemm_serial(d->call->kernels,
                &(gemm_problem){CLIKA_F32, d->item_count, end - first, d->size, row_major(job->state, d->size), weights,
                                gates, d->width, 1, kept},
                scratch);
}

/* Returns the first gate that is left to do. */
static int64_t recur_thin(const recurrence *job, int64_t first, int64_t end)
{
    const direction *d = job->d;
    int64_t panel_width = d->call->kernels->gemm->panel_width;
    thin_product product = {.rows = d->item_count,
                            .columns = min_i64(end, d->whole_gates) - first,
                            .depth = d->size,
                            .panel_width = panel_width,
                            .a = job->state,
                            .b = job->weights + first * d->size,
                            .bias = job->bias ? job->bias + first : NULL,
                            .c = job->gates + first,
                            .c_stride = d->width};
    return first + d->call->kernels->recurrent->multiply_thin(&product);
}

static void recur_packed(const recurrence *job, int64_t first, int64_t end)
{
    const direction *d = job->d;
    const gemm_kernels *gemm = d->call->kernels->gemm;
    if (d->item_count <= MAX_THIN_ROWS)
        first = recur_thin(job, first, end);
    if (first >= end)
        return;
    panel_product panel = {.rows = d->item_count, .depth = d->size, .a = job->state, .a_stride = d->size, .a_step = 1};
    panel.c_stride = d->width;
    for (int64_t column = first; column < end; column += gemm->panel_width) {
        panel.columns = min_i64(gemm->panel_width, end - column);
        panel.b = job->weights + column * d->size;
        panel.b_stride = min_i64(gemm->panel_width, round_up(d->width - column, PANEL_ALIGNMENT));
        panel.c = job->gates + column;
        panel.epilogue.bias = job->bias ? job->bias + column : NULL;
        gemm->multiply_panel(&panel);
    }
}

static void recur_parts(const recurrence *job, int64_t begin, int64_t end, int32_t worker)
{
    for (int64_t i = begin; i < end; i++) {
        int64_t first = job->begin + (job->backward ? begin + end - 1 - i : i) * job->d->part_size;
        int64_t last = min_i64(first + job->d->part_size, job->end);
        if (job->d->attrs->packed)
            recur_packed(job, first, last);
        else
            recur_unpacked(job, first, last, worker_scratch(job->d->call, worker));
    }
}

/* Each item is one thread's share of the parts. */
static void share_task(void *context, int64_t begin, int64_t end, int32_t worker)
{
    const recurrence *job = context;
    int64_t shares = job->d->call->workers->count;
    recur_parts(job, job->parts * begin / shares, job->parts * end / shares, worker);
}

void recur(const direction *d, int64_t step, const float *state, float *gates, int64_t begin, int64_t end)
{
    const float *bias = parameters_of(d, RECURRENT_BIAS);
    recurrence job = {.d = d,
                      .state = state + d->first_item * d->size,
                      .weights = parameters_of(d, RECURRENT_R),
                      .bias = bias ? bias + d->width : NULL,
                      .gates = gates + d->first_item * d->width,
                      .begin = begin ? begin - begin % gate_alignment(d) : 0,
                      .end = end};
    job.parts = ceil_div(job.end - job.begin, d->part_size);
    /* Each step walks the weights the other way, and so starts on those that are still in cache. */
    job.backward = step % 2;
    int64_t shares = d->call->workers->count;
    if (d->shares_products)
        parallel_for(d->call, shares, (end - begin) * d->size / 4 / shares, share_task, &job);
    else
        recur_parts(&job, 0, job.parts, d->worker);
}
