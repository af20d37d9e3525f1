/* Vector loops over the channels of channels-last pixels: kernel_set.windows. */
#pragma once

#include "spec/operators/convolution.h"

/* The outputs that a depthwise convolution keeps in registers. */
enum { DEPTHWISE_BLOCK = 7 };

typedef struct depthwise_rows {
    window_axis height, width;
    int64_t channels;
    const float *weights; /* [taps][channels] */
    const float *bias;    /* or NULL */
    const float *zeros;   /* one pixel */
    activation activation;
} depthwise_rows;

/* The pointers of scratch that depthwise_row needs. */
static inline int64_t depthwise_table_size(int64_t taps)
{
    return taps * (2 * DEPTHWISE_BLOCK + 1);
}

/* rows x columns pixels. Steps are in floats. */
typedef struct pixel_grid {
    const float *first;
    int64_t rows, columns, row_step, column_step;
    int64_t channels;
} pixel_grid;

typedef struct window_routines {
    /* One row of outputs. input_rows has a row for each vertical tap, or NULL where that is padding. */
    void (*depthwise_row)(const depthwise_rows *job, const float *const *input_rows, float *output,
                          const float **table);

    void (*max_of_grid)(const pixel_grid *grid, float *output);
    /* output = sum * scale + bias, which may be NULL */
    void (*sum_of_grid)(const pixel_grid *grid, float scale, const float *bias, float *output);

    const struct winograd_routines *winograd;
} window_routines;
