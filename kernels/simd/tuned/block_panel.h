/* weight_kernels.multiply_panel for blocks of codes: exact sums within a block, and floats from block to block. */
#pragma once

#include "kernels/kernel_set.h"
#include "kernels/simd/tuned/block_codes.h"
#include "kernels/simd/tuned/quads.h"
#include "kernels/simd/tuned/tile.h"

enum { NIBBLE_QUADS = NIBBLE_GROUP / QUAD };

typedef struct block_sums {
    vec_u32 at[TILE_ROWS][TILE_VECTORS];
} block_sums;

/* Where a tile has got to in both factors, and in what it brings into cache. Strides count 32-bit units. */
typedef struct block_walk {
    const float *a, *b;
    int64_t a_stride, b_stride;
    uintptr_t upcoming, bytes_per_quad;
} block_walk;

SIMD_INLINE void look_ahead(const tile *t, block_walk *walk, unsigned quads)
{
    /* A taller tile takes long enough over a row of units that half of its lines are enough. */
    unsigned lines = (unsigned)(t->vectors * VEC_LANES * QUAD + CACHE_LINE - 1) / CACHE_LINE;
    unsigned count = t->rows > 3 && lines > 1 ? lines / 2 : lines;
    uintptr_t bytes = walk->bytes_per_quad * quads;
    UNROLLED
    for (unsigned i = 0; i < count; i++)
        prefetch_to_l2(walk->upcoming + bytes * i / count);
    walk->upcoming += bytes;
}

SIMD_INLINE void start_sums(const tile *t, const block_walk *walk, bool biased, block_sums *sums)
{
    UNROLLED
    for (int i = 0; i < t->rows; i++) {
        /* Both kinds of step begin alike. */
        const sum_start *start = (const void *)(walk->a + i * walk->a_stride + 1);
        vec_u32 first = (vec_u32)(biased ? splat_quad(PAIRS_SATURATE ? &start->halves : &start->whole) : vec_zero());
        UNROLLED
        for (int j = 0; j < t->vectors; j++)
            sums->at[i][j] = first;
    }
}

SIMD_INLINE void add_codes(const tile *t, const float *quads, int64_t stride, const vec *weights, block_sums *sums)
{
    UNROLLED
    for (int i = 0; i < t->rows; i++) {
        vec quad = splat_quad(quads + i * stride);
        UNROLLED
        for (int j = 0; j < t->vectors; j++)
            sums->at[i][j] = add_short_quads(sums->at[i][j], weights[j], quad);
    }
}

SIMD_INLINE void add_scaled_sums(tile *t, const block_walk *walk, const vec *scales, const block_sums *sums)
{
    UNROLLED
    for (int i = 0; i < t->rows; i++) {
        vec row_scale = vec_splat(walk->a[i * walk->a_stride]);
        UNROLLED
        for (int j = 0; j < t->vectors; j++) {
            vec totals = vec_from_integers(short_totals(sums->at[i][j]));
            t->sums[i][j] = vec_fma(totals * scales[j], row_scale, t->sums[i][j]);
        }
    }
}

/* ---- 8-bit weights ---- */

SIMD_INLINE void add_byte_block(tile *t, block_walk *walk)
{
    const float *header = walk->b;
    const float *quads = ((const byte_step *)walk->a)->quads;
    block_sums sums;
    start_sums(t, walk, !QUADS_ARE_SIGNED, &sums);
    walk->b += walk->b_stride;
#pragma GCC unroll 1
    for (int k = 0; k < BLOCK_QUADS; k++, walk->b += walk->b_stride) {
        look_ahead(t, walk, 1);
        vec weights[TILE_VECTORS];
        UNROLLED
        for (int j = 0; j < t->vectors; j++)
            weights[j] = as_first_factor(vec_load(walk->b + j * VEC_LANES));
        add_codes(t, quads + k, walk->a_stride, weights, &sums);
    }
    vec scales[TILE_VECTORS];
    UNROLLED
    for (int j = 0; j < t->vectors; j++)
        scales[j] = vec_load(header + j * VEC_LANES);
    add_scaled_sums(t, walk, scales, &sums);
    walk->a += BYTE_STEP_UNITS;
}

/* ---- 4-bit weights ---- */

