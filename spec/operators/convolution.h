/* Convolutions. */
#pragma once

#include "spec/lowering/epilogue.h"
#include "spec/lowering/weights.h"
#include "spec/lowering/winograd.h"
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
    CONV_INDIRECT,      /* clika.PackWeights of [groups, taps * inputs, outputs] */
    CONV_DEPTHWISE,     /* [taps, channels] */
    CONV_NARROW_GROUPS, /* as CONV_INDIRECT, in matrices of PANEL_ALIGNMENT columns: one for joined_groups, or two for a
                           group */
    CONV_FEW_OUTPUTS,   /* [outputs, taps, inputs] */
    CONV_WINOGRAD,      /* clika.PackWinograd, and at CONV_PLAIN_WEIGHTS the weights as Conv has them */
    CONV_PATCHES,       /* as CONV_INDIRECT, for one group and a window that is not dilated along the width */
    CONV_SPREAD, /* transposed, with windows edge to edge: clika.PackWeights of [rows of taps, inputs, taps * outputs].
                    The bias is repeated for each tap of a row */
} conv_method;

/* How many groups with so many inputs and outputs each fit in PANEL_ALIGNMENT columns: a power of two. */
static inline int64_t joined_groups(int64_t inputs, int64_t outputs)
{
    int64_t joined = 1;
    while (2 * joined * max_i64(inputs, outputs) <= PANEL_ALIGNMENT)
        joined *= 2;
    return joined;
}

enum { CONV_PLAIN_WEIGHTS = PRODUCT_INPUT_COUNT };

/* clika.Conv(x, weights, bias?, _, operand?, plain?) is the epilogue of a channels-last convolution over one or two
 * axes. */
typedef struct tuned_conv_attrs {
    conv_attrs conv;
    int64_t input_channels, output_channels;
    conv_method method;
    weight_format format;
    epilogue_attrs epilogue;
    winograd_form form; /* these two for CONV_WINOGRAD */
    activation before;  /* of x: none, Relu, or LeakyRelu with a slope from 0 to 1 */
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

/* clika.Pointwise takes blocks of a picture's pixels through up to three steps while they are in cache: a gate
 * [batch, 1, 1, channels] that multiplies them, a clika.Dense, and another. A first product that is absent has no
 * columns. Only the last one can have an operand. */
typedef struct pointwise_attrs {
    dense_attrs first, last;
} pointwise_attrs;

/* Each product has weights, and then a bias and a scale that may be absent. */
enum {
    POINTWISE_INPUT,
    POINTWISE_LAST,
    POINTWISE_OPERAND = POINTWISE_LAST + 3,
    POINTWISE_FIRST,
    POINTWISE_GATE = POINTWISE_FIRST + 3,
    POINTWISE_INPUT_COUNT
};

/* clika.PackWinograd(w) takes Conv's weights to one packed matrix for each point of a tile and each group. Its rows run
 * over the window's segments, and then the inputs. With several groups, there is one segment. */
typedef struct pack_winograd_attrs {
    winograd_form form;
    int64_t groups;
} pack_winograd_attrs;

static inline int64_t kernel_taps(const window_attrs *attrs)
{
    return attrs->kernel.at[0] * listed_or(&attrs->kernel, 1, 1);
}

/* clika.OverlapAdd(x, _, bias?, _, operand?) finishes a channels-last ConvTranspose over one or two axes: x holds
 * taps * channels products for each position, and each element is the epilogue of the sum of those that fall on it. */
typedef struct overlap_add_attrs {
    window_attrs window;
    epilogue_attrs epilogue;
} overlap_add_attrs;
