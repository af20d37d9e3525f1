#include "spec/operators/attention.h"

#include <math.h>
#include <stdatomic.h>
#include <string.h>

#include "kernels/kernel_set.h"
#include "kernels/movement/head_codes.h"
#include "kernels/movement/heads.h"
#include "kernels/movement/write_cache.h"
#include "kernels/routines/attention_routines.h"
#include "spec/types/coordinates.h"

/* The strides of an operand as it broadcasts to a higher rank. */
static void find_broadcast_strides(const tensor *operand, int32_t rank, int64_t *strides)
{
    int64_t stride = 1;
    for (int32_t axis = rank - 1, own = operand->rank - 1; axis >= 0; axis--, own--) {
        int64_t size = own >= 0 ? operand->shape[own] : 1;
        strides[axis] = size == 1 ? 0 : stride;
        stride *= size;
    }
}

/* ---- clika.Attention ---- */

enum { MIN_STRETCH = 64, MAX_PARTIALS = 256, SCORES_PER_EXTRA_READ = 32 };

typedef struct broadcast_input {
    const void *data; /* NULL: absent */
    int64_t stride[HEADS_RANK];
} broadcast_input;

typedef struct attention_job {
    const kernel_call *call;
    const attention_routines *routines;
    heads queries, keys, values, outputs;
    broadcast_input mask, hidden, begins, ends;
    const tensor *sinks;
    const int64_t *starts; /* of packed items, or NULL; the operands' counts are then those of the longest */
    int64_t group;         /* query heads for each key head */
    int64_t rows;          /* for each key head: the group's first queries, then its second ones, and so on */
    int64_t block_heads, head_blocks, row_blocks;
    int64_t stretches; /* of keys, for each block */
    float scale;
    atomic_bool met_extremes; /* some operand is not moderate */
} attention_job;

static broadcast_input find_broadcast_input(const kernel_call *call, int32_t index, int32_t rank)
{
    const tensor *input = kernel_input(call, index);
    broadcast_input found = {input ? input->data : NULL};
    if (input)
        find_broadcast_strides(input, rank, found.stride);
    return found;
}

static int64_t limit_at(const broadcast_input *limits, int64_t batch, int64_t token)
{
    return ((const int64_t *)limits->data)[batch * limits->stride[0] + token * limits->stride[1]];
}

static int64_t token_count(const attention_job *job, const heads *operand, int64_t batch)
{
    return job->starts ? job->starts[batch + 1] - job->starts[batch] : operand->count[ROLE_TOKEN];
}

static int64_t token_offset(const attention_job *job, const heads *operand, int64_t batch, int64_t head, int64_t token)
{
    if (job->starts)
        return offset_of(operand->stride, 0, head, job->starts[batch] + token);
    return offset_of(operand->stride, batch, head, token);
}

static float *token_at(const attention_job *job, const heads *operand, int64_t batch, int64_t head, int64_t token)
{
    return (float *)operand->data + token_offset(job, operand, batch, head, token);
}

static stored_heads find_stored(const attention_job *job, const heads *operand, int64_t batch, int64_t head,
                                float *room)
{
    /* Neighbouring sequences may share their keys or values, as the beams of a search do. */
    if (!job->starts && operand->count[ROLE_BATCH] < job->queries.count[ROLE_BATCH])
        batch /= job->queries.count[ROLE_BATCH] / operand->count[ROLE_BATCH];
    const int64_t bytes = (int64_t)dtype_size(operand->dtype);
    return (stored_heads){operand->data + token_offset(job, operand, batch, head, 0) * bytes,
                          operand->stride[ROLE_TOKEN] * bytes,
                          operand->stride[ROLE_HEAD] * bytes,
                          operand->size,
                          operand->dtype,
                          room};
}

/* A worker's scratch has room for a tile of keys and one of values, and then what the routines need. */
static float *routine_scratch(const attention_job *job, int32_t worker)
{
    return (float *)worker_scratch(job->call, worker) + KEY_TILE * (job->keys.size + job->values.size);
}

static index_range find_visible(const attention_job *job, int64_t batch, int64_t token)
{
    index_range visible = {0, token_count(job, &job->keys, batch)};
    if (job->ends.data)
        visible.end = clamp_i64(limit_at(&job->ends, batch, token), 0, visible.end);
    if (job->begins.data)
        visible.begin = clamp_i64(limit_at(&job->begins, batch, token), 0, visible.end);
    return visible;
}

