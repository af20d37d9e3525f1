#include "kernels/products/cached.h"

#include "kernels/kernel_set.h"
#include "kernels/products/regions.h"
#include "kernels/routines/window_routines.h"

enum {
    /* A panel up to this size stays in L1 beside a and c. */
    SHORT_PANEL_FLOATS = 6 << 10,
    /* packed_serial cuts no sum of this depth. */
    UNCUT_DEPTH = 256,
};

void multiply_panel_in_cache(const kernel_set *kernels, const panel_product *panel)
{
    bool is_dense = panel->a_step == 1 && panel->b_stride == round_up(panel->columns, PANEL_ALIGNMENT);
    bool is_short = panel->depth * panel->b_stride <= SHORT_PANEL_FLOATS;
    if (is_dense && is_short && panel->rows >= MIN_CACHED_ROWS && !panel->accumulate)
        kernels->windows->multiply_cached_panel(panel);
    else
        kernels->gemm->multiply_panel(panel);
}

void packed_in_cache(const kernel_set *kernels, const packed_product *product, void *scratch)
{
    if (product->format != WEIGHTS_F32 || product->depth > UNCUT_DEPTH || product->rows < MIN_CACHED_ROWS) {
        packed_serial(kernels, product, scratch);
        return;
    }
    panel_product panel = {.rows = product->rows,
                           .depth = product->depth,
                           .a = product->a,
                           .a_stride = product->a_stride,
                           .a_step = 1,
                           .c_stride = product->c_stride};
    for (int64_t column = 0; column < product->columns; column += panel.columns) {
        panel.columns = min_i64(kernels->gemm->panel_width, product->columns - column);
        panel.b = (const float *)product->weights + column * product->depth;
        panel.b_stride = round_up(panel.columns, PANEL_ALIGNMENT);
        panel.c = product->c + column;
        panel.epilogue = epilogue_at(&product->epilogue, 0, column);
        multiply_panel_in_cache(kernels, &panel);
    }
}

bool fits_in_cache(const kernel_set *kernels, const packed_product *product)
{
    enum { MAX_WEIGHTS = 8 << 10 };
    int64_t row_bytes = (product->depth + product->columns) * (int64_t)sizeof(float);
    return product->format == WEIGHTS_F32 && product->depth * product->columns <= MAX_WEIGHTS &&
           product->rows <= kernels->traits.cache_bytes / 2 / row_bytes;
}

typedef struct cached_job {
    const kernel_set *kernels;
    const packed_product *whole;
} cached_job;

static void region_in_cache(const void *context, const product_region *region, int32_t worker)
{
    (void)worker;
    const index_range rows = region->rows;
    const index_range columns = region->columns;
    const cached_job *job = context;
    packed_product part = *job->whole;
    part.rows = rows.end - rows.begin;
    part.columns = columns.end - columns.begin;
    part.a += rows.begin * part.a_stride;
    part.weights = (const float *)part.weights + columns.begin * part.depth;
    part.c += rows.begin * part.c_stride + columns.begin;
    part.epilogue = epilogue_at(&part.epilogue, rows.begin, columns.begin);
    packed_in_cache(job->kernels, &part, NULL);
}

void packed_in_cache_parallel(const kernel_call *call, const packed_product *product)
{
    for_each_region(call, (product_work){product->rows, product->columns, product->depth}, region_in_cache,
                    &(cached_job){call->kernels, product});
}
