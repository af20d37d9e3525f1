/* The part of a tile's epilogue that is done out of line. */
#include "kernels/simd/activate.h"
#include "kernels/simd/tuned/tile.h"

/* An activation is one long chain of steps, so several rows go side by side. */
SIMD_INLINE void activate_column(const panel_product *p, index_range rows, int count, const vec *sums, int64_t column,
                                 activation function)
{
    vec results[TILE_ROWS];
    UNROLLED
    for (int i = 0; i < count; i++)
        results[i] = vec_activate(sums[i], function);
    int64_t lanes = p->columns - column;
    epilogue_join join = p->epilogue.steps.join;
    if (join == JOIN_ADD_AFTER || join == JOIN_MULTIPLY_AFTER) {
        UNROLLED
        for (int i = 0; i < count; i++) {
            int64_t at = min_i64(rows.begin + i, rows.end - 1) * p->epilogue.operand_stride + column;
            vec operand = vec_load_lanes(p->epilogue.operand + at, lanes);
            results[i] = join == JOIN_ADD_AFTER ? results[i] + operand : results[i] * operand;
        }
    }
    float *c = p->c + column;
    int64_t stride = p->c_stride;
    UNROLLED
    for (int i = 0; i < count; i++)
        vec_store_lanes(c + min_i64(rows.begin + i, rows.end - 1) * stride, results[i], lanes);
}

SIMD_INLINE void activate_as(activation_kind kind, const panel_product *p, index_range rows, const staged_tile *staged)
{
    activation function = {kind, p->epilogue.steps.activation.alpha};
    for (int64_t j = 0; j * VEC_LANES < p->columns; j++)
        activate_column(p, rows, TILE_ROWS, staged->sums[j], j * VEC_LANES, function);
}

static void activate_one_by_one(const panel_product *p, index_range rows, const staged_tile *staged)
{
    for (int64_t j = 0; j * VEC_LANES < p->columns; j++) {
        for (int64_t row = rows.begin; row < rows.end; row++)
            activate_column(p, (index_range){row, row + 1}, 1, &staged->sums[j][row - rows.begin], j * VEC_LANES,
                            p->epilogue.steps.activation);
    }
}

void SIMD_NAME(activate_tile)(const panel_product *p, index_range rows, const staged_tile *staged)
{
    /* The common kinds get loops of their own, with their constants in registers. */
    activation_kind kind = p->epilogue.steps.activation.kind;
    bool tall = rows.end - rows.begin > TILE_ROWS / 2;
    if (tall && kind == ACTIVATION_GELU)
        activate_as(ACTIVATION_GELU, p, rows, staged);
    else if (tall && kind == ACTIVATION_GELU_TANH)
        activate_as(ACTIVATION_GELU_TANH, p, rows, staged);
    else if (tall && kind == ACTIVATION_SILU)
        activate_as(ACTIVATION_SILU, p, rows, staged);
    else if (tall && kind == ACTIVATION_HARD_SWISH)
        activate_as(ACTIVATION_HARD_SWISH, p, rows, staged);
    else if (tall && kind == ACTIVATION_LEAKY_RELU)
        activate_as(ACTIVATION_LEAKY_RELU, p, rows, staged);
    else
        activate_one_by_one(p, rows, staged);
}
