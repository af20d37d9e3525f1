#include "kernels/picture.h"

picture picture_of(const window_attrs *attrs, const tensor *input, const tensor *output, const void *padding)
{
    window geometry = planar_window_of(attrs, input, output);
    int64_t pixel_bytes = dtype_bytes(input->dtype, input->shape[input->rank - 1]);
    return (picture){geometry.axes[0], geometry.axes[1], input->data, pixel_bytes, padding};
}

void picture_locate(const picture *source, int64_t first, int64_t count, int64_t columns, int64_t offset,
                    const void **table)
{
    /* A copy, which the table cannot alias. */
    const picture in = *source;
    int64_t x = first % in.width.positions;
    int64_t y = first / in.width.positions % in.height.positions;
    int64_t item = first / in.width.positions / in.height.positions;
    for (; count > 0; count--) {
        for (int64_t row = 0; row < in.height.taps; row++) {
            int64_t top = element_under(&in.height, y, row);
            for (int64_t column = 0; column < columns; column++)
                *table++ = (const char *)picture_pixel(&in, item, top, element_under(&in.width, x, column)) + offset;
        }
        if (++x < in.width.positions)
            continue;
        x = 0;
        y = (y + 1) % in.height.positions;
        item += y == 0;
    }
}
