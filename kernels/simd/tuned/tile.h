/* A register tile of f32 sums, and its way to memory. */
#pragma once

#include "kernels/routines/gemm_kernels.h"
#include "kernels/simd/vector.h"

enum {
    /* Six rows of these, a row of b and one element of a fill the registers. */
    TILE_VECTORS = VEC_REGISTERS / 8,
    PANEL_WIDTH = TILE_VECTORS * VEC_LANES,
    CACHE_LINE = 64,
};

/* Sums on their way to the rest of the epilogue, column by column. */
typedef struct staged_tile {
    vec sums[TILE_VECTORS][TILE_ROWS];
} staged_tile;

/* Applies the activation and whatever follows it, and stores those rows of c. */
void SIMD_NAME(activate_tile)(const panel_product *p, index_range rows, const staged_tile *staged);

/* rows and vectors are constants wherever a tile is used, so that the sums stay in registers. */
typedef struct tile {
    int rows, vectors;
    int64_t last_lanes; /* columns in the last vector */
    vec sums[TILE_ROWS][TILE_VECTORS];
} tile;

SIMD_INLINE void prefetch_to_l1(uintptr_t address)
{
    __builtin_prefetch((const void *)address, 0, 3); // NOLINT(performance-no-int-to-ptr)
}

SIMD_INLINE void prefetch_to_l2(uintptr_t address)
{
    __builtin_prefetch((const void *)address, 0, 2); // NOLINT(performance-no-int-to-ptr)
}

/* vec_fma for a sum of a tile. Given the intrinsic, gcc moves sums from register to register. */
SIMD_INLINE vec tile_fma(vec a, vec b, vec sum)
{
#ifdef __x86_64__
    __asm__("vfmadd231ps %2, %1, %0" : "+v"(sum) : "v"(a), "v"(b));
    return sum;
#else
    return vec_fma(a, b, sum);
#endif
}

SIMD_INLINE bool is_whole_vector(const tile *t, int j)
{
    return j < t->vectors - 1 || t->last_lanes == VEC_LANES;
}

SIMD_INLINE vec tile_load(const tile *t, const float *row, int j)
{
    return is_whole_vector(t, j) ? vec_load(row + j * VEC_LANES) : vec_load_partial(row + j * VEC_LANES, t->last_lanes);
}

/* A stride of 0 adds the same row to all. */
SIMD_INLINE void tile_add(tile *t, const float *from, int64_t stride)
{
    UNROLLED
    for (int i = 0; i < t->rows; i++) {
        UNROLLED
        for (int j = 0; j < t->vectors; j++)
            t->sums[i][j] += tile_load(t, from + i * stride, j);
    }
}

SIMD_INLINE void tile_scale(tile *t, const float *factors)
{
    UNROLLED
    for (int j = 0; j < t->vectors; j++) {
        vec factor = tile_load(t, factors, j);
        UNROLLED
        for (int i = 0; i < t->rows; i++)
            t->sums[i][j] *= factor;
    }
}

SIMD_INLINE void tile_clamp(tile *t, float low, float high)
{
    UNROLLED
    for (int i = 0; i < t->rows; i++) {
        UNROLLED
        for (int j = 0; j < t->vectors; j++)
            t->sums[i][j] = vec_clamp(t->sums[i][j], vec_splat(low), vec_splat(high));
    }
}

SIMD_INLINE void tile_relu(tile *t)
{
    UNROLLED
    for (int i = 0; i < t->rows; i++) {
        UNROLLED
        for (int j = 0; j < t->vectors; j++)
            t->sums[i][j] = vec_max(vec_zero(), t->sums[i][j]);
    }
}

/* The last row stands in for those that the tile lacks. */
SIMD_INLINE void tile_stage(const tile *t, staged_tile *staged)
{
    UNROLLED
    for (int i = 0; i < TILE_ROWS; i++) {
        UNROLLED
        for (int j = 0; j < t->vectors; j++)
            staged->sums[j][i] = t->sums[i < t->rows ? i : t->rows - 1][j];
    }
}

SIMD_INLINE void tile_store(const tile *t, float *to, int64_t stride)
{
    UNROLLED
    for (int i = 0; i < t->rows; i++) {
        UNROLLED
        for (int j = 0; j < t->vectors; j++) {
            if (is_whole_vector(t, j))
                vec_store(to + i * stride + j * VEC_LANES, t->sums[i][j]);
            else
                vec_store_partial(to + i * stride + j * VEC_LANES, t->sums[i][j], t->last_lanes);
        }
    }
}

SIMD_INLINE void tile_prefetch(const tile *t, const float *from, int64_t stride)
{
    UNROLLED
    for (int i = 0; i < t->rows; i++) {
        UNROLLED
        for (int j = 0; j < t->vectors * VEC_LANES; j += CACHE_LINE / sizeof(float))
            __builtin_prefetch(from + i * stride + j);
    }
}

/* What costs next to nothing is done in registers; the rest out of line, which keeps the variants small. */
SIMD_INLINE void tile_finish(tile *t, const panel_product *p, int64_t row)
{
    const epilogue *last = &p->epilogue;
    activation function = last->steps.activation;
    epilogue_join join = last->steps.join;
    bool adds_operand = join == JOIN_ADD_BEFORE || (join == JOIN_ADD_AFTER && function.kind == ACTIVATION_NONE);
    bool joins_later = join != JOIN_NONE && !adds_operand;
    bool clamps = function.kind == ACTIVATION_RELU || function.kind == ACTIVATION_CLIP;

    float *c = p->c + row * p->c_stride;
    if (p->accumulate)
        tile_add(t, c, p->c_stride);
    if (last->bias)
        tile_add(t, last->bias, 0);
    if (last->scale)
        tile_scale(t, last->scale);
    if (adds_operand)
        tile_add(t, last->operand + row * last->operand_stride, last->operand_stride);
    if (joins_later || (!clamps && function.kind != ACTIVATION_NONE)) {
        staged_tile staged;
        tile_stage(t, &staged);
        SIMD_NAME(activate_tile)(p, (index_range){row, row + t->rows}, &staged);
        return;
    }
    if (function.kind == ACTIVATION_RELU)
        tile_relu(t);
    else if (clamps)
        tile_clamp(t, function.alpha, function.beta);
    tile_store(t, c, p->c_stride);
}
