/* f32 products with weights that are stored in 4 bits. */
#include "kernels/simd/tuned/tile.h"

enum { PREFETCH_DISTANCE = 2048 };

/* The rows of a group that come before its codes. */
SIMD_INLINE int64_t header_rows(const panel_product *p)
{
    return p->b_format == WEIGHTS_OFFSET_NIBBLES ? 2 : 1;
}

typedef struct group_header {
    vec scale, offset;
} group_header;

SIMD_INLINE group_header load_header(const panel_product *p, const float *group)
{
    bool has_offsets = p->b_format == WEIGHTS_OFFSET_NIBBLES;
    return (group_header){vec_load(group), has_offsets ? vec_load(group + p->b_stride) : vec_zero()};
}

SIMD_INLINE vec weights_of(vec codes, int index, group_header header)
{
    return vec_fma(vec_from_nibble(codes, index), header.scale, header.offset);
}

SIMD_INLINE void add_unit(tile *t, const float *a, int64_t a_stride, const float *codes, const group_header *headers)
{
    UNROLLED
    for (int j = 0; j < t->vectors; j++) {
        prefetch_to_l1((uintptr_t)(codes + j * VEC_LANES) + PREFETCH_DISTANCE);
        vec unit = vec_load(codes + j * VEC_LANES);
        UNROLLED
        for (int k = 0; k < NIBBLES_PER_UNIT; k++) {
            vec weights = weights_of(unit, k, headers[j]);
            UNROLLED
            for (int i = 0; i < t->rows; i++)
                t->sums[i][j] = vec_fma(vec_splat(a[i * a_stride + k]), weights, t->sums[i][j]);
        }
    }
}

SIMD_INLINE void multiply_tile(const panel_product *p, int64_t row, int rows, int vectors)
{
    tile t = {rows, vectors, p->columns - (vectors - 1) * VEC_LANES};
    const float *a = (const float *)p->a + row * p->a_stride;
    const float *b = p->b;
    for (int64_t k = 0; k < p->depth; k += NIBBLE_GROUP) {
        group_header headers[TILE_VECTORS];
        UNROLLED
        for (int j = 0; j < vectors; j++) {
            prefetch_to_l1((uintptr_t)(b + j * VEC_LANES) + PREFETCH_DISTANCE);
            headers[j] = load_header(p, b + j * VEC_LANES);
        }
        b += header_rows(p) * p->b_stride;
#pragma GCC unroll 1
        for (int unit = 0; unit < NIBBLE_CODE_UNITS; unit++, a += NIBBLES_PER_UNIT, b += p->b_stride)
            add_unit(&t, a, p->a_stride, b, headers);
    }
    tile_finish(&t, p, row);
}

/* Only the last panel can be narrower, so it may go a vector at a time. */
static void multiply_narrow_panel(const panel_product *p)
{
    for (int64_t column = 0; column < p->columns; column += VEC_LANES) {
        panel_product part = *p;
        part.columns = min_i64(VEC_LANES, p->columns - column);
        part.b = (const float *)p->b + column;
        part.c += column;
        part.epilogue = epilogue_at(&p->epilogue, 0, column);
        for (int64_t row = 0; row < p->rows; row++)
            multiply_tile(&part, row, 1, 1);
    }
}

static void multiply_panel(const panel_product *p)
{
    if (p->columns < PANEL_WIDTH) {
        multiply_narrow_panel(p);
        return;
    }
    for (int64_t row = 0; row + 2 <= p->rows; row += 2)
        multiply_tile(p, row, 2, TILE_VECTORS);
    if (p->rows % 2)
        multiply_tile(p, p->rows - 1, 1, TILE_VECTORS);
}

static void widen(const panel_product *p, float *to)
{
    int64_t width = p->b_stride;
    for (int64_t k = 0; k < p->depth; k += NIBBLE_GROUP) {
        const float *group = (const float *)p->b + k / NIBBLE_GROUP * (header_rows(p) + NIBBLE_CODE_UNITS) * width;
        const float *codes = group + header_rows(p) * width;
        for (int64_t j = 0; j < width; j += VEC_LANES) {
            group_header header = load_header(p, group + j);
            UNROLLED
            for (int i = 0; i < NIBBLE_GROUP; i++) {
                vec unit = vec_load(codes + i / NIBBLES_PER_UNIT * width + j);
                vec_store(to + (k + i) * width + j, weights_of(unit, i % NIBBLES_PER_UNIT, header));
            }
        }
    }
}

/* Neither function takes a table of rows. */
const weight_kernels SIMD_NAME(nibble_weights) = {.multiply_panel = multiply_panel, .widen = widen, .max_rows = 4};
