/* clika.PackWinograd: filters at the points of a tile. */
#include <string.h>

#include "kernels/products/packed.h"
#include "kernels/winograd/winograd.h"

/* What each tap gives to each point of a line. */
typedef struct filter_transform {
    int64_t points, taps;
    float factors[MAX_LINE_POINTS][MAX_LINE_TAPS];
} filter_transform;

typedef struct filter_job {
    const kernel_call *call;
    filter_transform vertical, horizontal;
    int64_t groups;
    int64_t outputs, inputs, height, width; /* of one group's weights */
    int64_t depth;                          /* of each point's matrix: segments times inputs */
} filter_job;

typedef float panel_row[MAX_PANEL_WIDTH];

static double finite_point(int64_t points, int64_t index)
{
    if (index == 0)
        return 0;
    double number = paired_point((int)points, (int)(index - 1) / 2);
    return index % 2 ? number : -number;
}

/* The filter is evaluated as a polynomial, and takes the divisor of Lagrange's interpolation along. */
static filter_transform transform_for(winograd_axis axis)
{
    filter_transform result = {axis_points(axis), axis.taps};
    int64_t infinity = result.points - 1;
    for (int64_t i = 0; i < infinity; i++) {
        double point = finite_point(result.points, i);
        double factor = 1;
        for (int64_t other = 0; other < infinity; other++)
            factor /= other == i ? 1 : point - finite_point(result.points, other);
        for (int64_t tap = 0; tap < axis.taps; tap++) {
            result.factors[i][tap] = (float)factor;
            factor *= point;
        }
    }
    result.factors[infinity][axis.taps - 1] = 1;
    return result;
}

static void combine(const filter_transform *transform, int64_t point, panel_row *taps, float *restrict result)
{
    for (int i = 0; i < MAX_PANEL_WIDTH; i++)
        result[i] = transform->factors[point][0] * taps[0][i];
    for (int64_t tap = 1; tap < transform->taps; tap++) {
        for (int i = 0; i < MAX_PANEL_WIDTH; i++)
            result[i] += transform->factors[point][tap] * taps[tap][i];
    }
}

/* One segment of one input's filters, as [column][row][output]. Past the end of the window or of the outputs is 0. */
static void gather_taps(const filter_job *job, int64_t group, int64_t first_output, int64_t k,
                        panel_row (*taps)[MAX_LINE_TAPS])
{
    int64_t segments_across = ceil_div(job->width, job->horizontal.taps);
    int64_t top = k / job->inputs / segments_across * job->vertical.taps;
    int64_t left = k / job->inputs % segments_across * job->horizontal.taps;
    int64_t rows = min_i64(job->vertical.taps, job->height - top);
    int64_t columns = min_i64(job->horizontal.taps, job->width - left);
    for (int64_t x = 0; x < job->horizontal.taps; x++)
        memset(taps[x], 0, (size_t)job->vertical.taps * sizeof(panel_row));
    const int64_t width = job->width;
    const int64_t stride = job->inputs * job->height * width;
    const int64_t outputs = min_i64(MAX_PANEL_WIDTH, job->outputs - first_output);
    const char *weights = job->call->inputs[0]->data;
    int64_t first =
        (group * job->outputs + first_output) * stride + (k % job->inputs * job->height + top) * width + left;
    for (int64_t i = 0; i < outputs; i++, first += stride) {
        for (int64_t y = 0; y < rows; y++) {
            for (int64_t x = 0; x < columns; x++)
                memcpy(&taps[x][y][i], weights + (first + y * width + x) * (int64_t)sizeof(float), sizeof(float));
        }
    }
}

static void store_in_panels(const filter_job *job, int64_t matrix_index, int64_t k, int64_t first_output,
                            const float *row)
{
    int64_t padded = round_up(job->outputs, PANEL_ALIGNMENT);
    int64_t panel_width = job->call->kernels->gemm->panel_width;
    float *packed = (float *)job->call->outputs[0]->data + matrix_index * job->depth * padded;
    for (int64_t first = first_output; first < min_i64(first_output + MAX_PANEL_WIDTH, padded); first += panel_width) {
        int64_t width = min_i64(panel_width, padded - first);
        memcpy(packed + first * job->depth + k * width, row + first - first_output, (size_t)width * sizeof(float));
    }
}

/* Each item is MAX_PANEL_WIDTH columns of one row, at every point. */
static void pack_task(void *context, int64_t begin, int64_t end, int32_t worker)
{
    (void)worker;
    const filter_job *job = context;
    for (int64_t item = begin; item < end; item++) {
        int64_t group = item / job->depth % job->groups;
        int64_t first = item / job->depth / job->groups * MAX_PANEL_WIDTH;
        int64_t k = item % job->depth;
        panel_row taps[MAX_LINE_TAPS][MAX_LINE_TAPS];
        gather_taps(job, group, first, k, taps);
        for (int64_t y = 0; y < job->vertical.points; y++) {
            panel_row line[MAX_LINE_TAPS];
            for (int64_t x = 0; x < job->horizontal.taps; x++)
                combine(&job->vertical, y, taps[x], line[x]);
            for (int64_t x = 0; x < job->horizontal.points; x++) {
                panel_row row;
                combine(&job->horizontal, x, line, row);
                store_in_panels(job, (y * job->horizontal.points + x) * job->groups + group, k, first, row);
            }
        }
    }
}

clika_status pack_winograd_run(kernel_call *call)
{
    enum { ROW_COST = 2000 };
    const pack_winograd_attrs *attrs = call->attrs;
    const tensor *weights = call->inputs[0];
    filter_job job = {call,
                      transform_for(attrs->form.height),
                      transform_for(attrs->form.width),
                      attrs->groups,
                      .outputs = weights->shape[0] / attrs->groups,
                      .inputs = weights->shape[1],
                      .height = weights->rank == 4 ? weights->shape[2] : 1,
                      .width = weights->shape[weights->rank - 1],
                      .depth = call->outputs[0]->shape[1]};
    parallel_for(call, ceil_div(job.outputs, MAX_PANEL_WIDTH) * job.groups * job.depth, ROW_COST, pack_task, &job);
    return CLIKA_OK;
}
