/* Outputs against the values that were expected. */
#pragma once

#include "spec/base/arena.h"

/* Floats of 16 bits and more may differ by absolute + relative * |expected|. Anything else must be equal. */
typedef struct tolerance {
    double relative, absolute;
} tolerance;

/* NULL when the two agree. The arena is guarded. */
const char *describe_difference(arena *memory, const clika_sequence *got, const clika_sequence *expected,
                                tolerance allowed);
