#include <string.h>

#include "kernels/kernel_set.h"
#include "kernels/products/integer_job.h"
#include "kernels/products/packed_table.h"
#include "kernels/products/regions.h"
#include "kernels/products/stacked.h"
#include "kernels/winograd/integer_tiles.h"
#include "spec/operators/convolution.h"

enum { MAX_BLOCK_ROWS = 384, TABLE_ENTRIES = 8 << 10, BLOCK_BYTES = 256 << 10 };

typedef struct block_scratch {
    const void *table[TABLE_ENTRIES];
    uint32_t row_sums[MAX_BLOCK_ROWS];
    _Alignas(BUFFER_ALIGNMENT) char survey[];
} block_scratch;

static void locate_block(const integer_job *job, index_range rows, const void **table)
{
    if (job->attrs->window.kernel.count) {
        picture_locate(&job->in, rows.begin, rows.end - rows.begin, job->tap_columns, 0, table);
        return;
    }
    const uint8_t *x = job->call->inputs[PRODUCT_INPUT]->data;
    for (int64_t row = rows.begin; row < rows.end; row++)
        *table++ = x + row * job->attrs->depth;
}

static void sum_rows(const integer_panel *panel, uint32_t *sums)
{
    for (int64_t row = 0; row < panel->rows; row++) {
        uint32_t sum = 0;
        for (int64_t tap = 0; tap < panel->taps; tap++) {
            const uint8_t *x = (const uint8_t *)panel->table[row * panel->taps + tap] + panel->offset;
            for (int64_t k = 0; k < panel->quads * QUAD; k++)
                sum += x[k];
        }
        sums[row] = sum;
    }
}

/* What the panels of one group need to know of the rows. */
static void survey_rows(const integer_job *job, block_scratch *scratch, integer_panel *panel)
{
    if (kernel_input(job->call, INTEGER_WEIGHT_ZEROS)) {
        sum_rows(panel, scratch->row_sums);
        panel->row_sums = scratch->row_sums;
    }
    if (job->kernels->survey_codes && panel->rows > 2) {
        panel->survey = (code_survey *)scratch->survey;
        job->kernels->survey_codes(panel);
    }
}

static void multiply_block(const integer_job *job, index_range rows, index_range panels, block_scratch *scratch)
{
    const integer_product_attrs *attrs = job->attrs;
    integer_panel panel = {.attrs = attrs, .rows = rows.end - rows.begin, .table = scratch->table, .taps = job->taps};
    panel.quads = attrs->depth / job->taps / QUAD;
    locate_block(job, rows, scratch->table);
    int64_t surveyed = -1;
    for (int64_t index = panels.begin; index < panels.end; index++) {
        panel_place place = aim_at_panel(job, index, rows.begin, &panel);
        panel.offset = attrs->depthwise ? place.first : place.group * panel.quads * QUAD;
        if (!attrs->depthwise && place.group != surveyed)
            survey_rows(job, scratch, &panel);
        surveyed = place.group;
        job->kernels->multiply_codes(&panel);
    }
}

static void integer_task(const void *context, const product_region *region, int32_t worker)
{
    /* Small weights stay in cache, so short blocks cost nothing, and keep the output's lines together. */
    enum { CACHED_WEIGHT_BYTES = 256 << 10, SHORT_BLOCK_ROWS = 96 };
    const integer_job *job = context;
    const index_range rows = region->rows;
    const index_range columns = region->columns;
    int64_t depth = job->attrs->depth;
    int64_t limit = clamp_i64(BLOCK_BYTES * job->taps / depth, TILE_ROWS, MAX_BLOCK_ROWS);
    if (depth * (columns.end - columns.begin) <= CACHED_WEIGHT_BYTES)
        limit = min_i64(limit, SHORT_BLOCK_ROWS);
    limit = min_i64(limit, TABLE_ENTRIES / job->taps) / TILE_ROWS * TILE_ROWS;
    int64_t width = job->call->kernels->gemm->panel_width;
    index_range panels = {columns.begin / width, ceil_div(columns.end, width)};
    int64_t step = even_part(rows.end - rows.begin, limit, TILE_ROWS);
    for (int64_t row = rows.begin; row < rows.end; row += step)
        multiply_block(job, (index_range){row, min_i64(row + step, rows.end)}, panels,
                       worker_scratch(job->call, worker));
}

static integer_job matrix_job(const kernel_call *call)
{
    const tensor *zero = kernel_input(call, INTEGER_INPUT_ZERO);
    const integer_product_attrs *attrs = call->attrs;
    /* Variants bring dot products, which a depthwise product has no use for. */
    const kernel_set *set = attrs->depthwise ? call->kernels->plain : call->kernels;
    return (integer_job){call, attrs, zero ? *(const uint8_t *)zero->data : 0, set->weights[WEIGHTS_BYTES], .taps = 1};
}

