/* 3x3 convolution by Winograd's minimal filtering: transform tiles of the input, take one packed product for each point
 * of a tile, and transform those back. */
#include <string.h>

#include "kernels/products/packed.h"
#include "kernels/windows/channels_last.h"

/* Tiles go in blocks whose points stay in L2, yet have enough rows to pay for reading the weights. */
enum { BLOCK_BYTES = 448 << 10, MIN_BLOCK_TILES = 30, MAX_BLOCK_TILES = 96 };
/* Keeps the points of a tile out of each other's cache sets. */
enum { POINT_GAP = 16, MAX_POINTS = 6 };

static int64_t point_count(conv_method method)
{
    return (winograd_side(method) + 2) * (winograd_side(method) + 2);
}

/* ---- Weights ---- */

static const float filter_2[MAX_POINTS][3] = {{1, 0, 0}, {0.5F, 0.5F, 0.5F}, {0.5F, -0.5F, 0.5F}, {0, 0, 1}};
static const float filter_4[MAX_POINTS][3] = {
    {1 / 4.0F, 0, 0},
    {-1 / 6.0F, -1 / 6.0F, -1 / 6.0F},
    {-1 / 6.0F, 1 / 6.0F, -1 / 6.0F},
    {1 / 24.0F, 1 / 12.0F, 1 / 6.0F},
    {1 / 24.0F, -1 / 12.0F, 1 / 6.0F},
    {0, 0, 1},
};

typedef float panel_row[MAX_PANEL_WIDTH];

static void combine(const float *factors, const float *restrict a, const float *restrict b, const float *restrict c,
                    float *restrict result, int64_t count)
{
    for (int64_t i = 0; i < count; i++)
        result[i] = factors[0] * a[i] + factors[1] * b[i] + factors[2] * c[i];
}

/* Each item is one row of one panel, at every point. */
static void pack_task(void *context, int64_t begin, int64_t end, int32_t worker)
{
    (void)worker;
    const kernel_call *call = context;
    conv_method method = ((const pack_winograd_attrs *)call->attrs)->method;
    const float(*filter)[3] = method == CONV_WINOGRAD_4 ? filter_4 : filter_2;
    int64_t points = winograd_side(method) + 2;
    int64_t outputs = call->inputs[0]->shape[0];
    int64_t inputs = call->inputs[0]->shape[1];
    int64_t panel_width = call->kernels->gemm->panel_width;
    int64_t matrix_size = inputs * round_up(outputs, PANEL_ALIGNMENT);
    for (int64_t item = begin; item < end; item++) {
        int64_t first = item / inputs * panel_width;
        int64_t input = item % inputs;
        int64_t width = min_i64(panel_width, round_up(outputs - first, PANEL_ALIGNMENT));
        panel_row taps[9] = {{0}};
        for (int64_t column = 0; column < min_i64(width, outputs - first); column++) {
            float kernel[9];
            memcpy(kernel,
                   (const char *)call->inputs[0]->data + (size_t)((first + column) * inputs + input) * sizeof kernel,
                   sizeof kernel);
            for (int tap = 0; tap < 9; tap++)
                taps[tap][column] = kernel[tap];
        }
        float *packed = (float *)call->outputs[0]->data + first * inputs + input * width;
        for (int64_t y = 0; y < points; y++) {
            panel_row row[3];
            for (int x = 0; x < 3; x++)
                combine(filter[y], taps[x], taps[3 + x], taps[6 + x], row[x], width);
            for (int64_t x = 0; x < points; x++)
                combine(filter[x], row[0], row[1], row[2], packed + (y * points + x) * matrix_size, width);
        }
    }
}

clika_status pack_winograd_run(kernel_call *call)
{
    enum { ROW_COST = 2000 };
    const int64_t *shape = call->inputs[0]->shape;
    parallel_for(call, ceil_div(shape[0], call->kernels->gemm->panel_width) * shape[1], ROW_COST, pack_task, call);
    return CLIKA_OK;
}

/* ---- Blocks of tiles ---- */

typedef struct tile_block {
    const tuned_conv *conv;
    int64_t side, tile_rows, tile_columns;
    int64_t first, count;
    float *inputs, *products; /* [point][tile][channel] */
    int64_t input_stride, product_stride;
} tile_block;

typedef struct tile_origin {
    int64_t item, y, x;
} tile_origin;

static int64_t block_tiles(const tuned_conv_attrs *attrs)
{
    int64_t tile_bytes =
        point_count(attrs->method) * (attrs->input_channels + attrs->output_channels) * (int64_t)sizeof(float);
    return clamp_i64(BLOCK_BYTES / tile_bytes, MIN_BLOCK_TILES, MAX_BLOCK_TILES);
}

int64_t winograd_scratch_bytes(const tuned_conv_attrs *attrs)
{
    int64_t point_floats = block_tiles(attrs) * (attrs->input_channels + attrs->output_channels) + 2 * POINT_GAP;
    return point_count(attrs->method) * point_floats * (int64_t)sizeof(float);
}

static tile_origin origin_of(const tile_block *block, int64_t index)
{
    int64_t tile = block->first + index;
    int64_t row = tile / block->tile_columns;
    return (tile_origin){row / block->tile_rows, row % block->tile_rows * block->side,
                         tile % block->tile_columns * block->side};
}

