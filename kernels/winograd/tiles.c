/* Takes the tiles of a convolution through the three stages, a block at a time. */
#include "kernels/products/cached.h"
#include "kernels/routines/winograd_routines.h"
#include "kernels/winograd/winograd.h"

/* Keeps the points of a tile out of each other's cache sets. */
enum { POINT_GAP = 16 };

/* ---- Blocks ---- */

/* Points lie as [point][tile][channel]. */
typedef struct block_layout {
    int64_t points, depth, columns; /* of the products; the columns are padded */
    int64_t tiles;                  /* at most */
    int64_t point_stride;
    bool caches_weights;
} block_layout;

/* A block's points stay in cache, beside the weights if those fit. If not, it has enough tiles to pay for reading them.
 */
static block_layout layout_of(const kernel_set *kernels, const tuned_conv_attrs *attrs)
{
    enum { FEW_TILES = 4 * TILE_ROWS, MIN_TILES = 9 * TILE_ROWS, MAX_TILES = 24 * TILE_ROWS };
    const int_list *kernel = &attrs->conv.window.kernel;
    int64_t segments =
        window_segments(&attrs->form, kernel->count == 2 ? kernel->at[0] : 1, kernel->at[kernel->count - 1]);
    block_layout layout = {tile_points(&attrs->form), segments * attrs->input_channels,
                           round_up(attrs->output_channels, PANEL_ALIGNMENT)};
    int64_t row = max_i64(round_up(layout.depth, PANEL_ALIGNMENT), layout.columns);
    int64_t cache_floats = kernels->traits.cache_bytes / (int64_t)sizeof(float);
    int64_t weights = layout.depth / attrs->conv.groups * layout.columns;
    layout.caches_weights = layout.points * (weights + FEW_TILES * row) <= cache_floats * 7 / 8;
    layout.tiles =
        layout.caches_weights ? FEW_TILES : clamp_i64(cache_floats / 2 / (layout.points * row), MIN_TILES, MAX_TILES);
    layout.point_stride = layout.tiles * row + POINT_GAP;
    return layout;
}

/* A pixel for the outputs that lie outside the picture, and then a slot for each point and one more. */
int64_t winograd_scratch_bytes(const kernel_set *kernels, const tuned_conv_attrs *attrs)
{
    block_layout layout = layout_of(kernels, attrs);
    return (layout.columns + (layout.points + 1) * layout.point_stride) * (int64_t)sizeof(float);
}

typedef struct tiling {
    const tuned_conv *conv;
    block_layout layout;
    int64_t down, across, count; /* tiles */
    int64_t blocks, block_tiles;
    parallel_task multiply;
} tiling;

typedef struct tile_block {
    const tiling *plan;
    int64_t first, count;
    float *inputs, *products;
} tile_block;

static float *first_slot(const tiling *plan, int32_t worker)
{
    return (float *)worker_scratch(plan->conv->call, worker) + plan->layout.columns;
}

/* Each point's products overwrite the inputs of the point before, which have just been in cache. */
static tile_block block_at(const tiling *plan, int64_t index, int32_t worker)
{
    int64_t first = min_i64(index * plan->block_tiles, plan->count);
    float *slots = first_slot(plan, worker);
    return (tile_block){plan, first, min_i64(plan->block_tiles, plan->count - first), slots + plan->layout.point_stride,
                        slots};
}

/* ---- The order of tiles. Along a dilated axis, as many as the dilation are interleaved. ---- */

typedef struct tile_cursor {
    tile_origin at;
    int64_t y_phase, x_phase;
} tile_cursor;

static int64_t tiles_along(const window_axis *axis, int64_t outputs)
{
    int64_t span = outputs * axis->dilation;
    return axis->positions / span * axis->dilation + min_i64(axis->positions % span, axis->dilation);
}

