/* Softmax(Q K' + mask) V, a tile of keys at a time, with a running maximum and sum for each query. */

#include "kernels/simd/attention.h"

/* Masks at or below this differ from any above by far more than a score can make up. */
#define RULED_OUT (-1e30F)

/* ---- Many queries: each takes one lane ----
 *
 * Queries, scores and totals are kept transposed, in lines of LINE floats. Keys and values are then read in place, an
 * element at a time, whatever their strides, and the softmax needs no step across lanes. */

enum { LINE_VECTORS = VEC_REGISTERS >= 32 ? 4 : 3, LINE = LINE_VECTORS * VEC_LANES, MAX_TILE_LINES = 8 };

typedef struct lane_state {
    const attention_block *block;
    int64_t vectors; /* of each line that are in use */
    float *queries, *scores, *totals;
    vec maxima[LINE_VECTORS], sums[LINE_VECTORS];
    vec decay[LINE_VECTORS]; /* of the totals so far, under the latest maxima */
} lane_state;

/* Line i of result becomes, or with decay also keeps, the sum over k of factor(i, k) times line k of terms. */
typedef struct line_product {
    float *result;
    const float *terms, *factors;
    int64_t lines, depth;
    int64_t line_stride, depth_stride; /* of factors */
    const vec *decay;
} line_product;

/* Lines past the last repeat it, into scratch that is there to spare. */
SIMD_INLINE void multiply_tile(const line_product *product, int64_t first, int64_t lines, int64_t vectors)
{
    const float *factors[MAX_TILE_LINES];
    vec sums[MAX_TILE_LINES][LINE_VECTORS];
    float *result = product->result + first * LINE;
    UNROLLED
    for (int64_t i = 0; i < lines; i++) {
        factors[i] = product->factors + min_i64(first + i, product->lines - 1) * product->line_stride;
        UNROLLED
        for (int64_t v = 0; v < vectors; v++) {
            sums[i][v] = vec_zero();
            if (product->decay)
                sums[i][v] = vec_load(result + i * LINE + v * VEC_LANES) * product->decay[v];
        }
    }
    const float *terms = product->terms;
    const int64_t step = product->depth_stride;
    for (int64_t left = product->depth, at = 0; left > 0; left--, at += step, terms += LINE) {
        vec term[LINE_VECTORS];
        UNROLLED
        for (int64_t v = 0; v < vectors; v++)
            term[v] = vec_load(terms + v * VEC_LANES);
        UNROLLED
        for (int64_t i = 0; i < lines; i++) {
            vec factor = vec_splat(factors[i][at]);
            UNROLLED
            for (int64_t v = 0; v < vectors; v++)
                sums[i][v] = vec_fma(factor, term[v], sums[i][v]);
        }
    }
    UNROLLED
    for (int64_t i = 0; i < lines; i++) {
        UNROLLED
        for (int64_t v = 0; v < vectors; v++)
            vec_store(result + i * LINE + v * VEC_LANES, sums[i][v]);
    }
}

SIMD_INLINE void multiply_tiles(const line_product *product, int64_t vectors)
{
    const int64_t lines = min_i64(VEC_REGISTERS * 3 / 4 / vectors, MAX_TILE_LINES);
    const int64_t fewer = min_i64(lines, vectors == 1 ? MAX_TILE_LINES : 4);
    int64_t first = 0;
    for (; product->lines - first > fewer && product->lines - first != 2 * fewer; first += lines)
        multiply_tile(product, first, lines, vectors);
    for (; first < product->lines; first += fewer)
        multiply_tile(product, first, fewer, vectors);
}

static __attribute__((noinline)) void multiply_lines(const line_product *product, int64_t vectors)
{
    if (vectors == LINE_VECTORS)
        multiply_tiles(product, LINE_VECTORS);
    else if (vectors == 1)
        multiply_tiles(product, 1);
    else if (vectors == 2)
        multiply_tiles(product, 2);
    else
        multiply_tiles(product, 3);
}

