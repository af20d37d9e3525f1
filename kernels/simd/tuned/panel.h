/* gemm_kernels.multiply_panel, for any instruction set and weight format.
 *
 * The including file defines load_weights, whole_panel_stride and multiply_add for its format. */
#pragma once

#include "kernels/simd/tuned/tile.h"

enum {
    /* Steps along the depth between two bursts of prefetching. */
    STEPS_PER_ROUND = VEC_LANES == 16 ? 4 : 8,
    /* How far ahead weights are brought from L2 to L1. The core does not look that far by itself. */
    FETCHED_BYTES_AHEAD = VEC_LANES == 16 ? 1024 : 512,
    FEWEST_PLAIN_ROWS = 4,
};

/* One vector of a row of b. */
SIMD_INLINE vec load_weights(weight_format format, const float *row, int vector);
/* The 32-bit units in a row of a whole packed panel. */
SIMD_INLINE int64_t whole_panel_stride(void);
SIMD_INLINE vec multiply_add(vec a, vec b, vec sum);

/* Where the walk down a panel has got to. */
typedef struct panel_walk {
    int64_t row;
    uintptr_t upcoming; /* a number, since prefetching may run past the end of an array */
    int64_t bytes_per_round;
    int64_t line_gap, span; /* a round fetches lines this far apart, up to span bytes from upcoming */
} panel_walk;

/* Rows of c and of the operand, to be fetched one in each round. */
typedef struct pending_rows {
    const float *rows[2 * TILE_ROWS];
    int64_t count;
} pending_rows;

/* The rows of a wide tile, all at once, would take every buffer that the core has for misses, and stall it. */
SIMD_INLINE bool paces_rows(const tile *t)
{
    return t->vectors * sizeof(vec) > (size_t)2 * CACHE_LINE;
}

SIMD_INLINE void request_rows(const tile *t, const float *first, int64_t stride, pending_rows *pending)
{
    if (!paces_rows(t)) {
        tile_prefetch(t, first, stride);
        return;
    }
    UNROLLED
    for (int i = t->rows - 1; i >= 0; i--)
        pending->rows[pending->count++] = first + i * stride;
}

SIMD_INLINE void tile_step(tile *t, const float *const *a, int64_t offset, const float *b, weight_format format)
{
    const int lines =
        t->rows > 1 ? (int)ceil_div(t->vectors * whole_panel_stride() / TILE_VECTORS, CACHE_LINE / sizeof(float)) : 0;
    UNROLLED
    for (int line = 0; line < lines; line++)
        prefetch_to_l1((uintptr_t)b + FETCHED_BYTES_AHEAD + (uintptr_t)line * CACHE_LINE);
    vec weights[TILE_VECTORS];
    UNROLLED
    for (int j = 0; j < t->vectors; j++)
        weights[j] = load_weights(format, b, j);
    UNROLLED
    for (int i = 0; i < t->rows; i++) {
        vec factor = vec_splat(a[i][offset]);
        UNROLLED
        for (int j = 0; j < t->vectors; j++)
            t->sums[i][j] = multiply_add(factor, weights[j], t->sums[i][j]);
    }
    keep_order();
}

/* A plain product has whole packed panels and dense rows. Its steps are constants, so a round takes no arithmetic on
 * addresses, for which a core that starts four instructions a cycle has no room. */
SIMD_INLINE void tile_sum(tile *t, const panel_product *p, panel_walk *walk, const pending_rows *pending, bool is_plain)
{
    const int64_t a_step = is_plain ? 1 : p->a_step;
    const int64_t b_stride = is_plain ? whole_panel_stride() : p->b_stride;
    const float *b = p->b;
    const int64_t taps = p->a_table ? p->taps : 1;
    uintptr_t upcoming = walk->upcoming;
    int64_t rows_left = pending->count;
    for (int64_t tap = 0; tap < taps; tap++) {
        const float *a[TILE_ROWS];
        UNROLLED
        for (int i = 0; i < t->rows; i++) {
            int64_t at = (walk->row + i) * p->a_stride;
            a[i] = p->a_table ? (const float *)p->a_table[at + tap] + p->a_offset : (const float *)p->a + at;
        }
        int64_t offset = 0;
        int64_t left = p->depth;
        for (; left >= STEPS_PER_ROUND; left -= STEPS_PER_ROUND) {
            prefetch_to_l2(upcoming);
            for (int64_t more = walk->line_gap; __builtin_expect(more < walk->span, 0); more += walk->line_gap)
                prefetch_to_l2(upcoming + (uintptr_t)more);
            upcoming += (uintptr_t)walk->bytes_per_round;
            if (paces_rows(t) && rows_left > 0)
                tile_prefetch(&(tile){1, t->vectors}, pending->rows[--rows_left], 0);
            if (is_plain || VEC_LANES == 16) {
                UNROLLED
                for (int step = 0; step < STEPS_PER_ROUND; step++)
                    tile_step(t, a, offset + step * a_step, b + step * b_stride, p->b_format);
            } else {
                /* With few registers to spare, gcc would spill sums. */
#pragma GCC unroll 1
                for (int step = 0; step < STEPS_PER_ROUND; step++)
                    tile_step(t, a, offset + step * a_step, b + step * b_stride, p->b_format);
            }
            offset = opaque(offset + STEPS_PER_ROUND * a_step);
            b += STEPS_PER_ROUND * b_stride;
        }
#pragma GCC unroll 1
        for (; left > 0; left--, offset += a_step, b += b_stride)
            tile_step(t, a, offset, b, p->b_format);
    }
    walk->upcoming = upcoming;
}

