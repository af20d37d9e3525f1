/* What graph/ needs to know about the kernels that will run a graph. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct target_traits {
    bool tuned;              /* has kernels for packed weights; otherwise products go to OpenBLAS */
    bool fast_bf16;          /* and for WEIGHTS_BF16, which it multiplies faster than f32 */
    bool direct_convolution; /* the host forbids Winograd */
    int64_t vector_floats;   /* of the tuned kernels */
    int64_t cache_bytes;     /* of one core's second level. It may steer blocking, but never the order of a sum */
} target_traits;
