/* One product takes in the inputs of all steps. Then each direction runs through them on a thread of its own. */
#include "spec/operators/recurrent.h"

#include <inttypes.h>
#include <string.h>

#include "kernels/kernel_set.h"
#include "kernels/operators/recurrent_f64.h"
#include "kernels/products/gemm.h"
#include "kernels/routines/elementwise_routines.h"

/* One direction. Rows of gates are in the spec's order: z, r, h for GRU and i, o, f, c for LSTM. */
typedef struct direction {
    const kernel_call *call;
    const recurrent_attrs *attrs;
    const activation *functions;
    int64_t index, steps, batch, size, width; /* width: all gates */
    float *inputs;                            /* x w, a row for each of x's */
    float *gates;                             /* [batch][width] */
    float *hidden, *cell, *spare;             /* [batch][size] */
} direction;

static scratch_need recurrent_scratch(const kernel_site *site)
{
    if (site->inputs[RECURRENT_X]->dtype == CLIKA_F64)
        return recurrent_f64_scratch(site);
    const recurrent_attrs *attrs = site->attrs;
    const extent *x = site->inputs[RECURRENT_X]->shape;
    extent rows = extent_add(extent_times(extent_mul(x[0], x[1]), attrs->gates),
                             extent_times(x[!attrs->batch_first], attrs->gates + 3));
    extent floats = extent_mul(rows, site->inputs[RECURRENT_R]->shape[2]);
    return (scratch_need){extent_times(floats, attrs->directions * (int64_t)sizeof(float)),
                          extent_of(GEMM_SCRATCH_BYTES)};
}

static direction direction_at(const kernel_call *call, int64_t index)
{
    const recurrent_attrs *attrs = call->attrs;
    const int64_t *x = call->inputs[RECURRENT_X]->shape;
    direction d = {call,
                   attrs,
                   attrs->functions[index],
                   index,
                   x[attrs->batch_first],
                   x[!attrs->batch_first],
                   call->inputs[RECURRENT_R]->shape[2]};
    d.width = d.size * attrs->gates;
    d.inputs = (float *)call->scratch + index * d.batch * ((d.steps + 1) * d.width + 3 * d.size);
    d.gates = d.inputs + d.steps * d.batch * d.width;
    d.hidden = d.gates + d.batch * d.width;
    d.cell = d.hidden + d.batch * d.size;
    d.spare = d.cell + d.batch * d.size;
    return d;
}

/* This direction's part of an input whose first axis is the directions; NULL if it is absent. */
static const float *parameters_of(const direction *d, int32_t input)
{
    const tensor *given = kernel_input(d->call, input);
    return given ? (const float *)given->data + d->index * shape_product(given->shape, 1, given->rank) : NULL;
}

/* ---- Cells ---- */

static void apply_function(const direction *d, int which, float *x, int64_t count)
{
    d->call->kernels->elementwise->activate(&d->functions[which], x, x, count);
}

static void open_gates(const direction *d, int which, float *x, int64_t count)
{
    float clip = d->attrs->clip;
    if (clip > 0)
        d->call->kernels->elementwise->activate(&(activation){ACTIVATION_CLIP, -clip, clip}, x, x, count);
    apply_function(d, which, x, count);
}

static void add(float *sums, const float *terms, int64_t count)
{
    for (int64_t i = 0; terms && i < count; i++)
        sums[i] += terms[i];
}

static void add_peephole(const direction *d, float *gate, int64_t index, const float *cell)
{
    const float *peepholes = parameters_of(d, RECURRENT_PEEPHOLES);
    for (int64_t i = 0; peepholes && i < d->size; i++)
        gate[i] += peepholes[index * d->size + i] * cell[i];
}

