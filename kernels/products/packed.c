#include "kernels/products/packed.h"

#include <string.h>

#include "kernels/kernel_set.h"
#include "kernels/products/regions.h"

enum {
    /* A block of one panel, the next as it arrives, and a block of a all fit in L2. */
    MAX_BLOCK_DEPTH = 768,
    MAX_BLOCK_ROWS = 384,
    MAX_BLOCK_FLOATS = 96 << 10,
    /* Weights up to this size stay in L2 from one block of rows to the next. Then it is a that needs prefetching. */
    CACHED_WEIGHT_BYTES = 384 << 10,
    CACHED_WEIGHT_BLOCK_ROWS = 48,
    /* Up to here, each tile widens stored weights in registers. More rows share a copy in scratch. */
    MAX_WIDENING_ROWS = 4 * TILE_ROWS,
    /* Scratch holds a block of a in bf16, or of widened weights, and then the table of rows. */
    BLOCK_BYTES = 320 << 10,
    TABLE_BYTES = PACKED_SCRATCH_BYTES - BLOCK_BYTES,
};

/* ---- Packing ---- */

static void pack_f32(const gemm_kernels *kernels, matrix weights, int64_t k, int64_t column, int64_t depth,
                     int64_t columns, float *to)
{
    int64_t first = k * weights.row_stride + column * weights.column_stride;
    const char *from = (const char *)weights.data + first * (int64_t)sizeof(float);
    if (weights.column_stride == 1)
        kernels->pack_panel(from, weights.row_stride, depth, columns, to);
    else
        kernels->pack_transposed_panel(from, weights.column_stride, depth, columns, to);
}

void pack_weight_panel(const kernel_set *kernels, weight_format format, matrix weights, int64_t depth, int64_t columns,
                       int64_t first_column, void *packed)
{
    enum { STAGED_ROWS = 16 };
    float *panel = (float *)packed + first_column * packed_depth(format, depth);
    int64_t count = min_i64(kernels->gemm->panel_width, columns - first_column);
    if (format == WEIGHTS_F32) {
        pack_f32(kernels->gemm, weights, 0, first_column, depth, count, panel);
        return;
    }
    int64_t width = round_up(count, PANEL_ALIGNMENT);
    _Alignas(BUFFER_ALIGNMENT) float staged[STAGED_ROWS * MAX_PANEL_WIDTH];
    for (int64_t k = 0; k < depth; k += STAGED_ROWS) {
        int64_t rows = min_i64(STAGED_ROWS, depth - k);
        pack_f32(kernels->gemm, weights, k, first_column, rows, count, staged);
        float *to = panel + k / 2 * width;
        if (format == WEIGHTS_BF16)
            kernels->bf16_gemm->pair_rows(staged, rows, width, to);
        else
            kernels->stored_gemm->narrow(format, staged, rows * width, (uint16_t *)to);
    }
}

/* ---- Blocks ---- */

/* How a product is cut. The cuts of its depth decide its bits, so they depend on nothing else. */
typedef struct blocking {
    const kernel_set *kernels;
    const packed_product *product;
    int64_t taps;
    int64_t steps;     /* of a whole sum; in WEIGHTS_BF16, each has two terms */
    int64_t tap_steps; /* no block starts inside a tap and ends in another */
    int64_t block_depth, block_rows;
} blocking;

