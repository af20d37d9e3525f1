/* RNN, GRU and LSTM in f64, in plain loops. Each sequence and direction is a task. */
#include "kernels/operators/recurrent_f64.h"

#include <inttypes.h>
#include <string.h>

#include "kernels/kernel_set.h"
#include "kernels/routines/elementwise_routines.h"
#include "spec/operators/recurrent.h"

typedef struct track {
    const kernel_call *call;
    const recurrent_attrs *attrs;
    int64_t direction, item, steps, batch, size;
    double *gates;         /* [gates][size], in the spec's order */
    double *hidden, *cell; /* a GRU keeps its candidate's recurrent part in cell */
} track;

scratch_need recurrent_f64_scratch(const kernel_site *site)
{
    int64_t rows = ((const recurrent_attrs *)site->attrs)->gates + 2;
    return (scratch_need){.per_worker =
                              extent_times(site->inputs[RECURRENT_R]->shape[2], rows * (int64_t)sizeof(double))};
}

/* NULL for an input that is absent. */
static const double *parameters_of(const track *t, int32_t input)
{
    const tensor *given = kernel_input(t->call, input);
    return given ? (const double *)given->data + t->direction * shape_product(given->shape, 1, given->rank) : NULL;
}

/* Adds one gate's product with W or R, and its bias. */
static void add_product(const track *t, int32_t input, int64_t gate, const double *x, double *sums)
{
    int64_t depth = t->call->inputs[input]->shape[2];
    const double *weights = parameters_of(t, input) + gate * t->size * depth;
    const double *bias = parameters_of(t, RECURRENT_BIAS);
    int64_t first_bias = (input == RECURRENT_R ? t->attrs->gates + gate : gate) * t->size;
    for (int64_t i = 0; i < t->size; i++) {
        double sum = bias ? bias[first_bias + i] : 0;
        for (int64_t k = 0; k < depth; k++)
            sum += weights[i * depth + k] * x[k];
        sums[i] += sum;
    }
}

static void apply_function(const track *t, int which, const double *x, double *y)
{
    t->call->kernels->elementwise->activate_f64(&t->attrs->functions[t->direction][which], x, y, t->size);
}

static void open_gate(const track *t, int which, double *gate)
{
    float clip = t->attrs->clip;
    if (clip > 0)
        t->call->kernels->elementwise->activate_f64(&(activation){ACTIVATION_CLIP, -clip, clip}, gate, gate, t->size);
    apply_function(t, which, gate, gate);
}

static double *open_lstm_gate(const track *t, int64_t index)
{
    double *gate = t->gates + index * t->size;
    const double *peepholes = parameters_of(t, RECURRENT_PEEPHOLES);
    for (int64_t i = 0; peepholes && i < t->size; i++)
        gate[i] += peepholes[index * t->size + i] * t->cell[i];
    open_gate(t, 0, gate);
    return gate;
}

static void lstm_cell(const track *t)
{
    const double *input = open_lstm_gate(t, 0);
    const double *forget = open_lstm_gate(t, 2);
    double *candidate = t->gates + 3 * t->size;
    open_gate(t, 1, candidate);
    for (int64_t i = 0; i < t->size; i++)
        t->cell[i] = (t->attrs->couples_gates ? 1 - input[i] : forget[i]) * t->cell[i] + input[i] * candidate[i];
    const double *output = open_lstm_gate(t, 1);
    apply_function(t, 2, t->cell, t->hidden);
    for (int64_t i = 0; i < t->size; i++)
        t->hidden[i] *= output[i];
}

static void gru_cell(const track *t)
{
    double *update = t->gates;
    double *reset = t->gates + t->size;
    double *candidate = t->gates + 2 * t->size;
    open_gate(t, 0, update);
    open_gate(t, 0, reset);
    if (t->attrs->linear_before_reset) {
        memset(t->cell, 0, (size_t)t->size * sizeof(double));
        add_product(t, RECURRENT_R, 2, t->hidden, t->cell);
        for (int64_t i = 0; i < t->size; i++)
            candidate[i] += reset[i] * t->cell[i];
    } else {
        for (int64_t i = 0; i < t->size; i++)
            reset[i] *= t->hidden[i];
        add_product(t, RECURRENT_R, 2, reset, candidate);
    }
    open_gate(t, 1, candidate);
    for (int64_t i = 0; i < t->size; i++)
        t->hidden[i] = (1 - update[i]) * candidate[i] + update[i] * t->hidden[i];
}