static int64_t output_rows(const kernel_call *call)
{
    return tensor_count(call->outputs[0]) / ((const integer_product_attrs *)call->attrs)->columns;
}

static void report_integer_product(kernel_call *call)
{
    const integer_product_attrs *attrs = call->attrs;
    kernel_report(call, layout_of_weights(WEIGHTS_BYTES)->name,
                  2.0 * (double)tensor_count(call->outputs[0]) * (double)attrs->depth);
}

static int64_t padding_bytes(const integer_product_attrs *attrs)
{
    return attrs->depthwise ? attrs->columns : attrs->depth * attrs->groups;
}

static clika_status integer_product_run(kernel_call *call)
{
    const integer_product_attrs *attrs = call->attrs;
    integer_job job = matrix_job(call);
    if (attrs->window.kernel.count) {
        const void *padding = memset(call->scratch, (int)job.input_zero, (size_t)padding_bytes(attrs));
        job.in = picture_of(&attrs->window, call->inputs[PRODUCT_INPUT], call->outputs[0], padding);
        job.tap_columns =
            picture_joins_taps(&job.in) && attrs->groups == 1 && !attrs->depthwise ? 1 : job.in.width.taps;
        job.taps = job.in.height.taps * job.tap_columns;
    }
    report_integer_product(call);
    if (convolve_integer_tiles(&job)) {
        call->method = "8-bit winograd";
        return CLIKA_OK;
    }
    int64_t columns = attrs->columns;
    /* Threads then share out whole panels, however narrow. */
    if (attrs->groups > 1)
        columns = panel_count(call, columns, attrs->groups) * call->kernels->gemm->panel_width;
    int64_t steps = attrs->depthwise ? 2 * attrs->depth : attrs->depth / QUAD;
    for_each_region(call, (product_work){output_rows(call), columns, steps, .prepares_rows = true}, integer_task, &job);
    return CLIKA_OK;
}

typedef struct short_products {
    const kernel_call *calls[MAX_CALLS_TOGETHER];
    int32_t count;
} short_products;

/* Each call has a zero point and a scale of its own, so they take turns at a panel while it is in cache. */
static void take_turns_task(const void *context, const product_region *region, int32_t worker)
{
    const short_products *all = context;
    int64_t width = all->calls[0]->kernels->gemm->panel_width;
    for (int64_t column = region->columns.begin; column < region->columns.end; column += width) {
        for (int32_t i = 0; i < all->count; i++) {
            integer_job job = matrix_job(all->calls[i]);
            multiply_block(&job, (index_range){0, output_rows(job.call)},
                           (index_range){column / width, column / width + 1}, worker_scratch(all->calls[0], worker));
        }
    }
}

static void integer_product_run_together(kernel_call *const *calls, int32_t count)
{
    const integer_product_attrs *attrs = calls[0]->attrs;
    short_products all;
    all.count = 0;
    for (int32_t i = 0; i < count; i++) {
        const integer_product_attrs *own = calls[i]->attrs;
        if (count == 1 || own->window.kernel.count || output_rows(calls[i]) > STACK_ROWS) {
            integer_product_run(calls[i]);
            continue;
        }
        all.calls[all.count++] = calls[i];
        report_integer_product(calls[i]);
    }
    product_work work = {TILE_ROWS, attrs->columns, attrs->depth / QUAD * all.count};
    if (all.count > 0)
        for_each_region(calls[0], work, take_turns_task, &all);
}

static scratch_need integer_product_scratch(const kernel_site *site)
{
    const integer_product_attrs *attrs = site->attrs;
    bool surveys = site->kernels->weights[WEIGHTS_BYTES]->survey_codes && !attrs->depthwise;
    int64_t survey_bytes = surveys ? (int64_t)sizeof(code_survey) + SURVEY_ARRAYS * attrs->depth : 0;
    int64_t per_worker =
        max_i64((int64_t)sizeof(block_scratch) + survey_bytes, integer_tiles_scratch_bytes(site->kernels, attrs));
    return (scratch_need){extent_of(attrs->window.kernel.count ? padding_bytes(attrs) : 0), extent_of(per_worker)};
}

const op_kernel integer_product_kernels[] = {
    {"clika.GatherPacked", gather_packed_run},
    {"clika.IntegerProduct", integer_product_run, integer_product_scratch,
     .run_together = integer_product_run_together},
    {"clika.PackBytes", pack_bytes_run},
    {"clika.PackCodes", pack_codes_run},
    {0},
};