static void input_task(void *context, int64_t begin, int64_t end, int32_t worker)
{
    (void)worker;
    const tile_block *block = context;
    const tuned_conv *conv = block->conv;
    int64_t channels = conv->attrs->input_channels;
    for (int64_t tile = begin; tile < end; tile++) {
        tile_origin at = origin_of(block, tile);
        const float *pixels[MAX_POINTS * MAX_POINTS];
        const float **next = pixels;
        for (int64_t y = 0; y < block->side + 2; y++) {
            for (int64_t x = 0; x < block->side + 2; x++)
                *next++ = picture_pixel(&conv->in, at.item, at.y + y - conv->in.height.before,
                                        at.x + x - conv->in.width.before);
        }
        conv->call->kernels->windows->winograd_input(block->side, pixels, channels, block->inputs + tile * channels,
                                                     block->input_stride);
    }
}

static void product_task(void *context, int64_t begin, int64_t end, int32_t worker)
{
    (void)worker;
    const tile_block *block = context;
    int64_t inputs = block->conv->attrs->input_channels;
    int64_t outputs = block->conv->attrs->output_channels;
    for (int64_t point = begin; point < end; point++) {
        packed_product product = {
            .rows = block->count,
            .columns = outputs,
            .depth = inputs,
            .a = block->inputs + point * block->input_stride,
            .a_stride = inputs,
            .weights = (const char *)block->conv->weights + point * packed_bytes(WEIGHTS_F32, inputs, outputs),
            .c = block->products + point * block->product_stride,
            .c_stride = outputs,
        };
        packed_serial(block->conv->call->kernels, &product, NULL);
    }
}

static void output_task(void *context, int64_t begin, int64_t end, int32_t worker)
{
    (void)worker;
    const tile_block *block = context;
    const tuned_conv *conv = block->conv;
    int64_t channels = conv->attrs->output_channels;
    for (int64_t tile = begin; tile < end; tile++) {
        tile_origin at = origin_of(block, tile);
        winograd_outputs outputs = {.bias = conv->bias, .steps = conv->attrs->epilogue};
        for (int64_t y = 0; y < min_i64(block->side, conv->in.height.positions - at.y); y++) {
            int64_t pixel = (at.item * conv->in.height.positions + at.y + y) * conv->in.width.positions + at.x;
            for (int64_t x = 0; x < min_i64(block->side, conv->in.width.positions - at.x); x++) {
                outputs.pixels[y * block->side + x] = conv->output + (pixel + x) * channels;
                outputs.operands[y * block->side + x] = conv->operand ? conv->operand + (pixel + x) * channels : NULL;
            }
        }
        conv->call->kernels->windows->winograd_output(block->side, block->products + tile * channels,
                                                      block->product_stride, channels, &outputs);
    }
}

typedef struct tiling {
    tile_block whole; /* count is that of all tiles */
    int64_t blocks;
} tiling;

static tile_block block_at(const tiling *plan, int64_t index, int32_t worker)
{
    tile_block block = plan->whole;
    const tuned_conv_attrs *attrs = block.conv->attrs;
    int64_t size = ceil_div(plan->whole.count, plan->blocks);
    block.first = min_i64(index * size, plan->whole.count);
    block.count = min_i64(size, plan->whole.count - block.first);
    block.input_stride = size * attrs->input_channels + POINT_GAP;
    block.product_stride = size * attrs->output_channels + POINT_GAP;
    block.inputs = worker_scratch(block.conv->call, worker);
    block.products = block.inputs + point_count(attrs->method) * block.input_stride;
    return block;
}

static void block_task(void *context, int64_t begin, int64_t end, int32_t worker)
{
    for (int64_t index = begin; index < end; index++) {
        tile_block block = block_at(context, index, worker);
        input_task(&block, 0, block.count, worker);
        product_task(&block, 0, point_count(block.conv->attrs->method), worker);
        output_task(&block, 0, block.count, worker);
    }
}

void winograd_convolve(const tuned_conv *conv)
{
    const tuned_conv_attrs *attrs = conv->attrs;
    int64_t side = winograd_side(attrs->method);
    int64_t points = point_count(attrs->method);
    tiling plan = {{conv, side, ceil_div(conv->in.height.positions, side), ceil_div(conv->in.width.positions, side)}};
    plan.whole.count = conv->batch * plan.whole.tile_rows * plan.whole.tile_columns;
    plan.blocks = ceil_div(plan.whole.count, block_tiles(attrs));
    int64_t point_cost = block_tiles(attrs) * attrs->input_channels * attrs->output_channels / 16;

    int64_t threads = conv->call->workers->count;
    if (plan.blocks >= threads) {
        plan.blocks = round_up(plan.blocks, threads);
        parallel_for(conv->call, plan.blocks, points * point_cost, block_task, &plan);
        return;
    }
    /* Too few blocks to go round, so the threads share each stage, and each reads only its own points' weights. */
    for (int64_t index = 0; index < plan.blocks; index++) {
        tile_block block = block_at(&plan, index, 0);
        parallel_for(conv->call, block.count, points * attrs->input_channels / 2, input_task, &block);
        parallel_for(conv->call, points, point_cost, product_task, &block);
        parallel_for(conv->call, block.count, points * attrs->output_channels / 2, output_task, &block);
    }
}
