#include "kernels/windows/im2col.h"

#include "kernels/kernel_set.h"
#include "kernels/movement/strided_copy.h"
#include "kernels/products/gemm.h"
#include "kernels/routines/sampling_routines.h"
#include "spec/operators/convolution.h"
#include "spec/types/coordinates.h"

/* A tile has a row for each channel and tap, and a column for each position. */
enum { TILE_DEPTH = 256, TILE_POSITIONS = 256 };

/* "Elements" is the side that the window slides over, and "positions" the other: see window. */
typedef struct conv_job {
    const kernel_call *call;
    window geometry;
    clika_dtype dtype;
    int64_t size; /* of one number */
    bool transposed;
    int64_t groups;
    int64_t element_channels, position_channels; /* in one group */
    int64_t taps;
    int64_t parts; /* tasks for each item and group */
    char *elements, *positions;
    const char *weights; /* [groups][position channels][element channels * taps] */
    const char *bias;
} conv_job;

scratch_need im2col_scratch(const kernel_site *site)
{
    int64_t tile_bytes = dtype_bytes(site->inputs[0]->dtype, (int64_t)TILE_DEPTH * TILE_POSITIONS);
    return (scratch_need){.per_worker = extent_of(GEMM_SCRATCH_BYTES + tile_bytes)};
}

static conv_job describe(kernel_call *call, const char *method)
{
    const conv_attrs *attrs = call->attrs;
    const tensor *x = call->inputs[0];
    const tensor *w = call->inputs[1];
    const tensor *y = call->outputs[0];
    bool transposed = attrs->window.transposed;
    conv_job job = {call, window_of(&attrs->window, x, y, w->shape + 2), x->dtype, (int64_t)dtype_size(x->dtype)};
    job.transposed = transposed;
    job.groups = attrs->groups;
    job.element_channels = w->shape[1];
    job.position_channels = w->shape[0] / attrs->groups;
    job.taps = shape_product(w->shape, 2, w->rank);
    job.elements = transposed ? y->data : x->data;
    job.positions = transposed ? x->data : y->data;
    job.weights = w->data;
    job.bias = kernel_input(call, 2) ? call->inputs[2]->data : NULL;
    double positions = (double)job.geometry.batch * (double)job.geometry.position_count;
    kernel_report(call, method, 2 * positions * (double)tensor_count(w));
    return job;
}

static void fill_with_bias(const conv_job *job, char *row, int64_t count, int64_t channel)
{
    const void *bias = job->bias ? job->bias + channel * job->size : zero_element(job->dtype);
    fill_elements(NULL, row, bias, (size_t)job->size, count);
}

/* One tap's rows in a tile, and the channels that they stand for. */
typedef struct tap_rows {
    int64_t tap, count;
    char *channels, *rows;
    int64_t row_stride;
} tap_rows;

static void exchange_run(const conv_job *job, const tap_rows *shared, int64_t element, int64_t column, int64_t length)
{
    int64_t stride = job->geometry.axes[job->geometry.rank - 1].stride;
    char *elements = shared->channels + element * job->size;
    char *row = shared->rows + column * job->size;
    if (!job->transposed) {
        copy_axis channels = {shared->count, shared->row_stride, job->geometry.element_count};
        copy_strided(NULL, &(strided_copy){row, elements, (size_t)job->size, 2, {channels, {length, 1, stride}}});
        return;
    }
    for (int64_t channel = 0; channel < shared->count; channel++) {
        void *sums = elements + channel * job->geometry.element_count * job->size;
        const void *terms = row + channel * shared->row_stride * job->size;
        if (job->dtype == CLIKA_F32)
            job->call->kernels->sampling->add_spaced(sums, stride, terms, length);
        for (int64_t i = 0; job->dtype == CLIKA_F64 && i < length; i++)
            ((double *)sums)[i * stride] += ((const double *)terms)[i];
    }
}

/* Copies what one tap sees of the channels into its rows, or when transposed adds the rows onto the channels. */
static void exchange_rows(const conv_job *job, const tap_rows *shared, index_range tile)
{
    const window *geometry = &job->geometry;
    int32_t last = geometry->rank - 1;
    const window_axis *inner = &geometry->axes[last];
    const int64_t *position_shape = (job->transposed ? job->call->inputs[0] : job->call->outputs[0])->shape + 2;
    clika_coordinates tap = coordinates_at(geometry->rank, job->call->inputs[1]->shape + 2, shared->tap);
    clika_coordinates position = coordinates_at(geometry->rank, position_shape, tile.begin);
    for (int64_t at = tile.begin, length; at < tile.end; at += length) {
        length = min_i64(inner->positions - position.at[last], tile.end - at);
        int64_t offset = 0;
        bool inside = true;
        for (int32_t i = 0; inside && i <= last; i++) {
            const window_axis *axis = &geometry->axes[i];
            int64_t element = element_under(axis, position.at[i], tap.at[i]);
            inside = i == last || (element >= 0 && element < axis->elements);
            offset = inside ? offset * axis->elements + element : 0;
        }
        int64_t start = element_under(inner, position.at[last], tap.at[last]);
        index_range run = steps_within(start, inner->stride, inside ? length : 0, 0, inner->elements);
        if (run.begin < run.end)
            exchange_run(job, shared, offset + run.begin * inner->stride, at - tile.begin + run.begin,
                         run.end - run.begin);
        position.at[last] = inner->positions - 1;
        coordinates_next(&position, position_shape);
    }
}

