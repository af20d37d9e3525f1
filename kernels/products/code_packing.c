#include "kernels/products/code_packing.h"

#include <string.h>

#include "kernels/kernel_set.h"
#include "kernels/routines/gemm_kernels.h"
#include "spec/operators/integer_products.h"

int64_t panel_count(const kernel_call *call, int64_t columns, int64_t groups)
{
    return groups * ceil_div(columns / groups, call->kernels->gemm->panel_width);
}

panel_place panel_at(const kernel_call *call, const tensor *packed, int64_t columns, int64_t groups, int64_t index)
{
    int64_t group_columns = columns / groups;
    int64_t group_panels = panel_count(call, group_columns, 1);
    int64_t group = index / group_panels;
    int64_t first = index % group_panels * call->kernels->gemm->panel_width;
    int64_t count = min_i64(call->kernels->gemm->panel_width, group_columns - first);
    int64_t columns_before = group * round_up(group_columns, PANEL_ALIGNMENT) + first;
    return (panel_place){group, group * group_columns + first, count, round_up(count, PANEL_ALIGNMENT),
                         (uint32_t *)packed->data + columns_before * packed->shape[0]};
}

static void pack_panels(kernel_call *call, int64_t groups, parallel_task task)
{
    const tensor *packed = call->outputs[0];
    parallel_for(call, panel_count(call, packed->shape[1], groups), packed->shape[0] * call->kernels->gemm->panel_width,
                 task, call);
}

/* ---- clika.PackBytes ---- */

static void interleave_rows(const uint8_t *from, int64_t stride, int64_t count, uint32_t *restrict to)
{
    for (int64_t j = 0; j < count; j++)
        to[j] = from[j] | from[stride + j] << 8 | from[2 * stride + j] << 16 | (uint32_t)from[3 * stride + j] << 24;
}

static void add_quads(const uint32_t *quads, int64_t count, uint32_t *restrict sums)
{
    for (int64_t j = 0; j < count; j++) {
        /* As u8, each is 128 too large. */
        uint32_t bytes = quads[j] ^ 0x80808080U;
        uint32_t pairs = (bytes & 0xff00ffU) + (bytes >> 8 & 0xff00ffU);
        sums[j] += (pairs & 0xffffU) + (pairs >> 16) - QUAD * 128;
    }
}

/* The last row of a panel has the sums of its columns. */
static void pack_quads(const kernel_call *call, panel_place panel, index_range rows)
{
    const pack_bytes_attrs *attrs = call->attrs;
    const uint8_t *weights = call->inputs[0]->data;
    int64_t columns = call->inputs[0]->shape[!attrs->transposed];
    int64_t quads = call->outputs[0]->shape[0] - 1;
    uint32_t *sums = panel.units + quads * panel.width;
    if (rows.begin == 0)
        memset(sums, 0, (size_t)panel.width * sizeof *sums);
    if (attrs->transposed)
        call->kernels->gemm->pack_transposed_panel(weights + panel.first * quads * QUAD, quads, quads, panel.columns,
                                                   (float *)panel.units);
    for (int64_t k = rows.begin; k < rows.end; k++) {
        uint32_t *row = panel.units + k * panel.width;
        if (!attrs->transposed) {
            interleave_rows(weights + k * QUAD * columns + panel.first, columns, panel.columns, row);
            memset(row + panel.columns, 0, (size_t)(panel.width - panel.columns) * sizeof *row);
        }
        add_quads(row, panel.width, sums);
    }
}

