#include "kernels/routines/sampling_routines.h"
#include "kernels/simd/pools.h"
#include "kernels/windows/taps.h"
#include "spec/base/integers.h"

/* Lane by lane: the gather instructions are slower on many CPUs. */
SIMD_INLINE vec gather(const float *source, const int32_t *offsets)
{
    float lanes[VEC_LANES];
    UNROLLED
    for (int lane = 0; lane < VEC_LANES; lane++)
        lanes[lane] = source[offsets[lane]];
    vec gathered;
    memcpy(&gathered, lanes, sizeof gathered);
    return gathered;
}

SIMD_INLINE vec permute(vec source, vec_i32 lanes)
{
#ifdef __clang__
    vec permuted = source;
    UNROLLED
    for (int lane = 0; lane < VEC_LANES; lane++)
        permuted[lane] = source[lanes[lane]];
    return permuted;
#else
    return __builtin_shuffle(source, lanes);
#endif
}

/* ---- Pixels of several channels ---- */

enum { HELD_TAPS = 4 };

/* Adds up to HELD_TAPS taps, whose weights stay in registers, to the target or to 0. */
SIMD_INLINE void blend_held(float *target, int64_t channels, const float *source, const tap *taps, int64_t group,
                            bool adds)
{
    vec weights[HELD_TAPS];
    const float *pixels[HELD_TAPS];
    UNROLLED
    for (int64_t k = 0; k < group; k++) {
        weights[k] = vec_splat((float)taps[k].weight);
        pixels[k] = source + taps[k].offset;
    }
    for (int64_t channel = 0; channel < channels; channel += VEC_LANES) {
        int64_t lanes = channels - channel;
        vec sum = adds ? vec_load_lanes(target + channel, lanes) : vec_zero();
        UNROLLED
        for (int64_t k = 0; k < group; k++)
            sum = vec_fma(weights[k], vec_load_lanes(pixels[k] + channel, lanes), sum);
        vec_store_lanes(target + channel, sum, lanes);
    }
}

static void blend_pixels(float *target, int64_t count, int64_t channels, const float *source, const tap *taps,
                         int64_t group)
{
    for (int64_t pixel = 0; pixel < count; pixel++, taps += group, target += channels) {
        if (taps->offset == TAP_OUTSIDE)
            continue;
        int64_t k = 0;
        for (; k + HELD_TAPS <= group; k += HELD_TAPS)
            blend_held(target, channels, source, taps + k, HELD_TAPS, k > 0);
        for (; k + 2 <= group; k += 2)
            blend_held(target, channels, source, taps + k, 2, k > 0);
        if (k < group)
            blend_held(target, channels, source, taps + k, 1, k > 0);
    }
}

/* ---- Along a row ---- */

/* When a row is enlarged, all that a vector of positions reads lies within one vector. */
SIMD_INLINE vec resample_lanes(const float *source, const row_taps *taps, int64_t i, bool within_one)
{
    int32_t first = taps->offsets[i];
    vec near = within_one ? vec_load_lanes(source + first, taps->length - first) : vec_zero();
    vec sum = vec_zero();
    for (int64_t k = 0; k < taps->group; k++, i += taps->stride) {
        vec_i32 offsets;
        memcpy(&offsets, taps->offsets + i, sizeof offsets);
        vec read = within_one ? permute(near, offsets - first) : gather(source, taps->offsets + i);
        if (!taps->weights)
            return read;
        sum = vec_fma(vec_load(taps->weights + i), read, sum);
    }
    return sum;
}

SIMD_INLINE void resample_as(int64_t group, bool copies, float *target, const float *source, const row_taps *given)
{
    row_taps taps = *given;
    taps.group = group;
    taps.weights = copies ? NULL : taps.weights;
    const int32_t *last_offsets = taps.offsets + (taps.group - 1) * taps.stride + VEC_LANES - 1;
    for (int64_t i = 0; i < taps.count; i += VEC_LANES) {
        vec sum = last_offsets[i] - taps.offsets[i] < VEC_LANES ? resample_lanes(source, &taps, i, true)
                                                                : resample_lanes(source, &taps, i, false);
        vec_store_lanes(target + i, sum, taps.count - i);
    }
}

/* The common counts are constants, so that their loops unroll. */
static void resample_row(float *target, const float *source, const row_taps *taps)
{
    if (!taps->weights)
        resample_as(1, true, target, source, taps);
    else if (taps->group == 2)
        resample_as(2, false, target, source, taps);
    else
        resample_as(taps->group, false, target, source, taps);
}

/* Whether each vector of positions can pick from one vector that lies wholly inside the row. */
static bool picks_nearby(const row_taps *taps)
{
    for (int64_t i = 0; i < taps->count; i += VEC_LANES) {
        if (taps->offsets[i + VEC_LANES - 1] - taps->offsets[i] >= VEC_LANES)
            return false;
    }
    return taps->length >= VEC_LANES;
}

SIMD_INLINE void pick_nearby(float *target, int copies, const float *line, const row_taps *taps, int64_t i,
                             int64_t lanes)
{
    const int32_t first = (int32_t)min_i64(taps->offsets[i], taps->length - VEC_LANES);
    vec_i32 offsets;
    memcpy(&offsets, taps->offsets + i, sizeof offsets);
    const vec picked = permute(vec_load(line + first), offsets - first);
    UNROLLED
    for (int copy = 0; copy < copies; copy++)
        vec_store_lanes(target + copy * taps->count + i, picked, lanes);
}

