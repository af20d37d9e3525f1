#include "spec/operators/normalization.h"

#include <math.h>
#include <string.h>

#include "kernels/kernel_set.h"
#include "kernels/lines.h"
#include "kernels/normalization_routines.h"

/* The columns of one task, and the cycles of an exponential in f64. */
enum { STRIP = 64, F64_EXP_COST = 30 };

/* ---- Softmax, LogSoftmax and Hardmax ---- */

typedef struct softmax_job {
    const kernel_call *call;
    lines lines;
    bool logarithm;
} softmax_job;

static lines softmax_lines(const kernel_call *call)
{
    const softmax_attrs *attrs = call->attrs;
    const tensor *data = call->inputs[0];
    int32_t axis = wrap_axis(attrs->axis, data->rank);
    return lines_along(data, axis, attrs->through_last_axis ? data->rank : axis + 1);
}

static void softmax_runs(void *context, int64_t begin, int64_t end, int32_t worker)
{
    (void)worker;
    const softmax_job *job = context;
    const float *x = job->call->inputs[0]->data;
    float *y = job->call->outputs[0]->data;
    const int64_t length = job->lines.length;
    for (int64_t line = begin; line < end; line++)
        job->call->kernels->normalization->softmax_run(x + line * length, y + line * length, length, job->logarithm);
}

static void softmax_strips(void *context, int64_t begin, int64_t end, int32_t worker)
{
    (void)worker;
    const softmax_job *job = context;
    const float *x = job->call->inputs[0]->data;
    float *y = job->call->outputs[0]->data;
    const int64_t width = job->lines.inner;
    const int64_t strips = ceil_div(width, STRIP);
    for (int64_t strip = begin; strip < end; strip++) {
        int64_t column = strip % strips * STRIP;
        int64_t start = line_start(&job->lines, strip / strips * width + column);
        job->call->kernels->normalization->softmax_columns(x + start, y + start, job->lines.length, width,
                                                           min_i64(width - column, STRIP), job->logarithm);
    }
}

static void softmax_f64(void *context, int64_t begin, int64_t end, int32_t worker)
{
    (void)worker;
    const softmax_job *job = context;
    const int64_t stride = job->lines.inner;
    const int64_t span = job->lines.length * stride;
    for (int64_t line = begin; line < end; line++) {
        const double *x = (const double *)job->call->inputs[0]->data + line_start(&job->lines, line);
        double *y = (double *)job->call->outputs[0]->data + line_start(&job->lines, line);
        double largest = -INFINITY;
        for (int64_t at = 0; at < span; at += stride)
            largest = fmax(largest, x[at]);
        double sum = 0;
        for (int64_t at = 0; at < span; at += stride) {
            y[at] = exp(x[at] - largest);
            sum += y[at];
        }
        double log_sum = log(sum);
        for (int64_t at = 0; at < span; at += stride)
            y[at] = job->logarithm ? x[at] - largest - log_sum : y[at] / sum;
    }
}

static clika_status softmax_run(kernel_call *call)
{
    softmax_job job = {call, softmax_lines(call), *(const bool *)call->row_data};
    const lines *all = &job.lines;
    if (call->inputs[0]->dtype == CLIKA_F64)
        parallel_for(call, all->outer * all->inner, all->length * F64_EXP_COST, softmax_f64, &job);
    else if (all->inner == 1)
        parallel_for(call, all->outer, all->length + 50, softmax_runs, &job);
    else
        parallel_for(call, all->outer * ceil_div(all->inner, STRIP), all->length * min_i64(all->inner, STRIP),
                     softmax_strips, &job);
    return CLIKA_OK;
}

static clika_status hardmax_run(kernel_call *call)
{
    tensor *output = call->outputs[0];
    lines all = softmax_lines(call);
    memset(output->data, 0, tensor_bytes(output));
    for (int64_t line = 0; line < all.outer * all.inner; line++) {
        int64_t at =
            line_start(&all, line) + find_extreme(call->inputs[0], &all, line, (extreme_search){0}) * all.inner;
        set_float_at(output, at, 1);
    }
    return CLIKA_OK;
}

