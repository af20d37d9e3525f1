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

SIMD_INLINE int64_t whole_panel_stride(void)
{
    return PANEL_WIDTH / 2;
}

SIMD_INLINE vec multiply_add(vec a, vec b, vec sum)
{
    return tile_fma(a, b, sum);
}

static void pack(weight_format format, const float *rows, int64_t depth, int64_t width, void *to)
{
    uint16_t *halves = to;
    if (format == WEIGHTS_STORED_F16) {
        for (int64_t i = 0; i < depth * width; i += VEC_LANES)
            vec_store_f16(halves + i, vec_load(rows + i));
    } else {
        for (int64_t i = 0; i < depth * width; i++)
            halves[i] = bf16_from_float(rows[i]);
    }
}

/* Each tile widens the weights in its registers. */
static void multiply_halves(const panel_product *p)
{
    panel_product in_units = *p;
    in_units.b_stride /= 2;
    multiply_panel(&in_units);
}

static void widen(const panel_product *p, float *to)
{
    weight_format format = p->b_format;
    const uint16_t *from = p->b;
    int64_t count = (p->a_table ? p->taps : 1) * p->depth * p->b_stride;
    for (int64_t i = 0; i < count; i += VEC_LANES)
        vec_store(to + i, load_halves(format, from + i));
}

const weight_kernels SIMD_NAME(stored_weights) = {pack, NULL, multiply_halves, widen, .max_rows = 4 * TILE_ROWS};
