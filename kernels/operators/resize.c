/* Resize works row by row. It blends the input's rows along the outer axes, and then resamples that one row. */
#include "spec/operators/resize.h"

#include "kernels/kernel_set.h"
#include "kernels/movement/strided_copy.h"
#include "kernels/routines/sampling_routines.h"
#include "kernels/windows/resize_tables.h"
#include "spec/types/coordinates.h"

/* The most that a worker blends at once. Longer rows are made pixel by pixel. */
enum { MAX_BLENDED_BYTES = 1 << 20, MAX_LISTED_ROWS = 64 };

/* A row is the last axis, or the last two when the last is left as it is: then its elements move together as a pixel.
 */
typedef struct resize_job {
    const kernel_call *call;
    const tensor *x, *y;
    resize_table tables[CLIKA_MAX_RANK];
    int32_t row_axis;
    int64_t pixel; /* elements */
    size_t element_size;
    const void *extrapolated; /* one element */
    bool blends_rows;         /* an outer axis is resized too */
    int64_t row_group;        /* the input's rows under one of the output */
    row_taps along_row;       /* for single floats; offsets is NULL where they do not serve */
} resize_job;

static const tap *taps_at(const resize_job *job, int32_t axis, int64_t position)
{
    return job->tables[axis].taps + position * job->tables[axis].group;
}

/* Where the row's first tap reads, or TAP_OUTSIDE. */
static int64_t source_row(const resize_job *job, const clika_coordinates *row)
{
    int64_t offset = 0;
    for (int32_t axis = 0; axis < job->row_axis; axis++) {
        int64_t part = taps_at(job, axis, row->at[axis])->offset;
        if (part == TAP_OUTSIDE)
            return TAP_OUTSIDE;
        offset += part;
    }
    return offset;
}

static void extrapolate_row(const resize_job *job, char *target, bool whole)
{
    size_t pixel_bytes = (size_t)job->pixel * job->element_size;
    for (int64_t i = 0; i < job->y->shape[job->row_axis]; i++, target += pixel_bytes) {
        if (whole || taps_at(job, job->row_axis, i)->offset == TAP_OUTSIDE)
            fill_elements(NULL, target, job->extrapolated, job->element_size, job->pixel);
    }
}

/* ---- Nearest ---- */

static inline void pick_pixels(char *restrict target, const char *source, const tap *taps, int64_t count,
                               size_t element_size, size_t pixel_bytes)
{
    for (int64_t i = 0; i < count; i++, target += pixel_bytes) {
        if (taps[i].offset != TAP_OUTSIDE)
            copy_element(target, source + (size_t)taps[i].offset * element_size, pixel_bytes);
    }
}

static void pick_row(const resize_job *job, char *target, const char *source)
{
    const tap *taps = job->tables[job->row_axis].taps;
    int64_t count = job->y->shape[job->row_axis];
    if (job->along_row.offsets)
        job->call->kernels->sampling->resample_row((float *)target, (const float *)source, &job->along_row);
    else if (job->pixel == 1 && job->element_size == sizeof(float))
        pick_pixels(target, source, taps, count, sizeof(float), sizeof(float));
    else
        pick_pixels(target, source, taps, count, job->element_size, (size_t)job->pixel * job->element_size);
}

/* ---- Linear and cubic ---- */

/* Adds length elements of each of the input's rows under the taps of this axis and the later outer ones. */
static void add_source_rows(const resize_job *job, const clika_coordinates *row, int32_t axis, tap outer, void *sum,
                            int64_t length)
{
    if (axis == job->row_axis) {
        add_rows(job->x->dtype, sum, length, job->x->data, &outer, 1);
        return;
    }
    const tap *taps = taps_at(job, axis, row->at[axis]);
    for (int64_t k = 0; k < job->tables[axis].group; k++) {
        tap both = {outer.offset + taps[k].offset, outer.weight * taps[k].weight};
        add_source_rows(job, row, axis + 1, both, sum, length);
    }
}

