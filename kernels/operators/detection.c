#include "spec/operators/detection.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "kernels/elements/reals.h"
#include "kernels/kernel.h"
#include "kernels/movement/ranking.h"
#include "kernels/windows/taps.h"

/* ---- What RoiAlign and MaxRoiPool share ---- */

static int64_t picture_of(const kernel_call *call, int64_t box)
{
    const tensor *indices = kernel_input(call, 2);
    return indices ? tensor_integer(indices, box) : floor_to_index(tensor_number(call->inputs[1], box * 5));
}

/* Left, top, right or bottom, in the input's elements. Where samples fall is settled in the boxes' own precision. */
static double box_edge(const kernel_call *call, int64_t box, int64_t edge)
{
    const tensor *boxes = call->inputs[1];
    double scaled =
        tensor_number(boxes, (box + 1) * boxes->shape[1] - 4 + edge) * ((const roi_attrs *)call->attrs)->spatial_scale;
    return boxes->dtype == CLIKA_F32 ? (float)scaled : scaled;
}

static clika_status check_pictures(kernel_call *call)
{
    for (int64_t box = 0; box < call->inputs[1]->shape[0]; box++) {
        int64_t picture = picture_of(call, box);
        if (picture < 0 || picture >= call->inputs[0]->shape[0])
            return kernel_error(call, "box %" PRId64 " is on item %" PRId64 " of a batch of %" PRId64, box, picture,
                                call->inputs[0]->shape[0]);
    }
    return CLIKA_OK;
}

static clika_status pool_boxes(kernel_call *call, parallel_task task)
{
    enum { BIN_COST = 30 };
    const tensor *y = call->outputs[0];
    TRY(check_pictures(call));
    parallel_for(call, y->shape[0], shape_product(y->shape, 1, 4) * BIN_COST, task, call);
    return CLIKA_OK;
}

/* ---- RoiAlign ---- */

enum { CHANNELS_TOGETHER = 4 };
enum { SAMPLE_TAPS = 4, BLOCK_SAMPLES = 256, BLOCK_TAPS = BLOCK_SAMPLES * SAMPLE_TAPS, MAX_AXIS_SAMPLES = 1 << 14 };

typedef struct sampled_axis {
    double start, bin_size;
    int64_t samples; /* in each bin */
    int64_t length, stride;
} sampled_axis;

/* side is 0 across and 1 down. */
static sampled_axis sample_axis(const kernel_call *call, int64_t box, int64_t side)
{
    const roi_attrs *attrs = call->attrs;
    const tensor *x = call->inputs[0];
    double start = box_edge(call, box, side);
    double size = box_edge(call, box, side + 2) - start;
    double bin_size = (attrs->half_pixel ? size : fmax(size, 1)) / (double)(side ? attrs->height : attrs->width);
    int64_t samples = attrs->sampling_ratio ? attrs->sampling_ratio : -floor_to_index(-(float)bin_size);
    return (sampled_axis){attrs->half_pixel ? start - 0.5 : start, bin_size, max_i64(samples, 0), x->shape[3 - side],
                          side ? x->shape[3] : 1};
}

static void find_axis_taps(const sampled_axis *axis, int64_t bin, int64_t sample, tap *pair)
{
    double place = axis->start + ((double)bin + ((double)sample + 0.5) / (double)axis->samples) * axis->bin_size;
    if (!(place >= -1 && place <= (double)axis->length) || axis->length == 0) {
        pair[0] = pair[1] = (tap){TAP_OUTSIDE, 0};
        return;
    }
    place = fmin(fmax(place, 0), (double)axis->length - 1);
    int64_t low = (int64_t)place;
    pair[0] = (tap){low * axis->stride, 1 - (place - (double)low)};
    pair[1] = (tap){min_i64(low + 1, axis->length - 1) * axis->stride, place - (double)low};
}

