/* Attention for a few queries, where the elements of a head take the lanes.
 *
 * This is bound by memory. Keys and values are read once and in order, a few tokens at a time for all the rows. */
#include "kernels/simd/attention.h"

/* Larger groups save loads and stores, but make the prefetches come in bursts that stall. */
enum { GROUP = 2, LOOKAHEAD = 24, CACHE_LINE_FLOATS = 16 };

/* What follows the totals in a partial. */
enum { PARTIAL_MAXIMUM, PARTIAL_SUM };

SIMD_INLINE int64_t totals_length(const attention_block *block)
{
    return partial_floats(block->value_size) - PARTIAL_EXTRA_FLOATS;
}

/* The GROUP tokens from first on. Those past the last repeat it. */
SIMD_INLINE void find_group(const float *tokens[GROUP], const float *head, int64_t stride, int64_t first, int64_t end)
{
    UNROLLED
    for (int64_t i = 0; i < GROUP; i++)
        tokens[i] = head + min_i64(first + i, end - 1) * stride;
}

/* Reading a group of tokens side by side defeats the hardware's prefetcher, so later ones are fetched in order.
 * Fetching them into L2 measured faster than into L1. */
SIMD_INLINE void fetch_ahead(const attention_block *block, const float *heads, int64_t stride, int64_t head_stride,
                             int64_t size, int64_t key)
{
    for (int64_t token = key + LOOKAHEAD; token < min_i64(key + LOOKAHEAD + GROUP, block->key_count); token++) {
        for (int64_t head = 0; head < block->head_count; head++) {
            for (int64_t at = 0; at < size; at += CACHE_LINE_FLOATS)
                __builtin_prefetch(heads + token * stride + head * head_stride + at, 0, 2);
        }
    }
}

SIMD_INLINE void score_group(const float *query, const float *const keys[GROUP], int64_t size, float *scores)
{
    vec sums[GROUP] = {0};
    int64_t at = 0;
    for (; at + VEC_LANES <= size; at += VEC_LANES) {
        UNROLLED
        for (int64_t i = 0; i < GROUP; i++)
            sums[i] = vec_fma(vec_load(query + at), vec_load(keys[i] + at), sums[i]);
    }
    if (at < size) {
        UNROLLED
        for (int64_t i = 0; i < GROUP; i++)
            sums[i] =
                vec_fma(vec_load_partial(query + at, size - at), vec_load_partial(keys[i] + at, size - at), sums[i]);
    }
    UNROLLED
    for (int64_t i = 0; i < GROUP; i++)
        scores[i] = vec_reduce_sum(sums[i]);
}

SIMD_INLINE void mix_group(const float *weights, const float *const values[GROUP], int64_t size, float *totals)
{
    const vec weight[GROUP] = {vec_splat(weights[0]), vec_splat(weights[1])};
    int64_t at = 0;
    for (; at + VEC_LANES <= size; at += VEC_LANES) {
        vec total = vec_load(totals + at);
        UNROLLED
        for (int64_t i = 0; i < GROUP; i++)
            total = vec_fma(weight[i], vec_load(values[i] + at), total);
        vec_store(totals + at, total);
    }
    if (at < size) {
        vec total = vec_load(totals + at);
        UNROLLED
        for (int64_t i = 0; i < GROUP; i++)
            total = vec_fma(weight[i], vec_load_partial(values[i] + at, size - at), total);
        vec_store(totals + at, total);
    }
}

/* Returns the largest score. Those past the last key become minus infinity. */
static float adjust_scores(const attention_block *block, const attention_row *row, index_range tile, float *scores)
{
    const vec hidden = vec_splat(-INFINITY);
    vec maxima = hidden;
    for (int64_t key = tile.begin; key < tile.end; key += VEC_LANES, scores += VEC_LANES) {
        int64_t count = min_i64(tile.end - key, VEC_LANES);
        vec score = vec_load_partial(scores, count) * block->scale;
        if (block->softcap != 0)
            score = apply_softcap(score, block->softcap);
        if (row->mask)
            score += vec_load_partial(row->mask + key, count);
        score = vec_first_lanes(score, min_i64(count, row->visible.end - key), hidden);
        score = vec_first_lanes(hidden, row->visible.begin - key, score);
        vec_store(scores, score);
        maxima = vec_max(maxima, score);
    }
    return vec_reduce_max(maxima);
}

