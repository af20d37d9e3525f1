/* Attention over NaN, infinity and huge numbers, one row and one key at a time, as the plain products would do it. */
#include "kernels/simd/attention.h"

/* Two of these make a score that a mask of -1e30 still absorbs. */
#define MOST_MODERATE 1e9F

static vec watch_elements(vec alarm, const float *elements, int64_t size)
{
    for (int64_t at = 0; at < size; at += VEC_LANES)
        alarm = watch_limit(alarm, vec_load_lanes(elements + at, size - at), MOST_MODERATE);
    return alarm;
}

bool SIMD_NAME(has_moderate_queries)(const attention_block *block)
{
    vec alarm = vec_zero();
    for (int64_t row = 0; row < block->row_count; row++)
        alarm += watch_elements(vec_zero(), block->rows[row].query, block->keys.size);
    return is_quiet(alarm);
}

static const float *key_at(const attention_block *block, int64_t head, int64_t key)
{
    return read_tokens(&block->keys, head, key, 1).data;
}

static const float *value_at(const attention_block *block, int64_t head, int64_t key)
{
    return read_tokens(&block->values, head, key, 1).data;
}

bool SIMD_NAME(has_moderate_keys)(const attention_block *block, index_range keys)
{
    vec alarm = vec_zero();
    for (int64_t key = keys.begin; key < keys.end; key++) {
        for (int64_t head = 0; head < block->head_count; head++) {
            vec own = watch_elements(vec_zero(), key_at(block, head, key), block->keys.size);
            alarm += watch_elements(own, value_at(block, head, key), block->values.size);
        }
    }
    return is_quiet(alarm);
}

typedef struct exact_row {
    const attention_block *block;
    const attention_row *row;
    int64_t head;
} exact_row;

static float score_of(const exact_row *self, int64_t key)
{
    const attention_block *block = self->block;
    const attention_row *row = self->row;
    if (key < row->visible.begin || key >= row->visible.end)
        return -INFINITY;
    if (row->hidden && row->hidden[key * block->hidden_stride] == block->hiding_flag)
        return row->mask[key];
    const float *elements = key_at(block, self->head, key);
    vec sums = vec_zero();
    for (int64_t at = 0; at < block->keys.size; at += VEC_LANES) {
        const int64_t left = block->keys.size - at;
        sums = vec_fma(vec_load_lanes(row->query + at, left), vec_load_lanes(elements + at, left), sums);
    }
    float score = vec_reduce_sum(sums) * block->scale;
    if (block->softcap != 0)
        score = apply_softcap(vec_splat(score), block->softcap)[0];
    return row->mask ? score + row->mask[key] : score;
}

static bool is_all_masked(const attention_row *row)
{
    for (int64_t key = row->visible.begin; key < row->visible.end; key++) {
        if (!row->mask || row->mask[key] != -INFINITY)
            return false;
    }
    return true;
}

static void attend_row(const exact_row *self, index_range reach)
{
    const attention_block *block = self->block;
    const attention_row *row = self->row;
    float maximum = row->sink;
    for (int64_t key = row->visible.begin; key < row->visible.end; key++) {
        const float score = score_of(self, key);
        maximum = score > maximum || isnan(score) ? score : maximum;
    }
    float sum = weight_of(row->sink, maximum);
    for (int64_t key = row->visible.begin; key < row->visible.end; key++)
        sum += weight_of(score_of(self, key), maximum);
    bool weightless = block->zeroed == ZERO_NAN_ROWS && isnan(sum);
    if (block->zeroed == ZERO_MASKED_ROWS)
        weightless = maximum == -INFINITY || is_all_masked(row);

    memset(row->output, 0, (size_t)block->values.size * sizeof(float));
    for (int64_t key = reach.begin; key < reach.end; key++) {
        const vec weight = vec_splat(weightless ? 0 : weight_of(score_of(self, key), maximum) / sum);
        const float *elements = value_at(block, self->head, key);
        for (int64_t at = 0; at < block->values.size; at += VEC_LANES) {
            const int64_t left = block->values.size - at;
            vec total = vec_fma(weight, vec_load_lanes(elements + at, left), vec_load_lanes(row->output + at, left));
            vec_store_lanes(row->output + at, total, left);
        }
    }
}

void SIMD_NAME(attend_exactly)(const attention_block *block, index_range reach)
{
    const int64_t head_rows = block->row_count / block->head_count;
    for (int64_t row = 0; row < block->row_count; row++)
        attend_row(&(exact_row){block, &block->rows[row], row / head_rows}, reach);
}
