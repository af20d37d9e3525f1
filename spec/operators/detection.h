/* The operators of object detectors: pooling over boxes, and choosing among them. */
#pragma once

#include "spec/schema.h"

/* Of RoiAlign, and of MaxRoiPool, which has only the first three. */
typedef struct roi_attrs {
    int64_t height, width;
    float spatial_scale;
    int32_t sampling_ratio; /* 0: as many samples as a bin has elements */
    int32_t takes_max, half_pixel;
} roi_attrs;

enum { NMS_BOXES, NMS_SCORES, NMS_LIMIT, NMS_OVERLAP_THRESHOLD, NMS_SCORE_THRESHOLD };

typedef struct suppression_attrs {
    int32_t centred_boxes; /* centre and size, not two corners */
} suppression_attrs;
