/* Products of quantized weights, for the tuned kernels. Only the graph builds these, on weights that it has checked. */
#pragma once

#include "spec/operators/quantization.h"

/* clika.IntegerProduct(x, packed, bias?, scale?, operand?, x_zero?, weight_zeros?) multiplies u8 rows by i8 weights,
 * with exact i32 sums. weight_zeros, scale and bias have one element, or one for each column.
 * Unless the output is i32, these steps follow: sums * scale + bias; rounding; + operand; activation.
 *
 * clika.PackBytes(w), with pack_weights_attrs, lays them out as WEIGHTS_BYTES. Depths and channels are whole quads. */
typedef struct integer_product_attrs {
    int64_t depth, columns;
    window_attrs window; /* with a kernel, x is channels last and each row is what the window covers */
    clika_dtype output;  /* i32, f32 or u8 */
    epilogue_attrs epilogue;
    byte_coding rounding; /* to these codes and back, unless its scale is 0 */
    byte_coding operand;  /* likewise, the operand is u8 and not f32 */
    byte_coding result;   /* of a u8 output; the activation then only clamps */
} integer_product_attrs;

enum { INTEGER_INPUT_ZERO = PRODUCT_INPUT_COUNT, INTEGER_WEIGHT_ZEROS };

static inline bool activation_only_clamps(activation function)
{
    return function.kind == ACTIVATION_NONE || function.kind == ACTIVATION_RELU || function.kind == ACTIVATION_CLIP;
}

/* clika.PackNibbles(codes, scales, zero_points?), with pack_weights_attrs, lays out MatMulNBits' weights for
 * clika.Dense. codes is u8 [columns, depth / 2], and the others are f32 [columns, blocks]. */
