/* A transposed convolution whose windows lie edge to edge. A row of the input times one row of the window's weights is
 * then a whole row of the output. */
#include "kernels/products/cached.h"
#include "kernels/windows/channels_last.h"

enum { SPAN_PIXELS = 32 * TILE_ROWS };

static int64_t spans_in_row(const tuned_conv *conv)
{
    return ceil_div(conv->in.width.positions, SPAN_PIXELS);
}

static void span_task(void *context, int64_t begin, int64_t end, int32_t worker)
{
    const tuned_conv *conv = context;
    const tuned_conv_attrs *attrs = conv->attrs;
    const int64_t width = conv->in.width.positions;
    const int64_t columns = conv->in.width.taps * attrs->output_channels;
    const epilogue whole = {attrs->epilogue, conv->bias, conv->operand, columns};
    packed_product product = {
        .columns = columns, .depth = attrs->input_channels, .a_stride = attrs->input_channels, .c_stride = columns};
    for (int64_t task = begin; task < end; task++) {
        int64_t row = task / spans_in_row(conv);
        int64_t x = task % spans_in_row(conv) * SPAN_PIXELS;
        product.rows = min_i64(SPAN_PIXELS, width - x);
        product.a = (const float *)conv->in.pixels + (row * width + x) * product.depth;
        for (int64_t tap = 0; tap < conv->in.height.taps; tap++) {
            int64_t first = (row * conv->in.height.taps + tap) * width + x;
            product.weights = (const char *)conv->weights + tap * packed_bytes(WEIGHTS_F32, product.depth, columns);
            product.c = conv->output + first * columns;
            product.epilogue = epilogue_at(&whole, first, 0);
            packed_in_cache(conv->call->kernels, &product, worker_scratch(conv->call, worker));
        }
    }
}

void spread_pixels(const tuned_conv *conv)
{
    const tuned_conv_attrs *attrs = conv->attrs;
    int64_t vectors = ceil_div(kernel_taps(&attrs->conv.window) * attrs->output_channels, PANEL_ALIGNMENT);
    int64_t cost = min_i64(conv->in.width.positions, SPAN_PIXELS) * attrs->input_channels * vectors;
    parallel_for(conv->call, conv->batch * conv->in.height.positions * spans_in_row(conv), cost, span_task,
                 (void *)conv);
}
