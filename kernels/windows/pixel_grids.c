/* Channels-last operators that fold a grid of pixels into each output: pools, and the sums of a transposed convolution.
 * Away from the edges, one grid after another has the same shape, and they go to the vector loops together. */
#include <string.h>

#include "kernels/windows/rows.h"
#include "spec/operators/pooling.h"

typedef struct grid_job {
    const kernel_call *call;
    window_axis height, width;
    int64_t channels;
    int64_t rows, columns; /* of one item of the output */
    int64_t spans, span_columns;
    void (*fold_span)(const struct grid_job *job, int64_t item, int64_t y, index_range columns);
} grid_job;

static void span_task(void *context, int64_t begin, int64_t end, int32_t worker)
{
    (void)worker;
    const grid_job *job = context;
    for (int64_t task = begin; task < end; task++) {
        int64_t row = task / job->spans;
        int64_t x = task % job->spans * job->span_columns;
        job->fold_span(job, row / job->rows, row % job->rows,
                       (index_range){x, min_i64(x + job->span_columns, job->columns)});
    }
}

static void fold_in_spans(kernel_call *call, const window_attrs *attrs, grid_job job)
{
    enum { SPAN_FLOATS = 32 << 10 };
    const tensor *output = call->outputs[0];
    window geometry = planar_window_of(attrs, call->inputs[0], output);
    job.call = call;
    job.height = geometry.axes[0];
    job.width = geometry.axes[1];
    job.channels = output->shape[output->rank - 1];
    job.rows = attrs->transposed ? job.height.elements : job.height.positions;
    job.columns = attrs->transposed ? job.width.elements : job.width.positions;
    job.span_columns = min_i64(ceil_div(SPAN_FLOATS, job.channels), job.columns);
    job.spans = ceil_div(job.columns, job.span_columns);
    parallel_for(call, geometry.batch * job.rows * job.spans, job.span_columns * (job.channels / 2 + 1), span_task,
                 &job);
    kernel_report(call, "channels last", 0);
}

static int64_t output_at(const grid_job *job, int64_t item, int64_t y, int64_t x)
{
    return ((item * job->rows + y) * job->columns + x) * job->channels;
}

/* ---- Pools ---- */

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

/* count positions from x on, at each of which the same taps are inside. */
static void pool_alike(const grid_job *job, int64_t item, int64_t y, int64_t x, int64_t count)
{
    const pool_attrs *attrs = job->call->attrs;
    const window_axis *height = &job->height;
    const window_axis *width = &job->width;
    index_range rows = taps_inside(height, y);
    index_range columns = taps_inside(width, x);
    pixel_grid grid = {.rows = rows.end - rows.begin,
                       .columns = columns.end - columns.begin,
                       .channels = job->channels,
                       .repeats = count - 1,
                       .output_step = job->channels};
    int64_t first = 0;
    if (grid.rows > 0 && grid.columns > 0) {
        int64_t row_size = width->elements * job->channels;
        int64_t top = item * height->elements + element_under(height, y, rows.begin);
        first = top * row_size + element_under(width, x, columns.begin) * job->channels;
        grid.row_step = grid.rows > 1 ? height->dilation * row_size : 0;
        grid.column_step = grid.columns > 1 ? width->dilation * job->channels : 0;
        grid.step = count > 1 ? width->stride * job->channels : 0;
    }
    const tensor *input = job->call->inputs[0];
    if (input->dtype == CLIKA_U8) {
        uint8_t *bytes = job->call->outputs[0]->data;
        for (int64_t i = 0; i < count; i++)
            max_of_bytes(&grid, (const uint8_t *)input->data + first + i * grid.step,
                         bytes + output_at(job, item, y, x + i));
        return;
    }
    grid.first = (const float *)input->data + first;
    float *output = (float *)job->call->outputs[0]->data + output_at(job, item, y, x);
    if (attrs->kind == POOL_MAX) {
        job->call->kernels->windows->max_of_grid(&grid, output);
        return;
    }
    int64_t taps = averaged_taps(height, y, attrs->averaged) * averaged_taps(width, x, attrs->averaged);
    job->call->kernels->windows->sum_of_grid(&grid, 1.0F / (float)max_i64(taps, 1), NULL, output);
}

