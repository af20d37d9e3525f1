/* Convolutions. */
#pragma once

#include "spec/lowering/epilogue.h"
#include "spec/lowering/weights.h"
#include "spec/operators/quantization.h"
#include "spec/operators/window.h"

/* Of Conv and ConvTranspose. */
typedef struct conv_attrs {
    window_attrs window;
    int64_t groups;
} conv_attrs;

void conv_read(attribute_reader *reader, void *attrs);
/* Checks Conv's input 0 against weights and a bias at these inputs, and sets output 0. */
clika_status conv_output(shape_context *cx, const conv_attrs *attrs, int32_t weights, int32_t bias);

typedef struct fused_conv_attrs {
    conv_attrs conv;
    const char *activation;
    float parameters[2];
} fused_conv_attrs;

/* How clika.Conv computes, which decides the layout of its weights. */
typedef enum conv_method {
    CONV_INDIRECT,   /* clika.PackWeights of [groups, taps * inputs, outputs] */
    CONV_DEPTHWISE,  /* [taps, channels] */
    CONV_WINOGRAD_2, /* clika.PackWinograd, for tiles of 2 by 2 outputs */
    CONV_WINOGRAD_4,
} conv_method;

/* clika.Conv(x, weights, bias?, _, operand?) is the epilogue of a channels-last convolution over one or two axes. */
typedef struct tuned_conv_attrs {
    conv_attrs conv;
    int64_t input_channels, output_channels;
    conv_method method;
    weight_format format;
    epilogue_attrs epilogue;
} tuned_conv_attrs;

/* clika.Separable is a depthwise clika.Conv over two axes, with a clika.Dense before it, after it or both. They take
 * turns on each row of the picture, so the wide tensors between them never leave the cache. A product that is absent
 * has no columns. Only the last one can have an operand. In place of a product, there may be a clika.Dequantize before
 * and a clika.Quantize after: then that coding has a scale. */
typedef struct separable_attrs {
    dense_attrs expand;
    tuned_conv_attrs depthwise;
    dense_attrs project;
    byte_coding input, output;
} separable_attrs;

/* Each of the three stages has weights, and then a bias that may be absent. */
enum {
    SEPARABLE_INPUT,
    SEPARABLE_DEPTHWISE,
    SEPARABLE_EXPAND = SEPARABLE_DEPTHWISE + 2,
    SEPARABLE_PROJECT = SEPARABLE_EXPAND + 2,
    SEPARABLE_OPERAND = SEPARABLE_PROJECT + 2,
    SEPARABLE_INPUT_COUNT
};

/* clika.PackWinograd(w) takes 3x3 weights [outputs, inputs, 3, 3] to one packed matrix for each point of a tile. */
typedef struct pack_winograd_attrs {
    conv_method method;
} pack_winograd_attrs;

/* The outputs along one side of a tile. It has 2 more points than that. */
static inline int64_t winograd_side(conv_method method)
{
    return method == CONV_WINOGRAD_4 ? 4 : 2;
}

static inline int64_t kernel_taps(const window_attrs *attrs)
{
    return attrs->kernel.at[0] * listed_or(&attrs->kernel, 1, 1);
}

/* clika.OverlapAdd(x, bias?), with window_attrs, finishes a channels-last ConvTranspose over one or two axes: x holds
 * taps * channels products for each position, and each element is the sum of those that fall on it. */
