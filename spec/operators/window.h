/* The geometry that convolutions and pools share: a window that slides over the axes after batch and channels. */
#pragma once

#include "spec/base/integers.h"
#include "spec/schema.h"

enum { MAX_WINDOW_RANK = CLIKA_MAX_RANK - 2 };

typedef enum auto_pad { AUTO_PAD_NONE, AUTO_PAD_SAME_UPPER, AUTO_PAD_SAME_LOWER, AUTO_PAD_VALID } auto_pad;

/* Empty lists stand for their defaults. A convolution's kernel may be empty: its weights tell. */
typedef struct window_attrs {
    int_list kernel, strides, dilations, pads;
    auto_pad padding;
    int32_t ceil_mode;
    int32_t channels_last; /* only in the domain "clika": the axes are batch, the window's, and then channels */
    int32_t transposed;    /* the window slides over the output; these two go with it */
    int_list output_padding, output_shape;
    int32_t may_overhang;   /* a pool: its one window may be larger than the padded input */
    int32_t may_be_padding; /* a rewrite has padded a last axis that may be empty, and kept the check that it fits */
} window_attrs;

void read_window(attribute_reader *reader, window_attrs *attrs);

/* Sets output 0 to input 0's batch, these channels, and the window's positions. kernel has one extent for each of the
 * window's axes, or is NULL to take them from the attributes. */
clika_status window_output(shape_context *cx, const window_attrs *attrs, const extent *kernel, extent channels);

static inline int32_t window_channel_axis(const window_attrs *attrs, int32_t rank)
{
    return attrs->channels_last ? rank - 1 : 1;
}

static inline int64_t listed_or(const int_list *list, int32_t index, int64_t fallback)
{
    return index < list->count ? list->at[index] : fallback;
}

typedef struct window_axis {
    int64_t elements, positions;
    int64_t taps, stride, dilation, before, after;
} window_axis;

/* On real shapes. The elements are the input's and the positions the output's, or the reverse when transposed. */
typedef struct window {
    int32_t rank;
    window_axis axes[MAX_WINDOW_RANK];
    int64_t batch;
    int64_t element_count, position_count; /* of one channel */
} window;

/* kernel may be NULL, as above. */
window window_of(const window_attrs *attrs, const tensor *input, const tensor *output, const int64_t *kernel);
/* The same with exactly two axes, for a window that has one or two. */
window planar_window_of(const window_attrs *attrs, const tensor *input, const tensor *output);

/* Of count steps from start, those that land in low..high - 1. */
index_range steps_within(int64_t start, int64_t step, int64_t count, int64_t low, int64_t high);

static inline int64_t element_under(const window_axis *axis, int64_t position, int64_t tap)
{
    return position * axis->stride + tap * axis->dilation - axis->before;
}

/* The taps that are on an element at this position. */
static inline index_range taps_inside(const window_axis *axis, int64_t position)
{
    return steps_within(element_under(axis, position, 0), axis->dilation, axis->taps, 0, axis->elements);
}

/* What an average counts: the elements, those and the padding, or also what hangs beyond the padding. */
typedef enum averaged_span { AVERAGE_ELEMENTS, AVERAGE_PADDED, AVERAGE_WINDOW } averaged_span;

/* How many taps an average divides by. */
static inline int64_t averaged_taps(const window_axis *axis, int64_t position, averaged_span span)
{
    if (span == AVERAGE_WINDOW)
        return axis->taps;
    index_range taps = span == AVERAGE_PADDED ? steps_within(position * axis->stride, axis->dilation, axis->taps, 0,
                                                             axis->before + axis->elements + axis->after)
                                              : taps_inside(axis, position);
    return taps.end - taps.begin;
}
