/* Pools with the channels first, a band of the output at a time. The input's rows under each of its rows are folded
 * into one padded row. Then the whole band is folded along its rows at every element, and the stride picks among those.
 */
#include "kernels/simd/pools.h"

#include <math.h>

#include "kernels/windows/planar_pool.h"

typedef struct band_scratch {
    float padded[POOL_BAND_FLOATS], folded[POOL_BAND_FLOATS];
    float shares[POOL_BAND_FLOATS]; /* of each column: for an average, 1 over its taps along the row */
} band_scratch;

_Static_assert(sizeof(band_scratch) == POOL_SCRATCH_BYTES, "the kernel asks for this much");

/* Some columns of the output. */
typedef struct strip {
    int64_t first, count;
    int64_t start, span; /* the elements under them, padding included */
    index_range inside;  /* those that are no padding */
} strip;

/* counts[0] by counts[1] runs of floats. */
typedef struct runs {
    const float *first;
    int64_t counts[2], steps[2];
} runs;

/* A maximum leaves NaN out. */
SIMD_INLINE vec fold_lanes(bool largest, runs all, int64_t at, int64_t lanes)
{
    vec total = vec_splat(largest ? -INFINITY : 0);
    for (int64_t outer = 0; outer < all.counts[0]; outer++) {
        for (int64_t inner = 0; inner < all.counts[1]; inner++) {
            vec x = vec_load_lanes(all.first + outer * all.steps[0] + inner * all.steps[1] + at, lanes);
            total = largest ? vec_raise_to(total, x) : vec_add(total, x);
        }
    }
    return total;
}

/* Rows of sums, each of the same runs but further on. */
typedef struct folded_rows {
    float *first;
    int64_t count, length;
    int64_t stride, source_stride;
    float share;
} folded_rows;

/* The last vector of a row overlaps its neighbour. */
SIMD_INLINE void fold_runs_as(bool largest, runs all, int64_t inner_count, folded_rows to)
{
    all.counts[1] = inner_count;
    for (int64_t row = 0; row < to.count; row++) {
        float *output = to.first + row * to.stride;
        int64_t start = row * to.source_stride;
        if (to.length < VEC_LANES) {
            vec_store_partial(output, fold_lanes(largest, all, start, to.length) * to.share, to.length);
            continue;
        }
        for (int64_t next = 0; next < to.length; next += VEC_LANES) {
            int64_t at = min_i64(next, to.length - VEC_LANES);
            vec_store(output + at, fold_lanes(largest, all, start + at, VEC_LANES) * to.share);
        }
    }
}

/* The common counts are constants, so that their loops unroll. */
SIMD_INLINE void fold_runs(bool largest, runs all, folded_rows to)
{
    const runs flat = {all.first, {1}, {0, all.steps[1]}};
    if (all.counts[0] == 1 && all.counts[1] == 2)
        fold_runs_as(largest, flat, 2, to);
    else if (all.counts[0] == 1 && all.counts[1] == 3)
        fold_runs_as(largest, flat, 3, to);
    else if (all.counts[0] == 1 && all.counts[1] == 5)
        fold_runs_as(largest, flat, 5, to);
    else if (all.counts[1] == 2)
        fold_runs_as(largest, all, 2, to);
    else
        fold_runs_as(largest, all, all.counts[1], to);
}

static float share_at(const planar_pool *job, const window_axis *axis, int64_t position)
{
    return job->largest ? 1 : 1.0F / (float)max_i64(averaged_taps(axis, position, job->averaged), 1);
}

/* From a position whose window lies on elements, up to the end. */
static int64_t count_whole_windows(const window_axis *axis, int64_t first, int64_t end)
{
    return steps_within(element_under(axis, first, axis->taps - 1), axis->stride, end - first, 0, axis->elements).end;
}

SIMD_INLINE void fold_rows(bool largest, const planar_pool *job, const strip *columns, int64_t plane, index_range band,
                           float *padded)
{
    const int64_t width = job->width.elements;
    const int64_t area = job->height.elements * width;
    const int64_t z = plane % job->depth.positions;
    const float *channel = job->x + plane / job->depth.positions * job->depth.elements * area;
    const float share = share_at(job, &job->depth, z);
    const index_range planes = taps_inside(&job->depth, z);
    folded_rows to = {padded + columns->inside.begin - columns->start,
                      .length = columns->inside.end - columns->inside.begin, .stride = columns->span};
    for (int64_t y = band.begin; y < band.end; y += to.count) {
        index_range rows = taps_inside(&job->height, y);
        runs all = {channel + columns->inside.begin, {planes.end - planes.begin, rows.end - rows.begin}};
        if (all.counts[0] > 0 && all.counts[1] > 0) {
            all.first += element_under(&job->depth, z, planes.begin) * area;
            all.first += element_under(&job->height, y, rows.begin) * width;
            all.steps[0] = all.counts[0] > 1 ? job->depth.dilation * area : 0;
            all.steps[1] = all.counts[1] > 1 ? job->height.dilation * width : 0;
        }
        /* Rows whose windows meet no padding differ only in where they start. */
        to.count = all.counts[1] == job->height.taps ? count_whole_windows(&job->height, y, band.end) : 1;
        to.source_stride = to.count > 1 ? job->height.stride * width : 0;
        to.share = largest ? 1 : share * share_at(job, &job->height, y);
        fold_runs(largest, all, to);
        to.first += to.count * to.stride;
    }
}

