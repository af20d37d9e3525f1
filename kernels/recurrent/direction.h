/* One direction of an RNN, a GRU or an LSTM in f32.
 * Rows of gates are in the spec's order: z, r, h for GRU and i, o, f, c for LSTM. */
#pragma once

#include "kernels/kernel.h"
#include "spec/operators/recurrent.h"

typedef struct direction {
    const kernel_call *call;
    const recurrent_attrs *attrs;
    int64_t index, steps, batch, size, width; /* width: all gates */
    bool plain;                               /* its cell is one that recurrent_routines has */

    float *inputs;                /* x w plus w's bias, a row for each of x's */
    float *gates, *late_gates;    /* [batch][width]; the second for a GRU that resets before its product */
    float *hidden, *cell, *spare; /* [batch][size] */

    int64_t part_size, whole_gates; /* see plan_recurrence */

    int64_t first_item, item_count; /* the part of the batch that is being run */
    int32_t worker;
    bool shares_products; /* it runs on the calling thread, and so may use the others */
} direction;

/* This direction's part of an input whose first axis is the directions; NULL if it is absent. */
static inline const float *parameters_of(const direction *d, int32_t input)
{
    const tensor *given = kernel_input(d->call, input);
    return given ? (const float *)given->data + d->index * shape_product(given->shape, 1, given->rank) : NULL;
}

static inline bool resets_before_product(const recurrent_attrs *attrs)
{
    return attrs->cell == CELL_GRU && !attrs->linear_before_reset;
}

/* kernels/recurrent/products.c */

/* Fills in d->inputs, on all threads. */
void take_in_inputs(const direction *d);
/* Sets how many gates a product takes at a time, and how many lie in panels of the full width. */
void plan_recurrence(direction *d);
/* Sets gates from begin to end to state r plus r's bias, for the items being run. It may overwrite the other gates. */
void recur(const direction *d, int64_t step, const float *state, float *gates, int64_t begin, int64_t end);

/* kernels/recurrent/cells.c; inputs is the item's row of d->inputs. */

bool has_plain_cell(const direction *d);
/* For a GRU that resets before its product: sets the item's spare row to what that product takes. */
void reset_item(const direction *d, int64_t item, const float *inputs);
/* Sets the item's states from its gates. */
void advance_item(const direction *d, int64_t item, const float *inputs);