static void weigh_row(const attention_block *block, const attention_row *row, index_range tile, float *scores,
                      float *partial)
{
    float *state = partial + totals_length(block);
    float maximum = adjust_scores(block, row, tile, scores);
    if (maximum > state[PARTIAL_MAXIMUM]) {
        float decay = weight_of(state[PARTIAL_MAXIMUM], maximum);
        for (int64_t at = 0; at < block->value_size; at += VEC_LANES)
            vec_store(partial + at, vec_load(partial + at) * decay);
        state[PARTIAL_SUM] *= decay;
        state[PARTIAL_MAXIMUM] = maximum;
    }
    vec sums = vec_zero();
    for (int64_t at = 0; at < tile.end - tile.begin; at += VEC_LANES) {
        vec weight = vec_exp_no_overflow(vec_load(scores + at) - state[PARTIAL_MAXIMUM]);
        vec_store(scores + at, weight);
        sums += weight;
    }
    state[PARTIAL_SUM] += vec_reduce_sum(sums);
}

SIMD_INLINE void stream_tile(const attention_block *block, index_range tile, float *partials, float *scores,
                             int64_t key_size, int64_t value_size)
{
    const int64_t head_rows = block->row_count / block->head_count;
    const int64_t stride = partial_floats(value_size);
    const float *tokens[GROUP];
    for (int64_t key = tile.begin; key < tile.end; key += GROUP) {
        fetch_ahead(block, block->keys, block->key_stride, block->key_head_stride, key_size, key);
        for (int64_t head = 0; head < block->head_count; head++) {
            find_group(tokens, block->keys + head * block->key_head_stride, block->key_stride, key, tile.end);
            for (int64_t row = head * head_rows; row < (head + 1) * head_rows; row++)
                score_group(block->rows[row].query, tokens, key_size, scores + row * KEY_TILE + (key - tile.begin));
        }
    }
    for (int64_t row = 0; row < block->row_count; row++)
        weigh_row(block, &block->rows[row], tile, scores + row * KEY_TILE, partials + row * stride);
    for (int64_t key = tile.begin; key < tile.end; key += GROUP) {
        fetch_ahead(block, block->values, block->value_stride, block->value_head_stride, value_size, key);
        for (int64_t head = 0; head < block->head_count; head++) {
            find_group(tokens, block->values + head * block->value_head_stride, block->value_stride, key, tile.end);
            for (int64_t row = head * head_rows; row < (head + 1) * head_rows; row++)
                mix_group(scores + row * KEY_TILE + (key - tile.begin), tokens, value_size, partials + row * stride);
        }
    }
}

void SIMD_NAME(stream_keys)(const attention_block *block, float *partials, float *scratch)
{
    const int64_t stride = partial_floats(block->value_size);
    memset(partials, 0, (size_t)(block->row_count * stride) * sizeof(float));
    for (int64_t row = 0; row < block->row_count; row++)
        partials[row * stride + totals_length(block) + PARTIAL_MAXIMUM] = -FLT_MAX;

    for (int64_t key = block->needed.begin; key < block->needed.end; key += KEY_TILE) {
        index_range tile = {key, min_i64(key + KEY_TILE, block->needed.end)};
        /* A constant size lets a group of tokens stay in registers for all its rows. */
        if (block->key_size == 64 && block->value_size == 64)
            stream_tile(block, tile, partials, scratch, 64, 64);
        else
            stream_tile(block, tile, partials, scratch, block->key_size, block->value_size);
    }
}

/* Returns an alarm. */
static vec join_row(const attention_block *block, const attention_row *row, const float *partials, int64_t count)
{
    const int64_t stride = block->row_count * partial_floats(block->value_size);
    const float *states = partials + totals_length(block);
    float maximum = first_maximum(row);
    for (int64_t i = 0; i < count; i++)
        maximum = states[i * stride + PARTIAL_MAXIMUM] > maximum ? states[i * stride + PARTIAL_MAXIMUM] : maximum;
    float decays[MAX_STRETCHES];
    float sum = weight_of(row->sink, maximum);
    for (int64_t i = 0; i < count; i++) {
        decays[i] = weight_of(states[i * stride + PARTIAL_MAXIMUM], maximum);
        sum += decays[i] * states[i * stride + PARTIAL_SUM];
    }
    vec alarm = watch_softmax(vec_zero(), vec_splat(maximum), vec_splat(sum));
    for (int64_t at = 0; at < block->value_size; at += VEC_LANES) {
        vec totals = vec_zero();
        for (int64_t i = 0; i < count; i++)
            totals = vec_fma(vec_splat(decays[i]), vec_load(partials + i * stride + at), totals);
        vec_store_partial(row->output + at, divide_by_sums(block->zeroed, totals, vec_splat(sum), vec_splat(1 / sum)),
                          min_i64(block->value_size - at, VEC_LANES));
        alarm = watch(alarm, totals);
    }
    return alarm;
}

bool SIMD_NAME(join_partials)(const attention_block *block, const float *partials, int64_t count)
{
    vec alarm = vec_zero();
    for (int64_t row = 0; row < block->row_count; row++)
        alarm += join_row(block, &block->rows[row], partials + row * partial_floats(block->value_size), count);
    return is_quiet(alarm);
}