/* The row of a lane. Lanes past the last row repeat it. */
static const attention_row *lane_row(const attention_block *block, int64_t vector, int64_t lane)
{
    return &block->rows[min_i64(vector * VEC_LANES + lane, block->row_count - 1)];
}

static void load_queries(lane_state *state)
{
    const attention_block *block = state->block;
    for (int64_t v = 0; v < state->vectors; v++) {
        for (int64_t lane = 0; lane < VEC_LANES; lane++) {
            state->maxima[v][lane] = first_maximum(lane_row(block, v, lane));
            state->sums[v][lane] = first_sum(lane_row(block, v, lane));
        }
        for (int64_t at = 0; at < block->keys.size; at += VEC_LANES) {
            vec square[VEC_LANES];
            UNROLLED
            for (int64_t lane = 0; lane < VEC_LANES; lane++)
                square[lane] =
                    vec_load_partial(lane_row(block, v, lane)->query + at, min_i64(block->keys.size - at, VEC_LANES));
            vec_transpose(square);
            UNROLLED
            for (int64_t i = 0; i < VEC_LANES; i++)
                vec_store(state->queries + (at + i) * LINE + v * VEC_LANES, square[i] * block->scale);
        }
    }
}

static bool store_outputs(const lane_state *state)
{
    const attention_block *block = state->block;
    vec alarm = vec_zero();
    for (int64_t v = 0; v < state->vectors; v++) {
        const vec sums = state->sums[v];
        const vec inverses = 1.0F / sums;
        alarm = watch_softmax(alarm, state->maxima[v], sums);
        for (int64_t at = 0; at < block->values.size; at += VEC_LANES) {
            int64_t count = min_i64(block->values.size - at, VEC_LANES);
            vec all = vec_zero();
            vec square[VEC_LANES];
            UNROLLED
            for (int64_t i = 0; i < VEC_LANES; i++) {
                vec totals = vec_load(state->totals + (at + min_i64(i, count - 1)) * LINE + v * VEC_LANES);
                square[i] = divide_by_sums(block->zeroed, totals, sums, inverses);
                all += totals;
            }
            alarm = watch(alarm, all);
            vec_transpose(square);
            UNROLLED
            for (int64_t lane = 0; lane < VEC_LANES; lane++)
                vec_store_partial(lane_row(block, v, lane)->output + at, square[lane], count);
        }
    }
    return is_quiet(alarm);
}

static void add_row_masks(const lane_state *state, int64_t v, int64_t first_key, int64_t keys)
{
    for (int64_t key = 0; key < keys; key += VEC_LANES) {
        int64_t count = min_i64(keys - key, VEC_LANES);
        vec square[VEC_LANES];
        UNROLLED
        for (int64_t lane = 0; lane < VEC_LANES; lane++)
            square[lane] = vec_load_partial(lane_row(state->block, v, lane)->mask + first_key + key, count);
        vec_transpose(square);
        float *scores = state->scores + key * LINE + v * VEC_LANES;
        UNROLLED
        for (int64_t i = 0; i < VEC_LANES; i++) {
            if (i < count)
                vec_store(scores + i * LINE, vec_load(scores + i * LINE) + square[i]);
        }
    }
}

static void hide_unseen_keys(const lane_state *state, int64_t v, int64_t first_key, int64_t keys)
{
    vec begins = vec_zero();
    vec ends = vec_zero();
    for (int64_t lane = 0; lane < VEC_LANES; lane++) {
        index_range visible = lane_row(state->block, v, lane)->visible;
        begins[lane] = (float)(visible.begin - first_key);
        ends[lane] = (float)(visible.end - first_key);
    }
    const vec hidden = vec_splat(-INFINITY);
    float *scores = state->scores + v * VEC_LANES;
    for (int64_t key = 0; key < keys; key++, scores += LINE) {
        vec position = vec_splat((float)key);
        vec below_end = vec_select(vec_less(position, ends), vec_load(scores), hidden);
        vec_store(scores, vec_select(vec_less(position, begins), hidden, below_end));
    }
}

