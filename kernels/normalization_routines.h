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

typedef struct normalization_routines {
    void (*softmax_run)(const float *x, float *y, int64_t count, bool logarithm);
    /* Down each column of a matrix. */
    void (*softmax_columns)(const float *x, float *y, int64_t rows, int64_t stride, int64_t columns, bool logarithm);
    /* In two passes, so that a large mean does not swamp the variance. Unless centered, the mean is taken as 0. */
    moments (*measure)(const float *x, int64_t count, bool centered);
    /* Standardizes each element, and then applies its own scale and bias, either of which may be NULL. */
    void (*standardize)(const float *x, float *y, int64_t count, standardization by, const float *scale,
                        const float *bias);
} normalization_routines;
