#include "kernels/products/integer_job.h"

#include <string.h>

static void fill_per_column(const tensor *source, panel_place place, float fallback, float *to)
{
    if (source && tensor_count(source) > 1) {
        memcpy(to, (const float *)source->data + place.first, (size_t)place.columns * sizeof *to);
        return;
    }
    float shared = source ? *(const float *)source->data : fallback;
    for (int64_t j = 0; j < place.columns; j++)
        to[j] = shared;
}

/* The sum of (x - a)(w - b) is that of x w, less a times that of w - b, less b times that of x. */
static void fill_starts(const integer_job *job, panel_place place, integer_panel *panel)
{
    const tensor *zeros = kernel_input(job->call, INTEGER_WEIGHT_ZEROS);
    int64_t step = zeros && tensor_count(zeros) > 1;
    for (int64_t j = 0; zeros && j < place.columns; j++)
        panel->weight_zeros[j] = (int32_t)((const int8_t *)zeros->data)[(place.first + j) * step];
    uint32_t depth = (uint32_t)job->attrs->depth;
    const uint32_t *sums = place.units + ceil_div(job->attrs->depth, QUAD) * place.width;
    for (int64_t j = 0; j < place.columns; j++)
        panel->starts[j] = job->input_zero * (depth * (uint32_t)panel->weight_zeros[j] - sums[j]);
}

panel_place aim_at_panel(const integer_job *job, int64_t index, int64_t first_row, integer_panel *panel)
{
    const kernel_call *call = job->call;
    const tensor *packed = call->inputs[PRODUCT_WEIGHTS];
    panel_place place = panel_at(call, packed, job->attrs->columns, job->attrs->groups, index);
    fill_starts(job, place, panel);
    fill_per_column(kernel_input(call, PRODUCT_SCALE), place, 1, panel->scales);
    fill_per_column(kernel_input(call, PRODUCT_BIAS), place, 0, panel->biases);
    panel->columns = place.columns;
    panel->weights = place.units;
    /* After the last panel, the next node's weights usually follow. */
    panel->upcoming = place.units + packed->shape[0] * place.width;
    const int64_t first = first_row * job->attrs->columns + place.first;
    const tensor *operand = kernel_input(call, PRODUCT_OPERAND);
    panel->operand = operand ? element_at(operand, first) : NULL;
    panel->output = element_at(call->outputs[0], first);
    return place;
}
