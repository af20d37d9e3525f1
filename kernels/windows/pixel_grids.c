/* Channels-last operators that fold a grid of pixels into each output: pools, and the sums of a transposed convolution.
 */
#include <string.h>

#include "kernels/windows/channels_last.h"
#include "spec/operators/pooling.h"

typedef struct grid_job {
    const kernel_call *call;
    window_axis height, width;
    int64_t channels;
} grid_job;

static void max_of_bytes(const pixel_grid *grid, const uint8_t *first, uint8_t *restrict output)
{
    int64_t channels = grid->channels;
    memset(output, 0, (size_t)channels);
    for (int64_t y = 0; y < grid->rows; y++) {
        for (int64_t x = 0; x < grid->columns; x++) {
            const uint8_t *pixel = first + y * grid->row_step + x * grid->column_step;
            for (int64_t channel = 0; channel < channels; channel++)
                output[channel] = pixel[channel] > output[channel] ? pixel[channel] : output[channel];
        }
    }
}

static void pool_task(void *context, int64_t begin, int64_t end, int32_t worker)
{
    (void)worker;
    const grid_job *job = context;
    const pool_attrs *attrs = job->call->attrs;
    const window_routines *routines = job->call->kernels->windows;
    const window_axis *height = &job->height;
    const window_axis *width = &job->width;
    int64_t row_size = width->elements * job->channels;
    for (int64_t pixel = begin; pixel < end; pixel++) {
        int64_t x = pixel % width->positions;
        int64_t y = pixel / width->positions % height->positions;
        index_range rows = taps_inside(height, y);
        index_range columns = taps_inside(width, x);
        pixel_grid grid = {NULL, rows.end - rows.begin, columns.end - columns.begin, .channels = job->channels};
        int64_t first = 0;
        if (grid.rows > 0 && grid.columns > 0) {
            int64_t top =
                pixel / width->positions / height->positions * height->elements + element_under(height, y, rows.begin);
            first = top * row_size + element_under(width, x, columns.begin) * job->channels;
            grid.row_step = grid.rows > 1 ? height->dilation * row_size : 0;
            grid.column_step = grid.columns > 1 ? width->dilation * job->channels : 0;
        }
        const tensor *input = job->call->inputs[0];
        if (input->dtype == CLIKA_U8) {
            uint8_t *bytes = job->call->outputs[0]->data;
            max_of_bytes(&grid, (const uint8_t *)input->data + first, bytes + pixel * job->channels);
            continue;
        }
        grid.first = (const float *)input->data + first;
        float *output = (float *)job->call->outputs[0]->data + pixel * job->channels;
        if (attrs->kind == POOL_MAX) {
            routines->max_of_grid(&grid, output);
            continue;
        }
        int64_t taps = averaged_taps(height, y, attrs->averaged) * averaged_taps(width, x, attrs->averaged);
        routines->sum_of_grid(&grid, 1.0F / (float)max_i64(taps, 1), NULL, output);
    }
}

static void run_over_pixels(kernel_call *call, const window_attrs *attrs, parallel_task task)
{
    enum { PIXEL_COST = 50 };
    const tensor *output = call->outputs[0];
    window geometry = planar_window_of(attrs, call->inputs[0], output);
    grid_job job = {call, geometry.axes[0], geometry.axes[1], output->shape[output->rank - 1]};
    parallel_for(call, tensor_count(output) / job.channels, PIXEL_COST + job.channels / 2, task, &job);
    kernel_report(call, "channels last", 0);
}

clika_status channels_last_pool_run(kernel_call *call)
{
    run_over_pixels(call, &((const pool_attrs *)call->attrs)->window, pool_task);
    return CLIKA_OK;
}

/* The positions whose windows, which are not dilated, cover an element. */
static index_range positions_over(const window_axis *axis, int64_t element)
{
    return steps_within(-axis->before, axis->stride, axis->positions, element - axis->taps + 1, element + 1);
}

static void overlap_add_task(void *context, int64_t begin, int64_t end, int32_t worker)
{
    (void)worker;
    const grid_job *job = context;
    const window_axis *height = &job->height;
    const window_axis *width = &job->width;
    int64_t tap_row = width->taps * job->channels;
    int64_t position_size = height->taps * tap_row;
    for (int64_t pixel = begin; pixel < end; pixel++) {
        int64_t x = pixel % width->elements;
        int64_t y = pixel / width->elements % height->elements;
        index_range rows = positions_over(height, y);
        index_range columns = positions_over(width, x);
        pixel_grid grid = {job->call->inputs[0]->data, rows.end - rows.begin, columns.end - columns.begin,
                           .channels = job->channels};
        if (grid.rows > 0 && grid.columns > 0) {
            /* One position further on, the same element is under a tap that is one stride further back. */
            int64_t top = pixel / width->elements / height->elements * height->positions + rows.begin;
            grid.first += (top * width->positions + columns.begin) * position_size;
            grid.first += (y - element_under(height, rows.begin, 0)) * tap_row +
                          (x - element_under(width, columns.begin, 0)) * job->channels;
            grid.row_step = width->positions * position_size - min_i64(height->stride, height->taps) * tap_row;
            grid.column_step = position_size - min_i64(width->stride, width->taps) * job->channels;
        }
        float *output = (float *)job->call->outputs[0]->data + pixel * job->channels;
        job->call->kernels->windows->sum_of_grid(&grid, 1, kernel_floats(job->call, 1), output);
    }
}

clika_status overlap_add_run(kernel_call *call)
{
    run_over_pixels(call, call->attrs, overlap_add_task);
    return CLIKA_OK;
}