static tile_cursor cursor_at(const tiling *plan, int64_t tile)
{
    const picture *in = &plan->conv->in;
    const winograd_form *form = &plan->conv->attrs->form;
    int64_t row = tile / plan->across % plan->down;
    int64_t column = tile % plan->across;
    tile_cursor cursor = {{tile / plan->across / plan->down}, row % in->height.dilation, column % in->width.dilation};
    cursor.at.y = (row - cursor.y_phase) * form->height.outputs + cursor.y_phase;
    cursor.at.x = (column - cursor.x_phase) * form->width.outputs + cursor.x_phase;
    return cursor;
}

/* True when the axis starts over. */
static bool step_along(const window_axis *axis, int64_t outputs, int64_t *position, int64_t *phase)
{
    ++*position;
    if (++*phase == axis->dilation) {
        *phase = 0;
        *position += (outputs - 1) * axis->dilation;
    }
    if (*position < axis->positions)
        return false;
    *position = *phase = 0;
    return true;
}

static void advance(const tuned_conv *conv, tile_cursor *cursor)
{
    const winograd_form *form = &conv->attrs->form;
    if (step_along(&conv->in.width, form->width.outputs, &cursor->at.x, &cursor->x_phase) &&
        step_along(&conv->in.height, form->height.outputs, &cursor->at.y, &cursor->y_phase))
        cursor->at.item++;
}

/* ---- Inputs ---- */

static void locate_inputs(const tuned_conv *conv, int64_t item, int64_t top, int64_t left, const float **pixels)
{
    const picture in = conv->in;
    int64_t rows = axis_points(conv->attrs->form.height);
    int64_t columns = axis_points(conv->attrs->form.width);
    for (int64_t y = 0; y < rows; y++) {
        const char *row = picture_pixel(&in, item, top + y * in.height.dilation, 0);
        uint64_t elements = row == in.padding ? 0 : (uint64_t)in.width.elements;
        for (int64_t x = 0, at = left; x < columns; x++, at += in.width.dilation)
            *pixels++ = (uint64_t)at < elements ? (const void *)(row + at * in.pixel_bytes) : in.padding;
    }
}

static void input_task(void *context, int64_t begin, int64_t end, int32_t worker)
{
    (void)worker;
    const tile_block *block = context;
    const tuned_conv *conv = block->plan->conv;
    const tuned_conv_attrs *attrs = conv->attrs;
    const winograd_side side = {attrs->form, attrs->input_channels, block->plan->layout.point_stride};
    float slope = attrs->before.kind == ACTIVATION_NONE ? 1 : attrs->before.alpha;
    tile_cursor cursor = cursor_at(block->plan, block->first + begin);
    for (int64_t tile = begin; tile < end; tile++, advance(conv, &cursor)) {
        float *points = block->inputs + tile * round_up(block->plan->layout.depth, PANEL_ALIGNMENT);
        for (int64_t y = 0; y < conv->in.height.taps; y += side.form.height.taps) {
            for (int64_t x = 0; x < conv->in.width.taps; x += side.form.width.taps, points += side.channels) {
                const float *pixels[MAX_TILE_POINTS];
                locate_inputs(conv, cursor.at.item, element_under(&conv->in.height, cursor.at.y, y),
                              element_under(&conv->in.width, cursor.at.x, x), pixels);
                conv->call->kernels->windows->winograd->transform_inputs(&side, pixels, slope, points);
            }
        }
    }
}

/* ---- Products ---- */

/* Memory that the products bring into cache meanwhile, a share with each panel. */
typedef struct stretch {
    const char *next;
    int64_t bytes;
} stretch;

enum { STRETCH_COUNT = 3 };

/* The part of a tensor that a block's tiles, and as many more as lead, are about the first to reach. */
static stretch reached_by(const tile_block *block, const tensor *whole, int64_t lead)
{
    if (!whole)
        return (stretch){0};
    int64_t count = block->plan->count;
    double tile_bytes = (double)tensor_bytes(whole) / (double)count;
    int64_t first = min_i64(block->first + lead, count);
    return (stretch){(const char *)whole->data + (int64_t)((double)first * tile_bytes),
                     (int64_t)((double)min_i64(block->count, count - first) * tile_bytes)};
}