static void lstm_cell(const direction *d, float *gates, float *hidden, float *cell)
{
    float *input = gates;
    float *output = gates + d->size;
    float *forget = gates + 2 * d->size;
    float *candidate = gates + 3 * d->size;
    add_peephole(d, input, 0, cell);
    add_peephole(d, forget, 2, cell);
    open_gates(d, 0, input, d->size);
    open_gates(d, 0, forget, d->size);
    open_gates(d, 1, candidate, d->size);
    for (int64_t i = 0; i < d->size; i++)
        hidden[i] = cell[i] = (d->attrs->couples_gates ? 1 - input[i] : forget[i]) * cell[i] + input[i] * candidate[i];
    add_peephole(d, output, 1, cell);
    open_gates(d, 0, output, d->size);
    apply_function(d, 2, hidden, d->size);
    for (int64_t i = 0; i < d->size; i++)
        hidden[i] *= output[i];
}

/* Sets some gates of some rows to state r, plus r's bias. */
static void recur(const direction *d, const float *state, int64_t rows, float *gates, int64_t first, int64_t count,
                  void *scratch)
{
    matrix weights = transposed(row_major(parameters_of(d, RECURRENT_R) + first * d->size, d->size));
    gemm_problem product = {CLIKA_F32, rows,          count,    d->size, row_major(state, d->size),
                            weights,   gates + first, d->width, 1,       0};
    gemm_serial(d->call->kernels, &product, scratch);
    const float *bias = parameters_of(d, RECURRENT_BIAS);
    for (int64_t row = 0; bias && row < rows; row++)
        add(gates + row * d->width + first, bias + d->width + first, count);
}

/* Each step walks the weights the other way, and so starts on those that are still in cache. */
static void recur_in_turn(const direction *d, int64_t step, int64_t count, void *scratch)
{
    enum { PART_FLOATS = 16 << 10, MIN_PART_GATES = 64 };
    int64_t size = round_up(ceil_div(PART_FLOATS, d->size), MIN_PART_GATES);
    int64_t parts = ceil_div(count, size);
    for (int64_t i = 0; i < parts; i++) {
        int64_t first = (step % 2 ? parts - 1 - i : i) * size;
        recur(d, d->hidden, d->batch, d->gates, first, min_i64(size, count - first), scratch);
    }
}

static void gru_cell(const direction *d, float *gates, const float *inputs, float *hidden, void *scratch)
{
    const float *update = gates;
    const float *reset = gates + d->size;
    float *candidate = gates + 2 * d->size;
    open_gates(d, 0, gates, 2 * d->size);
    if (d->attrs->linear_before_reset) {
        for (int64_t i = 0; i < d->size; i++)
            candidate[i] *= reset[i];
    } else {
        for (int64_t i = 0; i < d->size; i++)
            d->spare[i] = reset[i] * hidden[i];
        recur(d, d->spare, 1, gates, 2 * d->size, d->size, scratch);
    }
    add(candidate, inputs + 2 * d->size, d->size);
    open_gates(d, 1, candidate, d->size);
    for (int64_t i = 0; i < d->size; i++)
        hidden[i] = (1 - update[i]) * candidate[i] + update[i] * hidden[i];
}

/* ---- Steps ---- */

static int64_t length_of(const direction *d, int64_t item)
{
    const tensor *lengths = kernel_input(d->call, RECURRENT_LENGTHS);
    return lengths ? ((const int32_t *)lengths->data)[item] : d->steps;
}

static void step_item(const direction *d, int64_t item, int64_t time, void *scratch)
{
    bool batch_first = d->attrs->batch_first;
    float *gates = d->gates + item * d->width;
    float *hidden = d->hidden + item * d->size;
    float *inputs = d->inputs + (batch_first ? item * d->steps + time : time * d->batch + item) * d->width;
    add(inputs, parameters_of(d, RECURRENT_BIAS), d->width);
    add(gates, inputs, d->attrs->cell == CELL_GRU ? 2 * d->size : d->width);
    if (d->attrs->cell == CELL_LSTM) {
        lstm_cell(d, gates, hidden, d->cell + item * d->size);
    } else if (d->attrs->cell == CELL_GRU) {
        gru_cell(d, gates, inputs, hidden, scratch);
    } else {
        open_gates(d, 0, gates, d->size);
        memcpy(hidden, gates, (size_t)d->size * sizeof(float));
    }

    const tensor *all = kernel_output(d->call, 0);
    int64_t directions = d->attrs->directions;
    int64_t row = batch_first ? (item * d->steps + time) * directions + d->index
                              : (time * directions + d->index) * d->batch + item;
    if (all)
        memcpy((float *)all->data + row * d->size, hidden, (size_t)d->size * sizeof(float));
}

