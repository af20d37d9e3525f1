/* Attention for a few queries, where the elements of a head take the lanes.
 *
 * This is bound by memory. Keys and values are read once and in order, a few tokens at a time for all the rows. While a
 * tile's keys are scored its values are fetched, and while those are mixed, the next keys. */
#include "kernels/simd/attention.h"

enum { GROUP = 16, MIXED_VECTORS = 64 / VEC_LANES > 8 ? 8 : 64 / VEC_LANES };

/* What follows the totals in a partial. */
enum { PARTIAL_MAXIMUM, PARTIAL_SUM };

SIMD_INLINE int64_t totals_length(const attention_block *block)
{
    return partial_floats(block->values.size) - PARTIAL_EXTRA_FLOATS;
}

/* Keys past the count repeat the last. */
SIMD_INLINE vec score_keys(const float *query, float_tokens keys, int64_t count, int64_t size, bool whole_vectors)
{
    vec sums[VEC_LANES];
    UNROLLED
    for (int i = 0; i < VEC_LANES; i++)
        sums[i] = vec_zero();
    for (int64_t at = 0; at < size; at += VEC_LANES) {
        const int64_t lanes = whole_vectors ? VEC_LANES : size - at;
        const vec elements = vec_load_lanes(query + at, lanes);
        const float *key = keys.data + at;
        UNROLLED
        for (int i = 0; i < VEC_LANES; i++) {
            sums[i] = vec_fma(elements, vec_load_lanes(key, lanes), sums[i]);
            key += i + 1 < count ? keys.stride : 0;
        }
    }
    return vec_reduce_each(sums, VEC_LANES, false);
}

SIMD_INLINE void score_group(const float *query, float_tokens keys, int64_t count, int64_t size, float *scores)
{
    for (; count > 0; count -= VEC_LANES, scores += VEC_LANES) {
        if (count >= VEC_LANES && size % VEC_LANES == 0)
            vec_store(scores, score_keys(query, keys, VEC_LANES, size, true));
        else
            vec_store(scores, score_keys(query, keys, count, size, false));
        keys.data += count > VEC_LANES ? VEC_LANES * keys.stride : 0;
    }
}

/* Adds to so many vectors of the totals, of which the last may lack elements of the values. */
SIMD_INLINE void mix_vectors(const float *weights, float_tokens values, int64_t count, int vectors, int64_t last_lanes,
                             float *totals)
{
    vec sums[MIXED_VECTORS];
    UNROLLED
    for (int i = 0; i < vectors; i++)
        sums[i] = vec_zero();
    const float *value = values.data;
    for (int64_t key = 0; key < count; key++, value += values.stride) {
        UNROLLED
        for (int i = 0; i < vectors; i++) {
            const vec elements = vec_load_lanes(value + i * VEC_LANES, i + 1 < vectors ? VEC_LANES : last_lanes);
            sums[i] = vec_fma(vec_splat(weights[key]), elements, sums[i]);
        }
    }
    UNROLLED
    for (int i = 0; i < vectors; i++)
        vec_store(totals + i * VEC_LANES, vec_load(totals + i * VEC_LANES) + sums[i]);
}

