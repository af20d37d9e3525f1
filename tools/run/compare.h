/* Outputs against the values that were expected. */
#pragma once

#include "spec/base/arena.h"

/* Floats of 16 bits and more may differ by absolute + relative * |expected|. Anything else must be equal. */
typedef struct tolerance {
    double relative, absolute;
} tolerance;

/* How far one value lies from another. Each is infinite if their shapes, their NaNs or their infinities differ. */
typedef struct deviation {
    double relative; /* the norm of the difference over that of the reference; without arithmetic, the share that
                        differs */
    double largest;  /* of any element; without arithmetic, 1 */
} deviation;

deviation measure_deviation(const clika_sequence *got, const clika_sequence *reference);

/* NULL when the two agree. The arena is guarded. */
const char *describe_difference(arena *memory, const clika_sequence *got, const clika_sequence *expected,
                                tolerance allowed);