static inline attention_row find_row(const attention_job *job, int64_t batch, int64_t head, int64_t token)
{
    attention_row row = {.query = token_at(job, &job->queries, batch, head, token),
                         .output = token_at(job, &job->outputs, batch, head, token),
                         .visible = find_visible(job, batch, token),
                         .sink = job->sinks ? ((const float *)job->sinks->data)[head] : -INFINITY};
    if (job->mask.data)
        row.mask = (const float *)job->mask.data + offset_of(job->mask.stride, batch, head, token);
    if (job->mask.data && job->hidden.data)
        row.hidden = (const bool *)job->hidden.data + offset_of(job->hidden.stride, batch, head, token);
    return row;
}

static void find_key_ranges(const attention_job *job, attention_block *block)
{
    block->needed = (index_range){job->keys.count[ROLE_TOKEN], 0};
    block->open = (index_range){0, INT64_MAX};
    block->one_mask = true;
    for (int64_t i = 0; i < block->row_count; i++) {
        const attention_row *row = &block->rows[i];
        if (i > 0 && row->mask == row[-1].mask && row->visible.begin == row[-1].visible.begin &&
            row->visible.end == row[-1].visible.end)
            continue;
        block->one_mask &= row->mask == block->rows[0].mask;
        block->open.begin = max_i64(block->open.begin, row->visible.begin);
        block->open.end = min_i64(block->open.end, row->visible.end);
        index_range weighty = row->mask ? job->routines->trim_masked(row->mask, row->visible) : row->visible;
        if (weighty.begin == weighty.end)
            continue;
        block->needed.begin = min_i64(block->needed.begin, weighty.begin);
        block->needed.end = max_i64(block->needed.end, weighty.end);
    }
}

static int64_t batch_of(const attention_job *job, int64_t index)
{
    return index / job->row_blocks / job->head_blocks;
}

/* False if there is no such block, as the item is shorter than the longest. */
static bool find_block(const attention_job *job, int64_t index, int32_t worker, attention_block *block)
{
    const attention_attrs *attrs = job->call->attrs;
    const int64_t batch = batch_of(job, index);
    const int64_t first_head = index / job->row_blocks % job->head_blocks * job->block_heads;
    /* Under a causal mask the last queries cost the most, and starting with them evens out the threads. */
    const int64_t item_rows = job->group * token_count(job, &job->queries, batch);
    const int64_t block_rows = job->routines->block_rows;
    const int64_t first_row = (ceil_div(item_rows, block_rows) - 1 - index % job->row_blocks) * block_rows;
    if (first_row < 0)
        return false;
    const int64_t rows = min_i64(item_rows - first_row, block_rows);
    block->head_count = min_i64(job->keys.count[ROLE_HEAD] - first_head, job->block_heads);
    float *room = worker_scratch(job->call, worker);
    block->keys = find_stored(job, &job->keys, batch, first_head, room);
    block->values = find_stored(job, &job->values, batch, first_head, room + KEY_TILE * job->keys.size);
    block->key_count = token_count(job, &job->keys, batch);
    block->hidden_stride = job->hidden.stride[HEADS_RANK - 1];
    block->hiding_flag = attrs->hiding_flag;
    block->scale = job->scale;
    block->softcap = attrs->softcap;
    block->zeroed = attrs->zeroed;

    block->row_count = 0;
    for (int64_t head = first_head; head < first_head + block->head_count; head++) {
        int64_t token = first_row / job->group;
        int64_t member = first_row % job->group;
        for (int64_t i = 0; i < rows; i++) {
            block->rows[block->row_count++] = find_row(job, batch, head * job->group + member, token);
            if (++member == job->group) {
                member = 0;
                token++;
            }
        }
    }
    find_key_ranges(job, block);
    return true;
}

/* From the first key that any query of a block's sequence sees, to the last. */
static index_range find_reach(const attention_job *job, int64_t index)
{
    const int64_t batch = batch_of(job, index);
    const int64_t distinct = job->begins.data || job->ends.data ? token_count(job, &job->queries, batch) : 1;
    index_range reach = {job->keys.count[ROLE_TOKEN], 0};
    for (int64_t token = 0; token < distinct; token++) {
        index_range visible = find_visible(job, batch, token);
        if (visible.begin < visible.end)
            reach = (index_range){min_i64(reach.begin, visible.begin), max_i64(reach.end, visible.end)};
    }
    return reach;
}

