/* Exact 3x3 convolution of codes by Winograd's method. It reads the weights as they are packed for the plain product.
 */
#pragma once

#include "kernels/products/integer_job.h"

/* For each worker; 0 if the method never applies. */
int64_t integer_tiles_scratch_bytes(const kernel_set *kernels, const integer_product_attrs *attrs);

/* False, with nothing done, where the plain product is faster. */
bool convolve_integer_tiles(const integer_job *job);
