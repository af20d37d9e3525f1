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
    return tile_fma(a, b, sum);
}

/* ---- Packing ---- */

/* Up to count floats from any byte address, and zeros in the other lanes. */
SIMD_INLINE vec load_unaligned(const void *source, int64_t index, int64_t count)
{
    vec result = vec_zero();
    const char *from = (const char *)source + index * (int64_t)sizeof(float);
    if (count >= VEC_LANES) {
        memcpy(&result, from, sizeof result);
    } else if ((uintptr_t)from % sizeof(float) == 0) {
        result = vec_load_partial((const void *)from, count);
    } else {
        float lanes[VEC_LANES] = {0};
        memcpy(lanes, from, (size_t)count * sizeof(float));
        result = vec_load(lanes);
    }
    return result;
}

static void pack_panel(const void *source, int64_t stride, int64_t depth, int64_t columns, float *panel)
{
    int64_t width = round_up(columns, PANEL_ALIGNMENT);
    for (int64_t k = 0; k < depth; k++) {
        for (int64_t j = 0; j < width; j += VEC_LANES) {
            vec lanes = j < columns ? load_unaligned(source, k * stride + j, columns - j) : vec_zero();
            vec_store(panel + k * width + j, lanes);
        }
    }
}

/* Transposes a square, of which only columns by depth exists. */
SIMD_INLINE void pack_square(const void *source, int64_t first, int64_t stride, int64_t depth, int64_t columns,
                             float *to, int64_t width)
{
    vec square[VEC_LANES];
    UNROLLED
    for (int j = 0; j < VEC_LANES; j++)
        square[j] = j < columns ? load_unaligned(source, first + j * stride, depth) : vec_zero();
    vec_transpose(square);
    UNROLLED
    for (int k = 0; k < VEC_LANES; k++) {
        if (k < depth)
            vec_store(to + k * width, square[k]);
    }
}

static void pack_transposed_panel(const void *source, int64_t stride, int64_t depth, int64_t columns, float *panel)
{
    int64_t width = round_up(columns, PANEL_ALIGNMENT);
    for (int64_t j = 0; j < width; j += VEC_LANES) {
        for (int64_t k = 0; k < depth; k += VEC_LANES) {
            float *to = panel + k * width + j;
            if (j + VEC_LANES <= columns && k + VEC_LANES <= depth)
                pack_square(source, j * stride + k, stride, VEC_LANES, VEC_LANES, to, width);
            else
                pack_square(source, j * stride + k, stride, depth - k, columns - j, to, width);
        }
    }
}

/* ---- Dot products ---- */

enum { DOTS_AT_ONCE = 4 };

SIMD_INLINE void dot_some_rows(const float *x, const float *rows, int64_t stride, int count, int64_t depth, float *sums)
{
    vec partial[DOTS_AT_ONCE] = {0};
    for (int64_t k = 0; k < depth; k += VEC_LANES) {
        vec factors = vec_load_lanes(x + k, depth - k);
        UNROLLED
        for (int i = 0; i < count; i++)
            partial[i] = vec_fma(factors, vec_load_lanes(rows + i * stride + k, depth - k), partial[i]);
    }
    UNROLLED
    for (int i = 0; i < count; i++)
        sums[i] = vec_reduce_sum(partial[i]);
}

static void dot_rows(const float *x, const float *rows, int64_t stride, int64_t count, int64_t depth, float *sums)
{
    int64_t i = 0;
    for (; i + DOTS_AT_ONCE <= count; i += DOTS_AT_ONCE)
        dot_some_rows(x, rows + i * stride, stride, DOTS_AT_ONCE, depth, sums + i);
    for (; i < count; i++)
        dot_some_rows(x, rows + i * stride, stride, 1, depth, sums + i);
}

const gemm_kernels SIMD_NAME(gemm) = {PANEL_WIDTH, multiply_panel, pack_panel, pack_transposed_panel, dot_rows};
const weight_kernels SIMD_NAME(f32_weights) = {.multiply_panel = multiply_panel};
