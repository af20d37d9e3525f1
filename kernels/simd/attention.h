/* What attention over many queries and over few have in common. */
#pragma once

#include <float.h>
#include <math.h>

#include "kernels/routines/attention_routines.h"
#include "kernels/simd/math.h"

void SIMD_NAME(stream_keys)(const attention_block *block, float *partials, float *scratch);
void SIMD_NAME(join_partials)(const attention_block *block, const float *partials, int64_t count);

SIMD_INLINE vec apply_softcap(vec scores, float cap)
{
    return vec_tanh(scores * (1 / cap)) * cap;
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
