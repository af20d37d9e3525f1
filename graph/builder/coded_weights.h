/* Products of floats with weights that a file holds as codes of 4 or 8 bits, and that stay so. */
#pragma once

#include "graph/builder/builder.h"
#include "spec/operators/integer_products.h"

/* The constants that clika.PackCodes takes. Each has a row for each column of the product. */
typedef struct coded_weights {
    value *bytes;
    value *scales, *zeros; /* f32, one for each block; zeros may be NULL */
} coded_weights;

static inline bool rounds_to_integers(const graph *owner)
{
    return owner->precision == CLIKA_PRECISION_INT8 || owner->precision == CLIKA_PRECISION_INT4;
}

/* rounds_rows: the file itself lets the other factor be rounded to 8 bits. */
static inline weight_format choose_coded_format(const graph *owner, const coded_weights *weights, int64_t bits,
                                                bool rounds_rows)
{
    if (bits == 8)
        return weights->zeros ? WEIGHTS_OFFSET_BYTES : WEIGHTS_SCALED_BYTES;
    if (rounds_rows || rounds_to_integers(owner))
        return weights->zeros ? WEIGHTS_OFFSET_NIBBLES_BY_BYTES : WEIGHTS_NIBBLES_BY_BYTES;
    return weights->zeros ? WEIGHTS_OFFSET_NIBBLES : WEIGHTS_NIBBLES;
}