static blocking choose_blocking(const kernel_set *kernels, const packed_product *p)
{
    blocking plan = {kernels, p, .taps = p->locate_rows ? p->taps : 1};
    plan.steps = p->format == WEIGHTS_BF16 ? ceil_div(plan.taps * p->depth, 2) : plan.taps * p->depth;
    plan.tap_steps = p->format == WEIGHTS_BF16 ? plan.steps : p->depth;
    if (plan.tap_steps > MAX_BLOCK_DEPTH || plan.tap_steps == plan.steps)
        plan.block_depth = even_part(plan.tap_steps, MAX_BLOCK_DEPTH, NIBBLE_GROUP);
    else
        plan.block_depth = even_part(plan.taps, MAX_BLOCK_DEPTH / plan.tap_steps, 1) * plan.tap_steps;

    int64_t rows = min_i64(MAX_BLOCK_ROWS, MAX_BLOCK_FLOATS * plan.taps / max_i64(plan.block_depth, 1) + TILE_ROWS - 1);
    if (p->format == WEIGHTS_BF16)
        rows = min_i64(rows, BLOCK_BYTES / (int64_t)sizeof(float) / max_i64(plan.block_depth, 1));
    rows = min_i64(rows, TABLE_BYTES / (int64_t)sizeof(float *) / plan.taps);
    plan.block_rows = rows / TILE_ROWS * TILE_ROWS;
    return plan;
}

static index_range depth_block_at(const blocking *plan, int64_t begin)
{
    int64_t limit = plan->steps;
    if (plan->block_depth < plan->tap_steps)
        limit = (begin / plan->tap_steps + 1) * plan->tap_steps;
    return (index_range){begin, min_i64(begin + plan->block_depth, limit)};
}

/* Rounds a block of a to dense rows of bf16 pairs. */
static void narrow_block(const blocking *plan, index_range rows, index_range depth, const void *const *table,
                         uint16_t *to)
{
    const packed_product *p = plan->product;
    int64_t begin = 2 * depth.begin;
    int64_t end = min_i64(2 * depth.end, plan->taps * p->depth);
    int64_t length = 2 * (depth.end - depth.begin);
    int64_t first_tap = begin / p->depth;
    for (int64_t row = rows.begin; row < rows.end; row++, to += length) {
        to[length - 1] = 0;
        for (int64_t k = begin, tap = first_tap; k < end; tap++) {
            const float *run = table ? table[(row - rows.begin) * plan->taps + tap] : p->a + row * p->a_stride;
            int64_t count = min_i64(end, (tap + 1) * p->depth) - k;
            plan->kernels->bf16_gemm->narrow_row(run + (k - tap * p->depth), count, to + (k - begin));
            k += count;
        }
    }
}

/* Fills in the part of a panel's product that describes a. */
static panel_product supply_rows(const blocking *plan, index_range rows, index_range depth, const void *const *table,
                                 void *scratch)
{
    const packed_product *p = plan->product;
    panel_product panel = {.rows = rows.end - rows.begin, .depth = depth.end - depth.begin, .a_step = 1};
    if (panel.depth == 0) {
        panel.a = p->c;
    } else if (p->format == WEIGHTS_BF16) {
        narrow_block(plan, rows, depth, table, scratch);
        panel.a = scratch;
        panel.a_stride = panel.depth;
    } else if (table) {
        panel.a_table = table + depth.begin / p->depth;
        panel.a_stride = plan->taps;
        panel.a_offset = depth.begin % p->depth;
        panel.taps = ceil_div(panel.depth, p->depth);
        panel.depth /= panel.taps;
    } else {
        panel.a = p->a + rows.begin * p->a_stride + depth.begin;
        panel.a_stride = p->a_stride;
    }
    return panel;
}

static bool is_stored(weight_format format)
{
    return format == WEIGHTS_STORED_F16 || format == WEIGHTS_STORED_BF16;
}

/* In 32-bit units. */
static int64_t panel_stride(const blocking *plan, int64_t column)
{
    const packed_product *p = plan->product;
    int64_t width = min_i64(plan->kernels->gemm->panel_width, round_up(p->columns - column, PANEL_ALIGNMENT));
    return is_stored(p->format) ? width / 2 : width;
}

/* The 32-bit units of a panel that lie above this step. */
static int64_t units_before(const blocking *plan, int64_t column, int64_t step)
{
    weight_format format = plan->product->format;
    return (holds_nibbles(format) ? packed_depth(format, step) : step) * panel_stride(plan, column);
}

