#include "spec/operators/pooling.h"

#include <inttypes.h>
#include <math.h>

#include "kernels/kernel_set.h"
#include "kernels/movement/strided_copy.h"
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
    clika_coordinates tap = {.size = job->geometry.rank};
    for (int64_t i = 0; i < seen->size; i++, coordinates_next(&tap, seen->counts)) {
        int64_t element = seen->first + coordinates_offset(&tap, seen->steps);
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

/* ---- The f32 maximum and average, a row of positions at a time ---- */

static inline void pool_taps(pool_kind kind, float *restrict row, const float *taps, int64_t count, int64_t stride)
{
    for (int64_t i = 0; kind == POOL_MAX && i < count; i++)
        row[i] = taps[i * stride] > row[i] ? taps[i * stride] : row[i];
    for (int64_t i = 0; kind != POOL_MAX && i < count; i++)
        row[i] += taps[i * stride];
}

static void pool_line(pool_kind kind, const window_axis *axis, float *row, const float *line)
{
    for (int64_t tap = 0; tap < axis->taps; tap++) {
        int64_t start = element_under(axis, 0, tap);
        index_range inside = steps_within(start, axis->stride, axis->positions, 0, axis->elements);
        if (inside.begin == inside.end)
            continue;
        const float *taps = line + (start + inside.begin * axis->stride);
        /* The common strides are constants, so that their loops vectorize. */
        if (axis->stride == 1)
            pool_taps(kind, row + inside.begin, taps, inside.end - inside.begin, 1);
        else if (axis->stride == 2)
            pool_taps(kind, row + inside.begin, taps, inside.end - inside.begin, 2);
        else
            pool_taps(kind, row + inside.begin, taps, inside.end - inside.begin, axis->stride);
    }
}

/* lines is the patch over every axis but the last. */
static void pool_row(const pool_job *job, const patch *lines, const float *channel, float *row)
{
    pool_kind kind = job->attrs->kind;
    const window_axis *axis = &job->geometry.axes[job->geometry.rank - 1];
    for (int64_t i = 0; i < axis->positions; i++)
        row[i] = kind == POOL_MAX ? -INFINITY : 0;
    clika_coordinates tap = {.size = job->geometry.rank - 1};
    for (int64_t i = 0; i < lines->size; i++, coordinates_next(&tap, lines->counts))
        pool_line(kind, axis, row, channel + lines->first + coordinates_offset(&tap, lines->steps));
    for (int64_t i = 0; kind == POOL_AVERAGE && i < axis->positions; i++) {
        double divisor = lines->divisor * (double)averaged_taps(axis, i, job->attrs->averaged);
        row[i] /= divisor > 0 ? (float)divisor : 1;
    }
}

static void pool_rows_task(void *context, int64_t begin, int64_t end, int32_t worker)
{
    (void)worker;
    const pool_job *job = context;
    float *row = (float *)job->y->data + begin * job->geometry.position_count;
    for (int64_t channel = begin; channel < end; channel++) {
        clika_coordinates position = {.size = job->geometry.rank - 1};
        do {
            patch lines = patch_at(job, &position);
            pool_row(job, &lines, (const float *)job->x->data + channel * job->geometry.element_count, row);
            row += job->y->shape[job->y->rank - 1];
        } while (coordinates_next(&position, job->y->shape + 2));
    }
}

/* ---- The operators ---- */

static clika_status pool_run(kernel_call *call)
{
    enum { POSITION_COST = 100, ROW_POSITION_COST = 10 };
    const pool_attrs *attrs = call->attrs;
    const tensor *x = call->inputs[0];
    tensor *y = call->outputs[0];
    pool_job job = {attrs, window_of(&attrs->window, x, y, NULL), x, y, kernel_output(call, 1)};
    shape_strides(job.geometry.rank, x->shape + 2, job.element_strides);
    /* Rows visit every tap, even of a window that is mostly padding. */
    const window_axis *last = &job.geometry.axes[job.geometry.rank - 1];
    bool by_rows = x->dtype == CLIKA_F32 && attrs->kind != POOL_LP && !job.indices && last->taps <= last->elements;
    if (by_rows && call->kernels->traits.tuned && run_planar_pool(call, &job.geometry))
        return CLIKA_OK;
    int64_t cost = job.geometry.position_count * (by_rows ? ROW_POSITION_COST : POSITION_COST);
    parallel_for(call, x->shape[0] * x->shape[1], cost, by_rows ? pool_rows_task : pool_task, &job);
    return CLIKA_OK;
}

static scratch_need pool_scratch(const kernel_site *site)
{
    (void)site;
    return (scratch_need){.per_worker = extent_of(PLANAR_POOL_SCRATCH_BYTES)};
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
