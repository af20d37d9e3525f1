/* A band of output rows at a time: the input's rows under each are folded into one padded row, then the whole band is
 * folded along its rows at every element, and last the stride picks among those. */
#include "kernels/windows/planar_pool.h"

#include <math.h>

#include "kernels/kernel_set.h"
#include "kernels/routines/window_routines.h"

enum { BAND_FLOATS = PLANAR_POOL_SCRATCH_BYTES / sizeof(float) / 3 };

typedef struct planar_job {
    const kernel_call *call;
    const pool_attrs *attrs;
    window_axis depth, height, width;
    int64_t span; /* of a padded row */
} planar_job;

typedef struct band_scratch {
    float padded[BAND_FLOATS], folded[BAND_FLOATS];
    float column_shares[BAND_FLOATS]; /* for an average, 1 over the taps along the row */
} band_scratch;

static void fold(const planar_job *job, const pixel_grid *grid, int64_t averaged, float *output)
{
    if (job->attrs->kind == POOL_MAX)
        job->call->kernels->windows->max_of_grid(grid, output);
    else
        job->call->kernels->windows->sum_of_grid(grid, 1.0F / (float)max_i64(averaged, 1), NULL, output);
}

static void fold_rows(const planar_job *job, const float *channel, int64_t z, index_range band, float *padded)
{
    const int64_t width = job->width.elements;
    const int64_t plane = job->height.elements * width;
    index_range planes = taps_inside(&job->depth, z);
    int64_t averaged = averaged_taps(&job->depth, z, job->attrs->averaged);
    for (int64_t y = band.begin; y < band.end; y++, padded += job->span) {
        index_range rows = taps_inside(&job->height, y);
        pixel_grid grid = {channel, planes.end - planes.begin, rows.end - rows.begin, .channels = width};
        if (grid.rows > 0 && grid.columns > 0) {
            grid.first += element_under(&job->depth, z, planes.begin) * plane;
            grid.first += element_under(&job->height, y, rows.begin) * width;
            grid.row_step = grid.rows > 1 ? job->depth.dilation * plane : 0;
            grid.column_step = grid.columns > 1 ? job->height.dilation * width : 0;
        }
        int64_t taps = job->attrs->averaged == AVERAGE_ELEMENTS ? grid.columns
                                                                : averaged_taps(&job->height, y, job->attrs->averaged);
        fold(job, &grid, averaged * taps, padded + job->width.before);
    }
}

static inline void pick(float *restrict output, const float *folded, int64_t stride, const float *shares, int64_t count)
{
    for (int64_t i = 0; i < count; i++)
        output[i] = folded[i * stride] * shares[i];
}

static void finish_band(const planar_job *job, band_scratch *scratch, int64_t rows, float *output)
{
    const window_axis *width = &job->width;
    int64_t reach = (width->taps - 1) * width->dilation;
    fold(job, &(pixel_grid){scratch->padded, 1, width->taps, 0, width->dilation, rows * job->span - reach}, 1,
         scratch->folded);
    for (int64_t row = 0; row < rows; row++, output += width->positions) {
        const float *folded = scratch->folded + row * job->span;
        /* The common strides are constants, so that their loops vectorize. */
        if (width->stride == 1)
            pick(output, folded, 1, scratch->column_shares, width->positions);
        else if (width->stride == 2)
            pick(output, folded, 2, scratch->column_shares, width->positions);
        else
            pick(output, folded, width->stride, scratch->column_shares, width->positions);
    }
}

/* Items are planes of the output. */
static void planar_task(void *context, int64_t begin, int64_t end, int32_t worker)
{
    const planar_job *job = context;
    band_scratch *scratch = worker_scratch(job->call, worker);
    const bool is_max = job->attrs->kind == POOL_MAX;
    const int64_t height = job->height.positions;
    const int64_t band_rows = min_i64(BAND_FLOATS / job->span, height);
    for (int64_t i = 0; i < band_rows * job->span; i++)
        scratch->padded[i] = is_max ? -INFINITY : 0;
    for (int64_t x = 0; x < job->width.positions; x++)
        scratch->column_shares[x] =
            is_max ? 1 : 1.0F / (float)max_i64(averaged_taps(&job->width, x, job->attrs->averaged), 1);

    int64_t channel_size = job->depth.elements * job->height.elements * job->width.elements;
    for (int64_t plane = begin; plane < end; plane++) {
        const float *channel = kernel_floats(job->call, 0) + plane / job->depth.positions * channel_size;
        for (int64_t y = 0; y < height; y += band_rows) {
            index_range band = {y, min_i64(y + band_rows, height)};
            fold_rows(job, channel, plane % job->depth.positions, band, scratch->padded);
            finish_band(job, scratch, band.end - y,
                        (float *)job->call->outputs[0]->data + (plane * height + y) * job->width.positions);
        }
    }
}

static window_axis axis_from_end(const window *geometry, int32_t place)
{
    return place <= geometry->rank ? geometry->axes[geometry->rank - place] : (window_axis){1, 1, 1, 1, 1};
}

bool run_planar_pool(const kernel_call *call, const window *geometry)
{
    enum { MAX_AXES = 3, ROW_COST = 60 };
    planar_job job = {call, call->attrs, axis_from_end(geometry, 3), axis_from_end(geometry, 2),
                      axis_from_end(geometry, 1)};
    const window_axis *width = &job.width;
    job.span =
        width->before + max_i64(width->elements, element_under(width, width->positions - 1, width->taps - 1) + 1);
    if (geometry->rank > MAX_AXES || job.span > BAND_FLOATS)
        return false;
    int64_t planes = shape_product(call->inputs[0]->shape, 0, 2) * job.depth.positions;
    parallel_for(call, planes, job.height.positions * (ROW_COST + job.span), planar_task, &job);
    return true;
}