/* ---- What the norms share ---- */

static const void *optional_data(const kernel_call *call, int32_t input)
{
    return kernel_input(call, input) ? call->inputs[input]->data : NULL;
}

static moments measure(const kernel_call *call, int64_t start, int64_t count, bool centered)
{
    const tensor *data = call->inputs[0];
    if (data->dtype == CLIKA_F32)
        return call->kernels->normalization->measure((const float *)data->data + start, count, centered);

    const double *x = (const double *)data->data + start;
    double sum = 0;
    for (int64_t i = 0; centered && i < count; i++)
        sum += x[i];
    double mean = sum / (double)count;
    double squares = 0;
    for (int64_t i = 0; i < count; i++)
        squares += (x[i] - mean) * (x[i] - mean);
    return (moments){mean, squares / (double)count};
}

/* A run of the input, which becomes (x - mean) * factor + offset. */
typedef struct run_map {
    int64_t start, count;
    double mean, factor, offset;
} run_map;

static void standardize(const kernel_call *call, run_map map, const void *scale, const void *bias)
{
    const tensor *data = call->inputs[0];
    if (data->dtype == CLIKA_F32) {
        standardization by = {(float)map.mean, (float)map.factor, (float)map.offset};
        call->kernels->normalization->standardize((const float *)data->data + map.start,
                                                  (float *)call->outputs[0]->data + map.start, map.count, by, scale,
                                                  bias);
        return;
    }
    const double *x = (const double *)data->data + map.start;
    double *y = (double *)call->outputs[0]->data + map.start;
    for (int64_t i = 0; i < map.count; i++) {
        double standard = (x[i] - map.mean) * map.factor + map.offset;
        y[i] = standard * (scale ? ((const double *)scale)[i] : 1) + (bias ? ((const double *)bias)[i] : 0);
    }
}

/* ---- Layer norms ---- */

/* Rows are measured a few at a time, so that one's square root and division overlap the next one's sums. */
enum { ROWS_AT_ONCE = 4 };

typedef struct layer_norm_job {
    const kernel_call *call;
    int64_t length;
    bool centered;
    tensor *means, *inverse_deviations;
} layer_norm_job;

static run_map measure_row(const layer_norm_job *job, int64_t row)
{
    const layer_norm_attrs *attrs = job->call->attrs;
    moments found = measure(job->call, row * job->length, job->length, job->centered);
    double inverse_deviation = 1 / sqrt(found.variance + attrs->epsilon);
    if (job->means)
        ((float *)job->means->data)[row] = (float)found.mean;
    if (job->inverse_deviations)
        ((float *)job->inverse_deviations->data)[row] = (float)inverse_deviation;
    return (run_map){row * job->length, job->length, found.mean, inverse_deviation, 0};
}

static void normalize_rows(void *context, int64_t begin, int64_t end, int32_t worker)
{
    (void)worker;
    const layer_norm_job *job = context;
    const kernel_call *call = job->call;
    for (int64_t row = begin; row < end; row += ROWS_AT_ONCE) {
        int64_t count = min_i64(end - row, ROWS_AT_ONCE);
        run_map maps[ROWS_AT_ONCE];
        for (int64_t i = 0; i < count; i++)
            maps[i] = measure_row(job, row + i);
        for (int64_t i = 0; call->outputs[0] && i < count; i++)
            standardize(call, maps[i], optional_data(call, 1), optional_data(call, 2));
    }
}

static clika_status layer_norm_run(kernel_call *call)
{
    const layer_norm_attrs *attrs = call->attrs;
    const tensor *data = call->inputs[0];
    bool centered = *(const bool *)call->row_data;
    lines rows = lines_along(data, wrap_axis(attrs->axis, data->rank), data->rank);
    layer_norm_job job = {call, rows.length, centered, centered ? kernel_output(call, 1) : NULL,
                          kernel_output(call, centered ? 2 : 1)};
    parallel_for(call, rows.outer, rows.length / 2 + 60, normalize_rows, &job);
    return CLIKA_OK;
}