static void take_step(const track *t, int64_t time)
{
    const recurrent_attrs *attrs = t->attrs;
    const tensor *x = t->call->inputs[RECURRENT_X];
    int64_t row = attrs->batch_first ? t->item * t->steps + time : time * t->batch + t->item;
    memset(t->gates, 0, (size_t)(attrs->gates * t->size) * sizeof(double));
    for (int64_t gate = 0; gate < attrs->gates; gate++) {
        add_product(t, RECURRENT_W, gate, (const double *)x->data + row * x->shape[2], t->gates + gate * t->size);
        if (attrs->cell != CELL_GRU || gate < 2)
            add_product(t, RECURRENT_R, gate, t->hidden, t->gates + gate * t->size);
    }
    if (attrs->cell == CELL_LSTM) {
        lstm_cell(t);
    } else if (attrs->cell == CELL_GRU) {
        gru_cell(t);
    } else {
        open_gate(t, 0, t->gates);
        memcpy(t->hidden, t->gates, (size_t)t->size * sizeof(double));
    }

    const tensor *all = kernel_output(t->call, 0);
    int64_t place = attrs->batch_first ? row * attrs->directions + t->direction
                                       : (time * attrs->directions + t->direction) * t->batch + t->item;
    if (all)
        memcpy((double *)all->data + place * t->size, t->hidden, (size_t)t->size * sizeof(double));
}

static int64_t length_of(const track *t, int64_t item)
{
    const tensor *lengths = kernel_input(t->call, RECURRENT_LENGTHS);
    return lengths ? ((const int32_t *)lengths->data)[item] : t->steps;
}

static void run_track(const track *t)
{
    size_t row_bytes = (size_t)t->size * sizeof(double);
    int64_t length = length_of(t, t->item);
    int64_t row =
        t->attrs->batch_first ? t->item * t->attrs->directions + t->direction : t->direction * t->batch + t->item;
    double *const states[] = {t->hidden, t->cell};
    for (int32_t i = 0; i < 2; i++) {
        const tensor *initial = kernel_input(t->call, RECURRENT_HIDDEN + i);
        if (initial && length > 0)
            memcpy(states[i], (const double *)initial->data + row * t->size, row_bytes);
        else
            memset(states[i], 0, row_bytes);
    }
    bool backward = t->attrs->reversed || t->direction == 1;
    for (int64_t step = 0; step < length; step++)
        take_step(t, backward ? length - 1 - step : step);
    for (int32_t i = 0; i < 2; i++) {
        const tensor *last = kernel_output(t->call, 1 + i);
        if (last)
            memcpy((double *)last->data + row * t->size, states[i], row_bytes);
    }
}

static void track_task(void *context, int64_t begin, int64_t end, int32_t worker)
{
    track t = *(const track *)context;
    t.hidden = worker_scratch(t.call, worker);
    t.cell = t.hidden + t.size;
    t.gates = t.cell + t.size;
    for (int64_t index = begin; index < end; index++) {
        t.direction = index / t.batch;
        t.item = index % t.batch;
        run_track(&t);
    }
}

clika_status recurrent_f64_run(kernel_call *call)
{
    const recurrent_attrs *attrs = call->attrs;
    const int64_t *x = call->inputs[RECURRENT_X]->shape;
    track t = {call, attrs, .steps = x[attrs->batch_first], .batch = x[!attrs->batch_first],
               .size = call->inputs[RECURRENT_R]->shape[2]};
    for (int64_t item = 0; item < t.batch; item++) {
        if (length_of(&t, item) < 0 || length_of(&t, item) > t.steps)
            return kernel_error(call, "length %" PRId64 " is outside 0..%" PRId64, length_of(&t, item), t.steps);
    }
    if (kernel_output(call, 0))
        memset(call->outputs[0]->data, 0, tensor_bytes(call->outputs[0]));
    int64_t cost = saturating_mul(t.steps * attrs->gates * t.size, t.size + x[2]);
    parallel_for(call, attrs->directions * t.batch, cost, track_task, &t);
    return CLIKA_OK;
}
