/* Vector loops over the channels of channels-last pixels: kernel_set.windows. */
#pragma once

#include "kernels/routines/gemm_kernels.h"
#include "spec/operators/convolution.h"

/* The outputs along a row that are kept in registers. */
enum { ROW_BLOCK = 7 };

/* A convolution that goes a row of outputs at a time. conv_method has the layouts of its weights. */
typedef struct row_convolution {
    window_axis height, width;
    int64_t input_channels, output_channels;
    const float *weights;
    int64_t tap_stride; /* in floats, from the weights of one tap to the next */
    const float *bias;  /* or NULL */
    const float *zeros; /* one pixel */
    bool clamps;        /* never with few outputs */
    float low, high;

    /* For narrow groups. */
    int64_t groups, group_inputs, group_outputs, joined_groups;
    int64_t matrix_floats;
    int32_t group_starts[PANEL_ALIGNMENT]; /* for each column of joined weights, the first input of its group */
} row_convolution;

typedef struct row_span {
    const float *const *input_rows; /* one for each vertical tap, or NULL where that is padding */
    index_range positions;
    float *output;       /* of the whole row */
    const float **table; /* scratch of row_table_size pointers */
} row_span;

static inline int64_t row_table_size(int64_t taps)
{
    return taps * (2 * ROW_BLOCK + 1);
}

typedef void row_routine(const row_convolution *job, const row_span *row);

/* rows x columns pixels, which give one pixel of an output. Steps are in floats. */
typedef struct pixel_grid {
    const float *first;
    int64_t rows, columns, row_step, column_step;
    int64_t channels;
    int64_t repeats, step, output_step; /* further grids of the same shape may follow */
} pixel_grid;

/* count runs of so many floats, each step floats after the last. */
typedef struct float_runs {
    const float *first;
    int64_t count, length, step;
} float_runs;

enum { MIN_CACHED_ROWS = 4 };

typedef struct window_routines {
    row_routine *depthwise_row, *narrow_groups_row, *few_outputs_row;

    void (*max_of_grid)(const pixel_grid *grid, float *output);
    /* output = sum * scale + bias, which may be NULL */
    void (*sum_of_grid)(const pixel_grid *grid, float scale, const float *bias, float *output);

    /* Adds an operand to results, or multiplies them by it. */
    void (*join_run)(epilogue_join join, const float *operand, float *results, int64_t count);

    /* Multiplies each of count pixels by the gate. */
    void (*gate_pixels)(const float *pixels, int64_t count, int64_t channels, const float *gate, float *results);

    /* May write up to PANEL_ALIGNMENT - 1 floats past each run. */
    void (*copy_runs)(const float_runs *runs, float *to, int64_t to_step);

    /* For a short panel of packed f32 weights, with no table and nothing to accumulate. It prefetches nothing. */
    void (*multiply_cached_panel)(const panel_product *product);

    const struct winograd_routines *winograd;
} window_routines;
