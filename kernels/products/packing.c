/* Lays weights out as packed.h describes. */
#include "kernels/kernel_set.h"
#include "kernels/products/packed.h"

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

static void pack_rows_of_panel(const kernel_set *kernels, weight_format format, matrix weights, index_range rows,
                               index_range columns, float *panel)
{
    int64_t count = columns.end - columns.begin;
    int64_t width = round_up(count, PANEL_ALIGNMENT);
    if (format == WEIGHTS_F32) {
        pack_f32(kernels->gemm, weights, rows.begin, columns.begin, rows.end - rows.begin, count,
                 panel + rows.begin * width);
        return;
    }
    _Alignas(BUFFER_ALIGNMENT) float staged[MAX_GROUP_DEPTH * MAX_PANEL_WIDTH];
    for (int64_t k = rows.begin; k < rows.end; k += MAX_GROUP_DEPTH) {
        int64_t depth = min_i64(MAX_GROUP_DEPTH, rows.end - k);
        pack_f32(kernels->gemm, weights, k, columns.begin, depth, count, staged);
        kernels->weights[format]->pack(format, staged, depth, width, panel + packed_depth(format, k) * width);
    }
}

void pack_weight_columns(const kernel_set *kernels, weight_format format, matrix weights, int64_t depth,
                         index_range columns, void *packed)
{
    /* A few rows at a time across all the panels, so that the hardware can follow each of them. */
    enum { F32_STRIP_ROWS = 16 };
    int64_t strip = format == WEIGHTS_F32 ? F32_STRIP_ROWS : MAX_GROUP_DEPTH;
    if (weights.column_stride != 1)
        strip = depth;
    int64_t width = kernels->gemm->panel_width;
    int64_t column_units = packed_depth(format, depth);
    for (int64_t k = 0; k < depth; k += strip) {
        for (int64_t column = columns.begin; column < columns.end; column += width)
            pack_rows_of_panel(kernels, format, weights, (index_range){k, min_i64(k + strip, depth)},
                               (index_range){column, min_i64(column + width, columns.end)},
                               (float *)packed + column * column_units);
    }
}