/* ---- Group norms ---- */

typedef struct group_norm_job {
    const kernel_call *call;
    int64_t groups, group_channels, plane;
} group_norm_job;

static void normalize_groups(void *context, int64_t begin, int64_t end, int32_t worker)
{
    (void)worker;
    const group_norm_job *job = context;
    const kernel_call *call = job->call;
    const group_norm_attrs *attrs = call->attrs;
    const int64_t size = job->group_channels * job->plane;
    for (int64_t item = begin; item < end; item++) {
        moments found = measure(call, item * size, size, true);
        double inverse_deviation = 1 / sqrt(found.variance + attrs->epsilon);
        int64_t group = item % job->groups;
        for (int64_t channel = 0; channel < job->group_channels; channel++) {
            int64_t parameter = attrs->scale_per_group ? group : group * job->group_channels + channel;
            run_map map = {item * size + channel * job->plane, job->plane, found.mean,
                           inverse_deviation * tensor_number(call->inputs[1], parameter),
                           tensor_number(call->inputs[2], parameter)};
            standardize(call, map, NULL, NULL);
        }
    }
}

static clika_status group_norm_run(kernel_call *call)
{
    const group_norm_attrs *attrs = call->attrs;
    lines channels = lines_along(call->inputs[0], 1, 2);
    int64_t groups = attrs->groups ? attrs->groups : channels.length;
    group_norm_job job = {call, groups, channels.length / groups, channels.inner};
    parallel_for(call, channels.outer * groups, job.group_channels * (job.plane / 2 + 30), normalize_groups, &job);
    return CLIKA_OK;
}

/* ---- LRN ---- */

/* Nearly every model has the default exponent, for which two roots are several times faster. */
static double lrn_divisor(const lrn_attrs *attrs, double squares)
{
    double base = attrs->bias + attrs->alpha / (double)attrs->size * squares;
    return attrs->beta == 0.75F ? sqrt(base * sqrt(base)) : pow(base, attrs->beta);
}

static void lrn_planes(void *context, int64_t begin, int64_t end, int32_t worker)
{
    (void)worker;
    const kernel_call *call = context;
    const lrn_attrs *attrs = call->attrs;
    const tensor *data = call->inputs[0];
    const lines channels = lines_along(data, 1, 2);
    for (int64_t plane = begin; plane < end; plane++) {
        const int64_t channel = plane % channels.length;
        const int64_t before = min_i64((attrs->size - 1) / 2, channel);
        const int64_t after = min_i64(attrs->size / 2, channels.length - 1 - channel);
        for (int64_t at = plane * channels.inner; at < (plane + 1) * channels.inner; at++) {
            double squares = 0;
            for (int64_t i = -before; i <= after; i++) {
                double neighbour = float_at(data, at + i * channels.inner);
                squares += neighbour * neighbour;
            }
            set_float_at(call->outputs[0], at, float_at(data, at) / lrn_divisor(attrs, squares));
        }
    }
}

static clika_status lrn_run(kernel_call *call)
{
    const lines channels = lines_along(call->inputs[0], 1, 2);
    parallel_for(call, channels.outer * channels.length, channels.inner * F64_EXP_COST, lrn_planes, call);
    return CLIKA_OK;
}

static const bool yes = true, no = false;

/* The data of a softmax says whether it is logarithmic, and that of a layer norm whether it is centered. */
const op_kernel normalization_kernels[] = {
    {"GroupNormalization", group_norm_run},
    {"Hardmax", hardmax_run},
    {"InstanceNormalization", group_norm_run},
    {"LRN", lrn_run},
    {"LayerNormalization", layer_norm_run, .data = &yes},
    {"LogSoftmax", softmax_run, .data = &yes},
    {"RMSNormalization", layer_norm_run, .data = &no},
    {"Softmax", softmax_run, .data = &no},
    {0},
};
