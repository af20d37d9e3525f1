/* The tuned convolutions and pools: f32, channels last, over one or two axes. */
#pragma once

#include "kernels/kernel_set.h"
#include "kernels/routines/window_routines.h"
#include "kernels/windows/picture.h"

/* What every method of clika.Conv starts from. */
typedef struct tuned_conv {
    kernel_call *call;
    const tuned_conv_attrs *attrs;
    int64_t batch;
    picture in;
    const float *weights, *bias, *operand;
    float *output;
} tuned_conv;

/* Where a pixel starts in the output, and in the operand. */
static inline int64_t output_offset(const tuned_conv *conv, int64_t item, int64_t y, int64_t x)
{
    return ((item * conv->in.height.positions + y) * conv->in.width.positions + x) * conv->attrs->output_channels;
}

static inline int64_t output_pixels(const tuned_conv *conv)
{
    return conv->batch * conv->in.height.positions * conv->in.width.positions;
}

clika_status tuned_conv_run(kernel_call *call);
scratch_need tuned_conv_scratch(const kernel_site *site);

/* kernels/windows/patches.c */
void convolve_patches(const tuned_conv *conv);
int64_t patch_scratch_bytes(const tuned_conv_attrs *attrs);

/* kernels/windows/spread.c */
void spread_pixels(const tuned_conv *conv);

/* kernels/windows/pixel_grids.c */
clika_status channels_last_pool_run(kernel_call *call);
clika_status overlap_add_run(kernel_call *call);

/* kernels/windows/pointwise.c */
clika_status pointwise_run(kernel_call *call);
scratch_need pointwise_scratch(const kernel_site *site);

/* kernels/windows/separable.c */
clika_status separable_run(kernel_call *call);
scratch_need separable_scratch(const kernel_site *site);
