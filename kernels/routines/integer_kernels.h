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
