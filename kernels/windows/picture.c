#include "kernels/windows/picture.h"

#include "spec/base/integers.h"

picture picture_of(const window_attrs *attrs, const tensor *input, const tensor *output, const void *padding)
{
    window geometry = planar_window_of(attrs, input, output);
    int64_t pixel_bytes = dtype_bytes(input->dtype, input->shape[input->rank - 1]);
    return (picture){geometry.axes[0], geometry.axes[1], input->data, pixel_bytes, padding};
}

/* Writes every stride-th pointer: those of one tap, along a stretch of one row of positions. */
static void locate_tap(const picture *source, const char *row, index_range positions, int64_t tap, int64_t offset,
                       const void **table, int64_t stride)
{
    const window_axis width = source->width;
    const char *padding = (const char *)source->padding + offset;
    uint64_t elements = row == source->padding ? 0 : (uint64_t)width.elements;
    int64_t pixel_bytes = source->pixel_bytes;
    int64_t x = element_under(&width, positions.begin, tap);
    for (int64_t left = positions.end - positions.begin; left > 0; left--, x += width.stride, table += stride)
        *table = (uint64_t)x < elements ? row + offset + x * pixel_bytes : padding;
}

void picture_locate(const picture *source, int64_t first, int64_t count, int64_t columns, int64_t offset,
                    const void **table)
{
    const window_axis *height = &source->height;
    int64_t width = source->width.positions;
    int64_t taps = height->taps * columns;
    for (int64_t at = first; at < first + count;) {
        int64_t line = at / width;
        index_range positions = {at % width, min_i64(first + count - line * width, width)};
        for (int64_t y = 0; y < height->taps; y++) {
            const char *row =
                picture_pixel(source, line / height->positions, element_under(height, line % height->positions, y), 0);
            for (int64_t x = 0; x < columns; x++)
                locate_tap(source, row, positions, x, offset, table + (at - first) * taps + y * columns + x, taps);
        }
        at += positions.end - positions.begin;
    }
}
