#include "spec/operators/sampling.h"

#include <math.h>

#include "kernels/elements/reals.h"
#include "kernels/kernel_set.h"
#include "kernels/products/gemm.h"
#include "kernels/routines/sampling_routines.h"
#include "kernels/windows/taps.h"
#include "spec/types/coordinates.h"

/* Positions are sampled in blocks, whose taps are found once for all channels. */
enum { BLOCK = 64 };

typedef struct block_range {
    int64_t item; /* of the batch */
    int64_t first, count;
} block_range;

static block_range block_at(int64_t index, int64_t positions)
{
    int64_t blocks = ceil_div(positions, BLOCK);
    int64_t first = index % blocks * BLOCK;
    return (block_range){index / blocks, first, min_i64(BLOCK, positions - first)};
}

/* The element that an index stands for, or TAP_OUTSIDE. */
static int64_t padded_index(const grid_attrs *attrs, int64_t index, int64_t length)
{
    if (index >= 0 && index < length)
        return index;
    if (attrs->padding == GRID_ZEROS || length == 0)
        return TAP_OUTSIDE;
    if (attrs->padding == GRID_BORDER || length == 1)
        return clamp_i64(index, 0, length - 1);
    /* The mirror stands on the outer elements' centres when corners are aligned, and otherwise on their edges. */
    int64_t period = 2 * (length - attrs->align_corners);
    int64_t phase = index - floor_div(index, period) * period;
    return phase < length ? phase : period - phase - !attrs->align_corners;
}

static int64_t taps_per_sample(interpolation mode, int32_t rank)
{
    int64_t count = 1;
    for (int32_t axis = 2; axis < rank; axis++)
        count *= interpolation_width(mode);
    return count;
}

/* The taps of one sample within a channel of x. place has a coordinate for each axis after the channels. */
static void find_taps(const grid_attrs *attrs, const tensor *x, const double *place, double weight, tap *taps)
{
    const double cubic_coefficient = -0.75;
    int64_t width = interpolation_width(attrs->mode);
    int64_t count = 1;
    int64_t stride = 1;
    taps[0] = (tap){0, weight};
    for (int32_t axis = x->rank - 1; axis >= 2; stride *= x->shape[axis--]) {
        double coordinate = place[axis - 2];
        if (attrs->mode == INTERPOLATION_NEAREST)
            coordinate = nearbyintf((float)coordinate);
        int64_t below = floor_to_index(coordinate);
        double fraction = fabs(coordinate - (double)below) < 1 ? coordinate - (double)below : 0;
        tap factors[4];
        for (int64_t k = 0, step = -(width - 1) / 2; k < width; k++, step++) {
            int64_t index = padded_index(attrs, below + step, x->shape[axis]);
            double distance = (double)step - fraction;
            factors[k].offset = index == TAP_OUTSIDE ? TAP_OUTSIDE : index * stride;
            factors[k].weight = attrs->mode == INTERPOLATION_CUBIC ? cubic_weight(distance, cubic_coefficient)
                                                                   : linear_weight(distance);
        }
        count = multiply_taps(taps, count, factors, width);
    }
}

/* ---- GridSample ---- */

static void grid_sample_task(void *context, int64_t begin, int64_t end, int32_t worker)
{
    const kernel_call *call = context;
    const grid_attrs *attrs = call->attrs;
    const tensor *x = call->inputs[0];
    const tensor *grid = call->inputs[1];
    const tensor *y = call->outputs[0];
    int32_t axes = x->rank - 2;
    int64_t plane = shape_product(x->shape, 2, x->rank);
    int64_t positions = shape_product(y->shape, 2, y->rank);
    int64_t group = taps_per_sample(attrs->mode, x->rank);
    tap *taps = worker_scratch(call, worker);
    for (int64_t index = begin; index < end; index++) {
        block_range block = block_at(index, positions);
        for (int64_t i = 0; i < block.count; i++) {
            double place[MAX_WINDOW_RANK] = {0};
            int64_t last = (block.item * positions + block.first + i + 1) * axes - 1;
            for (int32_t axis = 0; axis < axes; axis++) {
                double share = (float_at(grid, last - axis) + 1) / 2;
                double length = (double)x->shape[axis + 2];
                place[axis] = attrs->align_corners ? share * (length - 1) : share * length - 0.5;
            }
            find_taps(attrs, x, place, 1, taps + i * group);
        }
        for (int64_t channel = block.item * x->shape[1]; channel < (block.item + 1) * x->shape[1]; channel++)
            blend_taps(x->dtype, element_at(y, channel * positions + block.first), block.count,
                       element_at(x, channel * plane), taps, group);
    }
}

static bool samples_pictures(const kernel_call *call)
{
    const grid_attrs *attrs = call->attrs;
    const tensor *x = call->inputs[0];
    return x->dtype == CLIKA_F32 && call->inputs[1]->dtype == CLIKA_F32 && x->rank == 4 &&
           attrs->mode == INTERPOLATION_LINEAR && attrs->padding != GRID_REFLECTION && tensor_count(x) > 0 &&
           max_i64(x->shape[2], x->shape[3]) <= MAX_SAMPLED_SIDE;
}