static void mix_values(const float *weights, float_tokens values, int64_t count, int64_t size, float *totals)
{
    for (int64_t at = 0; at < size;) {
        const float_tokens part = {values.data + at, values.stride};
        if (size - at >= MIXED_VECTORS * VEC_LANES) {
            mix_vectors(weights, part, count, MIXED_VECTORS, VEC_LANES, totals + at);
            at += MIXED_VECTORS * VEC_LANES;
        } else if (size - at >= 2 * VEC_LANES) {
            mix_vectors(weights, part, count, 2, VEC_LANES, totals + at);
            at += 2 * VEC_LANES;
        } else {
            mix_vectors(weights, part, count, 1, size - at, totals + at);
            at += VEC_LANES;
        }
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
        for (int64_t at = 0; at < block->values.size; at += VEC_LANES)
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

/* Each row of a head fetches its share of a group of tokens, so that memory is never idle. */
typedef struct row_shares {
    int64_t head_rows, tokens;
} row_shares;

SIMD_INLINE void fetch_share(const attention_block *block, const stored_heads *operand, int64_t head, int64_t first,
                             int64_t count)
{
    fetch_tokens(operand, head, first, min_i64(first + count, block->key_count));
}

static void score_tile(const attention_block *block, row_shares shares, index_range tile, float *scores)
{
    for (int64_t key = tile.begin; key < tile.end; key += GROUP) {
        const int64_t count = min_i64(tile.end - key, GROUP);
        for (int64_t head = 0, row = 0; head < block->head_count; head++) {
            const float_tokens keys = read_tokens(&block->keys, head, key, count);
            for (int64_t member = 0; member < shares.head_rows; member++, row++) {
                fetch_share(block, &block->values, head, key + member * shares.tokens, shares.tokens);
                score_group(block->rows[row].query, keys, count, block->keys.size,
                            scores + row * KEY_TILE + (key - tile.begin));
            }
        }
    }
}

static void mix_tile(const attention_block *block, row_shares shares, index_range tile, const float *weights,
                     float *partials)
{
    const int64_t size = block->values.size;
    for (int64_t key = tile.begin; key < tile.end; key += GROUP) {
        const int64_t count = min_i64(tile.end - key, GROUP);
        for (int64_t head = 0, row = 0; head < block->head_count; head++) {
            const float_tokens values = read_tokens(&block->values, head, key, count);
            for (int64_t member = 0; member < shares.head_rows; member++, row++) {
                fetch_share(block, &block->keys, head, key + (tile.end - tile.begin) + member * shares.tokens,
                            shares.tokens);
                mix_values(weights + row * KEY_TILE + (key - tile.begin), values, count, size,
                           partials + row * partial_floats(size));
            }
        }
    }
}

void SIMD_NAME(stream_keys)(const attention_block *block, float *partials, float *scratch)
{
    const int64_t stride = partial_floats(block->values.size);
    memset(partials, 0, (size_t)(block->row_count * stride) * sizeof(float));
    for (int64_t row = 0; row < block->row_count; row++)
        partials[row * stride + totals_length(block) + PARTIAL_MAXIMUM] = -FLT_MAX;

    row_shares shares = {block->row_count / block->head_count};
    shares.tokens = ceil_div(GROUP, shares.head_rows);
    for (int64_t key = block->needed.begin; key < block->needed.end; key += KEY_TILE) {
        index_range tile = {key, min_i64(key + KEY_TILE, block->needed.end)};
        score_tile(block, shares, tile, scratch);
        for (int64_t row = 0; row < block->row_count; row++)
            weigh_row(block, &block->rows[row], tile, scratch + row * KEY_TILE, partials + row * stride);
        mix_tile(block, shares, tile, scratch, partials);
    }
}

/* Returns an alarm. */
static vec join_row(const attention_block *block, const attention_row *row, const float *partials, int64_t count)
{
    const int64_t stride = block->row_count * partial_floats(block->values.size);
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
    for (int64_t at = 0; at < block->values.size; at += VEC_LANES) {
        vec totals = vec_zero();
        for (int64_t i = 0; i < count; i++)
            totals = vec_fma(vec_splat(decays[i]), vec_load(partials + i * stride + at), totals);
        vec_store_partial(row->output + at, divide_by_sums(block->zeroed, totals, vec_splat(sum), vec_splat(1 / sum)),
                          min_i64(block->values.size - at, VEC_LANES));
        alarm = watch(alarm, totals);
    }
    return alarm;
}

bool SIMD_NAME(join_partials)(const attention_block *block, const float *partials, int64_t count)
{
    vec alarm = vec_zero();
    for (int64_t row = 0; row < block->row_count; row++)
        alarm += join_row(block, &block->rows[row], partials + row * partial_floats(block->values.size), count);
    return is_quiet(alarm);
}
