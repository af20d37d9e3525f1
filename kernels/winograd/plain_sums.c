/* Winograd's transforms spread NaN and infinity over a whole tile, and may overflow where plain sums do not. Such a
 * tile is done again here. */
#include "kernels/routines/gemm_kernels.h"
#include "kernels/winograd/winograd.h"

enum { CHUNK_DEPTH = 64 };

/* The outputs of a tile that lie inside the picture. */
typedef struct plain_tile {
    const tuned_conv *conv;
    tile_origin at;
    int64_t rows, columns;
    int64_t first_input, end_output; /* of the group in hand */
    float patches[MAX_TILE_OUTPUTS][CHUNK_DEPTH];
} plain_tile;

static int64_t outputs_inside(const window_axis *axis, int64_t first, int64_t outputs)
{
    return min_i64(outputs, ceil_div(axis->positions - first, axis->dilation));
}

static float activated_input(activation before, float x)
{
    if (before.kind == ACTIVATION_NONE || !(x < 0))
        return x;
    return before.kind == ACTIVATION_RELU ? 0 : before.alpha * x;
}

/* The depth runs over channels and then taps, as the weights do. */
static void gather_patches(plain_tile *tile, index_range depth)
{
    const picture *in = &tile->conv->in;
    for (int64_t k = depth.begin; k < depth.end; k++) {
        int64_t channel = tile->first_input + k / in->width.taps / in->height.taps;
        int64_t top = element_under(&in->height, tile->at.y, k / in->width.taps % in->height.taps);
        int64_t left = element_under(&in->width, tile->at.x, k % in->width.taps);
        for (int64_t y = 0; y < tile->rows; y++) {
            for (int64_t x = 0; x < tile->columns; x++) {
                const float *pixel =
                    picture_pixel(in, tile->at.item, top + y * in->height.dilation, left + x * in->width.dilation);
                tile->patches[y * tile->columns + x][k - depth.begin] =
                    activated_input(tile->conv->attrs->before, pixel[channel]);
            }
        }
    }
}

static void add_panel(const plain_tile *tile, index_range depth, int64_t whole_depth, int64_t column)
{
    const tuned_conv *conv = tile->conv;
    const gemm_kernels *gemm = conv->call->kernels->gemm;
    int64_t channels = conv->attrs->output_channels;
    _Alignas(BUFFER_ALIGNMENT) float weights[CHUNK_DEPTH * MAX_PANEL_WIDTH];
    panel_product product = {.rows = tile->columns,
                             .columns = min_i64(gemm->panel_width, tile->end_output - column),
                             .depth = depth.end - depth.begin,
                             .a_stride = CHUNK_DEPTH,
                             .a_step = 1,
                             .b = weights,
                             .c_stride = conv->in.width.dilation * channels,
                             .accumulate = depth.begin > 0};
    product.b_stride = round_up(product.columns, PANEL_ALIGNMENT);
    const char *source = conv->call->inputs[CONV_PLAIN_WEIGHTS]->data;
    gemm->pack_transposed_panel(source + (column * whole_depth + depth.begin) * (int64_t)sizeof(float), whole_depth,
                                product.depth, product.columns, weights);
    for (int64_t y = 0; y < tile->rows; y++) {
        int64_t first = output_offset(conv, tile->at.item, tile->at.y + y * conv->in.height.dilation, tile->at.x);
        product.a = tile->patches[y * tile->columns];
        product.c = conv->output + first + column;
        epilogue last = {conv->attrs->epilogue, conv->bias, conv->operand, product.c_stride};
        if (conv->operand)
            last.operand += first;
        if (depth.end == whole_depth)
            product.epilogue = epilogue_at(&last, 0, column);
        gemm->multiply_panel(&product);
    }
}

static void convolve_group(plain_tile *tile, int64_t first_output, int64_t whole_depth)
{
    int64_t panel_width = tile->conv->call->kernels->gemm->panel_width;
    for (int64_t k = 0; k < whole_depth; k += CHUNK_DEPTH) {
        index_range depth = {k, min_i64(k + CHUNK_DEPTH, whole_depth)};
        gather_patches(tile, depth);
        for (int64_t column = first_output; column < tile->end_output; column += panel_width)
            add_panel(tile, depth, whole_depth, column);
    }
}

void convolve_tile_plainly(const tuned_conv *conv, tile_origin at)
{
    const tuned_conv_attrs *attrs = conv->attrs;
    plain_tile tile = {conv, at, outputs_inside(&conv->in.height, at.y, attrs->form.height.outputs),
                       outputs_inside(&conv->in.width, at.x, attrs->form.width.outputs)};
    int64_t inputs = attrs->input_channels / attrs->conv.groups;
    for (; tile.first_input < attrs->input_channels; tile.first_input += inputs) {
        index_range outputs = {tile.end_output, tile.end_output + attrs->output_channels / attrs->conv.groups};
        tile.end_output = outputs.end;
        convolve_group(&tile, outputs.begin, inputs * kernel_taps(&attrs->conv.window));
    }
}
