/* Products of bf16 pairs, for AVX512-BF16. Narrowing rounds to the nearest, and takes subnormals to 0. */
#include "kernels/kernel_set.h"
#include "kernels/simd/tuned/panel.h"

SIMD_INLINE vec load_weights(weight_format format, const float *row, int vector)
{
    (void)format;
    return vec_load(row + (int64_t)vector * VEC_LANES);
}

SIMD_INLINE int64_t whole_panel_stride(void)
{
    return PANEL_WIDTH;
}

SIMD_INLINE vec multiply_add(vec a, vec b, vec sum)
{
    return _mm512_dpbf16_ps(sum, (__m512bh)a, (__m512bh)b);
}

static void narrow_row(const float *from, int64_t count, void *to)
{
    uint16_t *halves = to;
    int64_t i = 0;
    for (; i + 2 * VEC_LANES <= count; i += 2 * VEC_LANES)
        _mm512_storeu_si512(halves + i,
                            (__m512i)_mm512_cvtne2ps_pbh(vec_load(from + i + VEC_LANES), vec_load(from + i)));
    for (; i < count; i += VEC_LANES) {
        int64_t lanes = min_i64(VEC_LANES, count - i);
        __m256i narrowed = (__m256i)_mm512_cvtneps_pbh(vec_load_partial(from + i, lanes));
        _mm256_mask_storeu_epi16(halves + i, first_lanes_mask(lanes), narrowed);
    }
}

SIMD_INLINE vec_u32 narrow_in_lanes(vec v)
{
    return (vec_u32)_mm512_cvtepu16_epi32((__m256i)_mm512_cvtneps_pbh(v));
}

static void pair_rows(weight_format format, const float *panel, int64_t depth, int64_t width, void *to)
{
    (void)format;
    float *pairs = to;
    for (int64_t k = 0; k < depth; k += 2) {
        for (int64_t j = 0; j < width; j += VEC_LANES) {
            vec even = vec_load(panel + k * width + j);
            vec odd = k + 1 < depth ? vec_load(panel + (k + 1) * width + j) : vec_zero();
            vec_store(pairs + k / 2 * width + j, (vec)(narrow_in_lanes(even) | narrow_in_lanes(odd) << 16));
        }
    }
}

void SIMD_NAME(install_bf16)(kernel_set *set);

void SIMD_NAME(install_bf16)(kernel_set *set)
{
    static const weight_kernels pairs = {pair_rows, narrow_row, multiply_panel};
    set->weights[WEIGHTS_BF16] = &pairs;
    /* Products of bf16 pairs run at twice the speed of f32 on Zen 5, but at half of it on Emerald Rapids. */
    set->traits.fast_bf16 = __builtin_cpu_is("amd");
}
