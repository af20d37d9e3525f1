/* Operators that read a tensor between its elements, at places that another tensor gives. */
#pragma once

#include "spec/operators/resize.h"
#include "spec/operators/window.h"

/* The most elements that one interpolation reads: enough for cubic over five axes. */
enum { MAX_SAMPLE_TAPS = 1024 };

typedef enum grid_padding { GRID_ZEROS, GRID_BORDER, GRID_REFLECTION } grid_padding;

/* Of GridSample, and of AffineGrid, which has only align_corners. */
typedef struct grid_attrs {
    interpolation mode;
    grid_padding padding;
    int32_t align_corners;
} grid_attrs;

/* Elements read along each axis. */
static inline int64_t interpolation_width(interpolation mode)
{
    return (int64_t)1 << mode;
}

enum { DEFORM_WEIGHTS = 1, DEFORM_OFFSETS, DEFORM_BIAS, DEFORM_MASK };

typedef struct deform_conv_attrs {
    window_attrs window;
    int64_t groups, offset_groups;
} deform_conv_attrs;