static const float *weights_at(const blocking *plan, int64_t column, int64_t step)
{
    const packed_product *p = plan->product;
    const float *panel = (const float *)p->weights + column * packed_depth(p->format, plan->taps * p->depth);
    return panel + units_before(plan, column, step);
}

/* Names the block of weights that is needed after this one. */
static void look_ahead_in_weights(const blocking *plan, index_range columns, index_range depth, int64_t column,
                                  panel_product *panel)
{
    int64_t next = column + plan->kernels->gemm->panel_width;
    if (next >= columns.end && depth.end == plan->steps) {
        /* Weights are packed in the order of their use, so the next product's usually follow. */
        panel->upcoming = weights_at(plan, column, depth.end);
        panel->upcoming_bytes = units_before(plan, column, depth.end - depth.begin) * (int64_t)sizeof(float);
        panel->upcoming_bytes *= next >= plan->product->columns;
        return;
    }
    if (next >= columns.end) {
        next = columns.begin;
        depth = depth_block_at(plan, depth.end);
    }
    panel->upcoming = weights_at(plan, next, depth.begin);
    panel->upcoming_bytes = units_before(plan, next, depth.end - depth.begin) * (int64_t)sizeof(float);
}

/* Names this panel's share of the rows that come next: those of a, unless the operand or the output is wider and too
 * large for any cache. */
static void look_ahead_in_rows(const packed_product *p, index_range next_rows, index_range columns, int64_t column,
                               panel_product *panel)
{
    enum { UNCACHED_FLOATS = 2 << 20 };
    const float *rows = p->a;
    int64_t stride = p->depth;
    if (columns.end - columns.begin == p->c_stride && p->c_stride > p->depth &&
        p->rows * p->c_stride > UNCACHED_FLOATS) {
        rows = p->epilogue.operand && p->epilogue.operand_stride == p->c_stride ? p->epilogue.operand : p->c;
        stride = p->c_stride;
    }
    int64_t share = (next_rows.end - next_rows.begin) * stride / (columns.end - columns.begin);
    panel->upcoming = rows + next_rows.begin * stride + (column - columns.begin) * share;
    panel->upcoming_bytes = panel->columns * share * (int64_t)sizeof(float);
}

/* Whether a tile uses its weights as fast as memory gives them. Then the hardware's own prefetcher does best. */
static bool is_streaming(const blocking *plan, int64_t rows)
{
    return rows * (MAX_PANEL_WIDTH / plan->kernels->gemm->panel_width) <= TILE_ROWS;
}

static void multiply_panel(const kernel_set *kernels, panel_product *panel, int64_t steps, float *scratch)
{
    if (panel->b_format == WEIGHTS_F32) {
        kernels->gemm->multiply_panel(panel);
    } else if (panel->b_format == WEIGHTS_BF16) {
        kernels->bf16_gemm->multiply_panel(panel);
    } else if (holds_nibbles(panel->b_format) && panel->rows <= MAX_NIBBLE_ROWS) {
        kernels->nibble_gemm->multiply_panel(panel);
    } else if (holds_nibbles(panel->b_format)) {
        kernels->nibble_gemm->widen(panel, scratch);
        panel->b = scratch;
        kernels->gemm->multiply_panel(panel);
    } else if (panel->rows <= MAX_WIDENING_ROWS) {
        kernels->stored_gemm->multiply_panel(panel);
    } else {
        panel->b_stride *= 2;
        kernels->stored_gemm->widen(panel->b_format, panel->b, steps * panel->b_stride, scratch);
        panel->b = scratch;
        kernels->gemm->multiply_panel(panel);
    }
}

