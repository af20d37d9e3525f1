/* What the micro-kernel of clika.IntegerProduct, weight_kernels.multiply_codes, is given. */
#pragma once

#include "kernels/routines/gemm_kernels.h"
#include "spec/operators/integer_products.h"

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
    const uint8_t *peaks;     /* the largest code of any row at each depth; or NULL */

    const void *weights;
    const void *upcoming; /* as many bytes as the panel has are brought into cache from here; or NULL */
    const void *operand;  /* or NULL; it and the output are at the first row and column */
    void *output;
} integer_panel;
