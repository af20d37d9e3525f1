/* What graphs and kernels must agree on about packed weights. kernels/products/packed.h has the layout. */
#pragma once

#include <stdbool.h>

#include "spec/base/integers.h"

typedef enum weight_format {
    WEIGHTS_F32,
    WEIGHTS_BF16, /* the other factor is rounded to bf16 too, and sums are f32 */
    /* These two halve the memory and its traffic. They are widened for use, and give the bits that f32 would. */
    WEIGHTS_STORED_F16,
    WEIGHTS_STORED_BF16,
    /* Groups of NIBBLE_GROUP rows: a row of scales, in the second a row of offsets, and then signed 4-bit codes, eight
     * rows to a unit. A weight is code * scale + offset. */
    WEIGHTS_NIBBLES,
    WEIGHTS_OFFSET_NIBBLES,
} weight_format;

/* Columns are padded to a multiple of this, on every instruction set. */
enum { PANEL_ALIGNMENT = 16 };

/* The most taps in the window of a convolution with packed weights. */
enum { MAX_TAPS = 1024 };

enum { NIBBLE_GROUP = 32, NIBBLES_PER_UNIT = 8 };

static inline bool holds_nibbles(weight_format format)
{
    return format == WEIGHTS_NIBBLES || format == WEIGHTS_OFFSET_NIBBLES;
}

/* The rows of a group that come before its codes. */
static inline int64_t nibble_header_rows(weight_format format)
{
    return format == WEIGHTS_OFFSET_NIBBLES ? 2 : 1;
}

/* How many rows of 32-bit units hold this many rows of weights. */
static inline int64_t packed_depth(weight_format format, int64_t depth)
{
    if (holds_nibbles(format))
        return depth / NIBBLE_GROUP * (nibble_header_rows(format) + NIBBLE_GROUP / NIBBLES_PER_UNIT);
    return format == WEIGHTS_F32 ? depth : ceil_div(depth, 2);
}
