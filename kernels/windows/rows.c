#include "kernels/windows/rows.h"

#include <math.h>

#include "kernels/routines/elementwise_routines.h"

void finish_run(const kernel_set *kernels, const epilogue_attrs *steps, const float *operand, float *sums,
                int64_t count)
{
    if (steps->join == JOIN_ADD_BEFORE)
        kernels->windows->join_run(steps->join, operand, sums, count);
    if (steps->activation.kind != ACTIVATION_NONE)
        kernels->elementwise->activate(&steps->activation, sums, sums, count);
    if (steps->join == JOIN_ADD_AFTER || steps->join == JOIN_MULTIPLY_AFTER)
        kernels->windows->join_run(steps->join, operand, sums, count);
}

static void plan_narrow_groups(const tuned_conv_attrs *attrs, row_convolution *job)
{
    job->groups = attrs->conv.groups;
    job->group_inputs = attrs->input_channels / job->groups;
    job->group_outputs = attrs->output_channels / job->groups;
    job->joined_groups = joined_groups(job->group_inputs, job->group_outputs);
    job->tap_stride = job->group_inputs * PANEL_ALIGNMENT;
    job->matrix_floats = kernel_taps(&attrs->conv.window) * job->tap_stride;
    for (int64_t column = 0; column < min_i64(job->joined_groups * job->group_outputs, PANEL_ALIGNMENT); column++)
        job->group_starts[column] = (int32_t)(column / job->group_outputs * job->group_inputs);
}

row_plan plan_rows(const tuned_conv *conv)
{
    const tuned_conv_attrs *attrs = conv->attrs;
    const window_routines *routines = conv->call->kernels->windows;
    row_plan plan = {conv->call->kernels,
                     {conv->in.height, conv->in.width, attrs->input_channels, attrs->output_channels, conv->weights,
                      .tap_stride = attrs->input_channels, .bias = conv->bias, .zeros = conv->in.padding},
                     routines->depthwise_row,
                     attrs->epilogue};
    if (attrs->method == CONV_FEW_OUTPUTS) {
        plan.routine = routines->few_outputs_row;
        return plan;
    }
    if (attrs->method == CONV_NARROW_GROUPS) {
        plan.routine = routines->narrow_groups_row;
        plan_narrow_groups(attrs, &plan.job);
    }
    activation function = attrs->epilogue.activation;
    if (attrs->epilogue.join != JOIN_ADD_BEFORE &&
        (function.kind == ACTIVATION_RELU || function.kind == ACTIVATION_CLIP)) {
        plan.job.clamps = true;
        plan.job.low = function.alpha;
        plan.job.high = function.kind == ACTIVATION_CLIP ? function.beta : INFINITY;
        plan.late_steps.activation.kind = ACTIVATION_NONE;
    }
    return plan;
}

void convolve_span(const row_plan *plan, const row_span *span, const float *operand)
{
    plan->routine(&plan->job, span);
    int64_t first = span->positions.begin * plan->job.output_channels;
    finish_run(plan->kernels, &plan->late_steps, operand ? operand + first : NULL, span->output + first,
               span->positions.end * plan->job.output_channels - first);
}

int64_t row_pointer_bytes(const tuned_conv_attrs *attrs)
{
    int64_t taps = kernel_taps(&attrs->conv.window);
    return round_up((taps + row_table_size(taps)) * (int64_t)sizeof(float *), BUFFER_ALIGNMENT);
}

/* Rows are cut into spans, which threads can share and whose pixels stay in cache from one row to the next. */
typedef struct span_job {
    const tuned_conv *conv;
    row_plan plan;
    int64_t spans, span_positions;
} span_job;

static void span_task(void *context, int64_t begin, int64_t end, int32_t worker)
{
    const span_job *job = context;
    const tuned_conv *conv = job->conv;
    const window_axis *height = &conv->in.height;
    const float **input_rows = worker_scratch(conv->call, worker);
    for (int64_t task = begin; task < end; task++) {
        int64_t y = task % height->positions;
        int64_t item = task / height->positions / job->spans;
        int64_t x = task / height->positions % job->spans * job->span_positions;
        for (int64_t tap = 0; tap < height->taps; tap++) {
            int64_t top = element_under(height, y, tap);
            const float *first = picture_pixel(&conv->in, item, top, 0);
            input_rows[tap] = first == conv->in.padding ? NULL : first;
        }
        int64_t offset = output_offset(conv, item, y, 0);
        row_span span = {input_rows,
                         {x, min_i64(x + job->span_positions, conv->in.width.positions)},
                         conv->output + offset,
                         input_rows + height->taps};
        convolve_span(&job->plan, &span, conv->operand ? conv->operand + offset : NULL);
    }
}

void convolve_by_rows(const tuned_conv *conv)
{
    enum { SPAN_FLOATS = 16 << 10 };
    const tuned_conv_attrs *attrs = conv->attrs;
    int64_t channels = max_i64(attrs->input_channels, attrs->output_channels);
    span_job job = {conv, plan_rows(conv), .span_positions = round_up(ceil_div(SPAN_FLOATS, channels), ROW_BLOCK)};
    job.span_positions = min_i64(job.span_positions, conv->in.width.positions);
    job.spans = ceil_div(conv->in.width.positions, job.span_positions);
    int64_t terms = kernel_taps(&attrs->conv.window) * (attrs->input_channels / attrs->conv.groups);
    parallel_for(conv->call, conv->batch * job.spans * conv->in.height.positions,
                 job.span_positions * attrs->output_channels * terms / 8, span_task, &job);
}