/* The low or the high halves of a row of units. */
SIMD_INLINE void add_nibbles(const tile *t, const block_walk *walk, const float *quads, vec_u32 shift, block_sums *sums)
{
    vec weights[TILE_VECTORS];
    UNROLLED
    for (int j = 0; j < t->vectors; j++)
        weights[j] = (vec)((vec_u32)vec_load(walk->b + j * VEC_LANES) >> shift & 0x0f0f0f0fU);
    add_codes(t, quads, walk->a_stride, weights, sums);
}

SIMD_INLINE void sum_nibbles(const tile *t, block_walk *walk, block_sums *sums)
{
    static const uint32_t shifts[] = {0, 4};
    const float *quads = ((const nibble_step *)walk->a)->quads;
    if (t->rows <= 2) {
#pragma GCC unroll 1
        for (int k = 0; k < NIBBLE_QUADS; k += 2, walk->b += walk->b_stride) {
            look_ahead(t, walk, 2);
            add_nibbles(t, walk, quads + k, (vec_u32){0}, sums);
            add_nibbles(t, walk, quads + k + 1, (vec_u32){0} + 4, sums);
        }
        return;
    }
    /* With both halves in one trip, gcc runs out of registers. */
#pragma GCC unroll 1
    for (uint64_t k = 0; k < NIBBLE_QUADS; walk->b += k++ % 2 * (uint64_t)walk->b_stride) {
        look_ahead(t, walk, 1);
        add_nibbles(t, walk, quads + k, (vec_u32)splat_quad(&shifts[k % 2]), sums);
    }
}

SIMD_INLINE void add_offsets(tile *t, const block_walk *walk, const float *offsets)
{
    UNROLLED
    for (int i = 0; i < t->rows; i++) {
        vec total = vec_splat(((const nibble_step *)(walk->a + i * walk->a_stride))->total);
        UNROLLED
        for (int j = 0; j < t->vectors; j++)
            t->sums[i][j] = vec_fma(vec_load(offsets + j * VEC_LANES), total, t->sums[i][j]);
    }
}

SIMD_INLINE void add_nibble_group(tile *t, block_walk *walk, weight_format format, int64_t index)
{
    /* Two groups of the compiler's own share a row of scales, of 16 bits each. */
    bool paired = format == WEIGHTS_NIBBLE_BLOCKS;
    bool is_second = paired && index % 2;
    const float *header = walk->b - (is_second ? (1 + NIBBLE_CODE_UNITS) * walk->b_stride : 0);
    walk->b += is_second ? 0 : walk->b_stride;
    if (format == WEIGHTS_OFFSET_NIBBLES_BY_BYTES) {
        add_offsets(t, walk, walk->b);
        walk->b += walk->b_stride;
    }
    block_sums sums;
    start_sums(t, walk, true, &sums);
    sum_nibbles(t, walk, &sums);
    /* A branch here would make gcc keep the sums in memory. */
    static const struct {
        uint32_t shift, mask;
    } readings[] = {{0, UINT32_MAX}, {16, UINT32_MAX}, {0, 0xffff0000U}};
    vec_u32 shift = (vec_u32)splat_quad(&readings[paired + is_second].shift);
    vec_u32 mask = (vec_u32)splat_quad(&readings[paired + is_second].mask);
    vec scales[TILE_VECTORS];
    UNROLLED
    for (int j = 0; j < t->vectors; j++)
        scales[j] = (vec)((vec_u32)vec_load(header + j * VEC_LANES) << shift & mask);
    add_scaled_sums(t, walk, scales, &sums);
    walk->a += NIBBLE_STEP_UNITS;
}

/* ---- Panels ---- */

SIMD_INLINE void multiply_block_tile(const panel_product *p, int64_t row, block_walk *ahead, int rows, int vectors)
{
    tile t = {rows, vectors, p->columns - (vectors - 1) * VEC_LANES};
    tile_prefetch(&t, p->c + row * p->c_stride, p->c_stride);
    if (p->epilogue.steps.join != JOIN_NONE)
        tile_prefetch(&t, p->epilogue.operand + row * p->epilogue.operand_stride, p->epilogue.operand_stride);
    block_walk walk = {(const float *)p->a + row * p->a_stride,
                       p->b,
                       p->a_stride,
                       p->b_stride,
                       ahead->upcoming,
                       ahead->bytes_per_quad};
    if (p->b_format == WEIGHTS_BYTE_BLOCKS) {
        for (int64_t step = 0; step < p->depth; step++)
            add_byte_block(&t, &walk);
    } else {
        for (int64_t step = 0; step < p->depth; step++)
            add_nibble_group(&t, &walk, p->b_format, step);
    }
    ahead->upcoming = walk.upcoming;
    tile_finish(&t, p, row);
}