static float *state_row(const direction *d, const tensor *state, int64_t item)
{
    int64_t row = d->attrs->batch_first ? item * d->attrs->directions + d->index : d->index * d->batch + item;
    return (float *)state->data + row * d->size;
}

static void run_direction(const direction *d, void *scratch)
{
    size_t row_bytes = (size_t)d->size * sizeof(float);
    float *const states[] = {d->hidden, d->cell};
    for (int32_t i = 0; i < 2; i++) {
        const tensor *initial = kernel_input(d->call, RECURRENT_HIDDEN + i);
        memset(states[i], 0, (size_t)d->batch * row_bytes);
        for (int64_t item = 0; initial && item < d->batch; item++) {
            if (length_of(d, item) > 0)
                memcpy(states[i] + item * d->size, state_row(d, initial, item), row_bytes);
        }
    }
    bool backward = d->attrs->reversed || d->index == 1;
    bool resets_first = d->attrs->cell == CELL_GRU && !d->attrs->linear_before_reset;
    for (int64_t step = 0; step < d->steps; step++) {
        recur_in_turn(d, step, resets_first ? 2 * d->size : d->width, scratch);
        for (int64_t item = 0; item < d->batch; item++) {
            if (step < length_of(d, item))
                step_item(d, item, backward ? length_of(d, item) - 1 - step : step, scratch);
        }
    }
    for (int32_t i = 0; i < 2; i++) {
        const tensor *last = kernel_output(d->call, 1 + i);
        for (int64_t item = 0; last && item < d->batch; item++)
            memcpy(state_row(d, last, item), states[i] + item * d->size, row_bytes);
    }
}

static void direction_task(void *context, int64_t begin, int64_t end, int32_t worker)
{
    for (int64_t index = begin; index < end; index++) {
        direction d = direction_at(context, index);
        run_direction(&d, worker_scratch(context, worker));
    }
}

static clika_status recurrent_run(kernel_call *call)
{
    const tensor *x = call->inputs[RECURRENT_X];
    if (x->dtype == CLIKA_F64)
        return recurrent_f64_run(call);
    direction d = direction_at(call, 0);
    for (int64_t item = 0; item < d.batch; item++) {
        if (length_of(&d, item) < 0 || length_of(&d, item) > d.steps)
            return kernel_error(call, "length %" PRId64 " is outside 0..%" PRId64, length_of(&d, item), d.steps);
    }
    if (kernel_input(call, RECURRENT_LENGTHS) && kernel_output(call, 0))
        memset(call->outputs[0]->data, 0, tensor_bytes(call->outputs[0]));

    int64_t features = x->shape[2];
    for (int64_t index = 0; index < d.attrs->directions; index++) {
        d = direction_at(call, index);
        matrix weights = transposed(row_major(parameters_of(&d, RECURRENT_W), features));
        gemm_parallel(call, &(gemm_problem){CLIKA_F32, d.steps * d.batch, d.width, features,
                                            row_major(x->data, features), weights, d.inputs, d.width, 1, 0});
    }
    int64_t gate_count = d.steps * d.batch * d.width;
    parallel_for(call, d.attrs->directions, saturating_mul(gate_count, d.size) / 8, direction_task, call);
    kernel_report(call, "recurrent", 2.0 * d.attrs->directions * (double)gate_count * (double)(d.size + features));
    return CLIKA_OK;
}

const op_kernel recurrent_kernels[] = {
    {"GRU", recurrent_run, recurrent_scratch, .load = gemm_load},
    {"LSTM", recurrent_run, recurrent_scratch, .load = gemm_load},
    {"RNN", recurrent_run, recurrent_scratch, .load = gemm_load},
    {0},
};
