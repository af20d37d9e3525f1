/* Single elements of f32 or f64 data, for loops that serve both. */
#pragma once

#include "spec/types/tensor.h"

static inline double load_real(clika_dtype dtype, const void *data, int64_t index)
{
    return dtype == CLIKA_F32 ? ((const float *)data)[index] : ((const double *)data)[index];
}

static inline void store_real(clika_dtype dtype, void *data, int64_t index, double number)
{
    if (dtype == CLIKA_F32)
        ((float *)data)[index] = (float)number;
    else
        ((double *)data)[index] = number;
}

static inline double float_at(const tensor *data, int64_t index)
{
    return load_real(data->dtype, data->data, index);
}

static inline void set_float_at(const tensor *data, int64_t index, double number)
{
    store_real(data->dtype, data->data, index, number);
}