static void multiply_wide_tile(const panel_product *p, int64_t row, block_walk *ahead, int64_t rows)
{
    switch (rows) {
    case 1:
        multiply_block_tile(p, row, ahead, 1, TILE_VECTORS);
        break;
    case 2:
        multiply_block_tile(p, row, ahead, 2, TILE_VECTORS);
        break;
    case 3:
        multiply_block_tile(p, row, ahead, 3, TILE_VECTORS);
        break;
    case 4:
        multiply_block_tile(p, row, ahead, 4, TILE_VECTORS);
        break;
    case 5:
        multiply_block_tile(p, row, ahead, 5, TILE_VECTORS);
        break;
    default:
        multiply_block_tile(p, row, ahead, TILE_ROWS, TILE_VECTORS);
        break;
    }
}

/* Only the last panel can be narrower, so it may go a vector at a time. */
static void multiply_narrow_block_panel(const panel_product *p)
{
    block_walk idle = {.upcoming = (uintptr_t)p->b};
    for (int64_t column = 0; column < p->columns; column += VEC_LANES) {
        panel_product part = panel_columns_at(p, column, VEC_LANES);
        int64_t row = 0;
        for (; row + TILE_ROWS <= p->rows; row += TILE_ROWS)
            multiply_block_tile(&part, row, &idle, TILE_ROWS, 1);
        for (; row < p->rows; row++)
            multiply_block_tile(&part, row, &idle, 1, 1);
    }
}

/* Spreads what the panel names over its tiles. If it names nothing, one tile runs a little ahead of itself. */
static block_walk plan_look_ahead(const panel_product *p, int64_t tiles)
{
    enum { STREAMING_DISTANCE = 4096 };
    const weight_layout *layout = layout_of_weights(p->b_format);
    int64_t quads = p->depth * layout->step_depth / QUAD;
    if (p->upcoming_bytes > 0)
        return (block_walk){.upcoming = (uintptr_t)p->upcoming,
                            .bytes_per_quad = (uintptr_t)ceil_div(p->upcoming_bytes, quads * tiles)};
    int64_t bytes = packed_depth(p->b_format, p->depth * layout->step_depth) * p->b_stride * (int64_t)sizeof(float);
    return (block_walk){.upcoming = (uintptr_t)p->b + STREAMING_DISTANCE,
                        .bytes_per_quad = tiles == 1 ? (uintptr_t)(bytes / quads) : 0};
}

static void multiply_block_panel(const panel_product *p)
{
    if (p->columns <= PANEL_WIDTH - VEC_LANES) {
        multiply_narrow_block_panel(p);
        return;
    }
    int64_t tiles = ceil_div(p->rows, TILE_ROWS);
    block_walk ahead = plan_look_ahead(p, tiles);
    int64_t height = p->rows / tiles;
    int64_t taller = p->rows % tiles;
    for (int64_t row = 0, rows; row < p->rows; row += rows) {
        rows = height + (taller-- > 0);
        multiply_wide_tile(p, row, &ahead, rows);
    }
}

static void install_block_kernels(kernel_set *set)
{
    static const weight_kernels bytes = {SIMD_NAME(pack_byte_blocks), SIMD_NAME(round_row_for_bytes),
                                         multiply_block_panel};
    static const weight_kernels nibbles = {SIMD_NAME(pack_nibble_blocks), SIMD_NAME(round_row_for_nibbles),
                                           multiply_block_panel};
    static const weight_kernels given_nibbles = {NULL, SIMD_NAME(round_row_for_nibbles), multiply_block_panel};
    set->weights[WEIGHTS_BYTE_BLOCKS] = &bytes;
    set->weights[WEIGHTS_NIBBLE_BLOCKS] = &nibbles;
    set->weights[WEIGHTS_NIBBLES_BY_BYTES] = &given_nibbles;
    set->weights[WEIGHTS_OFFSET_NIBBLES_BY_BYTES] = &given_nibbles;
}