static void adjust_scores(const lane_state *state, int64_t v, int64_t first_key, int64_t keys)
{
    const attention_block *block = state->block;
    float *scores = state->scores + v * VEC_LANES;
    for (int64_t key = 0; block->softcap != 0 && key < keys; key++)
        vec_store(scores + key * LINE, apply_softcap(vec_load(scores + key * LINE), block->softcap));
    if (block->rows[0].mask && !block->one_mask)
        add_row_masks(state, v, first_key, keys);
    if (first_key < block->open.begin || first_key + keys > block->open.end)
        hide_unseen_keys(state, v, first_key, keys);
}

/* Turns scores into weights. shared_mask is added on the way, which spares it a pass of its own. */
SIMD_INLINE void weigh_scores(lane_state *state, const float *shared_mask, int64_t keys, int64_t vectors)
{
    float *scores = state->scores;
    vec maxima[LINE_VECTORS];
    vec sums[LINE_VECTORS];
    UNROLLED
    for (int64_t v = 0; v < vectors; v++)
        maxima[v] = state->maxima[v];
    for (int64_t key = 0; key < keys; key++) {
        UNROLLED
        for (int64_t v = 0; v < vectors; v++)
            maxima[v] = vec_max(maxima[v], vec_load(scores + key * LINE + v * VEC_LANES) + shared_mask[key]);
    }
    UNROLLED
    for (int64_t v = 0; v < vectors; v++) {
        state->decay[v] = vec_exp_no_overflow(state->maxima[v] - maxima[v]);
        state->maxima[v] = maxima[v];
        sums[v] = vec_zero();
    }
    for (int64_t key = 0; key < keys; key++) {
        const float mask = shared_mask[key];
        UNROLLED
        for (int64_t v = 0; v < vectors; v++) {
            float *at = scores + key * LINE + v * VEC_LANES;
            vec weight = vec_exp_no_overflow(vec_load(at) + mask - maxima[v]);
            vec_store(at, weight);
            sums[v] += weight;
        }
    }
    UNROLLED
    for (int64_t v = 0; v < vectors; v++)
        state->sums[v] = vec_fma(state->sums[v], state->decay[v], sums[v]);
}

static void weigh_tile(lane_state *state, int64_t first_key, int64_t keys)
{
    static const float no_mask[KEY_TILE];
    const attention_block *block = state->block;
    const float *mask = block->rows[0].mask && block->one_mask ? block->rows[0].mask + first_key : no_mask;
    for (int64_t v = 0; v < state->vectors; v++)
        adjust_scores(state, v, first_key, keys);
    if (state->vectors == LINE_VECTORS)
        weigh_scores(state, mask, keys, LINE_VECTORS);
    else if (state->vectors == 1)
        weigh_scores(state, mask, keys, 1);
    else if (state->vectors == 2)
        weigh_scores(state, mask, keys, 2);
    else
        weigh_scores(state, mask, keys, 3);
}

