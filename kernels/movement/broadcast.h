/* Walks the first output of an elementwise operator together with the inputs that broadcast to it. */
#pragma once

#include "kernels/kernel.h"
#include "spec/lowering/formula.h"

enum { MAX_TILE_OPERANDS = MAX_FORMULA_INPUTS };

/* Steps are in elements. */
typedef struct tile_operand {
    const void *data;
    int64_t step;     /* from column to column: 1, or 0 where it is broadcast */
    int64_t row_step; /* from row to row */
} tile_operand;

/* A dense stretch of the output. The operand of a unary operator always has a step of 1. */
typedef struct broadcast_tile {
    int64_t rows, columns;
    tile_operand inputs[MAX_TILE_OPERANDS];
    void *output;
} broadcast_tile;

/* Where a row starts, for elements of this many bytes. */
static inline const void *operand_row(const broadcast_tile *tile, int32_t input, int64_t row, int64_t size)
{
    return (const char *)tile->inputs[input].data + row * tile->inputs[input].row_step * size;
}

static inline void *output_row(const broadcast_tile *tile, int64_t row, int64_t size)
{
    return (char *)tile->output + row * tile->columns * size;
}

typedef void (*tile_loop)(const kernel_call *call, const broadcast_tile *tile);

/* Covers the output with tiles, on several threads if that pays. cost is roughly the CPU cycles of 16 elements. */
void for_each_tile(const kernel_call *call, int64_t cost, tile_loop loop);

/* The same for a loop that takes one row of up to three inputs at a time, and only these types; 0 is whichever a tensor
 * has. Tensors of other types are converted, a block at a time. */
void for_each_row(const kernel_call *call, int64_t cost, clika_dtype input_dtype, clika_dtype output_dtype,
                  tile_loop loop);