/* Samples first to first + count - 1 of a box, whose bins follow each other with per_bin samples each. */
typedef struct sample_block {
    const tap *taps;
    void *terms; /* room for a number for each tap */
    int64_t first, count, per_bin;
} sample_block;

static void pool_block(const roi_attrs *attrs, const sample_block *block, clika_dtype dtype, const void *plane,
                       void *bins)
{
    /* ONNX takes the largest weighted corner, not the largest interpolated sample. */
    int64_t terms_per_sample = attrs->takes_max ? SAMPLE_TAPS : 1;
    blend_taps(dtype, block->terms, block->count * terms_per_sample, plane, block->taps,
               SAMPLE_TAPS / terms_per_sample);
    double share = 1 / (double)block->per_bin;
    int64_t next = 0;
    int64_t done = block->first % block->per_bin;
    for (int64_t bin = block->first / block->per_bin, left = block->count; left > 0; bin++, done = 0) {
        int64_t samples = min_i64(left, block->per_bin - done);
        int64_t end = next + samples * terms_per_sample;
        double result = attrs->takes_max && !done ? -INFINITY : load_real(dtype, bins, bin);
        for (; attrs->takes_max && next < end; next++)
            result = fmax(result, load_real(dtype, block->terms, next));
        for (; next < end; next++)
            result += share * load_real(dtype, block->terms, next);
        store_real(dtype, bins, bin, result);
        left -= samples;
    }
}

/* Averages some channels of f32 together, so that each tap is read once for all of them. */
static void average_channels(const sample_block *block, const float *planes, int64_t area, float *bins,
                             int64_t bin_count)
{
    const float share = 1 / (float)block->per_bin;
    const tap *next = block->taps;
    int64_t done = block->first % block->per_bin;
    for (int64_t bin = block->first / block->per_bin, left = block->count; left > 0; bin++, done = 0) {
        int64_t samples = min_i64(left, block->per_bin - done);
        float sums[CHANNELS_TOGETHER] = {0};
        for (const tap *end = next + samples * SAMPLE_TAPS; next < end; next++) {
            for (int64_t channel = 0; next->offset != TAP_OUTSIDE && channel < CHANNELS_TOGETHER; channel++)
                sums[channel] += (float)next->weight * planes[channel * area + next->offset];
        }
        for (int64_t channel = 0; channel < CHANNELS_TOGETHER; channel++)
            bins[channel * bin_count + bin] += share * sums[channel];
        left -= samples;
    }
}

static void align_box(const kernel_call *call, int64_t box, tap *taps)
{
    const roi_attrs *attrs = call->attrs;
    const tensor *x = call->inputs[0];
    const tensor *y = call->outputs[0];
    sampled_axis across = sample_axis(call, box, 0);
    sampled_axis down = sample_axis(call, box, 1);
    int64_t bins = attrs->height * attrs->width;
    int64_t channels = x->shape[1];
    int64_t first_plane = picture_of(call, box) * channels;
    int64_t area = x->shape[2] * x->shape[3];
    int64_t grouped = x->dtype == CLIKA_F32 && !attrs->takes_max ? channels - channels % CHANNELS_TOGETHER : 0;
    memset(element_at(y, box * channels * bins), 0, (size_t)dtype_bytes(y->dtype, channels * bins));

    sample_block block = {taps, taps + BLOCK_TAPS, .per_bin = across.samples * down.samples};
    for (; block.first < bins * block.per_bin; block.first += BLOCK_SAMPLES) {
        block.count = min_i64(BLOCK_SAMPLES, bins * block.per_bin - block.first);
        for (int64_t i = 0; i < block.count; i++) {
            int64_t bin = (block.first + i) / block.per_bin;
            int64_t sample = (block.first + i) % block.per_bin;
            tap pair[2];
            find_axis_taps(&down, bin / attrs->width, sample / across.samples, taps + i * SAMPLE_TAPS);
            find_axis_taps(&across, bin % attrs->width, sample % across.samples, pair);
            multiply_taps(taps + i * SAMPLE_TAPS, 2, pair, 2);
        }
        for (int64_t channel = 0; channel < grouped; channel += CHANNELS_TOGETHER)
            average_channels(&block, element_at(x, (first_plane + channel) * area), area,
                             element_at(y, (box * channels + channel) * bins), bins);
        for (int64_t channel = grouped; channel < channels; channel++)
            pool_block(attrs, &block, x->dtype, element_at(x, (first_plane + channel) * area),
                       element_at(y, (box * channels + channel) * bins));
    }
}

