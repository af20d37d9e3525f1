/* Packed products of a few rows, for kernels that keep both factors in cache from one call to the next. */
#pragma once

#include "kernels/products/packed.h"

/* gemm_kernels.multiply_panel by the kernel that suits the panel. It has f32 weights and no table. */
void multiply_panel_in_cache(const kernel_set *kernels, const panel_product *panel);

/* Gives the bits of packed_serial, and takes the same scratch. The product has no locator. */
void packed_in_cache(const kernel_set *kernels, const packed_product *product, void *scratch);

/* Whether a product is small enough that packed_in_cache is the faster, though its factors come from a level further
 * out. */
bool fits_in_cache(const kernel_set *kernels, const packed_product *product);
void packed_in_cache_parallel(const kernel_call *call, const packed_product *product);
