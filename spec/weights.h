/* What graphs and kernels must agree on about packed weights. kernels/packed.h has the layout. */
#pragma once

#include "spec/integers.h"

typedef enum weight_format {
    WEIGHTS_F32,
    WEIGHTS_BF16, /* the other factor is rounded to bf16 too, and sums are f32 */
    /* These two halve the memory and its traffic. They are widened for use, and give the bits that f32 would. */
    WEIGHTS_STORED_F16,
    WEIGHTS_STORED_BF16,
} weight_format;

/* Columns are padded to a multiple of this, on every instruction set. */
enum { PANEL_ALIGNMENT = 16 };

/* How many rows of 32-bit units hold this many rows of weights. */
static inline int64_t packed_depth(weight_format format, int64_t depth)
{
    return format == WEIGHTS_F32 ? depth : ceil_div(depth, 2);
}
