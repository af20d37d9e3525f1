/* A hash that keeps up with memory. It notices accidents, and is no defence against someone who chooses the bytes. */
#pragma once

#include "kernels/kernel.h"

enum { DIGEST_LANES = 4 };

typedef struct digest {
    uint64_t lanes[DIGEST_LANES];
} digest;

/* Takes in more bytes, which need no alignment. A change to any one of them always changes the result, and the number
 * of threads never does. */
digest digest_add(digest so_far, const void *data, size_t bytes, workers *threads);