static bool is_moderate(const attention_job *job, const attention_block *block, index_range reach)
{
    return job->routines->has_moderate_queries(block) && job->routines->has_moderate_keys(block, reach);
}

/* Reading a long stretch of masked keys, as of a mostly empty cache, would cost more than attention itself. Unread, it
 * cannot leak, but its NaNs do not spread as they would through the plain products either. */
static bool skipped_keys_are_moderate(const attention_job *job, const attention_block *block, index_range reach)
{
    const index_range needed =
        block->needed.begin < block->needed.end ? block->needed : (index_range){reach.end, reach.end};
    const int64_t needed_count = needed.end - needed.begin;
    const int64_t affordable = max_i64(KEY_TILE, saturating_mul(job->rows, needed_count) / SCORES_PER_EXTRA_READ);
    if (reach.end - reach.begin - needed_count > affordable)
        return true;
    return job->routines->has_moderate_keys(block, (index_range){reach.begin, needed.begin}) &&
           job->routines->has_moderate_keys(block, (index_range){needed.end, reach.end});
}

/* An extreme key or value shows in the results of a block that reads it. The block of the last queries, which skips
 * the fewest under a causal mask, looks at those that it skipped. */
static void look_for_extremes(attention_job *job, int64_t index, const attention_block *block, bool looks_ordinary)
{
    bool moderate = true;
    if (!looks_ordinary)
        moderate = is_moderate(job, block, find_reach(job, index));
    else if (job->mask.data && index % job->row_blocks == 0)
        moderate = skipped_keys_are_moderate(job, block, find_reach(job, index));
    if (!moderate)
        job->met_extremes = true;
}

static void redo_extreme_blocks(void *context, int64_t begin, int64_t end, int32_t worker)
{
    const attention_job *job = context;
    attention_block block;
    for (int64_t index = begin; index < end; index++) {
        if (!find_block(job, index, worker, &block))
            continue;
        const index_range reach = find_reach(job, index);
        if (!is_moderate(job, &block, reach))
            job->routines->attend_exactly(&block, reach);
    }
}

static void attend_blocks(void *context, int64_t begin, int64_t end, int32_t worker)
{
    attention_job *job = context;
    float *scratch = routine_scratch(job, worker);
    float *partials = scratch + (int64_t)KEY_TILE * MAX_BLOCK_ROWS;
    attention_block block;
    for (int64_t index = begin; index < end; index++) {
        if (!find_block(job, index, worker, &block))
            continue;
        bool looks_ordinary;
        if (block.row_count > block.head_count * job->routines->streamed_rows) {
            looks_ordinary = job->routines->attend(&block, scratch);
        } else {
            job->routines->stream_keys(&block, partials, scratch);
            looks_ordinary = job->routines->join_partials(&block, partials, 1);
        }
        look_for_extremes(job, index, &block, looks_ordinary);
    }
}

/* Where a block's partials start, those of its first stretch ahead of the others. */
static float *shared_partials(const attention_job *job, int64_t index)
{
    return (float *)job->call->scratch +
           index * job->stretches * job->block_heads * job->rows * partial_floats(job->values.size);
}

static void stream_stretches(void *context, int64_t begin, int64_t end, int32_t worker)
{
    const attention_job *job = context;
    attention_block block;
    for (int64_t item = begin; item < end; item++) {
        const int64_t stretch = item % job->stretches;
        find_block(job, item / job->stretches, worker, &block);
        const index_range all = block.needed;
        const int64_t length = max_i64(all.end - all.begin, 0);
        block.needed = (index_range){all.begin + length * stretch / job->stretches,
                                     all.begin + length * (stretch + 1) / job->stretches};
        float *partials = shared_partials(job, item / job->stretches);
        job->routines->stream_keys(&block, partials + stretch * block.row_count * partial_floats(block.values.size),
                                   routine_scratch(job, worker));
    }
}

/* A cache that keeps each token's heads together is read in its own order, and shared out by stretches of keys. The
 * number of stretches does not depend on the threads, so neither do the results. */