static bool attend(const attention_block *block, float *scratch)
{
    lane_state state = {.block = block, .vectors = ceil_div(block->row_count, VEC_LANES)};
    state.scores = scratch;
    state.queries = state.scores + (int64_t)KEY_TILE * LINE;
    state.totals = state.queries + round_up(block->keys.size, VEC_LANES) * LINE;
    load_queries(&state);
    if (block->needed.begin >= block->needed.end)
        memset(state.totals, 0, (size_t)block->values.size * LINE * sizeof(float));

    for (int64_t key = block->needed.begin; key < block->needed.end; key += KEY_TILE) {
        int64_t keys = min_i64(block->needed.end - key, KEY_TILE);
        const float_tokens key_tile = read_tokens(&block->keys, 0, key, keys);
        line_product scoring = {.result = state.scores,
                                .terms = state.queries,
                                .factors = key_tile.data,
                                .lines = keys,
                                .depth = block->keys.size,
                                .line_stride = key_tile.stride,
                                .depth_stride = 1};
        multiply_lines(&scoring, state.vectors);
        /* Tokens often lie a multiple of the cache's stride apart, so a walk across them would evict itself. */
        SIMD_NAME(gather_tokens)(&block->values, 0, key, keys);
        weigh_tile(&state, key, keys);
        fetch_tokens(&block->keys, 0, key + keys, min_i64(key + keys + KEY_TILE, block->needed.end));
        fetch_tokens(&block->values, 0, key + keys, min_i64(key + keys + KEY_TILE, block->needed.end));
        line_product mixing = {.result = state.totals,
                               .terms = state.scores,
                               .factors = block->values.room,
                               .lines = block->values.size,
                               .depth = keys,
                               .line_stride = 1,
                               .depth_stride = block->values.size,
                               .decay = key == block->needed.begin ? NULL : state.decay};
        multiply_lines(&mixing, state.vectors);
    }
    return store_outputs(&state);
}

/* ---- Masks ---- */

SIMD_INLINE bool all_ruled_out(const float *mask)
{
    vec_mask low = vec_less_equal(vec_load(mask), vec_splat(RULED_OUT));
    return vec_reduce_max(vec_select(low, vec_zero(), vec_splat(1.0F))) == 0;
}

static index_range trim_masked(const float *mask, index_range keys)
{
    index_range kept = keys;
    while (kept.end - kept.begin >= VEC_LANES && all_ruled_out(mask + kept.end - VEC_LANES))
        kept.end -= VEC_LANES;
    while (kept.end > kept.begin && mask[kept.end - 1] <= RULED_OUT)
        kept.end--;
    while (kept.end - kept.begin >= VEC_LANES && all_ruled_out(mask + kept.begin))
        kept.begin += VEC_LANES;
    while (kept.begin < kept.end && mask[kept.begin] <= RULED_OUT)
        kept.begin++;
    return kept.begin < kept.end ? kept : keys;
}

/* ---- Rotary embedding ---- */

static void rotate(const float *x, const float *cosines, const float *sines, float *y, int64_t width, bool interleaved)
{
    if (interleaved) {
        for (int64_t i = 0; i < width; i += 2) {
            float first = x[i];
            float second = x[i + 1];
            y[i] = first * cosines[i] - second * sines[i];
            y[i + 1] = second * cosines[i + 1] + first * sines[i + 1];
        }
        return;
    }
    const int64_t half = width / 2;
    for (int64_t i = 0, j = half; i < half; i += VEC_LANES, j += VEC_LANES) {
        int64_t count = min_i64(half - i, VEC_LANES);
        vec first = vec_load_partial(x + i, count);
        vec second = vec_load_partial(x + j, count);
        vec_store_partial(
            y + i, vec_fnma(second, vec_load_partial(sines + i, count), first * vec_load_partial(cosines + i, count)),
            count);
        vec_store_partial(
            y + j, vec_fma(first, vec_load_partial(sines + j, count), second * vec_load_partial(cosines + j, count)),
            count);
    }
}

const attention_routines SIMD_NAME(attention) = {
    .block_rows = LINE,
    .streamed_rows = VEC_LANES / 2,
    .attend = attend,
    .stream_keys = SIMD_NAME(stream_keys),
    .join_partials = SIMD_NAME(join_partials),
    .trim_masked = trim_masked,
    .has_moderate_queries = SIMD_NAME(has_moderate_queries),
    .has_moderate_keys = SIMD_NAME(has_moderate_keys),
    .attend_exactly = SIMD_NAME(attend_exactly),
    .rotate = rotate,
};
