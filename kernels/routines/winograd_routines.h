/* The transforms of a Winograd tile. Pixels have at least MIN_WINOGRAD_CHANNELS channels. */
#pragma once

#include "spec/lowering/epilogue.h"
#include "spec/lowering/winograd.h"

/* What all the tiles of one side have in common. Their points lie point_stride floats apart. */
typedef struct winograd_side {
    winograd_form form;
    int64_t channels, point_stride;
} winograd_side;

/* The outputs of one tile, row by row. */
typedef struct winograd_outputs {
    float *pixels[MAX_TILE_OUTPUTS];
    const float *operands[MAX_TILE_OUTPUTS]; /* if the steps have a join */
    const float *bias;
    epilogue_attrs steps;
} winograd_outputs;

typedef struct winograd_routines {
    /* There is a pixel for each point. Negative numbers are first multiplied by slope, which is from 0 to 1. */
    void (*transform_inputs)(const winograd_side *side, const float *const *pixels, float slope, float *points);
    /* False if a sum is NaN or infinite. */
    bool (*transform_products)(const winograd_side *side, const float *points, const winograd_outputs *outputs);
} winograd_routines;