/* Prefetches next_rows of a if there are any, and otherwise the weights. */
static void multiply_row_block(const blocking *plan, index_range rows, index_range next_rows, index_range columns,
                               void *scratch)
{
    const packed_product *p = plan->product;
    const kernel_set *kernels = plan->kernels;
    const void **table = NULL;
    if (p->locate_rows) {
        table = (const void **)((char *)scratch + BLOCK_BYTES);
        p->locate_rows(p->locator_context, rows.begin, rows.end - rows.begin, table);
    }
    index_range depth = {0};
    do {
        depth = depth_block_at(plan, depth.end);
        panel_product panel = supply_rows(plan, rows, depth, table, scratch);
        panel.b_format = p->format;
        panel.c_stride = p->c_stride;
        panel.accumulate = depth.begin > 0;
        for (int64_t column = columns.begin; column < columns.end; column += kernels->gemm->panel_width) {
            panel.columns = min_i64(kernels->gemm->panel_width, columns.end - column);
            panel.b = weights_at(plan, column, depth.begin);
            panel.b_stride = panel_stride(plan, column);
            panel.c = p->c + rows.begin * p->c_stride + column;
            if (depth.end == plan->steps)
                panel.epilogue = epilogue_at(&p->epilogue, rows.begin, column);
            panel.upcoming_bytes = 0;
            if (next_rows.begin < next_rows.end)
                look_ahead_in_rows(p, next_rows, columns, column, &panel);
            else if (!is_streaming(plan, panel.rows))
                look_ahead_in_weights(plan, columns, depth, column, &panel);
            multiply_panel(kernels, &panel, depth.end - depth.begin, scratch);
        }
    } while (depth.end < plan->steps);
}

static bool keeps_weights_cached(const blocking *plan, index_range columns)
{
    const packed_product *p = plan->product;
    int64_t bytes = plan->steps * (columns.end - columns.begin) * (int64_t)sizeof(float);
    bool widens = is_stored(p->format) || holds_nibbles(p->format);
    return !widens && !p->locate_rows && p->a_stride == p->depth && plan->block_depth == plan->steps &&
           bytes <= CACHED_WEIGHT_BYTES;
}

static void multiply_region(const blocking *plan, index_range rows, index_range columns, void *scratch)
{
    if (rows.begin >= rows.end || columns.begin >= columns.end)
        return;
    if (is_streaming(plan, rows.end - rows.begin) && plan->block_depth < plan->steps) {
        /* Panel by panel, the weights are read in the order that they lie in. */
        int64_t width = plan->kernels->gemm->panel_width;
        for (int64_t column = columns.begin; column < columns.end; column += width)
            multiply_row_block(plan, rows, (index_range){0},
                               (index_range){column, min_i64(column + width, columns.end)}, scratch);
        return;
    }
    bool cached = keeps_weights_cached(plan, columns);
    int64_t step = even_part(rows.end - rows.begin, cached ? CACHED_WEIGHT_BLOCK_ROWS : plan->block_rows, TILE_ROWS);
    for (int64_t row = rows.begin; row < rows.end; row += step) {
        index_range block = {row, min_i64(row + step, rows.end)};
        index_range next = {block.end, cached && row > rows.begin ? min_i64(block.end + step, rows.end) : block.end};
        multiply_row_block(plan, block, next, columns, scratch);
    }
}

void packed_serial(const kernel_set *kernels, const packed_product *product, void *scratch)
{
    blocking plan = choose_blocking(kernels, product);
    multiply_region(&plan, (index_range){0, product->rows}, (index_range){0, product->columns}, scratch);
}

typedef struct packed_job {
    const kernel_call *call;
    blocking plan;
} packed_job;

static void packed_task(const void *context, index_range rows, index_range columns, int32_t worker)
{
    const packed_job *job = context;
    multiply_region(&job->plan, rows, columns, worker_scratch(job->call, worker));
}

void packed_parallel(const kernel_call *call, const packed_product *product)
{
    packed_job job = {call, choose_blocking(call->kernels, product)};
    for_each_region(call, product->rows, product->columns, job.plan.steps, packed_task, &job);
}
