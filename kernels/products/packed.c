#include "kernels/products/packed.h"

#include <string.h>

#include "kernels/kernel_set.h"
#include "kernels/products/regions.h"

enum {
    MAX_BLOCK_DEPTH = 768,
    MAX_BLOCK_ROWS = 384,
    /* With weights that stay in L2 from one block of rows to the next, it is a that needs prefetching. */
    CACHED_WEIGHT_BLOCK_ROWS = 48,
    /* Scratch holds a block of narrowed a, or of widened weights, and then the table of rows. */
    BLOCK_BYTES = 320 << 10,
    TABLE_BYTES = PACKED_SCRATCH_BYTES - BLOCK_BYTES,
};

/* How a product is cut. The cuts of its depth decide its bits, so they depend on nothing else. */
typedef struct blocking {
    const kernel_set *kernels;
    const packed_product *product;
    const weight_layout *layout;
    const weight_kernels *format;
    int64_t taps;
    int64_t steps;        /* of a whole sum */
    int64_t tap_steps;    /* no block starts inside a tap and ends in another */
    int64_t column_units; /* of the weights */
    int64_t block_depth, block_rows;
} blocking;

/* What stays in L2 while the other factor passes through, beside the outputs and the next panel as it arrives. */
static int64_t resident_floats(const kernel_set *kernels)
{
    return kernels->traits.cache_bytes * 3 / 8 / (int64_t)sizeof(float);
}

