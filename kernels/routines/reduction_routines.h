/* Vector loops that fold many floats into one: kernel_set.reduction. */
#pragma once

#include <math.h>
#include <stdbool.h>
#include <stdint.h>

/* Each of them passes a NaN on. */
typedef enum fold_kind { FOLD_SUM, FOLD_MAGNITUDES, FOLD_SQUARES, FOLD_PRODUCT, FOLD_MAX, FOLD_MIN } fold_kind;

typedef struct reduction_routines {
    /* Folds each row of a matrix into its own result. */
    void (*fold_rows)(fold_kind kind, const float *x, int64_t rows, int64_t stride, int64_t columns, float *results);
    /* Folds each column of a matrix into its own result. */
    void (*fold_columns)(fold_kind kind, const float *x, int64_t rows, int64_t stride, int64_t columns, float *results);
    /* The row of each column's largest number, once all are multiplied by sign. See find_extreme. */
    void (*find_rows)(const float *x, int32_t rows, int64_t stride, int64_t columns, float sign, int64_t *found);
    /* The place of the first largest or smallest number, or of the first NaN. */
    int64_t (*find_in_run)(const float *x, int64_t count, bool smallest);
} reduction_routines;

/* What folding nothing gives. */
static inline float fold_identity(fold_kind kind)
{
    if (kind == FOLD_MAX)
        return -INFINITY;
    if (kind == FOLD_MIN)
        return INFINITY;
    return kind == FOLD_PRODUCT ? 1.0F : 0.0F;
}

/* Joins two partial results. */
static inline double fold_join(fold_kind kind, double a, double b)
{
    if (kind == FOLD_MAX)
        return a > b || isnan(a) ? a : b;
    if (kind == FOLD_MIN)
        return a < b || isnan(a) ? a : b;
    return kind == FOLD_PRODUCT ? a * b : a + b;
}
