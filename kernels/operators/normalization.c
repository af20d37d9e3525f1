#include "spec/operators/normalization.h"

#include <math.h>
#include <string.h>

#include "kernels/elements/reals.h"
#include "kernels/kernel_set.h"
#include "kernels/movement/lines.h"
#include "kernels/routines/normalization_routines.h"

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
    job->call->kernels->normalization->softmax_rows(x + begin * length, y + begin * length, end - begin, length,
                                                    job->logarithm);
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
        double below_one = 0; /* which the largest element's 1 would swamp */
        for (int64_t at = 0; at < span; at += stride) {
            y[at] = exp(x[at] - largest);
            sum += y[at];
            below_one += y[at] < 1 ? y[at] : 0;
        }
        double log_sum = sum < 2 ? log1p(below_one) : log(sum);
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

/* ---- Layer norms ---- */

/* Unless centered, the mean is taken as 0. */
static moments measure_f64(const double *x, int64_t count, bool centered)
{
    double sum = 0;
    for (int64_t i = 0; centered && i < count; i++)
        sum += x[i];
    double mean = sum / (double)count;
    double squares = 0;
    for (int64_t i = 0; i < count; i++)
        squares += (x[i] - mean) * (x[i] - mean);
    return (moments){mean, squares / (double)count};
}

typedef struct layer_norm_job {
    const kernel_call *call;
    row_norm norm;
} layer_norm_job;

static void normalize_rows_f32(void *context, int64_t begin, int64_t end, int32_t worker)
{
    (void)worker;
    const layer_norm_job *job = context;
    job->call->kernels->normalization->normalize_rows(&job->norm, begin, end);
}

static void normalize_rows_f64(void *context, int64_t begin, int64_t end, int32_t worker)
{
    (void)worker;
    const layer_norm_job *job = context;
    const layer_norm_attrs *attrs = job->call->attrs;
    const row_norm *norm = &job->norm;
    const double *scale = optional_data(kernel_input(job->call, 1));
    const double *bias = optional_data(kernel_input(job->call, 2));
    double *y = optional_data(job->call->outputs[0]);
    for (int64_t row = begin; row < end; row++) {
        const double *x = (const double *)job->call->inputs[0]->data + row * norm->length;
        moments found = measure_f64(x, norm->length, norm->centered);
        double factor = 1 / sqrt(found.variance + attrs->epsilon);
        if (norm->means)
            norm->means[row] = (float)found.mean;
        if (norm->inverse_deviations)
            norm->inverse_deviations[row] = (float)factor;
        for (int64_t i = 0; y && i < norm->length; i++)
            y[row * norm->length + i] = (x[i] - found.mean) * factor * (scale ? scale[i] : 1) + (bias ? bias[i] : 0);
    }
}

static clika_status layer_norm_run(kernel_call *call)
{
    const layer_norm_attrs *attrs = call->attrs;
    const tensor *data = call->inputs[0];
    const bool centered = *(const bool *)call->row_data;
    const lines rows = lines_along(data, wrap_axis(attrs->axis, data->rank), data->rank);
    layer_norm_job job = {call,
                          {.length = rows.length,
                           .epsilon = (float)attrs->epsilon,
                           .centered = centered,
                           .x = data->data,
                           .y = optional_data(call->outputs[0]),
                           .scale = optional_data(kernel_input(call, 1)),
                           .bias = optional_data(kernel_input(call, 2)),
                           .means = centered ? optional_data(kernel_output(call, 1)) : NULL,
                           .inverse_deviations = optional_data(kernel_output(call, centered ? 2 : 1))}};
    parallel_for(call, rows.outer, rows.length + 30, data->dtype == CLIKA_F32 ? normalize_rows_f32 : normalize_rows_f64,
                 &job);
    return CLIKA_OK;
}

/* ---- Group norms ---- */

typedef struct group_norm_job {
    const kernel_call *call;
    int64_t groups, group_channels, plane;
} group_norm_job;

static moments measure_group(const kernel_call *call, int64_t start, int64_t count)
{
    const tensor *data = call->inputs[0];
    if (data->dtype == CLIKA_F32)
        return call->kernels->normalization->measure((const float *)data->data + start, count);
    return measure_f64((const double *)data->data + start, count, true);
}

static void standardize_plane(const group_norm_job *job, int64_t start, moments found, int64_t parameter)
{
    const kernel_call *call = job->call;
    const group_norm_attrs *attrs = call->attrs;
    const tensor *data = call->inputs[0];
    const double factor = float_at(call->inputs[1], parameter) / sqrt(found.variance + attrs->epsilon);
    const double offset = float_at(call->inputs[2], parameter);
    if (data->dtype == CLIKA_F32) {
        call->kernels->normalization->standardize((const float *)data->data + start,
                                                  (float *)call->outputs[0]->data + start, job->plane,
                                                  (standardization){(float)found.mean, (float)factor, (float)offset});
        return;
    }
    for (int64_t at = start; at < start + job->plane; at++)
        set_float_at(call->outputs[0], at, (float_at(data, at) - found.mean) * factor + offset);
}

static void normalize_groups(void *context, int64_t begin, int64_t end, int32_t worker)
{
    (void)worker;
    const group_norm_job *job = context;
    const kernel_call *call = job->call;
    const group_norm_attrs *attrs = call->attrs;
    const int64_t size = job->group_channels * job->plane;
    for (int64_t item = begin; item < end; item++) {
        moments found = measure_group(call, item * size, size);
        int64_t group = item % job->groups;
        for (int64_t channel = 0; channel < job->group_channels; channel++)
            standardize_plane(job, item * size + channel * job->plane, found,
                              attrs->scale_per_group ? group : group * job->group_channels + channel);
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
