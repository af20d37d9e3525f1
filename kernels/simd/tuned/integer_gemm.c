/* Exact products of bytes, with no more than the instruction set itself.
 *
 * On x86 the fast multiplication gives sums of two products in 16 bits. A survey of the codes in a block of rows shows
 * where those saturate, and how many of them may be added before they are widened. */
#include "kernels/simd/tuned/integer_depthwise.h"
#include "kernels/simd/tuned/integer_panel.h"

#ifdef __x86_64__

#include "kernels/simd/tuned/code_tiles.h"
#include "kernels/simd/tuned/saturation.h"
#include "kernels/simd/tuned/short_runs.h"

SIMD_INLINE void survey_vector(const integer_panel *p, int64_t tap, int64_t quad, int64_t count)
{
    const void *const *table = p->table + tap;
    const int64_t offset = p->offset + quad * QUAD;
    vec peaks = vec_zero();
    vec lows = (vec) ~(vec_u32)peaks;
    for (int64_t left = p->rows; left > 0; left--, table += p->taps) {
        vec codes = vec_load_lanes((const float *)((const uint8_t *)*table + offset), count);
        peaks = larger_bytes(peaks, codes);
        lows = smaller_bytes(lows, codes);
    }
    vec centres = middle_bytes(lows, peaks);
    int64_t at = tap * p->quads + quad;
    vec_store_lanes((float *)surveyed_codes(p, PEAK_CODES) + at, peaks, count);
    vec_store_lanes((float *)surveyed_codes(p, CENTRE_CODES) + at, centres, count);
    vec_store_lanes((float *)surveyed_codes(p, CODE_RADII) + at, subtract_bytes(centres, lows), count);
}

static void survey_codes(const integer_panel *p)
{
    p->survey->run_length = LONGEST_RUN;
    for (int64_t tap = 0; tap < p->taps; tap++) {
        int64_t quad = 0;
        for (; quad + VEC_LANES <= p->quads; quad += VEC_LANES)
            survey_vector(p, tap, quad, VEC_LANES);
        if (quad < p->quads)
            survey_vector(p, tap, quad, p->quads % VEC_LANES);
    }
}

typedef struct checked_summing {
    summing base;
    bool has_runs;
    run_plan runs;
    saturating_weights saturating;
} checked_summing;

static void sum_and_correct(const summing *self, const integer_panel *p, index_range rows, prefetch_walk *walk,
                            tile_sums *sums)
{
    const checked_summing *checked = (const checked_summing *)self;
    if (checked->has_runs && rows.end - rows.begin > 4)
        sum_runs(&checked->runs, p, rows.begin, walk, sums);
    else
        sum_quads(self, p, rows, walk, sums);
    add_what_was_cut(&checked->saturating, p, rows, sums);
}

/* With few registers, the halves of the factors need some too. */
enum { WIDENED_TILE_ROWS = VEC_REGISTERS == 32 ? TILE_ROWS : 4 };

static void sum_widened(const summing *self, const integer_panel *p, index_range rows, prefetch_walk *walk,
                        tile_sums *sums)
{
    (void)self;
    if (rows.end - rows.begin > 2)
        sum_tile_of_height(p, rows.begin, walk, sums, WIDENED_TILE_ROWS, true);
    else
        sum_tile_of_height(p, rows.begin, walk, sums, 2, true);
}

static void multiply_codes(const integer_panel *p)
{
    if (p->attrs->depthwise) {
        multiply_depthwise(p);
        return;
    }
    checked_summing checked;
    checked.base = (summing){TILE_ROWS, sum_and_correct};
    if (p->survey && find_saturating(p, &checked.saturating))
        checked.has_runs = plan_runs(p, &checked.runs);
    else
        checked.base = (summing){WIDENED_TILE_ROWS, sum_widened};
    multiply_integer_panel(p, &checked.base);
}

static const code_tile_routines tile_routines = {transform_codes, multiply_code_tiles};

const weight_kernels SIMD_NAME(byte_weights) = {
    .multiply_codes = multiply_codes, .survey_codes = survey_codes, .code_tiles = &tile_routines};

#else

static void multiply_codes(const integer_panel *p)
{
    if (p->attrs->depthwise)
        multiply_depthwise(p);
    else
        multiply_integer_panel(p, &(summing){TILE_ROWS, sum_quads});
}

const weight_kernels SIMD_NAME(byte_weights) = {.multiply_codes = multiply_codes};

#endif
