#include "kernels/winograd/integer_tiles.h"

#include "kernels/kernel_set.h"
#include "kernels/products/regions.h"

enum { WINDOW_SIDE = 3, MIN_BLOCK_TILES = 3 * TILE_ROWS, MAX_BLOCK_TILES = 9 * TILE_ROWS };

static int64_t quads_of(const integer_product_attrs *attrs)
{
    return attrs->depth / WINDOW_SIDE / WINDOW_SIDE / QUAD;
}

static bool may_take_tiles(const kernel_set *kernels, const integer_product_attrs *attrs)
{
    enum { MIN_QUADS = 8 };
    const window_attrs *sliding = &attrs->window;
    if (!kernels->weights[WEIGHTS_BYTES]->code_tiles || attrs->depthwise || attrs->groups > 1 ||
        sliding->kernel.count != 2)
        return false;
    for (int32_t axis = 0; axis < 2; axis++) {
        if (sliding->kernel.at[axis] != WINDOW_SIDE || listed_or(&sliding->strides, axis, 1) != 1 ||
            listed_or(&sliding->dilations, axis, 1) != 1)
            return false;
    }
    return quads_of(attrs) >= MIN_QUADS;
}

/* ---- Blocks ---- */

/* A worker's scratch, in units. Inputs come first. */
typedef struct block_layout {
    int64_t tiles; /* at most */
    int64_t input_stride, product_stride;
    int64_t filters, products, carried, end;
} block_layout;

/* Each block transforms the weights anew, so it has as many tiles as stay in cache. */
static block_layout layout_of(const kernel_set *kernels, const integer_product_attrs *attrs)
{
    /* Keeps the points of a tile out of each other's cache sets. */
    enum { POINT_GAP = 16 };
    const int64_t quads = quads_of(attrs);
    const int64_t width = kernels->gemm->panel_width;
    const int64_t tile_bytes = CODE_TILE_POINTS * (2 * quads + width) * (int64_t)sizeof(uint32_t);
    block_layout layout = {
        clamp_i64(kernels->traits.cache_bytes * 5 / 8 / tile_bytes, MIN_BLOCK_TILES, MAX_BLOCK_TILES)};
    layout.input_stride = round_up(layout.tiles * 2 * quads, PANEL_ALIGNMENT) + POINT_GAP;
    layout.product_stride = layout.tiles * width + POINT_GAP;
    layout.filters = CODE_TILE_POINTS * layout.input_stride;
    layout.products = layout.filters + 2 * min_i64(quads, MAX_EXACT_QUADS) * width * CODE_LINE_POINTS;
    layout.carried = layout.products + CODE_TILE_POINTS * layout.product_stride;
    layout.end = layout.carried + (quads > MAX_EXACT_QUADS ? layout.tiles * CODE_TILE_SIDE * TILE_ROWS * width : 0);
    return layout;
}

int64_t integer_tiles_scratch_bytes(const kernel_set *kernels, const integer_product_attrs *attrs)
{
    return may_take_tiles(kernels, attrs) ? layout_of(kernels, attrs).end * (int64_t)sizeof(uint32_t) : 0;
}

typedef struct tiling {
    integer_job job;
    block_layout layout;
    int64_t down, across;
} tiling;

static code_tile_place transform_tile(const tiling *plan, int64_t tile, uint32_t *inputs)
{
    const picture *in = &plan->job.in;
    const int64_t item = tile / plan->across / plan->down;
    const int64_t top = tile / plan->across % plan->down * CODE_TILE_SIDE;
    const int64_t left = tile % plan->across * CODE_TILE_SIDE;
    const void *pixels[CODE_TILE_POINTS];
    for (int64_t y = 0, point = 0; y < CODE_LINE_POINTS; y++) {
        for (int64_t x = 0; x < CODE_LINE_POINTS; x++)
            pixels[point++] =
                picture_pixel(in, item, element_under(&in->height, top, y), element_under(&in->width, left, x));
    }
    plan->job.kernels->code_tiles->transform_codes(pixels, quads_of(plan->job.attrs), inputs,
                                                   plan->layout.input_stride);
    return (code_tile_place){(item * in->height.positions + top) * in->width.positions + left,
                             min_i64(in->height.positions - top, CODE_TILE_SIDE),
                             min_i64(in->width.positions - left, CODE_TILE_SIDE)};
}

static void convolve_block(const tiling *plan, index_range range, index_range columns, uint32_t *scratch)
{
    const block_layout *layout = &plan->layout;
    integer_panel panel = {.attrs = plan->job.attrs, .quads = quads_of(plan->job.attrs)};
    code_tile_place places[MAX_BLOCK_TILES];
    code_tiles tiles = {.count = range.end - range.begin,
                        .picture_width = plan->job.in.width.positions,
                        .places = places,
                        .inputs = scratch,
                        .input_stride = layout->input_stride,
                        .product_stride = layout->product_stride,
                        .filters = scratch + layout->filters,
                        .products = scratch + layout->products,
                        .carried = scratch + layout->carried};
    for (int64_t i = 0; i < tiles.count; i++)
        places[i] = transform_tile(plan, range.begin + i, tiles.inputs + i * 2 * panel.quads);
    const int64_t width = plan->job.call->kernels->gemm->panel_width;
    for (int64_t column = columns.begin; column < columns.end; column += width) {
        aim_at_panel(&plan->job, column / width, 0, &panel);
        plan->job.kernels->code_tiles->multiply_tiles(&panel, &tiles);
    }
}

static void tiles_task(const void *context, const product_region *region, int32_t worker)
{
    const tiling *plan = context;
    const index_range all = region->rows;
    const int64_t step = even_part(all.end - all.begin, plan->layout.tiles, 1);
    for (int64_t tile = all.begin; tile < all.end; tile += step)
        convolve_block(plan, (index_range){tile, min_i64(tile + step, all.end)}, region->columns,
                       worker_scratch(plan->job.call, worker));
}

bool convolve_integer_tiles(const integer_job *job)
{
    /* A tile costs as much as this many outputs of the plain product, and the weights' transform as this many. */
    enum { TILE_COST = 7, FILTER_COST = 30 };
    const kernel_call *call = job->call;
    if (!may_take_tiles(call->kernels, job->attrs) || kernel_input(call, INTEGER_WEIGHT_ZEROS))
        return false;
    tiling plan = {*job, layout_of(call->kernels, job->attrs), ceil_div(job->in.height.positions, CODE_TILE_SIDE),
                   ceil_div(job->in.width.positions, CODE_TILE_SIDE)};
    const int64_t tiles = call->outputs[0]->shape[0] * plan.down * plan.across;
    if (tiles * TILE_COST + FILTER_COST > tensor_count(call->outputs[0]) / job->attrs->columns)
        return false;
    plan.job.input_zero -= MIDDLE_CODE;
    product_work work = {tiles, job->attrs->columns, 2 * quads_of(job->attrs) * CODE_TILE_POINTS,
                         .prepares_rows = true};
    for_each_region(call, work, tiles_task, &plan);
    return true;
}
