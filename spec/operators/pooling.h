/* Pools, and the other operators that work channel by channel. */
#pragma once

#include "spec/operators/window.h"

typedef enum pool_kind { POOL_MAX, POOL_AVERAGE, POOL_LP } pool_kind;

/* Of MaxPool, AveragePool, LpPool, their Global forms, MaxUnpool, and clika.Pool: a maximum of f32 or u8 or an
 * average of f32, channels last, over one or two axes. */
typedef struct pool_attrs {
    window_attrs window;
    pool_kind kind;
    averaged_span averaged;
    int32_t column_major; /* MaxPool's indices */
    float power;
} pool_attrs;

void average_pool_read(attribute_reader *reader, void *attrs);

typedef struct batch_norm_attrs {
    float epsilon, momentum;
    int32_t training;
    int32_t per_element; /* spatial = 0: the parameters have the shape of one item of the batch */
} batch_norm_attrs;
