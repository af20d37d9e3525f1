/* Quantized tensors, and the operators that compute on them. */
#pragma once

#include "spec/operators/pooling.h"
#include "spec/operators/products.h"

#define TYPES_BYTE (TYPE(U8) | TYPE(I8))

/* Of QuantizeLinear and DequantizeLinear. */
typedef struct quantize_attrs {
    int64_t axis;
    int64_t block_size;    /* 0: one scale for the tensor, or for each index along the axis */
    clika_dtype output;    /* 0: as the inputs imply */
    clika_dtype precision; /* of the division; 0 likewise */
    int32_t overflows;     /* saturate = 0 */
} quantize_attrs;

enum { QUANTIZE_INPUT, QUANTIZE_SCALE, QUANTIZE_ZERO };

/* Of QLinearAveragePool and QLinearGlobalAveragePool. */
typedef struct quantized_pool_attrs {
    pool_attrs pool;
    int32_t channels_last;
} quantized_pool_attrs;

typedef struct gather_quantized_attrs {
    int64_t gather_axis, quantize_axis, bits;
    int64_t block_size; /* 0: the whole axis */
} gather_quantized_attrs;

/* Of MatMulNBits, and of clika.SplitBytes(x), which gives each code in the bytes of x a byte of its own. */
typedef struct low_bit_attrs {
    int64_t bits, block_size, depth, columns;
    int64_t accuracy_level; /* the narrowest type that the other factor may be rounded to */
} low_bit_attrs;

enum { ACCURACY_INT8 = 4 };

/* Of MatMulBnb4, whose codes stand for the 4-bit floats of bitsandbytes. */
typedef struct float_code_attrs {
    int64_t block_size, depth, columns;
    bool normal_floats; /* NF4, and not FP4 */
    bool transposed;    /* the product is with the transpose of the weights, which are [columns, depth] */
} float_code_attrs;

/* A u8 stands for (code - zero) * scale. These are the attributes of clika.Quantize and clika.Dequantize, the forms
 * that rewrites meet. Codes of i8 reach them through clika.FlipSign, which adds 128 to an i8 or takes it from a u8. */
typedef struct byte_coding {
    float scale;
    int32_t zero;
} byte_coding;
