/* Attributes of the operators that change an element type. */
#pragma once

#include "spec/types/dtype.h"

/* How a number becomes an f8e8m0, which holds only powers of two. */
typedef enum power_rounding { POWER_ROUND_UP, POWER_ROUND_DOWN, POWER_ROUND_NEAREST } power_rounding;

/* Of Cast and BitCast. Zero in the fields after `to` gives ONNX's defaults. */
typedef struct cast_attrs {
    clika_dtype to;
    bool overflows; /* saturate = 0: numbers beyond a float8's range become infinite or NaN */
    power_rounding rounding;
    bool widening; /* the builder put this Cast around an operator that it widened; the model does not have it */
} cast_attrs;