static void pack_bytes_task(void *context, int64_t begin, int64_t end, int32_t worker)
{
    /* A few rows at a time across all the panels, so that the hardware can follow each of them. */
    enum { STRIP_QUADS = 4 };
    (void)worker;
    const kernel_call *call = context;
    const pack_bytes_attrs *attrs = call->attrs;
    int64_t columns = call->inputs[0]->shape[!attrs->transposed];
    int64_t quads = call->outputs[0]->shape[0] - 1;
    int64_t strip = attrs->transposed ? quads : STRIP_QUADS;
    int64_t k = 0;
    do {
        for (int64_t index = begin; index < end; index++)
            pack_quads(call, panel_at(call, call->outputs[0], columns, attrs->groups, index),
                       (index_range){k, min_i64(k + strip, quads)});
        k += strip;
    } while (k < quads);
}

clika_status pack_bytes_run(kernel_call *call)
{
    pack_panels(call, ((const pack_bytes_attrs *)call->attrs)->groups, pack_bytes_task);
    return CLIKA_OK;
}

/* ---- clika.PackCodes ---- */

/* Four nibbles, each in the low half of a byte. */
static uint32_t spread_nibbles(uint32_t four)
{
    uint32_t pairs = (four | four << 8) & 0xff00ffU;
    return (pairs | pairs << 4) & 0xf0f0f0fU;
}

/* Eight codes that have a byte each, as nibbles. */
static uint32_t join_nibbles(const uint8_t *codes)
{
    uint32_t unit = 0;
    for (int i = 0; i < NIBBLES_PER_UNIT; i++)
        unit |= (codes[i] & 0xfU) << 4 * i;
    return unit;
}

/* From unsigned codes in order, to what the format's kernel reads. */
static uint32_t recode_unit(const weight_layout *layout, uint32_t unit)
{
    if (layout->step_depth > 1)
        return spread_nibbles(unit & 0xffffU) | spread_nibbles(unit >> 16) << 4;
    return unit ^ (layout->code_bits == 4 ? 0x88888888U : 0x80808080U);
}

static void pack_code_column(const kernel_call *call, int64_t column, uint32_t *to, int64_t width)
{
    const pack_codes_attrs *attrs = call->attrs;
    const weight_layout *layout = layout_of_weights(attrs->format);
    const tensor *codes = call->inputs[0];
    const float *zeros = kernel_floats(call, 2);
    const uint8_t *from = (const uint8_t *)codes->data + column * codes->shape[1];
    bool joins = attrs->given_bits > layout->code_bits;
    float middle = (float)(1 << (layout->code_bits - 1));
    int64_t blocks = call->inputs[1]->shape[1];
    int64_t groups = call->outputs[0]->shape[0] / layout->group_units;
    for (int64_t block = column * blocks, group = 0; group < groups; block++) {
        float header[] = {kernel_floats(call, 1)[block], 0};
        if (zeros)
            header[1] = (middle - zeros[block]) * header[0];
        for (int64_t end = min_i64(groups, group + attrs->block_size / NIBBLE_GROUP); group < end; group++) {
            for (int64_t row = 0; row < layout->header_units; row++, to += width)
                memcpy(to, &header[row], sizeof *to);
            for (int64_t row = layout->header_units; row < layout->group_units; row++, to += width) {
                uint32_t unit;
                memcpy(&unit, from, sizeof unit);
                *to = recode_unit(layout, joins ? join_nibbles(from) : unit);
                from += joins ? NIBBLES_PER_UNIT : sizeof unit;
            }
        }
    }
}

static void pack_codes_task(void *context, int64_t begin, int64_t end, int32_t worker)
{
    (void)worker;
    const kernel_call *call = context;
    for (int64_t index = begin; index < end; index++) {
        panel_place panel = panel_at(call, call->outputs[0], call->inputs[0]->shape[0], 1, index);
        memset(panel.units, 0, (size_t)(call->outputs[0]->shape[0] * panel.width) * sizeof(uint32_t));
        for (int64_t j = 0; j < panel.columns; j++)
            pack_code_column(call, panel.first + j, panel.units + j, panel.width);
    }
}

clika_status pack_codes_run(kernel_call *call)
{
    pack_panels(call, 1, pack_codes_task);
    return CLIKA_OK;
}
