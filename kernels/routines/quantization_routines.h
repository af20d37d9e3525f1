/* Vector loops between floats and u8 codes: kernel_set.quantization. */
#pragma once

#include "spec/operators/quantization.h"

typedef struct float_range {
    float low, high;
} float_range;

typedef struct quantization_routines {
    /* A NaN gives the zero point. */
    void (*quantize)(const float *x, int64_t count, byte_coding coding, uint8_t *codes);
    void (*dequantize)(const uint8_t *codes, int64_t count, byte_coding coding, float *y);
    /* The narrowest range that holds 0 and every number in x. */
    float_range (*range)(const float *x, int64_t count);
} quantization_routines;