static void pool_span(const grid_job *job, int64_t item, int64_t y, index_range columns)
{
    const window_axis *width = &job->width;
    int64_t last_start = width->elements - (width->taps - 1) * width->dilation;
    index_range inside = steps_within(-width->before, width->stride, columns.end, 0, max_i64(last_start, 0));
    for (int64_t x = columns.begin, count; x < columns.end; x += count) {
        count = x >= inside.begin && x < inside.end ? inside.end - x : 1;
        pool_alike(job, item, y, x, count);
    }
}

clika_status channels_last_pool_run(kernel_call *call)
{
    fold_in_spans(call, &((const pool_attrs *)call->attrs)->window, (grid_job){.fold_span = pool_span});
    return CLIKA_OK;
}

/* ---- Overlap and add ---- */

/* The positions whose windows, which are not dilated, cover an element. */
static index_range positions_over(const window_axis *axis, int64_t element)
{
    return steps_within(-axis->before, axis->stride, axis->positions, element - axis->taps + 1, element + 1);
}

/* count elements, a stride apart from x on, each under as many positions. */
static void add_alike(const grid_job *job, int64_t item, int64_t y, int64_t x, int64_t count)
{
    const window_axis *height = &job->height;
    const window_axis *width = &job->width;
    int64_t tap_row = width->taps * job->channels;
    int64_t position_size = height->taps * tap_row;
    index_range rows = positions_over(height, y);
    index_range columns = positions_over(width, x);
    pixel_grid grid = {.first = job->call->inputs[PRODUCT_INPUT]->data,
                       .rows = rows.end - rows.begin,
                       .columns = columns.end - columns.begin,
                       .channels = job->channels,
                       .repeats = count - 1,
                       .step = position_size,
                       .output_step = width->stride * job->channels};
    if (grid.rows > 0 && grid.columns > 0) {
        /* One position further on, the same element is under a tap that is one stride further back. */
        grid.first += ((item * height->positions + rows.begin) * width->positions + columns.begin) * position_size;
        grid.first += (y - element_under(height, rows.begin, 0)) * tap_row +
                      (x - element_under(width, columns.begin, 0)) * job->channels;
        grid.row_step = width->positions * position_size - min_i64(height->stride, height->taps) * tap_row;
        grid.column_step = position_size - min_i64(width->stride, width->taps) * job->channels;
    }
    float *output = (float *)job->call->outputs[0]->data + output_at(job, item, y, x);
    job->call->kernels->windows->sum_of_grid(&grid, 1, kernel_floats(job->call, PRODUCT_BIAS), output);
}

static void overlap_span(const grid_job *job, int64_t item, int64_t y, index_range columns)
{
    const window_axis *width = &job->width;
    /* Here, no position that would cover an element is missing. */
    int64_t begin = clamp_i64(width->taps - width->stride - width->before, columns.begin, columns.end);
    int64_t end = clamp_i64(width->positions * width->stride - width->before, begin, columns.end);
    for (int64_t x = columns.begin; x < begin; x++)
        add_alike(job, item, y, x, 1);
    for (int64_t x = begin; x < min_i64(begin + width->stride, end); x++)
        add_alike(job, item, y, x, ceil_div(end - x, width->stride));
    for (int64_t x = end; x < columns.end; x++)
        add_alike(job, item, y, x, 1);

    const kernel_call *call = job->call;
    const float *operand = kernel_floats(call, PRODUCT_OPERAND);
    int64_t first = output_at(job, item, y, columns.begin);
    finish_run(call->kernels, &((const overlap_add_attrs *)call->attrs)->epilogue, operand ? operand + first : NULL,
               (float *)call->outputs[0]->data + first, (columns.end - columns.begin) * job->channels);
}

clika_status overlap_add_run(kernel_call *call)
{
    fold_in_spans(call, &((const overlap_add_attrs *)call->attrs)->window, (grid_job){.fold_span = overlap_span});
    return CLIKA_OK;
}
