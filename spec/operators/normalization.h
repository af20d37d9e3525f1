/* Operators that rescale groups of elements by the group's own statistics. */
#pragma once

#include "spec/schema.h"

/* Of Softmax, LogSoftmax and Hardmax. */
typedef struct softmax_attrs {
    int64_t axis;
    bool through_last_axis; /* before opset 13, all axes from this one on count as one */
} softmax_attrs;

/* Of LayerNormalization and RMSNormalization, which cover all axes from this one on. Their scale may be absent. */
typedef struct layer_norm_attrs {
    int64_t axis;
    double epsilon;
} layer_norm_attrs;

/* Of GroupNormalization and InstanceNormalization. */
typedef struct group_norm_attrs {
    int64_t groups; /* 0: one for each channel */
    float epsilon;
    bool scale_per_group; /* as in opset 18 */
} group_norm_attrs;

typedef struct lp_norm_attrs {
    int64_t axis, p;
} lp_norm_attrs;

typedef struct mean_variance_attrs {
    int_list axes;
    float epsilon; /* added to the deviation */
    bool only_centres;
} mean_variance_attrs;

typedef struct lrn_attrs {
    int64_t size;
    float alpha, beta, bias;
} lrn_attrs;

/* Whether a scale or bias provably has one element for each position of data's axes from axis on. */
bool covers_normalized_axes(const tensor_type *parameter, const tensor_type *data, int64_t axis);
