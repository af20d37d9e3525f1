#include <math.h>
#include <string.h>

#include "kernels/elements/convert.h"
#include "kernels/kernel_set.h"
#include "kernels/operators/unary.h"

/* ---- Functions in f64. Each lets NaN through. ---- */

static double clamp_to_unit(double x)
{
    if (x < 0)
        return 0;
    return x > 1 ? 1 : x;
}

static double relu(double x)
{
    return x < 0 ? 0 : x;
}

static uint64_t integer_relu(uint64_t bits, bool negative)
{
    return negative ? 0 : bits;
}

static double sigmoid(double x)
{
    return 1 / (1 + exp(-x));
}

static double hard_swish(double x)
{
    return x * clamp_to_unit(x / 6 + 0.5);
}

static double softplus(double x)
{
    return relu(x) + log1p(exp(-fabs(x)));
}

static double softsign(double x)
{
    return x / (1 + fabs(x));
}

static double mish(double x)
{
    return x * tanh(softplus(x));
}

static double leaky_relu(double x, const void *attrs)
{
    const activation *f = attrs;
    return x < 0 ? f->alpha * x : x;
}

static double hard_sigmoid(double x, const void *attrs)
{
    const activation *f = attrs;
    return clamp_to_unit(f->alpha * x + f->beta);
}

static double swish(double x, const void *attrs)
{
    const activation *f = attrs;
    return x * sigmoid(f->alpha * x);
}

static double elu(double x, const void *attrs)
{
    const activation *f = attrs;
    return f->beta * (x < 0 ? f->alpha * expm1(x) : x);
}

static double celu(double x, const void *attrs)
{
    const activation *f = attrs;
    return x < 0 ? f->alpha * expm1(x / f->alpha) : x;
}

static double thresholded_relu(double x, const void *attrs)
{
    const activation *f = attrs;
    return x <= f->alpha ? 0 : x;
}

static double shrink(double x, const void *attrs)
{
    const activation *f = attrs;
    if (x < -f->alpha)
        return x + f->beta;
    return x <= f->alpha ? 0 : x - f->beta;
}

static double gelu(double x, const void *attrs)
{
    const activation *f = attrs;
    if (f->kind == ACTIVATION_GELU)
        return x / 2 * erfc(-x * M_SQRT1_2);
    return x * sigmoid(2 * sqrt(M_2_PI) * (x + 0.044715 * x * x * x));
}

/* ---- Kernels ---- */

static void activation_loop(const kernel_call *call, const broadcast_tile *tile)
{
    call->kernels->elementwise->activate(call->attrs, tile->inputs[0].data, tile->output, tile->columns);
}

static clika_status activation_run(kernel_call *call)
{
    enum { CYCLES_FOR_16 = 12 };
    if (call->inputs[0]->dtype != CLIKA_F32)
        return unary_run(call);
    for_each_tile(call, CYCLES_FOR_16, activation_loop);
    return CLIKA_OK;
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
    {"Elu", unary_run, .data = &(const unary_function){.vector = UNARY_ELU, .parameterized = elu}},
    {"Gelu", activation_run, .data = &(const unary_function){.parameterized = gelu}},
    {"HardSigmoid", activation_run, .data = &(const unary_function){.parameterized = hard_sigmoid}},
    {"HardSwish", activation_run, .data = &(const unary_function){hard_swish}},
    {"LeakyRelu", activation_run, .data = &(const unary_function){.parameterized = leaky_relu}},
    {"Mish", unary_run, .data = &(const unary_function){mish, UNARY_MISH}},
    {"Relu", activation_run, .data = &(const unary_function){relu, .integer = integer_relu}},
    {"Selu", unary_run, .data = &(const unary_function){.vector = UNARY_ELU, .parameterized = elu}},
    {"Shrink", unary_run, .data = &(const unary_function){.parameterized = shrink}},
    {"Sigmoid", activation_run, .data = &(const unary_function){sigmoid}},
    {"Softplus", unary_run, .data = &(const unary_function){softplus, UNARY_SOFTPLUS}},
    {"Softsign", unary_run, .data = &(const unary_function){softsign}},
    {"Swish", activation_run, .data = &(const unary_function){.parameterized = swish}},
    {"Tanh", activation_run, .data = &(const unary_function){tanh}},
    {"ThresholdedRelu", unary_run, .data = &(const unary_function){.parameterized = thresholded_relu}},
    {0},
};