static void roi_align_task(void *context, int64_t begin, int64_t end, int32_t worker)
{
    for (int64_t box = begin; box < end; box++)
        align_box(context, box, worker_scratch(context, worker));
}

static clika_status roi_align_run(kernel_call *call)
{
    for (int64_t box = 0; box < call->inputs[1]->shape[0]; box++) {
        if (max_i64(sample_axis(call, box, 0).samples, sample_axis(call, box, 1).samples) > MAX_AXIS_SAMPLES)
            return kernel_error(call, "box %" PRId64 " needs more than %d samples along a bin", box, MAX_AXIS_SAMPLES);
    }
    return pool_boxes(call, roi_align_task);
}

static scratch_need roi_align_scratch(const kernel_site *site)
{
    (void)site;
    return (scratch_need){.per_worker = extent_of((sizeof(tap) + sizeof(double)) * BLOCK_TAPS)};
}

/* ---- MaxRoiPool ---- */

static index_range bin_range(const kernel_call *call, int64_t box, int64_t side, int64_t bin)
{
    const roi_attrs *attrs = call->attrs;
    int64_t start = floor_to_index(round(box_edge(call, box, side)));
    int64_t size = max_i64(floor_to_index(round(box_edge(call, box, side + 2))) - start + 1, 1);
    float bin_size = (float)size / (float)(side ? attrs->height : attrs->width);
    int64_t length = call->inputs[0]->shape[3 - side];
    return (index_range){clamp_i64(start + floor_to_index((float)bin * bin_size), 0, length),
                         clamp_i64(start - floor_to_index((float)(bin + 1) * -bin_size), 0, length)};
}

static double largest_within(const tensor *x, int64_t plane, index_range rows, index_range columns)
{
    if (rows.begin >= rows.end || columns.begin >= columns.end)
        return 0;
    double largest = -INFINITY;
    for (int64_t row = rows.begin; row < rows.end; row++) {
        int64_t start = (plane * x->shape[2] + row) * x->shape[3];
        for (int64_t i = start + columns.begin; i < start + columns.end; i++) {
            double number = float_at(x, i);
            largest = number > largest ? number : largest;
        }
    }
    return largest;
}

static void max_roi_pool_task(void *context, int64_t begin, int64_t end, int32_t worker)
{
    (void)worker;
    const kernel_call *call = context;
    const tensor *y = call->outputs[0];
    int64_t channels = y->shape[1];
    int64_t bins = y->shape[2] * y->shape[3];
    for (int64_t box = begin; box < end; box++) {
        int64_t first_plane = picture_of(call, box) * channels;
        for (int64_t bin = 0; bin < bins; bin++) {
            index_range rows = bin_range(call, box, 1, bin / y->shape[3]);
            index_range columns = bin_range(call, box, 0, bin % y->shape[3]);
            for (int64_t channel = 0; channel < channels; channel++)
                set_float_at(y, (box * channels + channel) * bins + bin,
                             largest_within(call->inputs[0], first_plane + channel, rows, columns));
        }
    }
}

static clika_status max_roi_pool_run(kernel_call *call)
{
    return pool_boxes(call, max_roi_pool_task);
}

/* ---- NonMaxSuppression ---- */

typedef struct rectangle {
    float low[2], high[2];
} rectangle;

