/* Sums that stay in 16 bits for a run of several quads. Widening each quad's is a third of the work, and half of the
 * multiplications.
 *
 * In a block of rows, the codes at each depth lie within some radius of a centre. So a run's sum lies within the sum of
 * radius times |weight| of what the centres would give. Where that fits 16 bits, the sum may wrap around on its way:
 * starting from minus the centres' sum, it ends on the true difference. */
#pragma once

#include "kernels/simd/tuned/integer_panel.h"
#include "kernels/simd/tuned/pairs.h"

enum { LONGEST_RUN = 16, SHORTEST_RUN = 3 };

typedef struct run_plan {
    int64_t length;               /* in quads; the last run of a tap may be shorter */
    vec_u32 starts[TILE_VECTORS]; /* the panel's own, and what the centres come to */
} run_plan;

/* Writes the first sums of each run to the survey's room. False if a run of that length may not fit. */
static bool try_runs(const integer_panel *p, run_plan *plan)
{
    const uint8_t *centres = surveyed_codes(p, CENTRE_CODES);
    const uint8_t *radii = surveyed_codes(p, CODE_RADII);
    const float *weights = p->weights;
    vec_u32 *first_sums = (vec_u32 *)p->survey->room;
    vec_u32 starts[TILE_VECTORS];
    memcpy(starts, p->starts, sizeof starts);
    for (int64_t tap = 0; tap < p->taps; tap++) {
        for (int64_t left = p->quads; left > 0; left -= plan->length) {
            vec_u32 firsts[TILE_VECTORS] = {0};
            vec_u32 spreads[TILE_VECTORS] = {0};
            for (int64_t steps = min_i64(left, plan->length); steps > 0; steps--, centres += QUAD, radii += QUAD) {
                UNROLLED
                for (int j = 0; j < TILE_VECTORS; j++, weights += VEC_LANES) {
                    vec_u32 central = multiply_pairs(splat_quad(centres), vec_load(weights));
                    firsts[j] = subtract_shorts(firsts[j], central);
                    starts[j] += (vec_u32)short_totals(central);
                    vec_u32 spread = multiply_pairs(splat_quad(radii), negative_bytes(vec_load(weights)));
                    spreads[j] = add_saturating(spreads[j], spread);
                }
            }
            vec_u32 widest = {0};
            UNROLLED
            for (int j = 0; j < TILE_VECTORS; j++) {
                widest = larger_magnitudes(widest, spreads[j]);
                *first_sums++ = firsts[j];
            }
            if (any_saturated(widest))
                return false;
        }
    }
    memcpy(plan->starts, starts, sizeof starts);
    return true;
}

/* The panels of a product are much alike, so each starts from the length that the one before settled on. */
static bool plan_runs(const integer_panel *p, run_plan *plan)
{
    /* Planning takes as long as three rows. */
    enum { FEWEST_ROWS = 6 * TILE_ROWS };
    static const uint8_t next_shorter[LONGEST_RUN + 1] = {[16] = 12, [12] = 8, [8] = 6, [6] = 4, [4] = 3};
    if (p->rows < FEWEST_ROWS || p->columns != PANEL_WIDTH || p->quads < SHORTEST_RUN)
        return false;
    code_survey *survey = p->survey;
    for (; survey->run_length >= SHORTEST_RUN; survey->run_length = next_shorter[survey->run_length]) {
        plan->length = survey->run_length;
        if (p->taps * ceil_div(p->quads, plan->length) > (int64_t)(sizeof survey->room / sizeof plan->starts))
            return false;
        if (try_runs(p, plan))
            return true;
    }
    return false;
}

/* Given first_sums, it starts from those. */
SIMD_INLINE void add_short_step(tile_sums *shorts, const uint8_t *const *x, int64_t offset, const float *weights,
                                const vec_u32 *first_sums)
{
    vec quads[TILE_VECTORS];
    UNROLLED
    for (int j = 0; j < TILE_VECTORS; j++)
        quads[j] = vec_load(weights + j * VEC_LANES);
    UNROLLED
    for (int i = 0; i < TILE_ROWS; i++) {
        vec codes = splat_quad(x[i] + offset);
        UNROLLED
        for (int j = 0; j < TILE_VECTORS; j++) {
            vec_u32 *sums = &shorts->at[i][j];
            if (!first_sums) {
                *sums = add_short_quads(*sums, codes, quads[j]);
                continue;
            }
            *sums = multiply_pairs(codes, quads[j]);
            /* From memory, since a tile leaves no register for them. */
            __asm__ volatile("vpaddw %1, %0, %0" : "+v"(*sums) : "m"(first_sums[j]));
        }
    }
}

SIMD_INLINE void add_run(const tile_sums *shorts, tile_sums *sums)
{
    /* Or gcc works out the address of each sum ahead, and keeps them all on the stack. */
    __asm__ volatile("" : "+r"(sums));
    UNROLLED
    for (int i = 0; i < TILE_ROWS; i++) {
        UNROLLED
        for (int j = 0; j < TILE_VECTORS; j++)
            add_in_memory(&sums->at[i][j], (vec_u32)short_totals(shorts->at[i][j]));
    }
}

/* Takes TILE_ROWS rows. */
static void sum_runs(const run_plan *plan, const integer_panel *p, int64_t row, prefetch_walk *walk, tile_sums *sums)
{
    for (int i = 0; i < TILE_ROWS; i++)
        memcpy(sums->at[i], plan->starts, sizeof plan->starts);
    const float *weights = p->weights;
    const vec_u32 *first_sums = (const vec_u32 *)p->survey->room;
    const int64_t tap_bytes = p->quads * QUAD;
    const int64_t run_bytes = plan->length * QUAD;
    prefetch_walk ahead = *walk;
    for (int64_t tap = 0; tap < p->taps; tap++) {
        const uint8_t *x[TILE_ROWS];
        UNROLLED
        for (int i = 0; i < TILE_ROWS; i++)
            x[i] = codes_at(p, row + i, tap);
        for (int64_t offset = 0; offset < tap_bytes; first_sums += TILE_VECTORS) {
            const int64_t end = min_i64(offset + run_bytes, tap_bytes);
            tile_sums shorts;
            prefetch_to_l2(ahead.next += ahead.bytes_per_step);
            add_short_step(&shorts, x, offset, weights, first_sums);
            for (weights += PANEL_WIDTH; (offset = opaque(offset + QUAD)) < end; weights += PANEL_WIDTH) {
                prefetch_to_l2(ahead.next += ahead.bytes_per_step);
                add_short_step(&shorts, x, offset, weights, NULL);
            }
            add_run(&shorts, sums);
        }
    }
    *walk = ahead;
}