SIMD_INLINE void multiply_tiles(const panel_product *p, panel_walk *walk, int64_t count, int rows, int vectors,
                                bool is_plain)
{
    for (; count > 0; count--, walk->row += rows) {
        tile t = {rows, vectors, is_plain ? VEC_LANES : p->columns - (vectors - 1) * VEC_LANES};
        pending_rows pending;
        pending.count = 0;
        request_rows(&t, p->c + walk->row * p->c_stride, p->c_stride, &pending);
        if (p->epilogue.steps.join != JOIN_NONE)
            request_rows(&t, p->epilogue.operand + walk->row * p->epilogue.operand_stride, p->epilogue.operand_stride,
                         &pending);
        tile_sum(&t, p, walk, &pending, is_plain);
        tile_finish(&t, p, walk->row);
    }
}

/* These fill the registers, which gcc allocates well only in a function of their own. */
static __attribute__((noinline)) void multiply_full_tiles(const panel_product *p, panel_walk *walk, int64_t count)
{
    multiply_tiles(p, walk, count, TILE_ROWS, TILE_VECTORS, true);
}

SIMD_INLINE void multiply_tiles_of_height(const panel_product *p, panel_walk *walk, int64_t count, int rows)
{
    int64_t vectors = ceil_div(p->columns, VEC_LANES);
    bool is_plain = p->columns == PANEL_WIDTH && p->a_step == 1 && p->b_stride == whole_panel_stride();
    if (is_plain && rows == TILE_ROWS)
        multiply_full_tiles(p, walk, count);
    else if (is_plain && rows >= FEWEST_PLAIN_ROWS)
        multiply_tiles(p, walk, count, rows, TILE_VECTORS, true);
    else if (vectors == TILE_VECTORS)
        multiply_tiles(p, walk, count, rows, TILE_VECTORS, false);
    else if (TILE_VECTORS > 2 && vectors == 3)
        multiply_tiles(p, walk, count, rows, TILE_VECTORS - 1, false);
    else if (TILE_VECTORS > 2 && vectors == 2)
        multiply_tiles(p, walk, count, rows, 2, false);
    else
        multiply_tiles(p, walk, count, rows, 1, false);
}

static void multiply_equal_tiles(const panel_product *p, panel_walk *walk, int64_t count, int64_t rows)
{
    switch (rows) {
    case 1:
        multiply_tiles_of_height(p, walk, count, 1);
        break;
    case 2:
        multiply_tiles_of_height(p, walk, count, 2);
        break;
    case 3:
        multiply_tiles_of_height(p, walk, count, 3);
        break;
    case 4:
        multiply_tiles_of_height(p, walk, count, 4);
        break;
    case 5:
        multiply_tiles_of_height(p, walk, count, 5);
        break;
    default:
        multiply_tiles_of_height(p, walk, count, TILE_ROWS);
        break;
    }
}

static panel_walk start_walk(const panel_product *p, int64_t tiles)
{
    int64_t rounds = tiles * (p->a_table ? p->taps : 1) * (p->depth / STEPS_PER_ROUND);
    if (p->upcoming_bytes <= 0 || rounds == 0)
        return (panel_walk){.upcoming = (uintptr_t)p->b};
    int64_t pace = ceil_div(p->upcoming_bytes, rounds);
    if (tiles > 1)
        return (panel_walk){0, (uintptr_t)p->upcoming, pace, CACHE_LINE, pace};
    /* One tile waits on memory, which gives a core more when it is read in several places at once. */
    int64_t streams = ceil_div(pace, CACHE_LINE);
    int64_t stream_bytes = p->upcoming_bytes / streams;
    return (panel_walk){0, (uintptr_t)p->upcoming, ceil_div(pace, streams), stream_bytes, streams * stream_bytes};
}

static void multiply_panel(const panel_product *p)
{
    int64_t tiles = ceil_div(p->rows, TILE_ROWS);
    panel_walk walk = start_walk(p, tiles);
    /* Heights differ by at most one, since a tile of one or two rows would wait on its loads. */
    int64_t height = p->rows / tiles;
    int64_t taller = p->rows % tiles;
    if (taller > 0)
        multiply_equal_tiles(p, &walk, taller, height + 1);
    multiply_equal_tiles(p, &walk, tiles - taller, height);
}
