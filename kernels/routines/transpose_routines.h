/* The vector transpose: kernel_set.transpose. */
#pragma once

#include <stdint.h>

typedef struct transpose_routines {
    int64_t side; /* of the squares that it takes */
    /* target[row][column] = source[column][row], for elements of 1 or 4 bytes at any address. Strides are in bytes.
     * There are at least side columns, and at least side elements of each are read. */
    void (*transpose)(int64_t size, char *target, int64_t target_stride, const char *source, int64_t source_stride,
                      int64_t rows, int64_t columns);
    /* From count pixels of three elements, of 1 or 4 bytes each, to three planes; and back. */
    void (*split_colours)(int64_t size, char *planes, int64_t plane_stride, const char *pixels, int64_t count);
    void (*join_colours)(int64_t size, char *pixels, const char *planes, int64_t plane_stride, int64_t count);
} transpose_routines;
