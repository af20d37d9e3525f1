/* What a step does to an item's gates. The usual cells are vector routines, and the others go gate by gate. */
#include <string.h>

#include "kernels/kernel_set.h"
#include "kernels/recurrent/direction.h"
#include "kernels/routines/elementwise_routines.h"
#include "kernels/routines/recurrent_routines.h"

bool has_plain_cell(const direction *d)
{
    const recurrent_attrs *attrs = d->attrs;
    const activation *functions = attrs->functions[d->index];
    if (attrs->cell == CELL_RNN || attrs->clip > 0 || attrs->couples_gates || parameters_of(d, RECURRENT_PEEPHOLES))
        return false;
    return functions[0].kind == ACTIVATION_SIGMOID && functions[1].kind == ACTIVATION_TANH &&
           (attrs->cell == CELL_GRU || functions[2].kind == ACTIVATION_TANH);
}

static void apply_function(const direction *d, int which, float *x, int64_t count)
{
    d->call->kernels->elementwise->activate(&d->attrs->functions[d->index][which], x, x, count);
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
    for (int64_t i = 0; i < count; i++)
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

static void open_gru_gates(const direction *d, float *gates, const float *inputs)
{
    add(gates, inputs, 2 * d->size);
    open_gates(d, 0, gates, 2 * d->size);
}

static void gru_cell(const direction *d, float *gates, float *candidate, const cell_step *step)
{
    const float *update = gates;
    const float *reset = gates + d->size;
    if (d->attrs->linear_before_reset) {
        open_gru_gates(d, gates, step->inputs);
        for (int64_t i = 0; i < d->size; i++)
            candidate[i] *= reset[i];
    }
    add(candidate, step->inputs + 2 * d->size, d->size);
    open_gates(d, 1, candidate, d->size);
    for (int64_t i = 0; i < d->size; i++)
        step->hidden[i] = (1 - update[i]) * candidate[i] + update[i] * step->hidden[i];
}

void reset_item(const direction *d, int64_t item, const float *inputs)
{
    float *gates = d->gates + item * d->width;
    float *kept = d->spare + item * d->size;
    cell_step step = {d->size, gates, inputs, d->hidden + item * d->size};
    if (d->plain) {
        d->call->kernels->recurrent->gru_reset(&step, kept);
        return;
    }
    open_gru_gates(d, gates, inputs);
    for (int64_t i = 0; i < d->size; i++)
        kept[i] = gates[d->size + i] * step.hidden[i];
}

void advance_item(const direction *d, int64_t item, const float *inputs)
{
    const recurrent_routines *routines = d->call->kernels->recurrent;
    float *gates = d->gates + item * d->width;
    float *cell = d->cell + item * d->size;
    cell_step step = {d->size, gates, inputs, d->hidden + item * d->size};
    if (d->attrs->cell == CELL_GRU) {
        float *candidate = (d->attrs->linear_before_reset ? gates : d->late_gates + item * d->width) + 2 * d->size;
        if (d->plain)
            routines->gru(&step, candidate, d->attrs->linear_before_reset);
        else
            gru_cell(d, gates, candidate, &step);
    } else if (d->plain) {
        routines->lstm(&step, cell);
    } else if (d->attrs->cell == CELL_LSTM) {
        add(gates, inputs, d->width);
        lstm_cell(d, gates, step.hidden, cell);
    } else {
        add(gates, inputs, d->width);
        open_gates(d, 0, gates, d->size);
        memcpy(step.hidden, gates, (size_t)d->size * sizeof(float));
    }
}
