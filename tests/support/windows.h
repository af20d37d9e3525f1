/* Sliding windows as the ONNX specification words them, for the references of convolution and pooling. */
#pragma once

#include "tests/support/testing.h"

enum { MAX_SPATIAL_AXES = 3 };

/* Strides and dilations that are left at 0 are 1. */
typedef struct plain_window {
    int32_t rank;
    int64_t input[MAX_SPATIAL_AXES], kernel[MAX_SPATIAL_AXES];
    int64_t strides[MAX_SPATIAL_AXES], dilations[MAX_SPATIAL_AXES];
    int64_t before[MAX_SPATIAL_AXES], after[MAX_SPATIAL_AXES];
    const char *auto_pad; /* NULL: none */
    bool ceil_mode, transposed;
    int64_t output_padding[MAX_SPATIAL_AXES];
    int64_t output[MAX_SPATIAL_AXES];
} plain_window;

/* Fills in the defaults, the padding that auto_pad implies, and the output. */
void settle_window(plain_window *sliding);
/* A settled window that fits its input. */
plain_window random_window(int32_t rank, bool transposed, unsigned *seed);

/* "2, 3" */
const char *list_text(int32_t count, const int64_t *numbers);
/* "kernel_shape=[3], strides=[2], ..." */
const char *window_attributes(const plain_window *sliding);

/* Where one tap of the window at a position falls, as an index into a shape of the window's rank; -1 outside it. */
int64_t index_under(const plain_window *sliding, int64_t position, int64_t tap, const int64_t *shape);
