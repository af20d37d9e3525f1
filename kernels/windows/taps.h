/* Interpolation in f32 or f64: where to read and with what weight is worked out once, and serves every channel. */
#pragma once

#include "spec/types/tensor.h"

enum { TAP_OUTSIDE = -1 };

typedef struct tap {
    int64_t offset; /* in elements, or TAP_OUTSIDE for a tap that reads 0 */
    double weight;
} tap;

/* target[i] is the weighted sum of the i-th group of taps. */
void blend_taps(clika_dtype dtype, void *target, int64_t count, const void *source, const tap *taps, int64_t group);
/* Adds one group to target, with taps that each read a row of this length. */
void add_rows(clika_dtype dtype, void *target, int64_t length, const void *source, const tap *taps, int64_t group);

/* Replaces count taps by each one's products with those of one more axis, and returns how many that makes. */
int64_t multiply_taps(tap *taps, int64_t count, const tap *factors, int64_t factor_count);

/* The weights of linear and cubic interpolation, at a distance from the sample. */
double linear_weight(double distance);
double cubic_weight(double distance, double coefficient);

/* floor(), held within what an index can be added to. NaN is far below 0. */
int64_t floor_to_index(double coordinate);
