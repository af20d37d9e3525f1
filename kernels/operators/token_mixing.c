#include "spec/operators/token_mixing.h"

#include <math.h>
#include <string.h>

#include "kernels/kernel.h"

/* ---- CausalConvWithState ---- */

/* One channel's past, followed by its input. */
typedef struct history {
    const float *past; /* NULL: zeros */
    const float *input;
    int64_t past_length;
} history;

static float sample_at(const history *samples, int64_t position)
{
    if (position >= samples->past_length)
        return samples->input[position - samples->past_length];
    return samples->past ? samples->past[position] : 0;
}

static void add_tap(const history *samples, int64_t first, float weight, float *restrict y, int64_t length)
{
    int64_t in_past = min_i64(samples->past_length - first, length);
    for (int64_t t = 0; t < in_past; t++)
        y[t] += weight * sample_at(samples, first + t);
    for (int64_t t = in_past; t < length; t++)
        y[t] += weight * samples->input[t - in_past];
}

static void convolve_channels(void *context, int64_t begin, int64_t end, int32_t worker)
{
    (void)worker;
    const kernel_call *call = context;
    const int64_t dilation = ((const causal_conv_attrs *)call->attrs)->dilation;
    const tensor *x = call->inputs[CAUSAL_CONV_INPUT];
    const float *bias = kernel_floats(call, CAUSAL_CONV_BIAS);
    const float *past = kernel_floats(call, CAUSAL_CONV_PAST);
    const int64_t length = x->shape[2];
    const int64_t taps = call->inputs[CAUSAL_CONV_WEIGHTS]->shape[2];
    const int64_t kept = call->outputs[1]->shape[2];
    for (int64_t row = begin; row < end; row++) {
        int64_t channel = row % x->shape[1];
        const float *weights = kernel_floats(call, CAUSAL_CONV_WEIGHTS) + channel * taps;
        history samples = {past ? past + row * kept : NULL, (const float *)x->data + row * length, kept};
        float *y = (float *)call->outputs[0]->data + row * length;
        for (int64_t t = 0; t < length; t++)
            y[t] = bias ? bias[channel] : 0;
        for (int64_t tap = 0; tap < taps; tap++)
            add_tap(&samples, tap * dilation, weights[tap], y, length);
        float *present = (float *)call->outputs[1]->data + row * kept;
        for (int64_t i = 0; i < kept; i++)
            present[i] = sample_at(&samples, length + i);
    }
}

static clika_status causal_conv_run(kernel_call *call)
{
    const int64_t *shape = call->inputs[CAUSAL_CONV_INPUT]->shape;
    int64_t cost = saturating_mul(shape[2] + 8, call->inputs[CAUSAL_CONV_WEIGHTS]->shape[2]);
    parallel_for(call, shape[0] * shape[1], cost, convolve_channels, call);
    return CLIKA_OK;
}

/* ---- LinearAttention ---- */

/* The columns of a state do not depend on each other, so a strip of them goes through all tokens while it is in the
 * cache. */
enum { STRIP = 64 };

typedef struct recurrence {
    const kernel_call *call;
    const linear_attention_attrs *attrs;
    int64_t tokens, key_size, value_size, strips;
    float scale;
} recurrence;

typedef struct state_strip {
    float *rows; /* key_size of them, value_size apart */
    int64_t head, column, width;
} state_strip;

/* token counts through the whole batch. */
static const float *numbers_of_token(const recurrence *job, int32_t input, int64_t token)
{
    const tensor *source = job->call->inputs[input];
    return (const float *)source->data + token * source->shape[2];
}

static void decay_strip(const recurrence *job, const state_strip *strip, int64_t token)
{
    bool per_row = job->call->inputs[LINEAR_DECAY]->shape[2] != job->attrs->value_heads;
    const float *decay = numbers_of_token(job, LINEAR_DECAY, token) + strip->head * (per_row ? job->key_size : 1);
    float factor = 0;
    for (int64_t row = 0; row < job->key_size; row++) {
        if (per_row || row == 0)
            factor = expf(decay[row]);
        float *state = strip->rows + row * job->value_size;
        for (int64_t i = 0; i < strip->width; i++)
            state[i] *= factor;
    }
}

/* The sum of the strip's rows, weighted by a key or a query. */
static void recall(const recurrence *job, const state_strip *strip, const float *weights, float *restrict sums)
{
    memset(sums, 0, (size_t)strip->width * sizeof *sums);
    for (int64_t row = 0; row < job->key_size; row++) {
        const float *state = strip->rows + row * job->value_size;
        for (int64_t i = 0; i < strip->width; i++)
            sums[i] += weights[row] * state[i];
    }
}

