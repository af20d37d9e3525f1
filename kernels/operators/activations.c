#include <math.h>
#include <string.h>

#include "kernels/elements/convert.h"
#include "kernels/kernel_set.h"
#include "kernels/operators/unary.h"

/* ---- Functions that are no kind of activation. Each lets NaN through. ---- */

static uint64_t integer_relu(uint64_t bits, bool negative)
{
    return negative ? 0 : bits;
}

static double celu(double x, const void *attrs)
{
    const activation *f = attrs;
    return x < 0 ? f->alpha * expm1(x / f->alpha) : x;
}

static double shrink(double x, const void *attrs)
{
    const activation *f = attrs;
    if (x < -f->alpha)
        return x + f->beta;
    return x <= f->alpha ? 0 : x - f->beta;
}

/* ---- Kernels ---- */

static void activation_loop(const kernel_call *call, const broadcast_tile *tile)
{
    call->kernels->elementwise->activate(call->attrs, tile->inputs[0].data, tile->output, tile->columns);
}

static void f64_activation_loop(const kernel_call *call, const broadcast_tile *row)
{
    call->kernels->elementwise->activate_f64(call->attrs, row->inputs[0].data, row->output, row->columns);
}

static clika_status activation_run(kernel_call *call)
{
    enum { CYCLES_FOR_16 = 12, CYCLES_FOR_16_IN_F64 = 400 };
    if (call->inputs[0]->dtype == CLIKA_F32)
        for_each_tile(call, CYCLES_FOR_16, activation_loop);
    else
        for_each_row(call, CYCLES_FOR_16_IN_F64, CLIKA_F64, CLIKA_F64, f64_activation_loop);
    return CLIKA_OK;
}

static clika_status relu_run(kernel_call *call)
{
    return dtype_in(call->inputs[0]->dtype, TYPES_INTEGER) ? unary_run(call) : activation_run(call);
}

static float clip_bound(const tensor *bound, float unbounded)
{
    float number = bound ? (float)tensor_number(bound, 0) : unbounded;
    return isnan(number) ? unbounded : number;
}

/* Only f32 comes here: other types expand to Max and Min. */
static clika_status clip_run(kernel_call *call)
{
    activation clip = {ACTIVATION_CLIP, clip_bound(kernel_input(call, 1), -INFINITY),
                       clip_bound(kernel_input(call, 2), INFINITY)};
    kernel_call unary_call = *call;
    unary_call.attrs = &clip;
    unary_call.input_count = 1;
    return activation_run(&unary_call);
}

static void fill_with_ones(const kernel_call *call, tensor *mask)
{
    const uint8_t one = 1;
    size_t size = dtype_size(mask->dtype);
    convert_elements(call->kernels, CLIKA_U8, &one, 0, &(cast_attrs){mask->dtype}, mask->data, 1);
    for (size_t offset = size; offset < tensor_bytes(mask); offset += size)
        memcpy((char *)mask->data + offset, mask->data, size);
}

/* Only a Dropout whose mode is not known before the run comes here. */
static clika_status dropout_run(kernel_call *call)
{
    const tensor *ratio = kernel_input(call, 1);
    const tensor *training = kernel_input(call, 2);
    if (training && tensor_integer(training, 0) && (!ratio || tensor_number(ratio, 0) != 0))
        return error_set(call->error, CLIKA_UNSUPPORTED, "training mode is not supported");
    if (kernel_output(call, 0))
        memcpy(call->outputs[0]->data, call->inputs[0]->data, tensor_bytes(call->inputs[0]));
    if (kernel_output(call, 1))
        fill_with_ones(call, call->outputs[1]);
    return CLIKA_OK;
}

const op_kernel activation_kernels[] = {
    {"Celu", unary_run, .data = &(const unary_function){.parameterized = celu}},
    {"Clip", clip_run},
    {"Dropout", dropout_run},
    {"Relu", relu_run, .data = &(const unary_function){.integer = integer_relu}},
    {"Shrink", unary_run, .data = &(const unary_function){.parameterized = shrink}},
    {0},
};

const op_kernel any_activation_kernel = {"activation", activation_run};

/* Each of these is an activation, or expands. */
const op_kernel nonstandard_kernels[] = {{0}};
