/* AVX-512 F, BW, DQ and VL. See kernels/simd/vector.h. */
#pragma once

#include <immintrin.h>

#define SIMD_NAME(name) name##_avx512
#define VEC_LANES 16
#define VEC_REGISTERS 32

typedef __m512 vec;
typedef __mmask16 vec_mask;

SIMD_INLINE vec_mask first_lanes_mask(int64_t count)
{
    return (vec_mask)((1U << count) - 1);
}

/* Transposes the 4 by 4 block in each 128 bits of four rows. */
SIMD_INLINE void transpose_blocks(vec rows[4])
{
    vec low01 = _mm512_unpacklo_ps(rows[0], rows[1]);
    vec high01 = _mm512_unpackhi_ps(rows[0], rows[1]);
    vec low23 = _mm512_unpacklo_ps(rows[2], rows[3]);
    vec high23 = _mm512_unpackhi_ps(rows[2], rows[3]);
    rows[0] = _mm512_shuffle_ps(low01, low23, 0x44);
    rows[1] = _mm512_shuffle_ps(low01, low23, 0xee);
    rows[2] = _mm512_shuffle_ps(high01, high23, 0x44);
    rows[3] = _mm512_shuffle_ps(high01, high23, 0xee);
}

SIMD_INLINE vec vec_splat(float x)
{
    return _mm512_set1_ps(x);
}

SIMD_INLINE vec vec_load_partial(const float *from, int64_t count)
{
    return _mm512_maskz_loadu_ps(first_lanes_mask(count), from);
}

SIMD_INLINE void vec_store_partial(float *to, vec v, int64_t count)
{
    _mm512_mask_storeu_ps(to, first_lanes_mask(count), v);
}

SIMD_INLINE vec vec_load_f16(const uint16_t *from)
{
    return _mm512_cvtph_ps(_mm256_loadu_si256((const void *)from));
}

SIMD_INLINE vec vec_load_bf16(const uint16_t *from)
{
    return (vec)_mm512_slli_epi32(_mm512_cvtepu16_epi32(_mm256_loadu_si256((const void *)from)), 16);
}

SIMD_INLINE void vec_store_f16(uint16_t *to, vec v)
{
    _mm256_storeu_si256((void *)to, _mm512_cvtps_ph(v, _MM_FROUND_TO_NEAREST_INT));
}

SIMD_INLINE vec vec_load_bytes(const uint8_t *from)
{
    return (vec)_mm512_cvtepu8_epi32(_mm_loadu_si128((const void *)from));
}

SIMD_INLINE void vec_store_bytes(uint8_t *to, vec v)
{
    _mm_storeu_si128((void *)to, _mm512_cvtepi32_epi8((__m512i)v));
}

/* By way of 16-bit halves, since vpmaddubsw saturates. */
SIMD_INLINE vec vec_dot_quads(vec u, vec s)
{
    __m512i even =
        _mm512_madd_epi16((__m512i)u & _mm512_set1_epi16(0xff), _mm512_srai_epi16(_mm512_slli_epi16((__m512i)s, 8), 8));
    __m512i odd = _mm512_madd_epi16(_mm512_srli_epi16((__m512i)u, 8), _mm512_srai_epi16((__m512i)s, 8));
    return (vec)_mm512_add_epi32(even, odd);
}

SIMD_INLINE vec vec_pick(vec v, vec indices)
{
    return _mm512_permutexvar_ps((__m512i)indices, v);
}

SIMD_INLINE vec vec_from_nibble(vec v, int index)
{
    const vec numbers = {0, 1, 2, 3, 4, 5, 6, 7, -8, -7, -6, -5, -4, -3, -2, -1};
    return _mm512_permutexvar_ps(_mm512_srli_epi32((__m512i)v, 4 * index), numbers);
}

SIMD_INLINE vec_mask vec_less(vec a, vec b)
{
    return _mm512_cmp_ps_mask(a, b, _CMP_LT_OQ);
}

SIMD_INLINE vec_mask vec_less_equal(vec a, vec b)
{
    return _mm512_cmp_ps_mask(a, b, _CMP_LE_OQ);
}

SIMD_INLINE vec_mask vec_equal(vec a, vec b)
{
    return _mm512_cmp_ps_mask(a, b, _CMP_EQ_OQ);
}

SIMD_INLINE vec vec_select(vec_mask mask, vec a, vec b)
{
    return _mm512_mask_blend_ps(mask, b, a);
}

SIMD_INLINE vec vec_fma(vec a, vec b, vec c)
{
    return _mm512_fmadd_ps(a, b, c);
}

SIMD_INLINE vec vec_fnma(vec a, vec b, vec c)
{
    return _mm512_fnmadd_ps(a, b, c);
}

SIMD_INLINE vec vec_min(vec a, vec b)
{
    return _mm512_min_ps(a, b);
}

SIMD_INLINE vec vec_max(vec a, vec b)
{
    return _mm512_max_ps(a, b);
}

SIMD_INLINE vec vec_sqrt(vec v)
{
    return _mm512_sqrt_ps(v);
}

SIMD_INLINE vec vec_round(vec v)
{
    return _mm512_roundscale_ps(v, _MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC);
}

SIMD_INLINE vec vec_floor(vec v)
{
    return _mm512_roundscale_ps(v, _MM_FROUND_TO_NEG_INF | _MM_FROUND_NO_EXC);
}

SIMD_INLINE vec vec_ceil(vec v)
{
    return _mm512_roundscale_ps(v, _MM_FROUND_TO_POS_INF | _MM_FROUND_NO_EXC);
}

SIMD_INLINE float vec_reduce_sum(vec v)
{
    return _mm512_reduce_add_ps(v);
}

SIMD_INLINE float vec_reduce_max(vec v)
{
    return _mm512_reduce_max_ps(v);
}

SIMD_INLINE float vec_reduce_min(vec v)
{
    return _mm512_reduce_min_ps(v);
}

SIMD_INLINE void vec_transpose(vec rows[VEC_LANES])
{
    UNROLLED
    for (int i = 0; i < VEC_LANES; i += 4)
        transpose_blocks(rows + i);
    UNROLLED
    for (int i = 0; i < 4; i++) {
        vec even01 = _mm512_shuffle_f32x4(rows[i], rows[i + 4], 0x88);
        vec odd01 = _mm512_shuffle_f32x4(rows[i], rows[i + 4], 0xdd);
        vec even23 = _mm512_shuffle_f32x4(rows[i + 8], rows[i + 12], 0x88);
        vec odd23 = _mm512_shuffle_f32x4(rows[i + 8], rows[i + 12], 0xdd);
        rows[i] = _mm512_shuffle_f32x4(even01, even23, 0x88);
        rows[i + 4] = _mm512_shuffle_f32x4(odd01, odd23, 0x88);
        rows[i + 8] = _mm512_shuffle_f32x4(even01, even23, 0xdd);
        rows[i + 12] = _mm512_shuffle_f32x4(odd01, odd23, 0xdd);
    }
}
