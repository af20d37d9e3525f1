/* AVX2, with FMA and F16C. See kernels/simd/vector.h. */
#pragma once

#include <immintrin.h>

#define SIMD_NAME(name) name##_avx2
#define VEC_LANES 8
#define VEC_REGISTERS 16

typedef __m256 vec;
typedef __m256 vec_mask;

SIMD_INLINE __m256i first_lanes_mask(int64_t count)
{
    return _mm256_cmpgt_epi32(_mm256_set1_epi32((int)count), _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7));
}

/* Transposes the 4 by 4 block in each 128 bits of four rows. */
SIMD_INLINE void transpose_blocks(vec rows[4])
{
    vec low01 = _mm256_unpacklo_ps(rows[0], rows[1]);
    vec high01 = _mm256_unpackhi_ps(rows[0], rows[1]);
    vec low23 = _mm256_unpacklo_ps(rows[2], rows[3]);
    vec high23 = _mm256_unpackhi_ps(rows[2], rows[3]);
    rows[0] = _mm256_shuffle_ps(low01, low23, 0x44);
    rows[1] = _mm256_shuffle_ps(low01, low23, 0xee);
    rows[2] = _mm256_shuffle_ps(high01, high23, 0x44);
    rows[3] = _mm256_shuffle_ps(high01, high23, 0xee);
}

SIMD_INLINE vec vec_splat(float x)
{
    return _mm256_set1_ps(x);
}

SIMD_INLINE vec vec_load_partial(const float *from, int64_t count)
{
    return _mm256_maskload_ps(from, first_lanes_mask(count));
}

SIMD_INLINE void vec_store_partial(float *to, vec v, int64_t count)
{
    /* The masked store is microcoded on AMD, at some 40 operations. */
    if (count == VEC_LANES) {
        _mm256_storeu_ps(to, v);
        return;
    }
    __m128 rest = _mm256_castps256_ps128(v);
    if (count & 4) {
        _mm_storeu_ps(to, rest);
        rest = _mm256_extractf128_ps(v, 1);
    }
    if (count & 2) {
        _mm_storeu_si64(to + (count & 4), _mm_castps_si128(rest));
        rest = _mm_movehl_ps(rest, rest);
    }
    if (count & 1)
        _mm_store_ss(to + (count & 6), rest);
}

SIMD_INLINE vec vec_load_f16(const uint16_t *from)
{
    return _mm256_cvtph_ps(_mm_loadu_si128((const void *)from));
}

SIMD_INLINE vec vec_load_bf16(const uint16_t *from)
{
    return (vec)_mm256_slli_epi32(_mm256_cvtepu16_epi32(_mm_loadu_si128((const void *)from)), 16);
}

SIMD_INLINE void vec_store_f16(uint16_t *to, vec v)
{
    _mm_storeu_si128((void *)to, _mm256_cvtps_ph(v, _MM_FROUND_TO_NEAREST_INT));
}

SIMD_INLINE vec vec_load_bytes(const uint8_t *from)
{
    return (vec)_mm256_cvtepu8_epi32(_mm_loadl_epi64((const void *)from));
}

SIMD_INLINE void vec_store_bytes(uint8_t *to, vec v)
{
    __m256i lowest = _mm256_shuffle_epi8((__m256i)v, _mm256_set1_epi32(0x0c080400));
    _mm_storeu_si64(to, _mm_unpacklo_epi32(_mm256_castsi256_si128(lowest), _mm256_extracti128_si256(lowest, 1)));
}

/* By way of 16-bit halves, since vpmaddubsw saturates. */
SIMD_INLINE vec vec_dot_quads(vec u, vec s)
{
    __m256i even =
        _mm256_madd_epi16((__m256i)u & _mm256_set1_epi16(0xff), _mm256_srai_epi16(_mm256_slli_epi16((__m256i)s, 8), 8));
    __m256i odd = _mm256_madd_epi16(_mm256_srli_epi16((__m256i)u, 8), _mm256_srai_epi16((__m256i)s, 8));
    return (vec)_mm256_add_epi32(even, odd);
}