/* Reads up to two vectors past the last that it picks. */
SIMD_INLINE void pick_every(int64_t stride, const float *folded, const float *shares, float *output, int64_t count)
{
    for (int64_t i = 0; i < count; i += VEC_LANES) {
        float picked[VEC_LANES];
        for (int64_t lane = 0; lane < VEC_LANES; lane++)
            picked[lane] = folded[(i + lane) * stride];
        vec_store_lanes(output + i, vec_load(picked) * vec_load(shares + i), count - i);
    }
}

/* For a stride so long that folding at every element would waste most of the work. */
SIMD_INLINE void fold_windows(bool largest, const window_axis *width, const float *padded, const float *shares,
                              float *output, int64_t count)
{
    for (int64_t i = 0; i < count; i++, padded += width->stride) {
        float total = largest ? -INFINITY : 0;
        for (int64_t tap = 0; tap < width->taps; tap++) {
            float x = padded[tap * width->dilation];
            total = largest ? (x > total ? x : total) : total + x;
        }
        output[i] = total * shares[i];
    }
}

SIMD_INLINE void finish_band(bool largest, const window_axis *width, const strip *columns, band_scratch *scratch,
                             int64_t rows, float *output)
{
    bool picks = width->stride <= VEC_LANES / 2;
    int64_t reach = (width->taps - 1) * width->dilation;
    if (picks)
        fold_runs(largest, (runs){scratch->padded, {1, width->taps}, {0, width->dilation}},
                  (folded_rows){scratch->folded, 1, rows * columns->span - reach, .share = 1});
    for (int64_t row = 0; row < rows; row++, output += width->positions) {
        const float *folded = scratch->folded + row * columns->span;
        if (!picks) {
            fold_windows(largest, width, scratch->padded + row * columns->span, scratch->shares, output,
                         columns->count);
        } else if (width->stride == 1) {
            pick_every(1, folded, scratch->shares, output, columns->count);
        } else if (width->stride == 2) {
            pick_every(2, folded, scratch->shares, output, columns->count);
        } else {
            for (int64_t i = 0; i < columns->count; i++)
                output[i] = folded[i * width->stride] * scratch->shares[i];
        }
    }
}

SIMD_INLINE void pool_strip(bool largest, const planar_pool *job, const strip *columns, index_range planes,
                            band_scratch *scratch)
{
    const int64_t height = job->height.positions;
    const int64_t band_rows = min_i64(MAX_POOLED_SPAN / columns->span, height);
    for (int64_t i = 0; i < band_rows * columns->span; i++)
        scratch->padded[i] = largest ? -INFINITY : 0;
    for (int64_t i = 0; i < columns->count; i++)
        scratch->shares[i] = share_at(job, &job->width, columns->first + i);
    for (int64_t plane = planes.begin; plane < planes.end; plane++) {
        for (int64_t y = 0; y < height; y += band_rows) {
            index_range band = {y, min_i64(y + band_rows, height)};
            if (columns->inside.begin < columns->inside.end)
                fold_rows(largest, job, columns, plane, band, scratch->padded);
            finish_band(largest, &job->width, columns, scratch, band.end - y,
                        job->y + (plane * height + y) * job->width.positions + columns->first);
        }
    }
}

void SIMD_NAME(pool_planes)(const planar_pool *job, int64_t begin, int64_t end, void *scratch)
{
    const window_axis *width = &job->width;
    const int64_t reach = (width->taps - 1) * width->dilation;
    const int64_t most = (MAX_POOLED_SPAN - 1 - reach) / width->stride + 1;
    for (int64_t first = 0; first < width->positions; first += most) {
        strip columns = {first, min_i64(most, width->positions - first), element_under(width, first, 0)};
        columns.span = (columns.count - 1) * width->stride + reach + 1;
        columns.inside =
            (index_range){max_i64(columns.start, 0), min_i64(columns.start + columns.span, width->elements)};
        if (job->largest)
            pool_strip(true, job, &columns, (index_range){begin, end}, scratch);
        else
            pool_strip(false, job, &columns, (index_range){begin, end}, scratch);
    }
}
