/* Exact products of bytes, with no more than the instruction set itself.
 *
 * On x86 the fast multiplication saturates the sum of two products, if both weights are large and of one sign and both
 * codes are large too. Such a sum grows with the codes, so trying the weights on the largest codes of a block of rows
 * proves most quads safe. The few others are put right afterwards. */
#include "kernels/simd/tuned/integer_depthwise.h"
#include "kernels/simd/tuned/integer_panel.h"

#ifdef __x86_64__

#if VEC_LANES == 16

SIMD_INLINE vec larger_bytes(vec a, vec b)
{
    return (vec)_mm512_max_epu8((__m512i)a, (__m512i)b);
}

/* The larger of each 16 bits of largest, and the magnitude of those of sums. */
SIMD_INLINE vec_u32 larger_magnitudes(vec_u32 largest, vec_u32 sums)
{
    return (vec_u32)_mm512_max_epu16((__m512i)largest, _mm512_abs_epi16((__m512i)sums));
}

SIMD_INLINE bool any_saturated(vec_u32 magnitudes)
{
    return _mm512_cmpge_epu16_mask((__m512i)magnitudes, _mm512_set1_epi16(INT16_MAX));
}

#else

SIMD_INLINE vec larger_bytes(vec a, vec b)
{
    return (vec)_mm256_max_epu8((__m256i)a, (__m256i)b);
}

SIMD_INLINE vec_u32 larger_magnitudes(vec_u32 largest, vec_u32 sums)
{
    return (vec_u32)_mm256_max_epu16((__m256i)largest, _mm256_abs_epi16((__m256i)sums));
}

SIMD_INLINE bool any_saturated(vec_u32 magnitudes)
{
    return !_mm256_testz_si256(_mm256_add_epi16((__m256i)magnitudes, _mm256_set1_epi16(1)),
                               _mm256_set1_epi16(INT16_MIN));
}

#endif

static void find_peaks(const integer_panel *p, uint8_t *peaks)
{
    for (int64_t tap = 0; tap < p->taps; tap++) {
        for (int64_t quad = 0; quad < p->quads; quad += VEC_LANES) {
            int64_t count = min_i64(VEC_LANES, p->quads - quad);
            vec peak = vec_zero();
            for (int64_t row = 0; row < p->rows; row++)
                peak = larger_bytes(peak, vec_load_partial((const float *)codes_at(p, row, tap) + quad, count));
            vec_store_partial((float *)peaks + tap * p->quads + quad, peak, count);
        }
    }
}

enum { MAX_SUSPECTS = 128 };

typedef struct checked_summing {
    summing base;
    int64_t count;
    struct {
        int32_t tap, quad;
    } suspects[MAX_SUSPECTS]; /* the quads that may saturate */
} checked_summing;

/* False if there are so many that it is faster to widen them all. */
static bool find_suspects(const integer_panel *p, checked_summing *checked)
{
    int64_t limit = min_i64(MAX_SUSPECTS, p->taps * p->quads / 6);
    int64_t width = round_up(p->columns, PANEL_ALIGNMENT);
    const float *weights = p->weights;
    const uint8_t *peaks = p->peaks;
    checked->count = 0;
    for (int32_t tap = 0; tap < p->taps; tap++) {
        for (int32_t quad = 0; quad < p->quads; quad++, peaks += QUAD, weights += width) {
            vec_u32 largest = {0};
            UNROLLED
            for (int j = 0; j < PANEL_WIDTH; j += VEC_LANES)
                largest = larger_magnitudes(largest,
                                            multiply_pairs(splat_quad(peaks), vec_load(weights + (j < width ? j : 0))));
            if (!any_saturated(largest))
                continue;
            if (checked->count == limit)
                return false;
            checked->suspects[checked->count].tap = tap;
            checked->suspects[checked->count++].quad = quad;
        }
    }
    return true;
}

static void sum_and_correct(const summing *self, const integer_panel *p, index_range rows, prefetch_walk *walk,
                            tile_sums *sums)
{
    const checked_summing *checked = (const checked_summing *)self;
    sum_quads(self, p, rows, walk, sums);
    int64_t width = round_up(p->columns, PANEL_ALIGNMENT);
    for (int64_t i = 0; i < checked->count; i++) {
        int64_t tap = checked->suspects[i].tap;
        int64_t quad = checked->suspects[i].quad;
        for (int64_t j = 0; j * VEC_LANES < p->columns; j++) {
            vec weights = vec_load((const float *)p->weights + (tap * p->quads + quad) * width + j * VEC_LANES);
            for (int64_t row = rows.begin; row < rows.end; row++) {
                vec codes = splat_quad(codes_at(p, row, tap) + quad * QUAD);
                vec_u32 *sum = &sums->at[row - rows.begin][j];
                *sum = add_widened_quads(*sum, codes, weights) - (vec_u32)short_totals(multiply_pairs(codes, weights));
            }
        }
    }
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
    if (!p->peaks || !find_suspects(p, &checked))
        checked.base = (summing){WIDENED_TILE_ROWS, sum_widened};
    multiply_integer_panel(p, &checked.base);
}

const weight_kernels SIMD_NAME(byte_weights) = {.multiply_codes = multiply_codes, .find_peaks = find_peaks};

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