SIMD_INLINE vec vec_pick(vec v, vec indices)
{
    return _mm256_permutevar8x32_ps(v, (__m256i)indices);
}

SIMD_INLINE vec vec_from_nibble(vec v, int index)
{
    return _mm256_cvtepi32_ps(_mm256_srai_epi32(_mm256_slli_epi32((__m256i)v, 28 - 4 * index), 28));
}

SIMD_INLINE vec_mask vec_less(vec a, vec b)
{
    return _mm256_cmp_ps(a, b, _CMP_LT_OQ);
}

SIMD_INLINE vec_mask vec_less_equal(vec a, vec b)
{
    return _mm256_cmp_ps(a, b, _CMP_LE_OQ);
}

SIMD_INLINE vec_mask vec_equal(vec a, vec b)
{
    return _mm256_cmp_ps(a, b, _CMP_EQ_OQ);
}

SIMD_INLINE vec vec_select(vec_mask mask, vec a, vec b)
{
    return _mm256_blendv_ps(b, a, mask);
}

SIMD_INLINE vec vec_fma(vec a, vec b, vec c)
{
    return _mm256_fmadd_ps(a, b, c);
}

SIMD_INLINE vec vec_fnma(vec a, vec b, vec c)
{
    return _mm256_fnmadd_ps(a, b, c);
}

SIMD_INLINE vec vec_min(vec a, vec b)
{
    return _mm256_min_ps(a, b);
}

SIMD_INLINE vec vec_max(vec a, vec b)
{
    return _mm256_max_ps(a, b);
}

SIMD_INLINE vec vec_sqrt(vec v)
{
    return _mm256_sqrt_ps(v);
}

SIMD_INLINE vec vec_round(vec v)
{
    return _mm256_round_ps(v, _MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC);
}

SIMD_INLINE vec vec_floor(vec v)
{
    return _mm256_round_ps(v, _MM_FROUND_TO_NEG_INF | _MM_FROUND_NO_EXC);
}

SIMD_INLINE vec vec_ceil(vec v)
{
    return _mm256_round_ps(v, _MM_FROUND_TO_POS_INF | _MM_FROUND_NO_EXC);
}

SIMD_INLINE float vec_reduce_sum(vec v)
{
    __m128 four = _mm_add_ps(_mm256_castps256_ps128(v), _mm256_extractf128_ps(v, 1));
    __m128 two = _mm_add_ps(four, _mm_movehl_ps(four, four));
    return _mm_cvtss_f32(_mm_add_ss(two, _mm_movehdup_ps(two)));
}

SIMD_INLINE float vec_reduce_max(vec v)
{
    __m128 four = _mm_max_ps(_mm256_castps256_ps128(v), _mm256_extractf128_ps(v, 1));
    __m128 two = _mm_max_ps(four, _mm_movehl_ps(four, four));
    return _mm_cvtss_f32(_mm_max_ss(two, _mm_movehdup_ps(two)));
}

SIMD_INLINE float vec_reduce_min(vec v)
{
    __m128 four = _mm_min_ps(_mm256_castps256_ps128(v), _mm256_extractf128_ps(v, 1));
    __m128 two = _mm_min_ps(four, _mm_movehl_ps(four, four));
    return _mm_cvtss_f32(_mm_min_ss(two, _mm_movehdup_ps(two)));
}

SIMD_INLINE void vec_transpose(vec rows[VEC_LANES])
{
    transpose_blocks(rows);
    transpose_blocks(rows + 4);
    UNROLLED
    for (int i = 0; i < 4; i++) {
        vec low = _mm256_permute2f128_ps(rows[i], rows[i + 4], 0x20);
        rows[i + 4] = _mm256_permute2f128_ps(rows[i], rows[i + 4], 0x31);
        rows[i] = low;
    }
}