static void plan_streaming(attention_job *job)
{
    const int64_t key_heads = job->keys.count[ROLE_HEAD];
    const int64_t keys = job->keys.count[ROLE_TOKEN];
    if (job->keys.stride[ROLE_HEAD] < job->keys.stride[ROLE_TOKEN] && keys >= MIN_STRETCH)
        job->block_heads = min_i64(key_heads, MAX_BLOCK_ROWS / job->rows);
    int64_t partials = job->queries.count[ROLE_BATCH] * round_up(key_heads, job->block_heads) * job->rows;
    int64_t wanted = min_i64(keys / MIN_STRETCH, min_i64(MAX_PARTIALS / partials, MAX_STRETCHES));
    while (job->stretches * 2 <= wanted)
        job->stretches *= 2;
}

static void plan_blocks(attention_job *job)
{
    job->group = job->queries.count[ROLE_HEAD] / job->keys.count[ROLE_HEAD];
    job->rows = job->group * job->queries.count[ROLE_TOKEN];
    job->block_heads = 1;
    job->stretches = 1;
    if (job->rows <= job->routines->streamed_rows && !job->starts)
        plan_streaming(job);
    job->row_blocks = ceil_div(job->rows, job->routines->block_rows);
    job->head_blocks = ceil_div(job->keys.count[ROLE_HEAD], job->block_heads);
}

static void join_stretches(attention_job *job, int64_t blocks)
{
    attention_block block;
    for (int64_t index = 0; index < blocks; index++) {
        find_block(job, index, 0, &block);
        bool looks_ordinary = job->routines->join_partials(&block, shared_partials(job, index), job->stretches);
        look_for_extremes(job, index, &block, looks_ordinary);
    }
}

static void run_blocks(attention_job *job, int64_t row_products)
{
    const int64_t blocks = job->queries.count[ROLE_BATCH] * job->head_blocks * job->row_blocks;
    const int64_t paid_rows = job->block_heads * clamp_i64(job->rows, 8, job->routines->block_rows);
    const int64_t cost = saturating_mul(row_products, paid_rows) / 16;
    if (job->stretches == 1) {
        parallel_for(job->call, blocks, cost, attend_blocks, job);
    } else {
        parallel_for(job->call, blocks * job->stretches, cost / job->stretches, stream_stretches, job);
        join_stretches(job, blocks);
    }
    if (job->met_extremes)
        parallel_for(job->call, blocks, cost, redo_extreme_blocks, job);
}

static void count_packed_items(attention_job *job, const tensor *starts)
{
    job->starts = starts->data;
    const int64_t items = starts->shape[0] - 1;
    int64_t longest = 0;
    for (int64_t item = 0; item < items; item++)
        longest = max_i64(longest, token_count(job, &job->keys, item));
    job->queries.count[ROLE_BATCH] = job->keys.count[ROLE_BATCH] = items;
    job->queries.count[ROLE_TOKEN] = job->keys.count[ROLE_TOKEN] = longest;
}

static double count_scores(const attention_job *job)
{
    double scores = 0;
    for (int64_t batch = 0; batch < job->queries.count[ROLE_BATCH]; batch++)
        scores += (double)token_count(job, &job->queries, batch) * (double)token_count(job, &job->keys, batch);
    return scores * (double)job->queries.count[ROLE_HEAD];
}

static clika_status attention_run(kernel_call *call)
{
    const attention_attrs *attrs = call->attrs;
    attention_job job = {.call = call,
                         .routines = call->kernels->attention,
                         .queries = find_heads(call->inputs[ATTENTION_QUERY], &attrs->operands[ATTENTION_QUERY]),
                         .keys = find_heads(call->inputs[ATTENTION_KEY], &attrs->operands[ATTENTION_KEY]),
                         .values = find_heads(call->inputs[ATTENTION_VALUE], &attrs->operands[ATTENTION_VALUE]),
                         .outputs = find_heads(call->outputs[0], &attrs->output),
                         .mask = find_broadcast_input(call, ATTENTION_MASK, HEADS_RANK),
                         .hidden = find_broadcast_input(call, ATTENTION_HIDDEN, HEADS_RANK),
                         .begins = find_broadcast_input(call, ATTENTION_BEGINS, 2),
                         .ends = find_broadcast_input(call, ATTENTION_ENDS, 2),
                         .sinks = kernel_input(call, ATTENTION_SINKS)};
    job.keys.size -= head_trailer(job.keys.dtype);
    job.values.size -= head_trailer(job.values.dtype);
    if (kernel_input(call, ATTENTION_STARTS))
        count_packed_items(&job, call->inputs[ATTENTION_STARTS]);
    if (job.keys.count[ROLE_TOKEN] == 0) {
        memset(call->outputs[0]->data, 0, tensor_bytes(call->outputs[0]));
        return CLIKA_OK;
    }
    job.scale = attrs->default_scale ? (float)(1 / sqrt((double)max_i64(job.keys.size, 1))) : attrs->scale;

    const int64_t row_products = job.keys.count[ROLE_TOKEN] * (job.keys.size + job.values.size);
    plan_blocks(&job);
    run_blocks(&job, row_products);
    kernel_report(call, job.rows <= job.routines->streamed_rows ? "streamed" : "tiled",
                  2 * count_scores(&job) * (double)(job.keys.size + job.values.size));
    return CLIKA_OK;
}

