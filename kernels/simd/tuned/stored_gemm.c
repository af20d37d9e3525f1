/* f32 products with weights that are stored in 16 bits. */
#include "kernels/simd/tuned/panel.h"
#include "spec/types/halves.h"

SIMD_INLINE vec load_halves(weight_format format, const uint16_t *from)
{
    return format == WEIGHTS_STORED_F16 ? vec_load_f16(from) : vec_load_bf16(from);
}

SIMD_INLINE vec load_weights(weight_format format, const float *row, int vector)
{
    return load_halves(format, (const uint16_t *)row + (int64_t)vector * VEC_LANES);
}

SIMD_INLINE vec multiply_add(vec a, vec b, vec sum)
{
    return vec_fma(a, b, sum);
}

static void narrow(weight_format format, const float *from, int64_t count, uint16_t *to)
{
    if (format == WEIGHTS_STORED_F16) {
        for (int64_t i = 0; i < count; i += VEC_LANES)
            vec_store_f16(to + i, vec_load(from + i));
    } else {
        for (int64_t i = 0; i < count; i++)
            to[i] = bf16_from_float(from[i]);
    }
}

static void widen(weight_format format, const uint16_t *from, int64_t count, float *to)
{
    for (int64_t i = 0; i < count; i += VEC_LANES)
        vec_store(to + i, load_halves(format, from + i));
}

const stored_kernels SIMD_NAME(stored_gemm) = {multiply_panel, narrow, widen};
