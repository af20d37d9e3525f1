/* Products of quantized weights, for the tuned kernels. Only the graph builds these, on weights that it has checked. */
#pragma once

#include "spec/operators/quantization.h"

/* clika.IntegerProduct(x, packed, bias?, scale?, operand?, x_zero?, weight_zeros?) multiplies u8 rows by i8 weights,
 * with exact i32 sums. weight_zeros, scale and bias have one element, or one for each column.
 * Unless the output is i32, these steps follow: sums * scale + bias; rounding; + operand; activation.
 *
 * Depths and channels are whole quads, unless it is depthwise. */
typedef struct integer_product_attrs {
    int64_t depth, columns;
    int64_t groups;    /* each has its share of the channels and of the columns; depth is that of one */
    int64_t depthwise; /* there is one group, in which each column reads only its own channel; depth counts the taps */
    window_attrs window; /* with a kernel, x is channels last and each row is what the window covers */
    clika_dtype output;  /* i32, f32 or u8 */
    epilogue_attrs epilogue;
    byte_coding rounding; /* to these codes and back, unless its scale is 0 */
    byte_coding operand;  /* likewise, the operand is u8 and not f32 */
    byte_coding result;   /* of a u8 output; the activation then only clamps */
} integer_product_attrs;

/* clika.PackBytes(w) lays its weights out as WEIGHTS_BYTES, each group by itself. */
typedef struct pack_bytes_attrs {
    int64_t groups;
    int64_t transposed; /* w is [columns, depth] */
} pack_bytes_attrs;

enum { MAX_DEPTHWISE_TAPS = 64 };

enum { INTEGER_INPUT_ZERO = PRODUCT_INPUT_COUNT, INTEGER_WEIGHT_ZEROS };

static inline bool activation_only_clamps(activation function)
{
    return function.kind == ACTIVATION_NONE || function.kind == ACTIVATION_RELU || function.kind == ACTIVATION_CLIP;
}

/* clika.PackCodes(codes, scales, zero_points?) lays out a file's own codes for clika.Dense. codes is u8 [columns,
 * bytes], and holds unsigned numbers; the others are f32 [columns, blocks]. Without zero points, the middle code is
 * zero. */
typedef struct pack_codes_attrs {
    weight_format format;
    int32_t given_bits;        /* that each code takes up: the format's, or 8 */
    int64_t depth, block_size; /* multiples of NIBBLE_GROUP */
} pack_codes_attrs;

/* clika.GatherPacked(packed, indices) is Gather from a table [rows, depth], which was packed transposed as
 * WEIGHTS_BYTE_BLOCKS. A product can so share it. */
typedef struct packed_table_attrs {
    int64_t rows, depth;
} packed_table_attrs;
