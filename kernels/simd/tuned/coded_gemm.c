/* f32 products with weights that stay codes of 4 or 8 bits. */
#include "kernels/simd/tuned/tile.h"

enum { PREFETCH_DISTANCE = 2048 };

/* The rows of a group that come before its codes. */
SIMD_INLINE int64_t header_rows(const panel_product *p)
{
    return layout_of_weights(p->b_format)->header_units;
}

typedef struct group_header {
    vec scale, offset;
} group_header;

SIMD_INLINE group_header load_header(const panel_product *p, const float *group)
{
    bool has_offsets = header_rows(p) == 2;
    return (group_header){vec_load(group), has_offsets ? vec_load(group + p->b_stride) : vec_zero()};
}

SIMD_INLINE vec weights_of(vec codes, int index, int per_unit, group_header header)
{
    vec numbers = per_unit == QUAD ? vec_from_integers((vec_i32)((vec_u32)codes << (24 - 8 * index)) >> 24)
                                   : vec_from_nibble(codes, index);
    return vec_fma(numbers, header.scale, header.offset);
}

SIMD_INLINE void add_unit(tile *t, const float *a, int64_t a_stride, const float *codes, int per_unit,
                          const group_header *headers)
{
    UNROLLED
    for (int j = 0; j < t->vectors; j++) {
        prefetch_to_l1((uintptr_t)(codes + j * VEC_LANES) + PREFETCH_DISTANCE);
        vec unit = vec_load(codes + j * VEC_LANES);
        UNROLLED
        for (int k = 0; k < per_unit; k++) {
            vec weights = weights_of(unit, k, per_unit, headers[j]);
            UNROLLED
            for (int i = 0; i < t->rows; i++)
                t->sums[i][j] = vec_fma(vec_splat(a[i * a_stride + k]), weights, t->sums[i][j]);
        }
    }
}

SIMD_INLINE void multiply_tile(const panel_product *p, int64_t row, int rows, int vectors, int per_unit)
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
        const int units = NIBBLE_GROUP / per_unit;
#pragma GCC unroll 1
        for (int unit = 0; unit < units; unit++, a += per_unit, b += p->b_stride)
            add_unit(&t, a, p->a_stride, b, per_unit, headers);
    }
    tile_finish(&t, p, row);
}

SIMD_INLINE void multiply_panel_of(const panel_product *p, int per_unit)
{
    /* Only the last panel can be narrower, so it may go a vector at a time. */
    if (p->columns < PANEL_WIDTH) {
        for (int64_t column = 0; column < p->columns; column += VEC_LANES) {
            panel_product part = panel_columns_at(p, column, VEC_LANES);
            for (int64_t row = 0; row < p->rows; row++)
                multiply_tile(&part, row, 1, 1, per_unit);
        }
        return;
    }
    for (int64_t row = 0; row + 2 <= p->rows; row += 2)
        multiply_tile(p, row, 2, TILE_VECTORS, per_unit);
    if (p->rows % 2)
        multiply_tile(p, p->rows - 1, 1, TILE_VECTORS, per_unit);
}

static void multiply_panel(const panel_product *p)
{
    if (layout_of_weights(p->b_format)->code_bits == 4)
        multiply_panel_of(p, NIBBLES_PER_UNIT);
    else
        multiply_panel_of(p, QUAD);
}

SIMD_INLINE void widen_codes(const panel_product *p, float *to, int per_unit)
{
    int64_t width = p->b_stride;
    for (int64_t k = 0; k < p->depth; k += NIBBLE_GROUP) {
        const float *group =
            (const float *)p->b + k / NIBBLE_GROUP * (header_rows(p) + NIBBLE_GROUP / per_unit) * width;
        const float *codes = group + header_rows(p) * width;
        for (int64_t j = 0; j < width; j += VEC_LANES) {
            group_header header = load_header(p, group + j);
            UNROLLED
            for (int i = 0; i < NIBBLE_GROUP; i++) {
                vec unit = vec_load(codes + i / per_unit * width + j);
                vec_store(to + (k + i) * width + j, weights_of(unit, i % per_unit, per_unit, header));
            }
        }
    }
}

static void widen(const panel_product *p, float *to)
{
    if (layout_of_weights(p->b_format)->code_bits == 4)
        widen_codes(p, to, NIBBLES_PER_UNIT);
    else
        widen_codes(p, to, QUAD);
}

/* Neither function takes a table of rows. */
const weight_kernels SIMD_NAME(coded_weights) = {.multiply_panel = multiply_panel, .widen = widen, .max_rows = 4};
