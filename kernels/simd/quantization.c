#include "kernels/routines/quantization_routines.h"
#include "kernels/simd/bytes.h"

SIMD_INLINE vec steps_of(vec x, byte_coding coding)
{
    float low = (float)-coding.zero;
    vec steps = x / coding.scale;
    steps = vec_select(vec_equal(steps, steps), steps, vec_zero());
    return vec_clamp(steps, vec_splat(low), vec_splat(low + UINT8_MAX));
}

static void quantize(const float *x, int64_t count, byte_coding coding, uint8_t *codes)
{
    int64_t i = 0;
    for (; i + VEC_LANES <= count; i += VEC_LANES)
        store_codes(codes + i, steps_of(vec_load(x + i), coding), coding.zero, VEC_LANES);
    if (i < count)
        store_codes(codes + i, steps_of(vec_load_partial(x + i, count - i), coding), coding.zero, count - i);
}

static void dequantize(const uint8_t *codes, int64_t count, byte_coding coding, float *y)
{
    int64_t i = 0;
    for (; i + VEC_LANES <= count; i += VEC_LANES)
        vec_store(y + i, decode(load_codes(codes + i, VEC_LANES), coding));
    if (i < count)
        vec_store_partial(y + i, decode(load_codes(codes + i, count - i), coding), count - i);
}

SIMD_INLINE void widen_range(vec x, vec *low, vec *high)
{
    *low = vec_select(vec_less(x, *low), x, *low);
    *high = vec_raise_to(*high, x);
}

static float_range range(const float *x, int64_t count)
{
    enum { CHAINS = 4, STEP = CHAINS * VEC_LANES };
    vec low[CHAINS] = {0};
    vec high[CHAINS] = {0};
    int64_t i = 0;
    for (; i + STEP <= count; i += STEP) {
        UNROLLED
        for (int64_t j = 0; j < CHAINS; j++)
            widen_range(vec_load(x + i + j * VEC_LANES), &low[j], &high[j]);
    }
    for (; i < count; i += VEC_LANES)
        widen_range(vec_load_partial(x + i, min_i64(count - i, VEC_LANES)), low, high);
    return (float_range){vec_reduce_min(vec_min(vec_min(low[0], low[1]), vec_min(low[2], low[3]))),
                         vec_reduce_max(vec_max(vec_max(high[0], high[1]), vec_max(high[2], high[3])))};
}

const quantization_routines SIMD_NAME(quantization) = {quantize, dequantize, range};