static void picture_task(void *context, int64_t begin, int64_t end, int32_t worker)
{
    (void)worker;
    const kernel_call *call = context;
    const grid_attrs *attrs = call->attrs;
    const tensor *x = call->inputs[0];
    int64_t positions = shape_product(call->outputs[0]->shape, 2, x->rank);
    int64_t blocks = ceil_div(positions, MAX_PICTURE_SAMPLES);
    for (int64_t index = begin; index < end; index++) {
        int64_t item = index / blocks;
        int64_t first = index % blocks * MAX_PICTURE_SAMPLES;
        call->kernels->sampling->sample_picture(&(picture_samples){
            .grid = kernel_floats(call, 1) + 2 * (item * positions + first),
            .source = element_at(x, item * shape_product(x->shape, 1, x->rank)),
            .target = element_at(call->outputs[0], item * x->shape[1] * positions + first),
            .count = min_i64(MAX_PICTURE_SAMPLES, positions - first),
            .channels = x->shape[1],
            .target_stride = positions,
            .height = (int32_t)x->shape[2],
            .width = (int32_t)x->shape[3],
            .align_corners = attrs->align_corners,
            .repeats_border = attrs->padding == GRID_BORDER,
        });
    }
}

static clika_status grid_sample_run(kernel_call *call)
{
    enum { SAMPLE_COST = 5 };
    const tensor *y = call->outputs[0];
    if (samples_pictures(call)) {
        parallel_for(call, y->shape[0] * ceil_div(y->shape[2] * y->shape[3], MAX_PICTURE_SAMPLES),
                     (y->shape[1] + 1) * MAX_PICTURE_SAMPLES * SAMPLE_COST, picture_task, call);
        return CLIKA_OK;
    }
    int64_t blocks = y->shape[0] * ceil_div(shape_product(y->shape, 2, y->rank), BLOCK);
    int64_t group = taps_per_sample(((const grid_attrs *)call->attrs)->mode, y->rank);
    parallel_for(call, blocks, saturating_mul(BLOCK * group, y->shape[1] + 10), grid_sample_task, call);
    return CLIKA_OK;
}

static scratch_need grid_sample_scratch(const kernel_site *site)
{
    int64_t group = taps_per_sample(((const grid_attrs *)site->attrs)->mode, site->inputs[0]->rank);
    return (scratch_need){.per_worker = extent_of(BLOCK * group * (int64_t)sizeof(tap))};
}

/* ---- AffineGrid ---- */

/* From -1 to 1 along an axis. */
static double normalized(const grid_attrs *attrs, int64_t position, int64_t length)
{
    if (attrs->align_corners)
        return length > 1 ? 2 * (double)position / (double)(length - 1) - 1 : -1;
    return (2 * (double)position + 1) / (double)length - 1;
}

static void affine_grid_task(void *context, int64_t begin, int64_t end, int32_t worker)
{
    (void)worker;
    const kernel_call *call = context;
    const tensor *theta = call->inputs[0];
    const tensor *y = call->outputs[0];
    int32_t axes = y->rank - 2;
    clika_coordinates position = coordinates_at(axes + 1, y->shape, begin);
    for (int64_t i = begin; i < end; i++, coordinates_next(&position, y->shape)) {
        double place[4] = {1, 1, 1, 1};
        for (int32_t k = 0; k < axes; k++)
            place[k] = normalized(call->attrs, position.at[axes - k], y->shape[axes - k]);
        for (int32_t row = 0; row < axes; row++) {
            double sum = 0;
            for (int32_t k = 0; k <= axes; k++)
                sum += place[k] * float_at(theta, (position.at[0] * axes + row) * (axes + 1) + k);
            set_float_at(y, i * axes + row, sum);
        }
    }
}

static clika_status affine_grid_run(kernel_call *call)
{
    enum { POSITION_COST = 30 };
    const tensor *y = call->outputs[0];
    parallel_for(call, shape_product(y->shape, 0, y->rank - 1), POSITION_COST, affine_grid_task, call);
    return CLIKA_OK;
}

/* ---- DeformConv: a block's samples are the columns of a matrix product ---- */

typedef struct deform_job {
    const kernel_call *call;
    window geometry;
    int64_t kernel_size;
} deform_job;

/* The taps that one element of the kernel reads for a block. source counts those elements over batch and groups. */
static void find_deformed_taps(const deform_job *job, block_range block, int64_t source, tap *taps)
{
    static const grid_attrs linear = {INTERPOLATION_LINEAR, GRID_ZEROS};
    const kernel_call *call = job->call;
    const tensor *x = call->inputs[0];
    const tensor *offsets = call->inputs[DEFORM_OFFSETS];
    const tensor *mask = kernel_input(call, DEFORM_MASK);
    int32_t axes = job->geometry.rank;
    int64_t positions = job->geometry.position_count;
    clika_coordinates element =
        coordinates_at(axes, call->inputs[DEFORM_WEIGHTS]->shape + 2, source % job->kernel_size);
    clika_coordinates position = coordinates_at(axes, call->outputs[0]->shape + 2, block.first);
    for (int64_t i = block.first; i < block.first + block.count; i++, taps += (int64_t)1 << axes) {
        double place[MAX_WINDOW_RANK] = {0};
        for (int32_t axis = 0; axis < axes; axis++)
            place[axis] = (double)element_under(&job->geometry.axes[axis], position.at[axis], element.at[axis]) +
                          load_real(x->dtype, offsets->data, (source * axes + axis) * positions + i);
        find_taps(&linear, x, place, mask ? load_real(x->dtype, mask->data, source * positions + i) : 1, taps);
        coordinates_next(&position, call->outputs[0]->shape + 2);
    }
}

