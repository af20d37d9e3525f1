/* Vector loops for softmax and the norms: kernel_set.normalization. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct moments {
    double mean, variance;
} moments;

/* Takes x to (x - mean) * factor + offset. */
typedef struct standardization {
    float mean, factor, offset;
} standardization;

/* A layer norm over the rows of a matrix. Any array but x may be NULL. */
typedef struct row_norm {
    int64_t length;
    float epsilon;
    bool centered;
    const float *x;
    float *y;
    const float *scale, *bias;
    float *means, *inverse_deviations;
} row_norm;

typedef struct normalization_routines {
    void (*softmax_rows)(const float *x, float *y, int64_t rows, int64_t length, bool logarithm);
    /* Down each column of a matrix. */
    void (*softmax_columns)(const float *x, float *y, int64_t rows, int64_t stride, int64_t columns, bool logarithm);
    /* These two take two passes, so that a large mean does not swamp the variance. */
    void (*normalize_rows)(const row_norm *norm, int64_t begin, int64_t end);
    moments (*measure)(const float *x, int64_t count);
    void (*standardize)(const float *x, float *y, int64_t count, standardization by);
} normalization_routines;