static void resample_row(const resize_job *job, char *target, const void *source)
{
    const resize_table *table = &job->tables[job->row_axis];
    int64_t count = job->y->shape[job->row_axis];
    if (job->along_row.offsets) {
        job->call->kernels->sampling->resample_row((float *)target, source, &job->along_row);
        return;
    }
    if (job->pixel == 1) {
        blend_taps(job->x->dtype, target, count, source, table->taps, table->group);
        return;
    }
    if (job->x->dtype == CLIKA_F32) {
        job->call->kernels->sampling->blend_pixels((float *)target, count, job->pixel, source, table->taps,
                                                   table->group);
        return;
    }
    size_t pixel_bytes = (size_t)job->pixel * job->element_size;
    for (int64_t i = 0; i < count; i++, target += pixel_bytes) {
        memset(target, 0, pixel_bytes);
        add_rows(job->x->dtype, target, job->pixel, source, taps_at(job, job->row_axis, i), table->group);
    }
}

static void interpolate_pixels(const resize_job *job, const clika_coordinates *row, char *target)
{
    size_t pixel_bytes = (size_t)job->pixel * job->element_size;
    for (int64_t i = 0; i < job->y->shape[job->row_axis]; i++, target += pixel_bytes) {
        const tap *taps = taps_at(job, job->row_axis, i);
        memset(target, 0, pixel_bytes);
        for (int64_t k = 0; k < job->tables[job->row_axis].group && taps[k].offset != TAP_OUTSIDE; k++)
            add_source_rows(job, row, 0, taps[k], target, job->pixel);
    }
}

static void blend_float_rows(const resize_job *job, const clika_coordinates *row, float *blended, int64_t length)
{
    tap taps[MAX_LISTED_ROWS];
    int64_t count = 1;
    taps[0] = (tap){0, 1};
    for (int32_t axis = 0; axis < job->row_axis; axis++)
        count = multiply_taps(taps, count, taps_at(job, axis, row->at[axis]), job->tables[axis].group);
    job->call->kernels->sampling->blend_pixels(blended, 1, length, job->x->data, taps, count);
}

static void interpolate_row(const resize_job *job, const clika_coordinates *row, char *target, void *blended)
{
    int64_t length = job->x->shape[job->row_axis] * job->pixel;
    size_t bytes = (size_t)length * job->element_size;
    if (!job->blends_rows) {
        resample_row(job, target, element_at(job->x, source_row(job, row)));
    } else if (bytes > MAX_BLENDED_BYTES) {
        interpolate_pixels(job, row, target);
    } else if (job->x->dtype == CLIKA_F32 && job->row_group <= MAX_LISTED_ROWS) {
        blend_float_rows(job, row, blended, length);
        resample_row(job, target, blended);
    } else {
        memset(blended, 0, bytes);
        add_source_rows(job, row, 0, (tap){0, 1}, blended, length);
        resample_row(job, target, blended);
    }
}

/* ---- The operator ---- */

/* Nearest, for single floats: items are planes, so that a row costs only its own tap. */
static void pick_planes_task(void *context, int64_t begin, int64_t end, int32_t worker)
{
    (void)worker;
    const resize_job *job = context;
    const int32_t down = job->row_axis - 1;
    const int64_t height = job->y->shape[down];
    const tap *rows = job->tables[down].taps;
    float *target = (float *)job->y->data + begin * height * job->along_row.count;
    clika_coordinates plane = coordinates_at(down, job->y->shape, begin);
    for (int64_t i = begin; i < end; i++, coordinates_next(&plane, job->y->shape)) {
        const float *source = job->x->data;
        for (int32_t axis = 0; axis < down; axis++)
            source += taps_at(job, axis, plane.at[axis])->offset;
        job->call->kernels->sampling->pick_rows(target, source, rows, height, &job->along_row);
        target += height * job->along_row.count;
    }
}

