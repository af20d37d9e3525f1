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
 * order of tap and depth. Strides count 32-bit units, and depth counts the steps of b's weight_layout. */
typedef struct panel_product {
    int64_t rows;    /* 1 or more; they are taken up to TILE_ROWS at a time */
    int64_t columns; /* 1 to panel_width */
    int64_t depth;   /* of one tap */

    const void *a; /* row i, step k is at i * a_stride + k * a_step */
    int64_t a_stride, a_step;
    const void *const *a_table; /* if set, row i of tap t starts at a_table[i * a_stride + t] + a_offset instead */
    int64_t taps, a_offset;     /* with a table */

    const void *b;    /* it is read in whole vectors: up to PANEL_ALIGNMENT - 1 past columns */
    int64_t b_stride; /* of packed weights, the panel's padded width */
    weight_format b_format;
    const void *upcoming; /* to bring into cache meanwhile, at an even pace */
    int64_t upcoming_bytes;

    float *c;
    int64_t c_stride;
    bool accumulate;
    epilogue epilogue; /* its pointers are at this panel's first row and column */
} panel_product;

/* Up to count of its columns, for weights in which a unit belongs to one column. */
static inline panel_product panel_columns_at(const panel_product *whole, int64_t column, int64_t count)
{
    panel_product part = *whole;
    part.columns = min_i64(count, whole->columns - column);
    part.b = (const float *)whole->b + column;
    part.c += column;
    part.epilogue = epilogue_at(&whole->epilogue, 0, column);
    return part;
}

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

struct integer_panel;

/* How one instruction set packs and multiplies a weight_format, in panels as wide as gemm_kernels has them. */
typedef struct weight_kernels {
    /* Turns rows of an f32 panel into whole groups, of which the last may lack rows. NULL for f32 itself, and where
     * a file's own codes are packed, by an operator of their own. */
    void (*pack)(weight_format format, const float *rows, int64_t depth, int64_t width, void *to);
    /* Turns floats of a into the steps that multiply_panel reads, as they come. NULL where it reads f32. */
    void (*narrow_row)(const float *from, int64_t count, void *to);
    void (*multiply_panel)(const panel_product *product);

    /* If set, a product of more than max_rows rows has b written out as f32, which gives the same bits, and then the
     * rows share that copy. It uses the scratch that narrow_row would. */
    void (*widen)(const panel_product *product, float *to);
    int64_t max_rows;

    /* In place of all those, where a holds codes too. */
    void (*multiply_codes)(const struct integer_panel *panel);
    /* If set, multiply_codes is faster on many rows once this has filled in integer_panel.survey. */
    void (*survey_codes)(const struct integer_panel *panel);
    /* Set where products of 16-bit numbers are nearly as fast as those of bytes. */
    const struct code_tile_routines *code_tiles;
} weight_kernels;
