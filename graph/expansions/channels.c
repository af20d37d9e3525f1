/* Operators over whole channels, as reductions and arithmetic. None of them needs to know its input's rank. */
#include <string.h>

#include "graph/builder/builder.h"
#include "graph/builder/expansion.h"
#include "spec/lowering/activation.h"
#include "spec/operators/convolution.h"
#include "spec/operators/movement.h"
#include "spec/operators/pooling.h"
#include "spec/operators/reductions.h"

/* 2, 3 and so on, up to the last axis. */
static value *spatial_axes(builder *b, value *x)
{
    value *rank = BUILD(b, "Size", BUILD(b, "Shape", x));
    return BUILD(b, "Range", build_scalar(b, CLIKA_I64, 2), rank, build_scalar(b, CLIKA_I64, 1));
}

static value *reduce_channels(builder *b, const char *op, value *x)
{
    reduce_attrs attrs = {.keep_dims = true, .noop_with_empty_axes = true};
    return BUILD_WITH(b, op, &attrs, x, spatial_axes(b, x));
}

static void expand_global_pool(builder *b, const expansion_call *call)
{
    call->outputs[0] = reduce_channels(b, call->row_data, call->inputs[0]);
}

static void expand_global_lp_pool(builder *b, const expansion_call *call)
{
    double power = ((const pool_attrs *)call->attrs)->power;
    clika_dtype dtype = call->inputs[0]->type.dtype;
    clika_dtype wide = dtype_at_least_f32(dtype);
    value *terms = BUILD(b, "Pow", BUILD(b, "Abs", build_cast(b, call->inputs[0], wide)), build_scalar(b, wide, power));
    value *root = BUILD(b, "Pow", reduce_channels(b, "ReduceSum", terms), build_scalar(b, wide, 1 / power));
    call->outputs[0] = build_cast(b, root, dtype);
}

/* ---- BatchNormalization ---- */

/* A vector, shaped to broadcast along x's channels. */
static value *along_channels(builder *b, value *vector, value *x)
{
    value *ones = BUILD(b, "Expand", BUILD_INTS(b, 1), BUILD(b, "Shape", spatial_axes(b, x)));
    return BUILD(b, "Reshape", vector, BUILD_WITH(b, "Concat", &(concat_attrs){0}, BUILD_INTS(b, -1), ones));
}

static value *batch_mean(builder *b, value *x)
{
    value *axes = BUILD_WITH(b, "Concat", &(concat_attrs){0}, BUILD_INTS(b, 0), spatial_axes(b, x));
    return BUILD_WITH(b, "ReduceMean", &(reduce_attrs){.keep_dims = false}, x, axes);
}

static value *running_average(builder *b, value *running, value *current, float momentum)
{
    clika_dtype wide = current->type.dtype;
    value *kept = BUILD(b, "Mul", build_cast(b, running, wide), build_scalar(b, wide, momentum));
    value *sum = BUILD(b, "Add", kept, BUILD(b, "Mul", current, build_scalar(b, wide, 1 - momentum)));
    return build_cast(b, sum, running->type.dtype);
}

/* One Mul and one Add, which fold into the weights of a convolution before them. */
static void expand_batch_norm(builder *b, const expansion_call *call)
{
    const batch_norm_attrs *attrs = call->attrs;
    clika_dtype dtype = call->inputs[0]->type.dtype;
    clika_dtype wide = dtype_at_least_f32(dtype);
    value *x = build_widening_cast(b, call->inputs[0], wide);
    value *mean = build_cast(b, call->inputs[3], wide);
    value *variance = build_cast(b, call->inputs[4], wide);
    if (x->type.rank > 1 && mean->type.rank > 0)
        builder_require(b, extent_equal(x->type.shape[1], mean->type.shape[0]),
                        "the input has {} channels, and the parameters {}", x->type.shape[1], mean->type.shape[0]);
    if (attrs->training) {
        mean = batch_mean(b, x);
        value *centred = BUILD(b, "Sub", x, along_channels(b, mean, x));
        variance = batch_mean(b, BUILD(b, "Mul", centred, centred));
        call->outputs[1] = running_average(b, call->inputs[3], mean, attrs->momentum);
        call->outputs[2] = running_average(b, call->inputs[4], variance, attrs->momentum);
    }
    value *deviation = BUILD(b, "Sqrt", BUILD(b, "Add", variance, build_scalar(b, wide, attrs->epsilon)));
    if (attrs->training && call->output_count > 3) {
        /* ONNX leaves open what the saved variance is. ONNX Runtime gives the inverse of the deviation. */
        call->outputs[3] = build_cast(b, mean, call->inputs[3]->type.dtype);
        call->outputs[4] = build_cast(b, BUILD(b, "Reciprocal", deviation), call->inputs[4]->type.dtype);
    }
    value *scale = BUILD(b, "Div", build_cast(b, call->inputs[1], wide), deviation);
    value *shift = BUILD(b, "Sub", build_cast(b, call->inputs[2], wide), BUILD(b, "Mul", mean, scale));
    if (!attrs->per_element || scale->type.rank == 1) {
        scale = along_channels(b, scale, x);
        shift = along_channels(b, shift, x);
    }
    call->outputs[0] = build_widening_cast(b, BUILD(b, "Add", BUILD(b, "Mul", x, scale), shift), dtype);
}

/* ---- com.microsoft.FusedConv ---- */

static void expand_fused_conv(builder *b, const expansion_call *call)
{
    const fused_conv_attrs *attrs = call->attrs;
    value *y = build_value(b, "Conv", &attrs->conv, call->inputs, 3);
    if (call->inputs[3])
        y = BUILD(b, "Add", y, call->inputs[3]);

    const char *name = attrs->activation;
    clika_dtype dtype = y->type.dtype;
    if (strcmp(name, "Clip") == 0)
        y = BUILD(b, "Clip", y, build_scalar(b, dtype, attrs->parameters[0]),
                  build_scalar(b, dtype, attrs->parameters[1]));
    else if (strcmp(name, "LeakyRelu") == 0)
        y = BUILD_WITH(b, name, (&(activation){ACTIVATION_LEAKY_RELU, attrs->parameters[0]}), y);
    else if (strcmp(name, "HardSigmoid") == 0)
        y = BUILD_WITH(b, name, (&(activation){ACTIVATION_HARD_SIGMOID, attrs->parameters[0], attrs->parameters[1]}),
                       y);
    else if (strcmp(name, "Relu") == 0 || strcmp(name, "HardSwish") == 0 || strcmp(name, "Sigmoid") == 0 ||
             strcmp(name, "Tanh") == 0)
        y = BUILD(b, name, y);
    else if (name[0])
        builder_fail(b, CLIKA_UNSUPPORTED, "the activation \"%s\" is not supported", name);
    call->outputs[0] = y;
}

const expansion channel_expansions[] = {
    {"BatchNormalization", expand_batch_norm},      {"GlobalAveragePool", expand_global_pool, "ReduceMean"},
    {"GlobalLpPool", expand_global_lp_pool},        {"GlobalMaxPool", expand_global_pool, "ReduceMax"},
    {"com.microsoft.FusedConv", expand_fused_conv}, {0},
};