static blocking choose_blocking(const kernel_set *kernels, const packed_product *p)
{
    const weight_layout *layout = layout_of_weights(p->format);
    blocking plan = {kernels, p, layout, kernels->weights[p->format], .taps = p->locate_rows ? p->taps : 1};
    plan.steps = ceil_div(plan.taps * p->depth, layout->step_depth);
    plan.tap_steps = plan.format->narrow_row ? plan.steps : p->depth;
    plan.column_units = packed_depth(p->format, plan.taps * p->depth);
    int64_t unit = MAX_GROUP_DEPTH / layout->step_depth;
    int64_t max_steps = MAX_BLOCK_DEPTH / layout->step_units / unit * unit;
    if (plan.tap_steps > max_steps || plan.tap_steps == plan.steps)
        plan.block_depth = even_part(plan.tap_steps, max_steps, unit);
    else
        plan.block_depth = even_part(plan.taps, max_steps / plan.tap_steps, 1) * plan.tap_steps;

    int64_t row_units = max_i64(plan.block_depth * layout->step_units, 1);
    int64_t rows = min_i64(MAX_BLOCK_ROWS, resident_floats(kernels) * plan.taps / row_units + TILE_ROWS - 1);
    if (plan.format->narrow_row)
        rows = min_i64(rows, BLOCK_BYTES / (int64_t)sizeof(float) / row_units);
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

/* Divides by a depth of a weight_layout. Those are powers of two, and a real division would show in small products. */
static int64_t per_terms(int64_t amount, int64_t depth)
{
    return amount >> __builtin_ctzll((uint64_t)depth);
}

/* Narrows a block of a to dense rows of steps. A format whose steps share a scale needs taps of whole steps. */
static void narrow_block(const blocking *plan, index_range rows, index_range depth, const void *const *table, char *to)
{
    const packed_product *p = plan->product;
    int64_t step_depth = plan->layout->step_depth;
    int64_t step_bytes = plan->layout->step_units * (int64_t)sizeof(float);
    int64_t begin = depth.begin * step_depth;
    int64_t end = min_i64(depth.end * step_depth, plan->taps * p->depth);
    int64_t row_bytes = (depth.end - depth.begin) * step_bytes;
    int64_t first_tap = begin / p->depth;
    bool ends_inside_step = end % step_depth != 0;
    if (!table && begin == 0 && end == p->a_stride && !ends_inside_step) {
        plan->format->narrow_row(p->a + rows.begin * p->a_stride, (rows.end - rows.begin) * p->a_stride, to);
        return;
    }
    for (int64_t row = rows.begin; row < rows.end; row++, to += row_bytes) {
        if (ends_inside_step)
            memset(to + row_bytes - step_bytes, 0, (size_t)step_bytes);
        for (int64_t k = begin, tap = first_tap; k < end; tap++) {
            const float *run = table ? table[(row - rows.begin) * plan->taps + tap] : p->a + row * p->a_stride;
            int64_t count = min_i64(end, (tap + 1) * p->depth) - k;
            plan->format->narrow_row(run + (k - tap * p->depth), count,
                                     to + per_terms((k - begin) * step_bytes, step_depth));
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
    } else if (plan->format->narrow_row) {
        narrow_block(plan, rows, depth, table, scratch);
        panel.a = scratch;
        panel.a_stride = panel.depth * plan->layout->step_units;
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

static int64_t panel_stride(const blocking *plan, int64_t column)
{
    return min_i64(plan->kernels->gemm->panel_width, round_up(plan->product->columns - column, PANEL_ALIGNMENT));
}

/* The 32-bit units that hold so many steps of so many columns. */
static int64_t weight_units(const blocking *plan, int64_t steps, int64_t columns)
{
    const weight_layout *layout = plan->layout;
    return per_terms(steps * layout->step_depth * columns * layout->group_units, layout->group_depth);
}

/* Those of a panel that lie above this step. */
static int64_t units_before(const blocking *plan, int64_t column, int64_t step)
{
    return weight_units(plan, step, panel_stride(plan, column));
}

static const float *weights_at(const blocking *plan, int64_t column, int64_t step)
{
    return (const float *)plan->product->weights + column * plan->column_units + units_before(plan, column, step);
}

/* Names the block of weights that is needed after this one. */
static void look_ahead_in_weights(const blocking *plan, const product_region *block, index_range depth, int64_t column,
                                  panel_product *panel)
{
    int64_t next = column + plan->kernels->gemm->panel_width;
    if (next >= block->columns.end) {
        bool is_last = depth.end == plan->steps;
        next = is_last ? block->next_column : block->columns.begin;
        depth = depth_block_at(plan, is_last ? 0 : depth.end);
    }
    /* The next product's panels are taken to be like this one. */
    int64_t alike = next < plan->product->columns ? next : column;
    int64_t first = next * plan->column_units + units_before(plan, alike, depth.begin);
    panel->upcoming = (const float *)plan->product->weights + first;
    panel->upcoming_bytes = units_before(plan, alike, depth.end - depth.begin) * (int64_t)sizeof(float);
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

/* Whether a tile uses its weights as fast as memory gives them. */
static bool is_streaming(const blocking *plan, int64_t rows)
{
    return rows * (MAX_PANEL_WIDTH / plan->kernels->gemm->panel_width) <= TILE_ROWS;
}

/* Formats with narrowed rows look ahead by themselves when they stream. */
static bool wants_next_weights(const blocking *plan, int64_t rows)
{
    return !is_streaming(plan, rows) || (plan->kernels->streams_slowly && !plan->format->narrow_row);
}

static void multiply_panel(const blocking *plan, panel_product *panel, float *scratch)
{
    if (!plan->format->widen || panel->rows <= plan->format->max_rows) {
        plan->format->multiply_panel(panel);
        return;
    }
    plan->format->widen(panel, scratch);
    panel->b = scratch;
    plan->kernels->gemm->multiply_panel(panel);
}

/* Prefetches next_rows of a if there are any, and otherwise the weights. */
static void multiply_row_block(const blocking *plan, const product_region *block, index_range next_rows, void *scratch)
{
    const index_range rows = block->rows;
    const index_range columns = block->columns;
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
            else if (wants_next_weights(plan, panel.rows))
                look_ahead_in_weights(plan, block, depth, column, &panel);
            multiply_panel(plan, &panel, scratch);
        }
    } while (depth.end < plan->steps);
}

static bool keeps_weights_cached(const blocking *plan, const product_region *region)
{
    const packed_product *p = plan->product;
    const int64_t columns = region->columns.end - region->columns.begin;
    const int64_t resident = resident_floats(plan->kernels);
    bool rows_pass_through = (region->rows.end - region->rows.begin) * (p->depth + columns) > resident;
    return !plan->format->widen && !p->locate_rows && p->a_stride == p->depth && plan->block_depth == plan->steps &&
           weight_units(plan, plan->steps, columns) <= resident && rows_pass_through;
}

/* Panel by panel, the weights are read in the order that they lie in. */
static void stream_region(const blocking *plan, const product_region *region, void *scratch)
{
    const int64_t width = plan->kernels->gemm->panel_width;
    for (int64_t column = region->columns.begin; column < region->columns.end; column += width) {
        int64_t end = min_i64(column + width, region->columns.end);
        product_region panel = {region->rows, {column, end}, end < region->columns.end ? end : region->next_column};
        multiply_row_block(plan, &panel, (index_range){0}, scratch);
    }
}

static void multiply_region(const blocking *plan, const product_region *region, void *scratch)
{
    const index_range rows = region->rows;
    if (is_streaming(plan, rows.end - rows.begin) && plan->block_depth < plan->steps) {
        stream_region(plan, region, scratch);
        return;
    }
    bool cached = keeps_weights_cached(plan, region);
    int64_t step = even_part(rows.end - rows.begin, cached ? CACHED_WEIGHT_BLOCK_ROWS : plan->block_rows, TILE_ROWS);
    for (int64_t row = rows.begin; row < rows.end; row += step) {
        int64_t end = min_i64(row + step, rows.end);
        product_region block = {
            {row, end}, region->columns, end < rows.end ? region->columns.begin : region->next_column};
        index_range next_rows = {end, cached && row > rows.begin ? min_i64(end + step, rows.end) : end};
        multiply_row_block(plan, &block, next_rows, scratch);
    }
}

void packed_serial(const kernel_set *kernels, const packed_product *product, void *scratch)
{
    if (product->rows == 0 || product->columns == 0)
        return;
    blocking plan = choose_blocking(kernels, product);
    product_region whole = {{0, product->rows}, {0, product->columns}, round_up(product->columns, PANEL_ALIGNMENT)};
    multiply_region(&plan, &whole, scratch);
}

typedef struct packed_job {
    const kernel_call *call;
    blocking plan;
} packed_job;

static void packed_task(const void *context, const product_region *region, int32_t worker)
{
    const packed_job *job = context;
    multiply_region(&job->plan, region, worker_scratch(job->call, worker));
}

void packed_parallel(const kernel_call *call, const packed_product *product)
{
    packed_job job = {call, choose_blocking(call->kernels, product)};
    product_work work = {product->rows, product->columns, job.plan.steps * job.plan.layout->step_units,
                         .prepares_rows = job.plan.format->narrow_row || product->locate_rows};
    for_each_region(call, work, packed_task, &job);
}
