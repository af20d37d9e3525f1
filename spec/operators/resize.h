/* Resize, which Upsample expands to. Its inputs are always the data, roi, scales and sizes. */
#pragma once

#include "spec/schema.h"

enum { RESIZE_ROI = 1, RESIZE_SCALES, RESIZE_SIZES };

typedef enum interpolation { INTERPOLATION_NEAREST, INTERPOLATION_LINEAR, INTERPOLATION_CUBIC } interpolation;

typedef enum coordinate_mapping {
    MAPPING_HALF_PIXEL,
    MAPPING_HALF_PIXEL_SYMMETRIC,
    MAPPING_PYTORCH_HALF_PIXEL,
    MAPPING_ALIGN_CORNERS,
    MAPPING_ASYMMETRIC,
    MAPPING_TF_HALF_PIXEL,
    MAPPING_TF_CROP,
} coordinate_mapping;

typedef enum nearest_rounding {
    NEAREST_PREFER_FLOOR,
    NEAREST_PREFER_CEIL,
    NEAREST_FLOOR,
    NEAREST_CEIL,
    NEAREST_BY_DIRECTION, /* before opset 11: floor when enlarging, ceil when shrinking */
} nearest_rounding;

typedef enum aspect_policy { ASPECT_STRETCH, ASPECT_NOT_LARGER, ASPECT_NOT_SMALLER } aspect_policy;

typedef struct resize_attrs {
    int_list axes; /* empty: all */
    interpolation mode;
    coordinate_mapping mapping;
    nearest_rounding rounding;
    aspect_policy aspect;
    int32_t antialias, exclude_outside;
    float cubic_coefficient, extrapolation_value;
} resize_attrs;

/* How many axes the roi, scales and sizes speak of, and which. */
static inline int32_t resized_axis_count(const resize_attrs *attrs, int32_t rank)
{
    return attrs->axes.count ? (int32_t)attrs->axes.count : rank;
}

static inline int64_t resized_axis(const resize_attrs *attrs, int32_t index)
{
    return attrs->axes.count ? attrs->axes.at[index] : index;
}
