/* The micro-kernels of matrix products, as each instruction set supplies them. Most callers want the drivers in
 * kernels/products/gemm.h and kernels/products/packed.h. */
#pragma once

#include <stdbool.h>

#include "spec/lowering/epilogue.h"
#include "spec/lowering/weights.h"

/* What happens to the sums on their way out, while they are still in cache. {0} does nothing. */
typedef struct epilogue {
    epilogue_attrs steps;
    const float *bias;    /* one for each column, or NULL */
    const float *operand; /* rows x columns, if the steps have a join; it does not overlap the output */
    int64_t operand_stride;
    const float *scale; /* one for each column, or NULL; it comes between the bias and the steps */
} epilogue;

static inline epilogue epilogue_at(const epilogue *whole, int64_t row, int64_t column)
{
    epilogue part = *whole;
    if (part.bias)
        part.bias += column;
    if (part.scale)
        part.scale += column;
    if (part.steps.join != JOIN_NONE)
        part.operand += row * part.operand_stride + column;
    return part;
}

enum { TILE_ROWS = 6, MAX_PANEL_WIDTH = 64 };

/* c = epilogue(a b), or epilogue(c + a b), for one panel of b. Each output is one chain of fused multiply-adds, in
 * order of tap and depth. Strides and depth count 32-bit units: a float, or a pair of bf16. */
typedef struct panel_product {
    int64_t rows;    /* 1 or more; they are taken up to TILE_ROWS at a time */
    int64_t columns; /* 1 to panel_width */
    int64_t depth;   /* of one tap */

    const void *a; /* row i, step k is at i * a_stride + k * a_step */
    int64_t a_stride, a_step;
    const void *const *a_table; /* if set, row i of tap t starts at a_table[i * a_stride + t] + a_offset instead */
    int64_t taps, a_offset;     /* with a table */

    const void *b; /* a row for each tap and step, read in whole vectors: up to PANEL_ALIGNMENT - 1 past columns */
    int64_t b_stride;
    weight_format b_format; /* for stored_kernels, whose strides are half the width */
    const void *upcoming;   /* to bring into cache meanwhile, at an even pace */
    int64_t upcoming_bytes;

    float *c;
    int64_t c_stride;
    bool accumulate;
    epilogue epilogue; /* its pointers are at this panel's first row and column */
} panel_product;

typedef struct gemm_kernels {
    int64_t panel_width; /* a multiple of PANEL_ALIGNMENT */
    void (*multiply_panel)(const panel_product *product);

    /* Both write depth rows of round_up(columns, PANEL_ALIGNMENT) floats, padded with zeros. source may be unaligned.
     * Element (k, j) comes from k * stride + j, or for the transposed one, from j * stride + k. */
    void (*pack_panel)(const void *source, int64_t stride, int64_t depth, int64_t columns, float *panel);
    void (*pack_transposed_panel)(const void *source, int64_t stride, int64_t depth, int64_t columns, float *panel);

    /* sums[i] is the dot product of x with the row at rows + i * stride. */
    void (*dot_rows)(const float *x, const float *rows, int64_t stride, int64_t count, int64_t depth, float *sums);
} gemm_kernels;

/* For WEIGHTS_BF16, with the same panel width. Narrowing rounds to the nearest, and takes subnormals to 0. */
typedef struct bf16_kernels {
    void (*multiply_panel)(const panel_product *product);
    void (*narrow_row)(const float *from, int64_t count, void *to);
    /* Turns rows of an f32 panel into half as many rows of pairs. */
    void (*pair_rows)(const float *panel, int64_t depth, int64_t width, float *pairs);
} bf16_kernels;

/* For the stored formats, with the same panel width. Counts are multiples of PANEL_ALIGNMENT. */
typedef struct stored_kernels {
    void (*multiply_panel)(const panel_product *product);
    void (*narrow)(weight_format format, const float *from, int64_t count, uint16_t *to);
    void (*widen)(weight_format format, const uint16_t *from, int64_t count, float *to);
} stored_kernels;

enum { MAX_NIBBLE_ROWS = 4 };

/* For the 4-bit formats, with the same panel width. Both ways give the same bits. */
typedef struct nibble_kernels {
    void (*multiply_panel)(const panel_product *product); /* of up to MAX_NIBBLE_ROWS rows, with no table */
    void (*widen)(const panel_product *product, float *to);
} nibble_kernels;