SIMD_INLINE void pick_equal_rows(float *target, int copies, const float *line, const row_taps *taps)
{
    int64_t i = 0;
    for (; i + VEC_LANES <= taps->count; i += VEC_LANES)
        pick_nearby(target, copies, line, taps, i, VEC_LANES);
    if (i < taps->count)
        pick_nearby(target, copies, line, taps, i, taps->count - i);
}

/* At most two rows are written side by side, since memory takes one stream fastest. */
static void pick_rows(float *target, const float *source, const tap *rows, int64_t count, const row_taps *given)
{
    const row_taps taps = *given;
    const bool nearby = picks_nearby(&taps);
    for (int64_t row = 0; row < count; row++) {
        float *to = target + row * taps.count;
        const float *line = source + rows[row].offset;
        if (!nearby) {
            resample_row(to, line, &taps);
        } else if (row + 1 < count && rows[row + 1].offset == rows[row].offset) {
            pick_equal_rows(to, 2, line, &taps);
            row++;
        } else {
            pick_equal_rows(to, 1, line, &taps);
        }
    }
}

static void add_spaced(float *sums, int64_t stride, const float *terms, int64_t count)
{
    int64_t i = 0;
    for (; stride == 1 && i + VEC_LANES <= count; i += VEC_LANES)
        vec_store(sums + i, vec_load(sums + i) + vec_load(terms + i));
    vec_i32 lanes;
    for (int lane = 0; lane < VEC_LANES; lane++)
        lanes[lane] = lane;
    const vec_mask is_even = vec_equal(vec_from_integers(lanes & 1), vec_zero());
    for (; stride == 2 && i + VEC_LANES / 2 < count; i += VEC_LANES / 2) {
        vec before = vec_load(sums + 2 * i);
        vec doubled = permute(vec_load_lanes(terms + i, count - i), lanes >> 1);
        vec_store(sums + 2 * i, vec_select(is_even, before + doubled, before));
    }
    for (; i < count; i++)
        sums[i * stride] += terms[i];
}

/* ---- GridSample ---- */

enum { SIDES = 2, CORNERS = SIDES * SIDES };

/* The two elements around a vector of positions, along one axis. */
typedef struct neighbours {
    vec_i32 indices[SIDES];
    vec_u32 inside[SIDES];
    vec weights[SIDES];
} neighbours;

typedef struct corner_taps {
    int32_t offsets[CORNERS][VEC_LANES];
    vec_u32 inside[CORNERS];
    vec weights[CORNERS];
} corner_taps;

SIMD_INLINE neighbours find_neighbours(const picture_samples *job, vec normalized, int32_t length)
{
    const vec last = vec_splat((float)(length - 1));
    const float margin = job->repeats_border ? 0 : 2;
    vec place = vec_fma(normalized, vec_splat((float)(length - job->align_corners) * 0.5F), last * 0.5F);
    /* NaN is far below 0. */
    place = vec_select(vec_less(vec_splat(-margin), place), vec_min(last + margin, place), vec_splat(-margin));
    vec below = vec_floor(place);
    neighbours found = {.weights = {1.0F - (place - below), place - below}};
    UNROLLED
    for (int side = 0; side < SIDES; side++) {
        vec index = below + (float)side;
        vec kept = vec_clamp(index, vec_zero(), last);
        found.indices[side] = __builtin_convertvector(kept, vec_i32);
        found.inside[side] = (vec_u32)(kept == index);
    }
    return found;
}

static void find_corners(const picture_samples *job, int64_t first, corner_taps *taps)
{
    float places[2][VEC_LANES] = {{0}};
    for (int64_t lane = 0; lane < min_i64(VEC_LANES, job->count - first); lane++) {
        places[0][lane] = job->grid[2 * (first + lane)];
        places[1][lane] = job->grid[2 * (first + lane) + 1];
    }
    neighbours columns = find_neighbours(job, vec_load(places[0]), job->width);
    neighbours rows = find_neighbours(job, vec_load(places[1]), job->height);
    UNROLLED
    for (int corner = 0; corner < CORNERS; corner++) {
        int row = corner / SIDES;
        int column = corner % SIDES;
        vec_i32 offsets = rows.indices[row] * job->width + columns.indices[column];
        memcpy(taps->offsets[corner], &offsets, sizeof offsets);
        taps->inside[corner] = rows.inside[row] & columns.inside[column];
        taps->weights[corner] = rows.weights[row] * columns.weights[column];
    }
}

static void sample_picture(const picture_samples *job)
{
    corner_taps all[MAX_PICTURE_SAMPLES / VEC_LANES];
    for (int64_t i = 0; i < job->count; i += VEC_LANES)
        find_corners(job, i, &all[i / VEC_LANES]);
    for (int64_t channel = 0; channel < job->channels; channel++) {
        const float *plane = job->source + channel * job->height * job->width;
        for (int64_t i = 0; i < job->count; i += VEC_LANES) {
            const corner_taps *taps = &all[i / VEC_LANES];
            vec sum = vec_zero();
            for (int corner = 0; corner < CORNERS; corner++) {
                vec read = (vec)((vec_u32)gather(plane, taps->offsets[corner]) & taps->inside[corner]);
                sum = vec_fma(taps->weights[corner], read, sum);
            }
            vec_store_lanes(job->target + channel * job->target_stride + i, sum, job->count - i);
        }
    }
}

const sampling_routines SIMD_NAME(sampling) = {blend_pixels, resample_row,   pick_rows,
                                               add_spaced,   sample_picture, SIMD_NAME(pool_planes)};
