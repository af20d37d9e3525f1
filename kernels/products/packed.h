/* f32 products with weights that were packed ahead of time. Only tuned kernel sets have them.
 *
 * Packed weights are a depth x columns matrix cut into panels of gemm_kernels.panel_width columns. Panels follow one
 * another, and each is dense and row-major. The last may be narrower: it is padded with zeros to a multiple of
 * PANEL_ALIGNMENT. Its depth is padded to whole groups of its weight_layout. Graphs pack with clika.PackWeights.
 */
#pragma once

#include "kernels/products/gemm.h"
#include "kernels/routines/gemm_kernels.h"

static inline int64_t packed_bytes(weight_format format, int64_t depth, int64_t columns)
{
    return packed_depth(format, depth) * round_up(columns, PANEL_ALIGNMENT) * (int64_t)sizeof(float);
}

/* Packs some whole panels, or the last ones, from f32 weights that may be unaligned. packed is the start of the whole.
 */
void pack_weight_columns(const kernel_set *kernels, weight_format format, matrix weights, int64_t depth,
                         index_range columns, void *packed);

/* Fills table[row * taps + tap] for count rows, of which the table's first is first_row. Any worker may call it. */
typedef void (*row_locator)(const void *context, int64_t first_row, int64_t count, const void **table);

/* c = epilogue(a weights), where a has taps * depth columns.
 *
 * a is either a matrix, or given by a locator as one run of depth floats for each row and tap. That is a convolution
 * with no im2col buffer: a row is an output pixel, and padding points at zeros.
 * An output's bits do not depend on the other rows and columns, so callers may cut a product as they like. */
typedef struct packed_product {
    int64_t rows, columns, depth; /* any may be 0 */

    const float *a; /* when there is no locator */
    int64_t a_stride;
    row_locator locate_rows;
    const void *locator_context;
    int64_t taps; /* with a locator: 1 to MAX_TAPS */

    const void *weights;
    weight_format format;
    float *c;
    int64_t c_stride;
    epilogue epilogue;
} packed_product;

/* What a product of any size needs. A multiple of BUFFER_ALIGNMENT. An f32 product without a locator needs none. */
enum { PACKED_SCRATCH_BYTES = 384 << 10 };

/* Runs on the calling thread. It blocks for the caches, and prefetches the weights. */
void packed_serial(const kernel_set *kernels, const packed_product *product, void *scratch);
/* Uses the first PACKED_SCRATCH_BYTES of each worker's scratch. */
void packed_parallel(const kernel_call *call, const packed_product *product);
