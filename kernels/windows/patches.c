/* Convolution of few input channels, whose taps are too short for a product to follow through a table. What the window
 * covers is copied to dense rows, a block of outputs at a time, and multiplied while it is in L1. */
#include <string.h>

#include "kernels/products/cached.h"
#include "kernels/windows/channels_last.h"

enum { BLOCK_PIXELS = 8 * TILE_ROWS };

/* With room for what copy_runs may write past a patch. */
static int64_t patch_stride(const tuned_conv_attrs *attrs)
{
    return kernel_taps(&attrs->conv.window) * attrs->input_channels + PANEL_ALIGNMENT;
}

int64_t patch_scratch_bytes(const tuned_conv_attrs *attrs)
{
    return PACKED_SCRATCH_BYTES + BLOCK_PIXELS * patch_stride(attrs) * (int64_t)sizeof(float);
}

/* One row of the window at some positions. pixels is that row of the input. */
typedef struct patch_lines {
    const float *pixels;
    index_range positions;
    float *first;
    int64_t stride;
} patch_lines;

static void copy_tap_by_tap(const tuned_conv *conv, const patch_lines *lines, index_range positions)
{
    const window_axis *width = &conv->in.width;
    const int64_t channels = conv->attrs->input_channels;
    for (int64_t position = positions.begin; position < positions.end; position++) {
        float *to = lines->first + (position - lines->positions.begin) * lines->stride;
        for (int64_t tap = 0; tap < width->taps; tap++, to += channels) {
            int64_t x = element_under(width, position, tap);
            const void *pixel = x >= 0 && x < width->elements ? lines->pixels + x * channels : conv->in.padding;
            memcpy(to, pixel, (size_t)conv->in.pixel_bytes);
        }
    }
}

static void copy_lines(const tuned_conv *conv, const patch_lines *lines)
{
    const window_axis *width = &conv->in.width;
    const int64_t channels = conv->attrs->input_channels;
    const index_range all = lines->positions;
    float_runs runs = {conv->in.padding, all.end - all.begin, width->taps * channels};
    if (lines->pixels == conv->in.padding) {
        conv->call->kernels->windows->copy_runs(&runs, lines->first, lines->stride);
        return;
    }
    index_range inside = steps_within(element_under(width, all.begin, 0), width->stride, runs.count, 0,
                                      max_i64(width->elements - width->taps + 1, 0));
    copy_tap_by_tap(conv, lines, (index_range){all.begin, all.begin + inside.begin});
    copy_tap_by_tap(conv, lines, (index_range){all.begin + inside.end, all.end});
    if (inside.begin == inside.end)
        return;
    runs.first = lines->pixels + element_under(width, all.begin + inside.begin, 0) * channels;
    runs.count = inside.end - inside.begin;
    runs.step = width->stride * channels;
    conv->call->kernels->windows->copy_runs(&runs, lines->first + inside.begin * lines->stride, lines->stride);
}

/* Pixels are numbered through the whole batch. */
static void copy_patches(const tuned_conv *conv, index_range pixels, float *patches)
{
    const window_axis *height = &conv->in.height;
    const int64_t width = conv->in.width.positions;
    const int64_t stride = patch_stride(conv->attrs);
    for (int64_t at = pixels.begin; at < pixels.end;) {
        int64_t row = at / width;
        patch_lines lines = {.positions = {at - row * width, min_i64(pixels.end - row * width, width)},
                             .first = patches + (at - pixels.begin) * stride,
                             .stride = stride};
        int64_t item = row / height->positions;
        for (int64_t tap = 0; tap < height->taps; tap++) {
            lines.pixels =
                picture_pixel(&conv->in, item, element_under(height, row - item * height->positions, tap), 0);
            copy_lines(conv, &lines);
            lines.first += conv->in.width.taps * conv->attrs->input_channels;
        }
        at = row * width + lines.positions.end;
    }
}

static void block_task(void *context, int64_t begin, int64_t end, int32_t worker)
{
    const tuned_conv *conv = context;
    const tuned_conv_attrs *attrs = conv->attrs;
    char *scratch = worker_scratch(conv->call, worker);
    float *patches = (float *)(scratch + PACKED_SCRATCH_BYTES);
    packed_product product = {.columns = attrs->output_channels,
                              .depth = kernel_taps(&attrs->conv.window) * attrs->input_channels,
                              .a = patches,
                              .a_stride = patch_stride(attrs),
                              .weights = conv->weights,
                              .format = attrs->format,
                              .c_stride = attrs->output_channels};
    for (int64_t block = begin; block < end; block++) {
        index_range pixels = {block * BLOCK_PIXELS, min_i64((block + 1) * BLOCK_PIXELS, output_pixels(conv))};
        copy_patches(conv, pixels, patches);
        product.rows = pixels.end - pixels.begin;
        product.c = conv->output + pixels.begin * product.c_stride;
        product.epilogue =
            epilogue_at(&(epilogue){attrs->epilogue, conv->bias, conv->operand, product.c_stride}, pixels.begin, 0);
        packed_in_cache(conv->call->kernels, &product, scratch);
    }
}

void convolve_patches(const tuned_conv *conv)
{
    int64_t cost = BLOCK_PIXELS * patch_stride(conv->attrs) * conv->attrs->output_channels / 16;
    parallel_for(conv->call, ceil_div(output_pixels(conv), BLOCK_PIXELS), cost, block_task, (void *)conv);
}
