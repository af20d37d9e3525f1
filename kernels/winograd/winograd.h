/* Convolution by Winograd's minimal filtering: transform tiles of the input, take one packed product for each point of
 * a tile, and transform those back. */
#pragma once

#include "kernels/windows/channels_last.h"

/* The first output of a tile. Its others follow at steps of the window's dilation. */
typedef struct tile_origin {
    int64_t item, y, x;
} tile_origin;

/* tiles.c */
void winograd_convolve(const tuned_conv *conv);
int64_t winograd_scratch_bytes(const kernel_set *kernels, const tuned_conv_attrs *attrs);

/* plain_sums.c: the same tile from the weights as the model has them. */
void convolve_tile_plainly(const tuned_conv *conv, tile_origin at);

/* filters.c */
clika_status pack_winograd_run(kernel_call *call);