static rectangle rectangle_of(const float *box, bool centred)
{
    rectangle result;
    for (int side = 0; side < 2; side++) {
        result.low[side] = centred ? box[side] - box[side + 2] / 2 : fminf(box[side], box[side + 2]);
        result.high[side] = centred ? box[side] + box[side + 2] / 2 : fmaxf(box[side], box[side + 2]);
    }
    return result;
}

static float area(const rectangle *box)
{
    return (box->high[0] - box->low[0]) * (box->high[1] - box->low[1]);
}

static bool overlaps(const rectangle *a, const rectangle *b, float threshold)
{
    rectangle both;
    for (int side = 0; side < 2; side++) {
        both.low[side] = a->low[side] > b->low[side] ? a->low[side] : b->low[side];
        both.high[side] = a->high[side] < b->high[side] ? a->high[side] : b->high[side];
        if (both.high[side] <= both.low[side])
            return false;
    }
    return area(&both) / (area(a) + area(b) - area(&both)) > threshold;
}

/* A heap of one class's boxes above the score threshold, with the best first, and the earliest among equals. */
static ranking rank_candidates(const kernel_call *call, const float *scores, int64_t count)
{
    const tensor *threshold = kernel_input(call, NMS_SCORE_THRESHOLD);
    float lowest = threshold ? *(const float *)threshold->data : 0;
    ranking heap = {call->scratch};
    for (int64_t i = 0; i < count; i++) {
        if (threshold && !(scores[i] > lowest))
            continue;
        heap.items[heap.count].index = -i;
        make_sort_keys(CLIKA_F32, &scores[i], 1, 1, &heap.items[heap.count++].key);
    }
    ranking_make_heap(&heap);
    return heap;
}

static int64_t take_best(ranking *heap)
{
    int64_t best = -heap->items[0].index;
    if (--heap->count > 0)
        ranking_replace_last(heap, heap->items[heap->count]);
    return best;
}

static clika_status suppression_run(kernel_call *call)
{
    const tensor *scores = call->inputs[NMS_SCORES];
    const tensor *overlap = kernel_input(call, NMS_OVERLAP_THRESHOLD);
    bool centred = ((const suppression_attrs *)call->attrs)->centred_boxes;
    float threshold = overlap ? *(const float *)overlap->data : 0;
    int64_t limit = tensor_integer(call->inputs[NMS_LIMIT], 0);
    int64_t classes = scores->shape[1];
    int64_t count = scores->shape[2];
    rectangle *kept = (rectangle *)((ranked *)call->scratch + count);
    int64_t(*chosen)[3] = call->outputs[0]->data;
    int64_t total = 0;
    for (int64_t line = 0; line < scores->shape[0] * classes; line++) {
        const float *boxes = (const float *)call->inputs[NMS_BOXES]->data + line / classes * count * 4;
        ranking heap = rank_candidates(call, (const float *)scores->data + line * count, count);
        for (int64_t kept_count = 0; heap.count > 0 && kept_count < limit;) {
            int64_t best = take_best(&heap);
            kept[kept_count] = rectangle_of(boxes + best * 4, centred);
            int64_t clear = 0;
            while (clear < kept_count && !overlaps(&kept[clear], &kept[kept_count], threshold))
                clear++;
            if (clear < kept_count)
                continue;
            kept_count++;
            chosen[total][0] = line / classes;
            chosen[total][1] = line % classes;
            chosen[total++][2] = best;
        }
    }
    call->outputs[0]->shape[0] = total;
    return CLIKA_OK;
}

static scratch_need suppression_scratch(const kernel_site *site)
{
    return (scratch_need){extent_times(site->inputs[NMS_SCORES]->shape[2], sizeof(ranked) + sizeof(rectangle))};
}

const op_kernel detection_kernels[] = {
    {"MaxRoiPool", max_roi_pool_run},
    {"NonMaxSuppression", suppression_run, suppression_scratch},
    {"RoiAlign", roi_align_run, roi_align_scratch},
    {0},
};
