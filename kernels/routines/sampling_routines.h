/* Vector loops that interpolate or pool f32: kernel_set.sampling. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* The taps along one row, in whole vectors: tap k of position i is at k * stride + i. Offsets never go down, from one
 * position or tap to the next, and the last position is repeated up to the stride. */
enum { ROW_TAPS_ALIGNMENT = 16 };
typedef struct row_taps {
    int64_t count, stride, group;
    int64_t length; /* of the row that they read */
    const int32_t *offsets;
    const float *weights; /* NULL for a single tap that is copied */
} row_taps;

/* Some positions of a linear GridSample over two axes, in every channel. */
typedef struct picture_samples {
    const float *grid; /* x and y for each */
    const float *source;
    float *target;
    int64_t count, channels, target_stride;
    int32_t height, width; /* from 1 to MAX_SAMPLED_SIDE */
    bool align_corners, repeats_border;
} picture_samples;

enum { MAX_SAMPLED_SIDE = 1 << 15, MAX_PICTURE_SAMPLES = 256 };

struct planar_pool;
struct tap;

typedef struct sampling_routines {
    /* blend_taps, for pixels of several channels. */
    void (*blend_pixels)(float *target, int64_t count, int64_t channels, const float *source, const struct tap *taps,
                         int64_t group);
    void (*resample_row)(float *target, const float *source, const row_taps *taps);
    /* Makes count rows, each from the row at one tap's offset. Along them, single taps are copied. */
    void (*pick_rows)(float *target, const float *source, const struct tap *rows, int64_t count, const row_taps *taps);
    /* sums[i * stride] += terms[i]. The floats between those may be written back as they were. */
    void (*add_spaced)(float *sums, int64_t stride, const float *terms, int64_t count);
    void (*sample_picture)(const picture_samples *job);
    /* Makes planes begin to end - 1 of the output, counted through all its channels and items. */
    void (*pool_planes)(const struct planar_pool *job, int64_t begin, int64_t end, void *scratch);
} sampling_routines;
