/* The tuned convolutions and pools: f32, channels last, over one or two axes. */
#pragma once

#include "kernels/kernel_set.h"
#include "kernels/window_routines.h"

/* What every method of clika.Conv starts from. */
typedef struct tuned_conv {
    kernel_call *call;
    const tuned_conv_attrs *attrs;
    int64_t batch;
    window_axis height, width;
    const float *input, *weights, *bias, *operand;
    const float *zeros; /* one input pixel */
    float *output;
} tuned_conv;

/* The input's pixel, or zeros where that is padding. */
static inline const float *input_pixel(const tuned_conv *conv, int64_t item, int64_t y, int64_t x)
{
    if ((uint64_t)y >= (uint64_t)conv->height.elements || (uint64_t)x >= (uint64_t)conv->width.elements)
        return conv->zeros;
    return conv->input + ((item * conv->height.elements + y) * conv->width.elements + x) * conv->attrs->input_channels;
}

clika_status tuned_conv_run(kernel_call *call);
scratch_need tuned_conv_scratch(const kernel_site *site);
clika_status channels_last_pool_run(kernel_call *call);
clika_status overlap_add_run(kernel_call *call);

/* kernels/winograd.c */
void winograd_convolve(const tuned_conv *conv);
int64_t winograd_scratch_bytes(const tuned_conv_attrs *attrs);
clika_status pack_winograd_run(kernel_call *call);
