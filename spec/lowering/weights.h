/* The formats of packed weights: what graphs and kernels must agree on. kernels/products/packed.h has their panels, and
 * kernel_set.weights the kernels of each format. */
#pragma once

#include "spec/base/integers.h"

typedef enum weight_format {
    WEIGHTS_F32,
    WEIGHTS_BF16, /* pairs of rows; the other factor is rounded to bf16 too, and sums are f32 */
    /* Plain rows of 16 bits, which halve the memory and its traffic. Widened for use, they give the bits of f32. */
    WEIGHTS_STORED_F16,
    WEIGHTS_STORED_BF16,
    /* Each group has a row of scales, in the second a row of offsets, and then signed 4-bit codes, eight rows to a
     * unit. A weight is code * scale + offset. */
    WEIGHTS_NIBBLES,
    WEIGHTS_OFFSET_NIBBLES,
    /* The same with signed 8-bit codes, four rows to a unit. */
    WEIGHTS_SCALED_BYTES,
    WEIGHTS_OFFSET_BYTES,
    /* For these four, the other factor is rounded to blocks of 8-bit codes: see kernels/routines/block_codes.h. */
    WEIGHTS_NIBBLES_BY_BYTES, /* groups as above, of unsigned codes */
    WEIGHTS_OFFSET_NIBBLES_BY_BYTES,
    WEIGHTS_NIBBLE_BLOCKS, /* rounded from floats: two groups follow one row with both their scales, in bf16 */
    WEIGHTS_BYTE_BLOCKS,   /* rounded from floats: a row of scales, and then a block's codes */
    WEIGHTS_BYTES, /* quads of i8, and below them the sum of each column; the other factor is u8, and sums are i32 */
    WEIGHT_FORMAT_COUNT
} weight_format;

enum {
    PANEL_ALIGNMENT = 16, /* columns are padded to a multiple of this, on every instruction set */
    MAX_TAPS = 1024,      /* in the window of a convolution with packed weights */
    MAX_GROUP_DEPTH = 64, /* a multiple of every format's group_depth */
    QUAD = 4,             /* bytes that one lane multiplies and sums at once */
    NIBBLE_GROUP = 32,
    NIBBLES_PER_UNIT = 8,
    NIBBLE_CODE_UNITS = NIBBLE_GROUP / NIBBLES_PER_UNIT,
    BYTE_CODE_UNITS = NIBBLE_GROUP / QUAD,
    BYTE_BLOCK = 64,
    BYTE_STEP_UNITS = 3 + BYTE_BLOCK / QUAD,
    NIBBLE_STEP_UNITS = 4 + NIBBLE_GROUP / QUAD,
};

/* Sizes are in units of 32 bits, and depths are powers of two. */
typedef struct weight_layout {
    const char *name;                 /* as profiles show it */
    int64_t group_depth, group_units; /* each group of so many weights of a column takes so many units */
    int64_t step_depth, step_units;   /* likewise for a row of the other factor, as the micro-kernel reads it */
    int64_t footer_units;             /* below a column's last group */
    int64_t code_bits, header_units;  /* where a group keeps a file's own codes, below a scale and perhaps an offset */
} weight_layout;

static inline const weight_layout *layout_of_weights(weight_format format)
{
    static const weight_layout layouts[WEIGHT_FORMAT_COUNT] = {
        [WEIGHTS_F32] = {"packed", 1, 1, 1, 1},
        [WEIGHTS_BF16] = {"bf16 dot", 2, 1, 2, 1},
        [WEIGHTS_STORED_F16] = {"f16 weights", 2, 1, 1, 1},
        [WEIGHTS_STORED_BF16] = {"bf16 weights", 2, 1, 1, 1},
        [WEIGHTS_NIBBLES] = {"4-bit weights", NIBBLE_GROUP, 1 + NIBBLE_CODE_UNITS, 1, 1, 0, 4, 1},
        [WEIGHTS_OFFSET_NIBBLES] = {"4-bit weights", NIBBLE_GROUP, 2 + NIBBLE_CODE_UNITS, 1, 1, 0, 4, 2},
        [WEIGHTS_SCALED_BYTES] = {"8-bit weights", NIBBLE_GROUP, 1 + BYTE_CODE_UNITS, 1, 1, 0, 8, 1},
        [WEIGHTS_OFFSET_BYTES] = {"8-bit weights", NIBBLE_GROUP, 2 + BYTE_CODE_UNITS, 1, 1, 0, 8, 2},
        [WEIGHTS_NIBBLES_BY_BYTES] = {"int4", NIBBLE_GROUP, 1 + NIBBLE_CODE_UNITS, NIBBLE_GROUP, NIBBLE_STEP_UNITS, 0,
                                      4, 1},
        [WEIGHTS_OFFSET_NIBBLES_BY_BYTES] = {"int4", NIBBLE_GROUP, 2 + NIBBLE_CODE_UNITS, NIBBLE_GROUP,
                                             NIBBLE_STEP_UNITS, 0, 4, 2},
        [WEIGHTS_NIBBLE_BLOCKS] = {"int4", BYTE_BLOCK, 1 + 2 * NIBBLE_CODE_UNITS, NIBBLE_GROUP, NIBBLE_STEP_UNITS},
        [WEIGHTS_BYTE_BLOCKS] = {"int8", BYTE_BLOCK, 1 + BYTE_BLOCK / QUAD, BYTE_BLOCK, BYTE_STEP_UNITS},
        [WEIGHTS_BYTES] = {"8-bit", QUAD, 1, QUAD, 1, .footer_units = 1},
    };
    return &layouts[format];
}

/* How many units hold a column of this many weights. */
static inline int64_t packed_depth(weight_format format, int64_t depth)
{
    const weight_layout *layout = layout_of_weights(format);
    return ceil_div(depth, layout->group_depth) * layout->group_units + layout->footer_units;
}
