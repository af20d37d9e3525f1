/* A channels-last input of any type, under a window over one or two axes. */
#pragma once

#include "spec/operators/window.h"

typedef struct picture {
    window_axis height, width;
    const void *pixels;
    int64_t pixel_bytes;
    const void *padding; /* what lies outside: as many pixels as one pointer of a table stands for */
} picture;

picture picture_of(const window_attrs *attrs, const tensor *input, const tensor *output, const void *padding);

static inline const void *picture_pixel(const picture *source, int64_t item, int64_t y, int64_t x)
{
    if ((uint64_t)y >= (uint64_t)source->height.elements || (uint64_t)x >= (uint64_t)source->width.elements)
        return source->padding;
    int64_t pixel = (item * source->height.elements + y) * source->width.elements + x;
    return (const char *)source->pixels + pixel * source->pixel_bytes;
}

/* Taps side by side are one run of memory, unless padding or dilation comes between them. */
static inline bool picture_joins_taps(const picture *source)
{
    return source->width.dilation == 1 && source->width.before == 0 && source->width.after == 0;
}

/* Writes a pointer for each row of the window and each of its first `columns` taps, for count positions in turn.
 * Positions are numbered through the whole batch. Each pointer is offset bytes into its pixel. */
void picture_locate(const picture *source, int64_t first, int64_t count, int64_t columns, int64_t offset,
                    const void **table);