static void resize_task(void *context, int64_t begin, int64_t end, int32_t worker)
{
    const resize_job *job = context;
    const resize_attrs *attrs = job->call->attrs;
    size_t row_bytes = (size_t)(job->y->shape[job->row_axis] * job->pixel) * job->element_size;
    char *target = (char *)job->y->data + (size_t)begin * row_bytes;
    clika_coordinates row = coordinates_at(job->row_axis, job->y->shape, begin);
    int64_t previous = TAP_OUTSIDE;
    for (int64_t i = begin; i < end; i++, target += row_bytes, coordinates_next(&row, job->y->shape)) {
        int64_t source = source_row(job, &row);
        if (source != TAP_OUTSIDE && attrs->mode != INTERPOLATION_NEAREST)
            interpolate_row(job, &row, target, worker_scratch(job->call, worker));
        else if (source != TAP_OUTSIDE && source == previous)
            memcpy(target, target - row_bytes, row_bytes);
        else if (source != TAP_OUTSIDE)
            pick_row(job, target, element_at(job->x, source));
        if (attrs->mapping == MAPPING_TF_CROP)
            extrapolate_row(job, target, source == TAP_OUTSIDE);
        previous = source;
    }
}

static clika_status resize_run(kernel_call *call)
{
    static const char *const methods[] = {"nearest", "linear", "cubic"};
    const resize_attrs *attrs = call->attrs;
    const tensor *x = call->inputs[0];
    const tensor *y = call->outputs[0];
    uint64_t number = 0;
    if (x->dtype != CLIKA_STRING)
        element_set_number(x->dtype, &number, 0, attrs->extrapolation_value);
    resize_job job = {
        call, x, y, .row_axis = x->rank - 1, .pixel = 1, .row_group = 1, .element_size = dtype_size(x->dtype)};
    job.extrapolated = x->dtype == CLIKA_STRING ? zero_element(x->dtype) : &number;
    make_resize_tables(call, job.tables);
    if (job.row_axis > 0 && job.tables[job.row_axis].is_identity)
        job.pixel = x->shape[job.row_axis--];
    for (int32_t axis = 0; axis < job.row_axis; axis++) {
        job.blends_rows |= !job.tables[axis].is_identity;
        job.row_group = saturating_mul(job.row_group, job.tables[axis].group);
    }
    if (job.pixel == 1 && job.row_axis == x->rank - 1)
        job.along_row = make_row_taps(call, &job.tables[job.row_axis]);

    int64_t row_cost = y->shape[job.row_axis] * job.pixel * job.tables[job.row_axis].group;
    int64_t planes = job.row_axis > 0 ? shape_product(y->shape, 0, job.row_axis - 1) : 0;
    if (job.along_row.offsets && attrs->mode == INTERPOLATION_NEAREST && planes >= call->workers->count)
        parallel_for(call, planes, y->shape[job.row_axis - 1] * row_cost / 2, pick_planes_task, &job);
    else
        parallel_for(call, shape_product(y->shape, 0, job.row_axis), row_cost, resize_task, &job);
    kernel_report(call, methods[attrs->mode], 0);
    return CLIKA_OK;
}

static scratch_need resize_scratch(const kernel_site *site)
{
    const tensor_type *x = site->inputs[0];
    scratch_need need = {resize_table_bytes(site)};
    if (((const resize_attrs *)site->attrs)->mode == INTERPOLATION_NEAREST)
        return need;
    extent row = x->shape[x->rank - 1];
    if (x->rank > 1 && !extent_is(extent_equal(row, site->outputs[0].shape[x->rank - 1]), 0))
        row = extent_mul(row, x->shape[x->rank - 2]);
    need.per_worker = extent_min(extent_times(row, (int64_t)dtype_size(x->dtype)), extent_of(MAX_BLENDED_BYTES));
    return need;
}

const op_kernel resize_kernels[] = {
    {"Resize", resize_run, resize_scratch},
    {0},
};
