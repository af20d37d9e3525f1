/* What the micro-kernel of clika.IntegerProduct, weight_kernels.multiply_codes, is given. */
#pragma once

#include "kernels/routines/gemm_kernels.h"
#include "spec/operators/integer_products.h"

/* A survey has these arrays, with a byte for each depth. All rows' codes lie within the radius of the centre. */
typedef enum survey_array { PEAK_CODES, CENTRE_CODES, CODE_RADII, SURVEY_ARRAYS } survey_array;

/* What weight_kernels.survey_codes has found in a block of rows, and what their panels may keep meanwhile. */
typedef struct code_survey {
    int64_t run_length;
    _Alignas(BUFFER_ALIGNMENT) char room[128 << 10];
    uint8_t arrays[];
} code_survey;

/* Some rows times one panel, which is as wide as gemm_kernels has them. */
typedef struct integer_panel {
    /* For each column; those past the last are 0. A sum starts from start - weight_zero * row_sum. */
    _Alignas(BUFFER_ALIGNMENT) uint32_t starts[MAX_PANEL_WIDTH];
    int32_t weight_zeros[MAX_PANEL_WIDTH];
    float scales[MAX_PANEL_WIDTH], biases[MAX_PANEL_WIDTH];

    const integer_product_attrs *attrs;
    int64_t rows, columns;
    const void *const *table; /* where each tap of each row starts */
    int64_t offset;           /* from there to the channels that this panel reads */
    int64_t taps, quads;      /* the quads of one tap */
    const uint32_t *row_sums; /* NULL when the weights have no zero points */
    code_survey *survey;      /* or NULL */

    const void *weights;
    const void *upcoming; /* as many bytes as the panel has are brought into cache from here; or NULL */
    const void *operand;  /* or NULL; it and the output are at the first row and column */
    void *output;
} integer_panel;

static inline uint8_t *surveyed_codes(const integer_panel *panel, survey_array which)
{
    return panel->survey->arrays + which * panel->taps * panel->quads * QUAD;
}

/* ---- Winograd's method for 3x3 windows, in tiles of 4x4 outputs. A unit is two 16-bit numbers. ---- */

enum {
    CODE_TILE_SIDE = 4,
    CODE_LINE_POINTS = CODE_TILE_SIDE + 2,
    CODE_TILE_POINTS = CODE_LINE_POINTS * CODE_LINE_POINTS,
    /* Sums come back in 26 bits, which hold 9 * 128 * 128 for each channel of this many quads. */
    MAX_EXACT_QUADS = 56,
    /* Codes are taken this much lower, so that they are as small as the weights. */
    MIDDLE_CODE = 128,
};

/* The outputs of a tile that lie within the picture. */
typedef struct code_tile_place {
    int64_t first_row, height, width;
} code_tile_place;

typedef struct code_tiles {
    int64_t count, picture_width;
    const code_tile_place *places;
    uint32_t *inputs;                     /* [point][tile][2 * quads] */
    int64_t input_stride, product_stride; /* from point to point */

    /* Room for one panel. */
    uint32_t *filters;  /* [CODE_LINE_POINTS][2 * quads, up to MAX_EXACT_QUADS][panel_width] */
    uint32_t *products; /* [point][tile][panel_width] */
    void *carried;      /* [tile][CODE_TILE_SIDE][TILE_ROWS][panel_width], if there are more quads */
} code_tiles;

typedef struct code_tile_routines {
    /* There is a pixel for each point. */
    void (*transform_codes)(const void *const *pixels, int64_t quads, uint32_t *inputs, int64_t input_stride);
    /* The panel has no table or rows, and its output is at row 0. */
    void (*multiply_tiles)(const integer_panel *panel, const code_tiles *tiles);
} code_tile_routines;