/* The outputs and operands of this block, and the inputs of the next. Returns their bytes. */
static int64_t list_upcoming_pixels(const tile_block *block, stretch *stretches)
{
    const tuned_conv *conv = block->plan->conv;
    bool tall = conv->attrs->form.height.outputs > 1;
    int64_t lead = tall ? block->plan->across * conv->in.height.dilation : conv->in.width.dilation;
    stretches[0] = reached_by(block, conv->call->outputs[0], lead);
    stretches[1] = reached_by(block, kernel_input(conv->call, PRODUCT_OPERAND), lead);
    stretches[2] = reached_by(block, conv->call->inputs[PRODUCT_INPUT], block->count + 2 * lead);
    return stretches[0].bytes + stretches[1].bytes + stretches[2].bytes;
}

static void take_share(stretch *stretches, int64_t share, panel_product *panel)
{
    stretch *from = stretches;
    while (from->bytes == 0 && from < stretches + STRETCH_COUNT - 1)
        from++;
    panel->upcoming = from->next;
    panel->upcoming_bytes = min_i64(share, from->bytes);
    from->next += panel->upcoming_bytes;
    from->bytes -= panel->upcoming_bytes;
}

static void product_task(void *context, int64_t begin, int64_t end, int32_t worker)
{
    (void)worker;
    const tile_block *block = context;
    const block_layout *layout = &block->plan->layout;
    const tuned_conv *conv = block->plan->conv;
    const gemm_kernels *gemm = conv->call->kernels->gemm;
    stretch pixels[STRETCH_COUNT];
    int64_t panels = layout->points * ceil_div(layout->columns, gemm->panel_width);
    int64_t share = list_upcoming_pixels(block, pixels) / (panels - STRETCH_COUNT + 1);

    panel_product panel = {.rows = block->count,
                           .depth = layout->depth,
                           .a_stride = round_up(layout->depth, PANEL_ALIGNMENT),
                           .a_step = 1,
                           .c_stride = layout->columns};
    const float *weights = conv->weights + begin * layout->depth * layout->columns;
    for (int64_t point = begin; point < end; point++) {
        panel.a = block->inputs + point * layout->point_stride;
        for (int64_t column = 0; column < layout->columns; column += gemm->panel_width) {
            panel.b = weights;
            panel.b_stride = min_i64(gemm->panel_width, layout->columns - column);
            panel.columns = min_i64(panel.b_stride, round_up(conv->attrs->output_channels - column, 8));
            panel.c = block->products + point * layout->point_stride + column;
            weights += layout->depth * panel.b_stride;
            panel.upcoming = weights;
            panel.upcoming_bytes = layout->depth * panel.b_stride * (int64_t)sizeof(float);
            if (layout->caches_weights && block->first > 0)
                take_share(pixels, share, &panel);
            gemm->multiply_panel(&panel);
        }
    }
}

/* Each product is too short to prefetch much, so the hardware follows the weights by itself. */
static void grouped_product_task(void *context, int64_t begin, int64_t end, int32_t worker)
{
    (void)worker;
    const tile_block *block = context;
    const block_layout *layout = &block->plan->layout;
    const tuned_conv *conv = block->plan->conv;
    int64_t groups = conv->attrs->conv.groups;
    packed_product product = {.rows = block->count,
                              .columns = conv->attrs->output_channels / groups,
                              .depth = layout->depth / groups,
                              .a_stride = round_up(layout->depth, PANEL_ALIGNMENT),
                              .c_stride = layout->columns};
    int64_t matrix_floats = product.depth * round_up(product.columns, PANEL_ALIGNMENT);
    for (int64_t point = begin; point < end; point++) {
        for (int64_t group = 0; group < groups; group++) {
            product.a = block->inputs + point * layout->point_stride + group * product.depth;
            product.weights = conv->weights + (point * groups + group) * matrix_floats;
            product.c = block->products + point * layout->point_stride + group * product.columns;
            packed_in_cache(conv->call->kernels, &product, NULL);
        }
    }
}

/* ---- Outputs ---- */

