/* Several packed products of few rows each, with the same weights. Their rows are stacked, so that they fill the
 * register tiles, and each weight is read once for all. */
#pragma once

#include "kernels/products/packed.h"

/* A product with more rows than this is bound by arithmetic, and gains nothing from others. */
enum { STACK_ROWS = 4 * TILE_ROWS };

/* Very long rows stack less high, which keeps the scratch small. */
static inline int64_t stack_rows(int64_t depth)
{
    enum { MAX_STACK_FLOATS = 256 << 10 };
    return min_i64(MAX_STACK_FLOATS / max_i64(depth, 1), STACK_ROWS);
}

/* The shared scratch that each call needs. */
static inline int64_t stack_bytes(int64_t depth)
{
    return stack_rows(depth) * depth * (int64_t)sizeof(float);
}

/* Gives the product of a call, which has no locator. */
typedef packed_product (*product_reader)(const kernel_call *call);

/* Each call's output gets the bits that packed_parallel would give it. The products may differ in their epilogues. */
void packed_together(kernel_call *const *calls, int32_t count, product_reader product_of);
