/* What graph/ needs to know about the kernels that will run a graph. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct target_traits {
    bool tuned;     /* has kernels for packed weights; otherwise products go to OpenBLAS */
    bool fast_bf16; /* and for WEIGHTS_BF16, which it multiplies faster than f32 */
} target_traits;