/* depth is the tile's rows, which run over channels and then taps. */
static void exchange_tile(const conv_job *job, int64_t image, index_range depth, index_range tile, char *rows)
{
    int64_t columns = tile.end - tile.begin;
    for (int64_t k = depth.begin; k < min_i64(depth.begin + job->taps, depth.end); k++) {
        int64_t channel = image * job->element_channels + k / job->taps;
        tap_rows shared = {k % job->taps, ceil_div(depth.end - k, job->taps), .row_stride = job->taps * columns};
        shared.channels = job->elements + channel * job->geometry.element_count * job->size;
        shared.rows = rows + (k - depth.begin) * columns * job->size;
        exchange_rows(job, &shared, tile);
    }
}

/* ---- Conv: each task gives a tile of positions, for one item and group ---- */

static void convolve_tile(const conv_job *job, int64_t image, index_range tile, char *scratch)
{
    const window *geometry = &job->geometry;
    int64_t group = image % job->groups;
    int64_t depth = job->element_channels * job->taps;
    int64_t columns = tile.end - tile.begin;
    char *rows = scratch + GEMM_SCRATCH_BYTES;
    char *output =
        job->positions + (image * job->position_channels * geometry->position_count + tile.begin) * job->size;
    for (int64_t i = 0; i < job->position_channels; i++)
        fill_with_bias(job, output + i * geometry->position_count * job->size, columns,
                       group * job->position_channels + i);

    for (int64_t first = 0; first < depth; first += TILE_DEPTH) {
        int64_t count = min_i64(TILE_DEPTH, depth - first);
        memset(rows, 0, (size_t)(count * columns * job->size));
        exchange_tile(job, image, (index_range){first, first + count}, tile, rows);
        matrix weights = row_major(job->weights + (group * job->position_channels * depth + first) * job->size, depth);
        gemm_problem product = {job->dtype, job->position_channels,   columns, count, weights, row_major(rows, columns),
                                output,     geometry->position_count, 1,       1};
        gemm_serial(job->call->kernels, &product, scratch);
    }
}

static void convolve_task(void *context, int64_t begin, int64_t end, int32_t worker)
{
    const conv_job *job = context;
    for (int64_t task = begin; task < end; task++) {
        int64_t first = task % job->parts * TILE_POSITIONS;
        index_range tile = {first, min_i64(first + TILE_POSITIONS, job->geometry.position_count)};
        convolve_tile(job, task / job->parts, tile, worker_scratch(job->call, worker));
    }
}

clika_status im2col_conv_run(kernel_call *call)
{
    conv_job job = describe(call, "im2col");
    job.parts = ceil_div(job.geometry.position_count, TILE_POSITIONS);
    int64_t cost = saturating_mul(job.element_channels * job.taps * (job.position_channels / 16 + 1), TILE_POSITIONS);
    parallel_for(call, job.geometry.batch * job.groups * job.parts, cost, convolve_task, &job);
    return CLIKA_OK;
}

/* ---- ConvTranspose: each task gives some whole channels, for one item and group ---- */

static int64_t channels_per_task(const conv_job *job)
{
    return max_i64(TILE_DEPTH / job->taps, 1);
}

static void spread_tile(const conv_job *job, int64_t image, index_range depth, index_range tile, char *scratch)
{
    const window *geometry = &job->geometry;
    int64_t whole_depth = job->element_channels * job->taps;
    int64_t columns = tile.end - tile.begin;
    char *rows = scratch + GEMM_SCRATCH_BYTES;
    const char *weights =
        job->weights + (image % job->groups * job->position_channels * whole_depth + depth.begin) * job->size;
    const char *input =
        job->positions + (image * job->position_channels * geometry->position_count + tile.begin) * job->size;
    gemm_problem product = {job->dtype,
                            depth.end - depth.begin,
                            columns,
                            job->position_channels,
                            transposed(row_major(weights, whole_depth)),
                            row_major(input, geometry->position_count),
                            rows,
                            columns,
                            1,
                            0};
    gemm_serial(job->call->kernels, &product, scratch);
    exchange_tile(job, image, depth, tile, rows);
}

static void spread_task(void *context, int64_t begin, int64_t end, int32_t worker)
{
    const conv_job *job = context;
    const window *geometry = &job->geometry;
    for (int64_t task = begin; task < end; task++) {
        int64_t image = task / job->parts;
        int64_t first = task % job->parts * channels_per_task(job);
        int64_t limit = min_i64(first + channels_per_task(job), job->element_channels);
        for (int64_t i = first; i < limit; i++)
            fill_with_bias(job,
                           job->elements + (image * job->element_channels + i) * geometry->element_count * job->size,
                           geometry->element_count, image % job->groups * job->element_channels + i);
        /* An empty input adds nothing, and empty weights may have any number of taps. */
        if (job->position_channels == 0 || geometry->position_count == 0)
            continue;
        for (int64_t k = first * job->taps; k < limit * job->taps; k += TILE_DEPTH) {
            index_range depth = {k, min_i64(k + TILE_DEPTH, limit * job->taps)};
            for (int64_t at = 0; at < geometry->position_count; at += TILE_POSITIONS) {
                index_range tile = {at, min_i64(at + TILE_POSITIONS, geometry->position_count)};
                spread_tile(job, image, depth, tile, worker_scratch(job->call, worker));
            }
        }
    }
}

clika_status col2im_conv_run(kernel_call *call)
{
    conv_job job = describe(call, "col2im");
    job.parts = ceil_div(job.element_channels, channels_per_task(&job));
    int64_t cost = saturating_mul(job.geometry.position_count * (job.position_channels / 16 + 1), TILE_DEPTH);
    parallel_for(call, job.geometry.batch * job.groups * job.parts, cost, spread_task, &job);
    return CLIKA_OK;
}