static void locate_outputs(const tuned_conv *conv, tile_origin at, float *outside, winograd_outputs *outputs)
{
    const picture *in = &conv->in;
    const winograd_form form = conv->attrs->form;
    int64_t step = in->width.dilation * conv->attrs->output_channels;
    for (int64_t row = 0, y = at.y, i = 0; row < form.height.outputs; row++, y += in->height.dilation) {
        int64_t offset = output_offset(conv, at.item, min_i64(y, in->height.positions), at.x);
        for (int64_t column = 0; column < form.width.outputs; column++, i++, offset += step) {
            bool inside = y < in->height.positions && at.x + column * in->width.dilation < in->width.positions;
            outputs->pixels[i] = inside ? conv->output + offset : outside;
            outputs->operands[i] = inside && conv->operand ? conv->operand + offset : in->padding;
        }
    }
}

static void output_task(void *context, int64_t begin, int64_t end, int32_t worker)
{
    const tile_block *block = context;
    const block_layout *layout = &block->plan->layout;
    const tuned_conv *conv = block->plan->conv;
    const winograd_side side = {conv->attrs->form, conv->attrs->output_channels, layout->point_stride};
    winograd_outputs outputs = {.bias = conv->bias ? conv->bias : conv->in.padding, .steps = conv->attrs->epilogue};
    tile_cursor cursor = cursor_at(block->plan, block->first + begin);
    for (int64_t tile = begin; tile < end; tile++, advance(conv, &cursor)) {
        locate_outputs(conv, cursor.at, worker_scratch(conv->call, worker), &outputs);
        const float *products = block->products + tile * layout->columns;
        if (!conv->call->kernels->windows->winograd->transform_products(&side, products, &outputs))
            convolve_tile_plainly(conv, cursor.at);
    }
}

/* ---- Threads ---- */

static void block_task(void *context, int64_t begin, int64_t end, int32_t worker)
{
    const tiling *plan = context;
    for (int64_t index = begin; index < end; index++) {
        tile_block block = block_at(plan, index, worker);
        if (block.count == 0)
            return;
        input_task(&block, 0, block.count, worker);
        plan->multiply(&block, 0, plan->layout.points, worker);
        output_task(&block, 0, block.count, worker);
    }
}

/* The threads share each stage, and each reads only its own points' weights. */
static void share_block(const tiling *plan, int64_t index, int64_t point_cost)
{
    const block_layout *layout = &plan->layout;
    const kernel_call *call = plan->conv->call;
    tile_block block = block_at(plan, index, 0);
    block.products = first_slot(plan, 1);
    parallel_for(call, block.count, layout->points * layout->depth / 2, input_task, &block);
    parallel_for(call, layout->points, point_cost, plan->multiply, &block);
    parallel_for(call, block.count, layout->points * layout->columns / 2, output_task, &block);
}

void winograd_convolve(const tuned_conv *conv)
{
    const winograd_form *form = &conv->attrs->form;
    tiling plan = {conv, layout_of(conv->call->kernels, conv->attrs),
                   tiles_along(&conv->in.height, form->height.outputs),
                   tiles_along(&conv->in.width, form->width.outputs)};
    plan.multiply = conv->attrs->conv.groups > 1 ? grouped_product_task : product_task;
    plan.count = conv->batch * plan.down * plan.across;
    plan.blocks = ceil_div(plan.count, plan.layout.tiles);
    int64_t threads = conv->call->workers->count;
    bool goes_round = plan.blocks >= threads;
    if (goes_round)
        plan.blocks = round_up(plan.blocks, threads);
    plan.block_tiles = ceil_div(plan.count, plan.blocks);

    int64_t point_cost = plan.block_tiles * plan.layout.depth * plan.layout.columns / conv->attrs->conv.groups / 16;
    if (goes_round)
        parallel_for(conv->call, plan.blocks, plan.layout.points * point_cost, block_task, &plan);
    for (int64_t index = 0; !goes_round && index < plan.blocks; index++)
        share_block(&plan, index, point_cost);
}
