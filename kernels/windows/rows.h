/* The convolutions that go a row of outputs at a time: depthwise, of narrow groups, and to a few outputs. */
#pragma once

#include "kernels/windows/channels_last.h"

typedef struct row_plan {
    const kernel_set *kernels;
    row_convolution job;
    row_routine *routine;
    epilogue_attrs late_steps; /* those that the routine leaves undone */
} row_plan;

/* Reads nothing of conv's tensors but their geometry, weights and bias. */
row_plan plan_rows(const tuned_conv *conv);
/* operand is that of the whole row, or NULL. */
void convolve_span(const row_plan *plan, const row_span *span, const float *operand);

/* The scratch of each worker: the pointers to the rows under the window, and then a row_span's table. */
int64_t row_pointer_bytes(const tuned_conv_attrs *attrs);
void convolve_by_rows(const tuned_conv *conv);

/* Takes stored sums through an epilogue's steps. */
void finish_run(const kernel_set *kernels, const epilogue_attrs *steps, const float *operand, float *sums,
                int64_t count);