static scratch_need attention_scratch(const kernel_site *site)
{
    const attention_attrs *attrs = site->attrs;
    const extent *keys = site->inputs[ATTENTION_KEY]->shape;
    extent value_size = site->inputs[ATTENTION_VALUE]->shape[HEAD_SIZE_AXIS];
    extent lines = extent_plus(extent_times(extent_add(keys[HEAD_SIZE_AXIS], value_size), 2), ATTENTION_SPARE_LINES);
    scratch_need need = {.per_worker = extent_times(lines, MAX_BLOCK_ROWS * sizeof(float))};

    const extent *queries = site->inputs[ATTENTION_QUERY]->shape;
    const int64_t fewest_queries = extent_range(queries[attrs->operands[ATTENTION_QUERY].axis[ROLE_TOKEN]]).min;
    const int64_t most_keys = extent_range(keys[attrs->operands[ATTENTION_KEY].axis[ROLE_TOKEN]]).max;
    if (fewest_queries <= site->kernels->attention->streamed_rows && most_keys / MIN_STRETCH > 1)
        need.shared =
            extent_times(extent_plus(value_size, 2 * (int64_t)PARTIAL_EXTRA_FLOATS), MAX_PARTIALS * sizeof(float));
    return need;
}

static bool attention_takes_shared_rows(const void *attrs, int32_t input)
{
    const head_layout *operands = ((const attention_attrs *)attrs)->operands;
    return (input == ATTENTION_KEY || input == ATTENTION_VALUE) && operands[input].axis[ROLE_BATCH] == 0;
}

/* ---- clika.Rotary ---- */

static void rotate_heads(void *context, int64_t begin, int64_t end, int32_t worker)
{
    (void)worker;
    const kernel_call *call = context;
    const rotary_attrs *attrs = call->attrs;
    const tensor *data = call->inputs[0];
    const tensor *cosines = call->inputs[1];
    const int64_t size = data->shape[data->rank - 1];
    const int64_t width = cosines->shape[cosines->rank - 1];
    int64_t table_strides[CLIKA_MAX_RANK] = {0};
    find_broadcast_strides(cosines, data->rank, table_strides);

    clika_coordinates position = coordinates_at(data->rank - 1, data->shape, begin);
    for (int64_t head = begin; head < end; head++, coordinates_next(&position, data->shape)) {
        const float *x = (const float *)data->data + head * size;
        float *y = (float *)call->outputs[0]->data + head * size;
        int64_t entry = coordinates_offset(&position, table_strides);
        call->kernels->attention->rotate(x, (const float *)cosines->data + entry,
                                         (const float *)call->inputs[2]->data + entry, y, width, attrs->interleaved);
        if (width < size)
            memcpy(y + width, x + width, (size_t)(size - width) * sizeof(float));
    }
}

static clika_status rotary_run(kernel_call *call)
{
    const tensor *data = call->inputs[0];
    parallel_for(call, shape_product(data->shape, 0, data->rank - 1), data->shape[data->rank - 1] / 4 + 15,
                 rotate_heads, call);
    return CLIKA_OK;
}

/* The published operators all expand. */
const op_kernel transformer_kernels[] = {{0}};

const op_kernel attention_kernels[] = {
    {"clika.Attention", attention_run, attention_scratch, .takes_shared_rows = attention_takes_shared_rows},
    {"clika.DecodeHeads", decode_heads_run},
    {"clika.EncodeHeads", encode_heads_run},
    {"clika.Rotary", rotary_run},
    {"clika.WriteCache", write_cache_run, write_cache_scratch, .undo = write_cache_undo},
    {0},
};
