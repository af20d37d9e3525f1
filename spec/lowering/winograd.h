/* The forms of Winograd's minimal filtering: what graphs and kernels must agree on. */
#pragma once

#include "spec/base/integers.h"

/* So many outputs of a filter with so many taps take one multiplication for each of outputs + taps - 1 points.
 * {1, 1} leaves an axis as it is. A longer filter is cut into segments, whose products are summed. */
typedef struct winograd_axis {
    int64_t outputs, taps;
} winograd_axis;

/* Either a 3x3 filter gives 2x2, 2x4 or 4x4 outputs, or one axis is left as it is and the other has 4 outputs and 3, 5
 * or 7 taps. */
typedef struct winograd_form {
    winograd_axis height, width;
} winograd_form;

enum { MAX_LINE_OUTPUTS = 4, MAX_LINE_TAPS = 7, MAX_LINE_POINTS = 10, MAX_TILE_OUTPUTS = 16, MAX_TILE_POINTS = 36 };

enum { MIN_WINOGRAD_CHANNELS = 16 };

static inline int64_t axis_points(winograd_axis axis)
{
    return axis.outputs + axis.taps - 1;
}

static inline int64_t tile_points(const winograd_form *form)
{
    return axis_points(form->height) * axis_points(form->width);
}

static inline int64_t window_segments(const winograd_form *form, int64_t height_taps, int64_t width_taps)
{
    return ceil_div(height_taps, form->height.taps) * ceil_div(width_taps, form->width.taps);
}

/* A line's points are 0, then pairs of a number and its negative, and then infinity. Of all eighths, these amplify
 * rounding least: by 2.2, 4.4 and 10 for 6, 8 and 10 points. */
static inline float paired_point(int points, int pair)
{
    static const float numbers[][4] = {{1}, {0.625F, 1.5F}, {0.5F, 1, 2}, {0.375F, 0.875F, 1.25F, 2.5F}};
    return numbers[points / 2 - 2][pair];
}
