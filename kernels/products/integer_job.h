/* One call of clika.IntegerProduct, as both of its methods see it. */
#pragma once

#include "kernels/products/code_packing.h"
#include "kernels/routines/integer_kernels.h"
#include "kernels/windows/picture.h"

typedef struct integer_job {
    const kernel_call *call;
    const integer_product_attrs *attrs;
    uint32_t input_zero;
    const weight_kernels *kernels;
    picture in;
    int64_t taps, tap_columns; /* pointers for a window, and for one row of it */
} integer_job;

/* Fills in what depends on the columns: the weights, the numbers for each column, and the place in the output. */
panel_place aim_at_panel(const integer_job *job, int64_t index, int64_t first_row, integer_panel *panel);