static void sample_columns(const deform_job *job, block_range block, tap *taps, const tensor *columns)
{
    const tensor *x = job->call->inputs[0];
    int64_t groups = ((const deform_conv_attrs *)job->call->attrs)->offset_groups;
    int64_t channels = x->shape[1] / groups;
    for (int64_t group = 0; group < groups; group++) {
        for (int64_t k = 0; k < job->kernel_size; k++) {
            find_deformed_taps(job, block, (block.item * groups + group) * job->kernel_size + k, taps);
            for (int64_t channel = group * channels; channel < (group + 1) * channels; channel++)
                blend_taps(x->dtype, element_at(columns, (channel * job->kernel_size + k) * BLOCK), block.count,
                           element_at(x, (block.item * x->shape[1] + channel) * job->geometry.element_count), taps,
                           (int64_t)1 << job->geometry.rank);
        }
    }
}

static void multiply_columns(const deform_job *job, block_range block, const tensor *columns, void *scratch)
{
    const kernel_call *call = job->call;
    const tensor *weights = call->inputs[DEFORM_WEIGHTS];
    const tensor *bias = kernel_input(call, DEFORM_BIAS);
    const tensor *y = call->outputs[0];
    int64_t groups = ((const deform_conv_attrs *)call->attrs)->groups;
    int64_t positions = job->geometry.position_count;
    int64_t start = block.item * y->shape[1] * positions + block.first;
    for (int64_t channel = 0; bias && channel < y->shape[1]; channel++) {
        for (int64_t i = 0; i < block.count; i++)
            set_float_at(y, start + channel * positions + i, load_real(y->dtype, bias->data, channel));
    }
    gemm_problem product = {
        y->dtype,   y->shape[1] / groups, block.count, weights->shape[1] * job->kernel_size, .c_stride = positions,
        .alpha = 1, .beta = bias != NULL};
    for (int64_t group = 0; group < groups; group++) {
        product.a = row_major(element_at(weights, group * product.rows * product.depth), product.depth);
        product.b = row_major(element_at(columns, group * product.depth * BLOCK), BLOCK);
        product.c = element_at(y, start + group * product.rows * positions);
        gemm_serial(call->kernels, &product, scratch);
    }
}

static void deform_conv_task(void *context, int64_t begin, int64_t end, int32_t worker)
{
    const deform_job *job = context;
    char *scratch = worker_scratch(job->call, worker);
    tap *taps = (tap *)(scratch + GEMM_SCRATCH_BYTES);
    tensor columns = {job->call->inputs[0]->dtype, .data = taps + ((int64_t)BLOCK << job->geometry.rank)};
    for (int64_t index = begin; index < end; index++) {
        block_range block = block_at(index, job->geometry.position_count);
        sample_columns(job, block, taps, &columns);
        multiply_columns(job, block, &columns, scratch);
    }
}

static clika_status deform_conv_run(kernel_call *call)
{
    const tensor *weights = call->inputs[DEFORM_WEIGHTS];
    const window_attrs *attrs = &((const deform_conv_attrs *)call->attrs)->window;
    deform_job job = {call, window_of(attrs, call->inputs[0], call->outputs[0], weights->shape + 2),
                      shape_product(weights->shape, 2, weights->rank)};
    int64_t blocks = job.geometry.batch * ceil_div(job.geometry.position_count, BLOCK);
    parallel_for(call, blocks, tensor_count(weights) * BLOCK, deform_conv_task, &job);
    kernel_report(call, "sampled columns",
                  2 * (double)tensor_count(weights) * (double)(job.geometry.batch * job.geometry.position_count));
    return CLIKA_OK;
}

static scratch_need deform_conv_scratch(const kernel_site *site)
{
    const tensor_type *x = site->inputs[0];
    extent rows = extent_mul(x->shape[1], extent_product(site->inputs[DEFORM_WEIGHTS]->shape, 2, x->rank));
    int64_t tap_bytes = BLOCK * taps_per_sample(INTERPOLATION_LINEAR, x->rank) * (int64_t)sizeof(tap);
    extent column_bytes = extent_times(rows, BLOCK * (int64_t)dtype_size(x->dtype));
    return (scratch_need){.per_worker = extent_plus(column_bytes, GEMM_SCRATCH_BYTES + tap_bytes)};
}

const op_kernel sampling_kernels[] = {
    {"AffineGrid", affine_grid_run},
    {"DeformConv", deform_conv_run, deform_conv_scratch, .load = gemm_load},
    {"GridSample", grid_sample_run, grid_sample_scratch},
    {0},
};
