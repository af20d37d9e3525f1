/* Operators that gather many elements along some axes into one, or into a running total. */
#pragma once

#include "spec/schema.h"

/* Of every Reduce operator. The axes are its second input, in any opset. */
typedef struct reduce_attrs {
    bool keep_dims;
    bool noop_with_empty_axes; /* listing no axis reduces none, and not all */
} reduce_attrs;

/* Of ArgMax and ArgMin. */
typedef struct arg_attrs {
    int64_t axis;
    bool keep_dims;
    bool select_last_index;
} arg_attrs;

/* Of CumSum and CumProd. */
typedef struct cumulative_attrs {
    bool exclusive, reverse;
} cumulative_attrs;

/* A bit for each axis that is reduced, given those that the second input lists. */
static inline uint32_t reduced_axes(const reduce_attrs *attrs, uint32_t listed, int32_t rank)
{
    return listed || attrs->noop_with_empty_axes ? listed : ((uint32_t)1 << rank) - 1;
}
