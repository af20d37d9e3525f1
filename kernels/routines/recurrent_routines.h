/* The steps of recurrent layers: kernel_set.recurrent. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* One item's step through a cell with Sigmoid and Tanh, and no other option. A gate's sum is its recurred part plus its
 * input's. Both have the gates in the spec's order, size floats each. */
typedef struct cell_step {
    int64_t size;
    const float *recurred, *inputs;
    float *hidden;
} cell_step;

/* c = a b + bias, for one or two rows of a, and packed f32 weights in panels of the full width. */
typedef struct thin_product {
    int64_t rows, columns, depth, panel_width;
    const float *a; /* dense */
    const float *b;
    const float *bias; /* or NULL */
    float *c;
    int64_t c_stride;
} thin_product;

enum { MAX_THIN_ROWS = 2 };

typedef struct recurrent_routines {
    void (*lstm)(const cell_step *step, float *cell);
    /* Gives the hidden state times the reset gate. */
    void (*gru_reset)(const cell_step *step, float *kept);
    /* candidate is the last gate's recurred part, which the reset gate may have yet to scale. */
    void (*gru)(const cell_step *step, const float *candidate, bool resets);
    /* One panel has too few sums to keep a core busy, so this takes several at once. The bits are multiply_panel's.
     * Returns the columns of the panels that it has finished. */
    int64_t (*multiply_thin)(const thin_product *product);
} recurrent_routines;
