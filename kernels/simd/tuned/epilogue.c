/* The part of a tile's epilogue that is done in memory. */
#include "kernels/simd/activate.h"
#include "kernels/simd/tuned/tile.h"

/* An activation is one long chain of steps, so several rows go side by side. Those past the last repeat it. */
SIMD_INLINE void activate_column(const panel_product *p, index_range rows, int count, int64_t column, int64_t lanes,
                                 activation function)
{
    vec results[TILE_ROWS];
    float *c = p->c + column;
    int64_t stride = p->c_stride;
    UNROLLED
    for (int i = 0; i < count; i++)
        results[i] = vec_activate(vec_load_lanes(c + min_i64(rows.begin + i, rows.end - 1) * stride, lanes), function);
    epilogue_join join = p->epilogue.steps.join;
    if (join == JOIN_ADD_AFTER || join == JOIN_MULTIPLY_AFTER) {
        UNROLLED
        for (int i = 0; i < count; i++) {
            int64_t at = min_i64(rows.begin + i, rows.end - 1) * p->epilogue.operand_stride + column;
            vec operand = vec_load_lanes(p->epilogue.operand + at, lanes);
            results[i] = join == JOIN_ADD_AFTER ? results[i] + operand : results[i] * operand;
        }
    }
    UNROLLED
    for (int i = 0; i < count; i++)
        vec_store_lanes(c + min_i64(rows.begin + i, rows.end - 1) * stride, results[i], lanes);
}

/* Returns how many columns it did: those that fill whole vectors. */
SIMD_INLINE int64_t activate_whole_vectors(const panel_product *p, index_range rows, activation_kind kind)
{
    activation function = {kind, p->epilogue.steps.activation.alpha};
    int64_t column = 0;
    for (; column + VEC_LANES <= p->columns; column += VEC_LANES)
        activate_column(p, rows, TILE_ROWS, column, VEC_LANES, function);
    return column;
}

void SIMD_NAME(activate_tile)(const panel_product *p, int64_t first_row, int64_t row_count)
{
    /* The common kinds get loops of their own, with their constants in registers. */
    index_range rows = {first_row, first_row + row_count};
    activation function = p->epilogue.steps.activation;
    bool tall = row_count > TILE_ROWS / 2;
    int64_t done = 0;
    if (tall && function.kind == ACTIVATION_GELU)
        done = activate_whole_vectors(p, rows, ACTIVATION_GELU);
    else if (tall && function.kind == ACTIVATION_GELU_TANH)
        done = activate_whole_vectors(p, rows, ACTIVATION_GELU_TANH);
    else if (tall && function.kind == ACTIVATION_SILU)
        done = activate_whole_vectors(p, rows, ACTIVATION_SILU);
    else if (tall && function.kind == ACTIVATION_HARD_SWISH)
        done = activate_whole_vectors(p, rows, ACTIVATION_HARD_SWISH);
    for (int64_t column = done; column < p->columns; column += VEC_LANES) {
        for (int64_t row = rows.begin; row < rows.end; row++)
            activate_column(p, (index_range){row, row + 1}, 1, column, p->columns - column, function);
    }
}
