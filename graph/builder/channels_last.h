/* For code that runs an operator channels last. That goes between these two Transposes, and the rules of
 * graph/rewrites/layout.c carry the second one forward until it meets another's first. */
#pragma once

#include "graph/builder/builder.h"
#include "spec/operators/window.h"

/* Where an axis of a channels-first tensor lies when channels are last. */
int32_t moved_axis(int64_t axis, int32_t rank);

value *build_channels_last(builder *b, value *channels_first);
value *build_channels_first(builder *b, value *channels_last);
/* The channels-last tensor of rank 3 or 4 that this one is transposed from, or NULL. */
value *channels_last_source(const value *candidate);

/* The window for channels last, with its kernel taken from a convolution's constant weights. */
window_attrs channels_last_window(const window_attrs *original, const value *weights);
/* With few channels, one tap is too short a run for a product: it takes tap_steps multiply-adds. Real padding at the
 * sides lets a row of taps be one run, so this may move that padding from the window to x. fill may be NULL. */
value *build_joinable_taps(builder *b, window_attrs *sliding, value *x, int64_t tap_steps, value *fill);
