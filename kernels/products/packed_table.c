#include "kernels/products/packed_table.h"

#include <inttypes.h>
#include <string.h>

#include "kernels/kernel_set.h"
#include "kernels/routines/block_codes.h"
#include "spec/operators/integer_products.h"

static void mix_four(float *x, int stride)
{
    float sums[] = {x[0] + x[stride], x[2 * stride] + x[3 * stride]};
    float differences[] = {x[0] - x[stride], x[2 * stride] - x[3 * stride]};
    x[0] = sums[0] + sums[1];
    x[stride] = differences[0] + differences[1];
    x[2 * stride] = sums[0] - sums[1];
    x[3 * stride] = differences[0] - differences[1];
}

static void unpack_block(const uint32_t *units, int64_t width, float numbers[BYTE_BLOCK])
{
    float scale;
    memcpy(&scale, units, sizeof scale);
    uint32_t quads[BLOCK_QUADS];
    for (int i = 0; i < BLOCK_QUADS; i++)
        quads[i] = units[(1 + i) * width];
    for (int byte = 0; byte < QUAD; byte++) {
        for (int i = 0; i < BLOCK_QUADS; i++)
            numbers[byte * BLOCK_QUADS + i] = (float)((int32_t)(quads[i] >> 8 * byte & 0xffU) - BYTE_BIAS) * scale;
    }
    for (int k = 0; k < BYTE_BLOCK; k += 4)
        mix_four(numbers + k, 1);
    for (int k = 0; k < BLOCK_QUADS; k++)
        mix_four(numbers + k, BLOCK_QUADS);
}

/* A row of the table is a column of one panel. */
static void unpack_row(const kernel_set *kernels, const packed_table_attrs *table, const void *packed, int64_t row,
                       float *to)
{
    int64_t lane = row % kernels->gemm->panel_width;
    int64_t width = min_i64(kernels->gemm->panel_width, round_up(table->rows - (row - lane), PANEL_ALIGNMENT));
    const uint32_t *units = (const uint32_t *)packed + (row - lane) * packed_depth(WEIGHTS_BYTE_BLOCKS, table->depth);
    for (int64_t k = 0; k < table->depth; k += BYTE_BLOCK, units += (1 + BLOCK_QUADS) * width) {
        float numbers[BYTE_BLOCK];
        unpack_block(units + lane, width, numbers);
        memcpy(to + k, numbers, (size_t)min_i64(BYTE_BLOCK, table->depth - k) * sizeof *to);
    }
}

static int64_t index_at(const kernel_call *call, int64_t i)
{
    return element_as_integer(call->inputs[1]->dtype, call->inputs[1]->data, i);
}

static void gather_rows(void *context, int64_t begin, int64_t end, int32_t worker)
{
    (void)worker;
    const kernel_call *call = context;
    const packed_table_attrs *table = call->attrs;
    for (int64_t i = begin; i < end; i++) {
        int64_t index = index_at(call, i);
        unpack_row(call->kernels, table, call->inputs[0]->data, index < 0 ? index + table->rows : index,
                   (float *)call->outputs[0]->data + i * table->depth);
    }
}

clika_status gather_packed_run(kernel_call *call)
{
    const packed_table_attrs *table = call->attrs;
    int64_t count = tensor_count(call->inputs[1]);
    for (int64_t i = 0; i < count; i++) {
        int64_t index = index_at(call, i);
        if (index < -table->rows || index >= table->rows)
            return kernel_error(call, "index %" PRId64 " is out of range for an extent of %" PRId64, index,
                                table->rows);
    }
    parallel_for(call, count, 4 * table->depth, gather_rows, call);
    return CLIKA_OK;
}
