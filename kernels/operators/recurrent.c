/* One product takes in the inputs of all steps. Then threads run through them, each with a direction and some items. */
#include <inttypes.h>
#include <string.h>

#include "kernels/operators/recurrent_f64.h"
#include "kernels/products/gemm.h"
#include "kernels/recurrent/direction.h"

/* Besides its inputs, an item has this many rows of gates and of states. */
enum { GATE_ROWS = 2, STATE_ROWS = 3 };

static scratch_need recurrent_scratch(const kernel_site *site)
{
    if (site->inputs[RECURRENT_X]->dtype == CLIKA_F64)
        return recurrent_f64_scratch(site);
    const recurrent_attrs *attrs = site->attrs;
    const extent *x = site->inputs[RECURRENT_X]->shape;
    extent rows = extent_add(extent_times(extent_mul(x[0], x[1]), attrs->gates),
                             extent_times(x[!attrs->batch_first], GATE_ROWS * attrs->gates + STATE_ROWS));
    extent floats = extent_mul(rows, site->inputs[RECURRENT_R]->shape[depth_axis(attrs)]);
    return (scratch_need){extent_times(floats, attrs->directions * (int64_t)sizeof(float)),
                          extent_of(attrs->packed ? 0 : GEMM_SCRATCH_BYTES)};
}

static direction direction_at(const kernel_call *call, int64_t index)
{
    const recurrent_attrs *attrs = call->attrs;
    const int64_t *x = call->inputs[RECURRENT_X]->shape;
    direction d = {call, attrs, index, .steps = x[attrs->batch_first], .batch = x[!attrs->batch_first]};
    d.size = call->inputs[RECURRENT_R]->shape[depth_axis(attrs)];
    d.width = d.size * attrs->gates;
    d.plain = has_plain_cell(&d);
    plan_recurrence(&d);
    d.inputs = (float *)call->scratch + index * d.batch * ((d.steps + GATE_ROWS) * d.width + STATE_ROWS * d.size);
    d.gates = d.inputs + d.steps * d.batch * d.width;
    d.late_gates = d.gates + d.batch * d.width;
    d.hidden = d.late_gates + d.batch * d.width;
    d.cell = d.hidden + d.batch * d.size;
    d.spare = d.cell + d.batch * d.size;
    d.item_count = d.batch;
    return d;
}

/* ---- Steps ---- */

static int64_t length_of(const direction *d, int64_t item)
{
    const tensor *lengths = kernel_input(d->call, RECURRENT_LENGTHS);
    return lengths ? ((const int32_t *)lengths->data)[item] : d->steps;
}

static int64_t time_of(const direction *d, int64_t item, int64_t step)
{
    return d->attrs->reversed || d->index == 1 ? length_of(d, item) - 1 - step : step;
}

static const float *inputs_at(const direction *d, int64_t item, int64_t time)
{
    return d->inputs + (d->attrs->batch_first ? item * d->steps + time : time * d->batch + item) * d->width;
}

static void step_item(const direction *d, int64_t item, int64_t time)
{
    advance_item(d, item, inputs_at(d, item, time));
    const tensor *all = kernel_output(d->call, 0);
    int64_t directions = d->attrs->directions;
    int64_t row = d->attrs->batch_first ? (item * d->steps + time) * directions + d->index
                                        : (time * directions + d->index) * d->batch + item;
    if (all)
        memcpy((float *)all->data + row * d->size, d->hidden + item * d->size, (size_t)d->size * sizeof(float));
}

static void take_step(const direction *d, int64_t step)
{
    int64_t end = d->first_item + d->item_count;
    bool resets_first = resets_before_product(d->attrs);
    recur(d, step, d->hidden, d->gates, 0, resets_first ? 2 * d->size : d->width);
    for (int64_t item = d->first_item; resets_first && item < end; item++) {
        if (step < length_of(d, item))
            reset_item(d, item, inputs_at(d, item, time_of(d, item, step)));
    }
    if (resets_first)
        recur(d, step, d->spare, d->late_gates, 2 * d->size, d->width);
    for (int64_t item = d->first_item; item < end; item++) {
        if (step < length_of(d, item))
            step_item(d, item, time_of(d, item, step));
    }
}

static float *state_row(const direction *d, const tensor *state, int64_t item)
{
    int64_t row = d->attrs->batch_first ? item * d->attrs->directions + d->index : d->index * d->batch + item;
    return (float *)state->data + row * d->size;
}

static void run_items(const direction *d)
{
    size_t row_bytes = (size_t)d->size * sizeof(float);
    float *const states[] = {d->hidden, d->cell};
    int64_t end = d->first_item + d->item_count;
    int64_t longest = 0;
    for (int64_t item = d->first_item; item < end; item++) {
        longest = max_i64(longest, length_of(d, item));
        memset(d->spare + item * d->size, 0, row_bytes);
        for (int32_t i = 0; i < 2; i++) {
            const tensor *initial = kernel_input(d->call, RECURRENT_HIDDEN + i);
            if (initial && length_of(d, item) > 0)
                memcpy(states[i] + item * d->size, state_row(d, initial, item), row_bytes);
            else
                memset(states[i] + item * d->size, 0, row_bytes);
        }
    }
    for (int64_t step = 0; step < longest; step++)
        take_step(d, step);
    for (int32_t i = 0; i < 2; i++) {
        const tensor *last = kernel_output(d->call, 1 + i);
        for (int64_t item = d->first_item; last && item < end; item++)
            memcpy(state_row(d, last, item), states[i] + item * d->size, row_bytes);
    }
}

/* ---- Threads ---- */

/* Only packed products give a row the same bits whichever rows are beside it. */
static int64_t groups_of_items(const direction *d)
{
    return d->attrs->packed ? clamp_i64(d->call->workers->count / d->attrs->directions, 1, d->batch) : 1;
}

static void items_task(void *context, int64_t begin, int64_t end, int32_t worker)
{
    const kernel_call *call = context;
    const recurrent_attrs *attrs = call->attrs;
    for (int64_t task = begin; task < end; task++) {
        direction d = direction_at(call, task % attrs->directions);
        int64_t groups = groups_of_items(&d);
        int64_t group = task / attrs->directions;
        d.first_item = d.batch * group / groups;
        d.item_count = d.batch * (group + 1) / groups - d.first_item;
        d.worker = worker;
        run_items(&d);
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

    for (int64_t index = 0; index < d.attrs->directions; index++) {
        d = direction_at(call, index);
        take_in_inputs(&d);
    }
    int64_t gate_count = d.steps * d.batch * d.width;
    int64_t groups = groups_of_items(&d);
    d.shares_products = groups * d.attrs->directions == 1;
    if (d.shares_products)
        run_items(&d);
    else
        parallel_for(call, groups * d.attrs->directions, saturating_mul(gate_count, d.size) / 8 / groups, items_task,
                     call);
    kernel_report(call, "recurrent", 2.0 * d.attrs->directions * (double)gate_count * (double)(d.size + x->shape[2]));
    return CLIKA_OK;
}

const op_kernel recurrent_kernels[] = {
    {"GRU", recurrent_run, recurrent_scratch, .load = gemm_load},
    {"LSTM", recurrent_run, recurrent_scratch, .load = gemm_load},
    {"RNN", recurrent_run, recurrent_scratch, .load = gemm_load},
    {"clika.Recurrent", recurrent_run, recurrent_scratch},
    {0},
};
