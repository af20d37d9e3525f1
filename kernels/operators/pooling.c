#include "spec/operators/pooling.h"

#include <inttypes.h>
#include <math.h>

#include "kernels/kernel_set.h"
#include "kernels/movement/strided_copy.h"
#include "kernels/routines/sampling_routines.h"
#include "kernels/windows/channels_last.h"
#include "kernels/windows/planar_pool.h"
#include "spec/types/coordinates.h"

typedef struct pool_job {
    const pool_attrs *attrs;
    window geometry;
    const tensor *x;
    tensor *y, *indices;
    int64_t element_strides[MAX_WINDOW_RANK];
} pool_job;

/* The taps of one position that are on elements. */
typedef struct patch {
    int64_t first; /* element, within the channel */
    int64_t counts[MAX_WINDOW_RANK], steps[MAX_WINDOW_RANK];
    int64_t size;
    double divisor;
} patch;

static patch patch_at(const pool_job *job, const clika_coordinates *position)
{
    patch result = {.size = 1, .divisor = 1};
    for (int32_t i = 0; i < position->size; i++) {
        const window_axis *axis = &job->geometry.axes[i];
        index_range taps = taps_inside(axis, position->at[i]);
        result.counts[i] = taps.end - taps.begin;
        result.size *= result.counts[i];
        result.divisor *= (double)averaged_taps(axis, position->at[i], job->attrs->averaged);
        if (result.counts[i] > 0)
            result.first += element_under(axis, position->at[i], taps.begin) * job->element_strides[i];
        if (result.counts[i] > 1)
            result.steps[i] = axis->dilation * job->element_strides[i];
    }
    return result;
}

static double number_at(const tensor *x, int64_t index)
{
    return x->dtype == CLIKA_F32 ? ((const float *)x->data)[index] : tensor_number(x, index);
}

static int64_t reported_index(const pool_job *job, int64_t channel, int64_t element)
{
    int64_t index = element;
    if (job->attrs->column_major) {
        clika_coordinates at = coordinates_at(job->geometry.rank, job->x->shape + 2, element);
        index = 0;
        for (int32_t i = at.size - 1; i >= 0; i--)
            index = index * job->geometry.axes[i].elements + at.at[i];
    }
    return channel * job->geometry.element_count + index;
}

static void pool_position(const pool_job *job, int64_t channel, const patch *seen, int64_t output)
{
    pool_kind kind = job->attrs->kind;
    double result = kind == POOL_MAX ? -INFINITY : 0;
    int64_t largest = seen->first;
    clika_coordinates at = {.size = job->geometry.rank};
    for (int64_t i = 0; i < seen->size; i++, coordinates_next(&at, seen->counts)) {
        int64_t element = seen->first + coordinates_offset(&at, seen->steps);
        double number = number_at(job->x, channel * job->geometry.element_count + element);
        if (kind != POOL_MAX) {
            result += kind == POOL_LP ? pow(fabs(number), job->attrs->power) : number;
        } else if (number > result) {
            result = number;
            largest = element;
        }
    }
    if (kind == POOL_AVERAGE)
        result /= fmax(seen->divisor, 1);
    else if (kind == POOL_LP)
        result = pow(result, 1.0 / job->attrs->power);
    element_set_number(job->y->dtype, job->y->data, output, result);
    if (job->indices)
        ((int64_t *)job->indices->data)[output] = seen->size ? reported_index(job, channel, largest) : -1;
}

static void pool_task(void *context, int64_t begin, int64_t end, int32_t worker)
{
    (void)worker;
    const pool_job *job = context;
    for (int64_t channel = begin; channel < end; channel++) {
        clika_coordinates position = {.size = job->geometry.rank};
        int64_t output = channel * job->geometry.position_count;
        do {
            patch seen = patch_at(job, &position);
            pool_position(job, channel, &seen, output++);
        } while (coordinates_next(&position, job->y->shape + 2));
    }
}

/* ---- The f32 maximum and average ---- */

typedef struct planar_job {
    const kernel_call *call;
    planar_pool pool;
} planar_job;

static void planar_task(void *context, int64_t begin, int64_t end, int32_t worker)
{
    const planar_job *job = context;
    job->call->kernels->sampling->pool_planes(&job->pool, begin, end, worker_scratch(job->call, worker));
}

static window_axis axis_from_end(const window *geometry, int32_t place)
{
    return place <= geometry->rank ? geometry->axes[geometry->rank - place] : (window_axis){1, 1, 1, 1, 1};
}

static bool has_vector_loop(const pool_job *job)
{
    window_axis width = axis_from_end(&job->geometry, 1);
    return job->x->dtype == CLIKA_F32 && job->attrs->kind != POOL_LP && !job->indices && job->geometry.rank <= 3 &&
           saturating_mul(width.taps - 1, width.dilation) < MAX_POOLED_SPAN;
}

static void run_vector_loop(const kernel_call *call, const pool_job *job)
{
    enum { ROW_COST = 40 };
    planar_pool pool = {job->x->data,
                        job->y->data,
                        axis_from_end(&job->geometry, 3),
                        axis_from_end(&job->geometry, 2),
                        axis_from_end(&job->geometry, 1),
                        job->attrs->kind == POOL_MAX,
                        job->attrs->averaged};
    parallel_for(call, shape_product(job->x->shape, 0, 2) * pool.depth.positions,
                 pool.height.positions * (ROW_COST + pool.width.elements), planar_task, &(planar_job){call, pool});
}

/* ---- The operators ---- */

static clika_status pool_run(kernel_call *call)
{
    enum { POSITION_COST = 100 };
    const pool_attrs *attrs = call->attrs;
    const tensor *x = call->inputs[0];
    tensor *y = call->outputs[0];
    pool_job job = {attrs, window_of(&attrs->window, x, y, NULL), x, y, kernel_output(call, 1)};
    shape_strides(job.geometry.rank, x->shape + 2, job.element_strides);
    if (has_vector_loop(&job))
        run_vector_loop(call, &job);
    else
        parallel_for(call, x->shape[0] * x->shape[1], job.geometry.position_count * POSITION_COST, pool_task, &job);
    return CLIKA_OK;
}

static scratch_need pool_scratch(const kernel_site *site)
{
    (void)site;
    return (scratch_need){.per_worker = extent_of(POOL_SCRATCH_BYTES)};
}

/* Indices count through the whole output, whether the window or output_shape gave its shape. */
static clika_status max_unpool_run(kernel_call *call)
{
    const tensor *x = call->inputs[0];
    const int64_t *indices = call->inputs[1]->data;
    tensor *y = call->outputs[0];
    size_t size = dtype_size(x->dtype);
    int64_t count = tensor_count(x);
    int64_t room = tensor_count(y);
    memset(y->data, 0, tensor_bytes(y));
    for (int64_t i = 0; i < count; i++) {
        if (indices[i] < 0 || indices[i] >= room)
            return kernel_error(call, "index %" PRId64 " is outside the output", indices[i]);
        copy_element((char *)y->data + (size_t)indices[i] * size, element_at(x, i), size);
    }
    return CLIKA_OK;
}

const op_kernel pooling_kernels[] = {
    {"AveragePool", pool_run, pool_scratch}, {"LpPool", pool_run},
    {"MaxPool", pool_run, pool_scratch},     {"MaxUnpool", max_unpool_run},
    {"clika.Pool", channels_last_pool_run},  {0},
};
