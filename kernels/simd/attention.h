/* What attention over many queries and over few have in common. */
#pragma once

#include <float.h>
#include <math.h>

#include "kernels/routines/attention_routines.h"
#include "kernels/simd/math.h"

void SIMD_NAME(stream_keys)(const attention_block *block, float *partials, float *scratch);
bool SIMD_NAME(join_partials)(const attention_block *block, const float *partials, int64_t count);
bool SIMD_NAME(has_moderate_queries)(const attention_block *block);
bool SIMD_NAME(has_moderate_keys)(const attention_block *block, index_range keys);
void SIMD_NAME(attend_exactly)(const attention_block *block, index_range reach);

/* Writes up to KEY_TILE tokens of one head to the room, as f32 and with no gaps. */
void SIMD_NAME(gather_tokens)(const stored_heads *operand, int64_t head, int64_t first, int64_t count);

typedef struct float_tokens {
    const float *data;
    int64_t stride;
} float_tokens;

SIMD_INLINE const char *stored_token(const stored_heads *operand, int64_t head, int64_t token)
{
    return operand->data + head * operand->head_bytes + token * operand->token_bytes;
}

/* In place if they are f32, and otherwise gathered. */
SIMD_INLINE float_tokens read_tokens(const stored_heads *operand, int64_t head, int64_t first, int64_t count)
{
    if (operand->dtype == CLIKA_F32)
        return (float_tokens){(const float *)stored_token(operand, head, first),
                              operand->token_bytes / (int64_t)sizeof(float)};
    SIMD_NAME(gather_tokens)(operand, head, first, count);
    return (float_tokens){operand->room, operand->size};
}

/* No hardware follows a head's tokens from page to page. Fetching them into L2 measured faster than into L1. */
SIMD_INLINE void fetch_tokens(const stored_heads *operand, int64_t head, int64_t first, int64_t end)
{
    enum { CACHE_LINE = 64 };
    const int64_t bytes = operand->size * (operand->dtype == CLIKA_F32 ? 4 : operand->dtype == CLIKA_I8 ? 1 : 2);
    for (int64_t at = 0; at < bytes; at += 2 * CACHE_LINE) {
        const char *line = stored_token(operand, head, first) + at;
        for (int64_t left = end - first; left > 0; left--, line += operand->token_bytes) {
            __builtin_prefetch(line, 0, 2);
            __builtin_prefetch(line + CACHE_LINE, 0, 2);
        }
    }
}

/* An alarm is 0 until it is shown NaN or infinity, and NaN from then on. */
SIMD_INLINE vec watch(vec alarm, vec numbers)
{
    return vec_fma(numbers, vec_zero(), alarm);
}

/* The same for numbers whose magnitude is past the limit. */
SIMD_INLINE vec watch_limit(vec alarm, vec numbers, float limit)
{
    return watch(alarm, numbers * (FLT_MAX / limit));
}

SIMD_INLINE bool is_quiet(vec alarm)
{
    return vec_reduce_sum(alarm) == 0;
}

/* A row whose largest score is past the limit has met an extreme key, or only keys that are ruled out. */
SIMD_INLINE vec watch_softmax(vec alarm, vec maxima, vec sums)
{
    return watch(watch_limit(alarm, maxima, 1e20F), sums);
}

SIMD_INLINE vec apply_softcap(vec scores, float cap)
{
    return vec_tanh(scores * (1 / cap)) * cap;
}

SIMD_INLINE float weight_of(float score, float maximum)
{
    return vec_exp_no_overflow(vec_splat(score - maximum))[0];
}

/* The running maximum starts finite, so that scores of minus infinity get a weight of 0 and not NaN. */
SIMD_INLINE float first_maximum(const attention_row *row)
{
    return row->sink > -FLT_MAX ? row->sink : -FLT_MAX;
}

SIMD_INLINE float first_sum(const attention_row *row)
{
    return row->sink > -FLT_MAX ? 1.0F : 0.0F;
}

SIMD_INLINE vec divide_by_sums(zeroed_rows zeroed, vec totals, vec sums, vec inverses)
{
    vec quotients = totals * inverses;
    if (zeroed == ZERO_NAN_ROWS)
        return vec_select(vec_less(vec_zero(), sums), quotients, vec_zero());
    if (zeroed == ZERO_MASKED_ROWS)
        return vec_select(vec_equal(vec_zero(), sums), vec_zero(), quotients);
    return quotients;
}