static void update_strip(const recurrence *job, const state_strip *strip, int64_t token)
{
    int64_t key_head = strip->head / (job->attrs->value_heads / job->attrs->key_heads);
    const float *key = numbers_of_token(job, LINEAR_KEY, token) + key_head * job->key_size;
    const float *values = numbers_of_token(job, LINEAR_VALUE, token) + strip->head * job->value_size + strip->column;
    float update[STRIP];
    if (job->attrs->corrects) {
        bool shared = job->call->inputs[LINEAR_BETA]->shape[2] == 1;
        float beta = numbers_of_token(job, LINEAR_BETA, token)[shared ? 0 : strip->head];
        recall(job, strip, key, update);
        for (int64_t i = 0; i < strip->width; i++)
            update[i] = beta * (values[i] - update[i]);
    } else {
        memcpy(update, values, (size_t)strip->width * sizeof *update);
    }
    for (int64_t row = 0; row < job->key_size; row++) {
        float *state = strip->rows + row * job->value_size;
        float weight = key[row];
        for (int64_t i = 0; i < strip->width; i++)
            state[i] += weight * update[i];
    }
}

static void answer_queries(const recurrence *job, const state_strip *strip, int64_t token)
{
    const linear_attention_attrs *attrs = job->attrs;
    int64_t readers = attrs->output_heads / attrs->value_heads;
    for (int64_t head = strip->head * readers; head < (strip->head + 1) * readers; head++) {
        int64_t query_head = head / (attrs->output_heads / attrs->query_heads);
        float *y = element_at(job->call->outputs[LINEAR_OUTPUT],
                              (token * attrs->output_heads + head) * job->value_size + strip->column);
        recall(job, strip, numbers_of_token(job, LINEAR_QUERY, token) + query_head * job->key_size, y);
        for (int64_t i = 0; i < strip->width; i++)
            y[i] *= job->scale;
    }
}

/* Where the strip starts in one of the matrices of a tensor of states. */
static float *strip_in(const recurrence *job, const state_strip *strip, const tensor *states, int64_t item)
{
    int64_t matrix = item * job->attrs->value_heads + strip->head;
    return element_at(states, matrix * job->key_size * job->value_size + strip->column);
}

/* A NULL source is zeros. */
static void copy_strip(const recurrence *job, int64_t width, float *target, const float *source)
{
    for (int64_t at = 0; at < job->key_size * job->value_size; at += job->value_size) {
        if (source)
            memcpy(target + at, source + at, (size_t)width * sizeof *target);
        else
            memset(target + at, 0, (size_t)width * sizeof *target);
    }
}

static void run_strips(void *context, int64_t begin, int64_t end, int32_t worker)
{
    (void)worker;
    const recurrence *job = context;
    const tensor *past = kernel_input(job->call, LINEAR_PAST);
    const tensor *states = kernel_output(job->call, LINEAR_STATES);
    for (int64_t index = begin; index < end; index++) {
        int64_t item = index / job->strips / job->attrs->value_heads;
        state_strip strip = {.head = index / job->strips % job->attrs->value_heads, index % job->strips * STRIP};
        strip.width = min_i64(job->value_size - strip.column, STRIP);
        strip.rows = strip_in(job, &strip, job->call->outputs[LINEAR_PRESENT], item);
        copy_strip(job, strip.width, strip.rows, past ? strip_in(job, &strip, past, item) : NULL);
        for (int64_t token = item * job->tokens; token < (item + 1) * job->tokens; token++) {
            if (job->attrs->decays)
                decay_strip(job, &strip, token);
            update_strip(job, &strip, token);
            answer_queries(job, &strip, token);
            if (states)
                copy_strip(job, strip.width, strip_in(job, &strip, states, token), strip.rows);
        }
    }
}

static clika_status linear_attention_run(kernel_call *call)
{
    const linear_attention_attrs *attrs = call->attrs;
    const int64_t *state = call->outputs[LINEAR_PRESENT]->shape;
    recurrence job = {call, attrs, call->inputs[LINEAR_QUERY]->shape[1], state[2], state[3], ceil_div(state[3], STRIP)};
    job.scale = attrs->scale != 0 ? attrs->scale : 1 / sqrtf((float)job.key_size);
    parallel_for(call, state[0] * state[1] * job.strips, (job.tokens + 1) * job.key_size * STRIP, run_strips, &job);
    return CLIKA_OK;
}

const op_kernel token_mixing_kernels[] = {
    {"CausalConvWithState", causal_conv_run},
    {"LinearAttention", linear_attention_run},
    {0},
};
