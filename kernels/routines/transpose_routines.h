/* The vector transpose: kernel_set.transpose. */
#pragma once

#include <stdint.h>

typedef struct transpose_routines {
    int64_t least_side; /* neither rows nor columns may be fewer */
    /* target[row][column] = source[column][row], for elements of 4 bytes at any address. Strides are in bytes. */
    void (*transpose_4_bytes)(char *target, int64_t target_stride, const char *source, int64_t source_stride,
                              int64_t rows, int64_t columns);
} transpose_routines;
