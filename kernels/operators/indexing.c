/* Every index is checked before it is used. Scatters keep to one thread, since indices may
 * repeat and the order of updates decides the result. */
#include <inttypes.h>
#include <stdatomic.h>

#include "kernels/movement/scatter_update.h"
#include "kernels/movement/strided_copy.h"
#include "spec/types/coordinates.h"

/* ---- Indices ---- */

static inline int64_t raw_index(const tensor *indices, int64_t i)
{
    return indices->dtype == CLIKA_I64 ? ((const int64_t *)indices->data)[i] : ((const int32_t *)indices->data)[i];
}

static inline int64_t wrapped_index(const tensor *indices, int64_t i, int64_t size)
{
    int64_t index = raw_index(indices, i);
    return index < 0 ? index + size : index;
}

/* The second input holds groups of length numbers, one for each of these extents. */
static clika_status check_indices(kernel_call *call, const int64_t *sizes, int64_t length)
{
    const tensor *indices = call->inputs[1];
    int64_t count = tensor_count(indices);
    for (int64_t member = 0; member < length; member++) {
        int64_t size = sizes[member];
        for (int64_t i = member; i < count; i += length) {
            int64_t index = raw_index(indices, i);
            if (index < -size || index >= size)
                return kernel_error(call, "index %" PRId64 " is out of range for an extent of %" PRId64, index, size);
        }
    }
    return CLIKA_OK;
}

/* ---- Gather ---- */

typedef struct gather_job {
    const tensor *indices;
    const char *table;
    char *target;
    int64_t index_count, size, slice_bytes;
} gather_job;

static void gather_slices(void *context, int64_t begin, int64_t end, int32_t worker)
{
    (void)worker;
    const gather_job job = *(const gather_job *)context;
    const tensor indices = *job.indices;
    const char *table = job.table + begin / job.index_count * job.size * job.slice_bytes;
    int64_t i = begin % job.index_count;
    for (int64_t slice = begin; slice < end; slice++) {
        copy_element(job.target + slice * job.slice_bytes,
                     table + wrapped_index(&indices, i, job.size) * job.slice_bytes, (size_t)job.slice_bytes);
        if (++i == job.index_count) {
            i = 0;
            table += job.size * job.slice_bytes;
        }
    }
}

static clika_status gather_run(kernel_call *call)
{
    const tensor *data = call->inputs[0];
    int32_t axis = wrap_axis(((const gather_attrs *)call->attrs)->axis, data->rank);
    TRY(check_indices(call, &data->shape[axis], 1));
    gather_job job = {
        .indices = call->inputs[1],
        .table = data->data,
        .target = call->outputs[0]->data,
        .index_count = tensor_count(call->inputs[1]),
        .size = data->shape[axis],
        .slice_bytes = dtype_bytes(data->dtype, shape_product(data->shape, axis + 1, data->rank)),
    };
    int64_t slices = shape_product(data->shape, 0, axis) * job.index_count;
    parallel_for(call, slices, 3 + job.slice_bytes / 8, gather_slices, &job);
    return CLIKA_OK;
}

/* ---- GatherElements and ScatterElements ---- */

/* How the rows of the indices map to the data. Strides are in bytes. */
typedef struct element_walk {
    const kernel_call *call;
    int64_t strides[CLIKA_MAX_RANK]; /* 0 on the indexed axis */
    int64_t size, index_stride;      /* of the indexed axis */
    int64_t row_count, row_length;
} element_walk;

static void start_element_walk(const kernel_call *call, int64_t indexed_axis, element_walk *walk)
{
    const tensor *data = call->inputs[0];
    const tensor *indices = call->inputs[1];
    int32_t indexed = wrap_axis(indexed_axis, data->rank);
    *walk = (element_walk){
        .call = call,
        .size = data->shape[indexed],
        .row_count = tensor_count(indices) > 0 ? shape_product(indices->shape, 0, indices->rank - 1) : 0,
        .row_length = indices->shape[indices->rank - 1],
    };
    shape_strides(data->rank, data->shape, walk->strides);
    for (int32_t axis = 0; axis < data->rank; axis++)
        walk->strides[axis] *= (int64_t)dtype_size(data->dtype);
    walk->index_stride = walk->strides[indexed];
    walk->strides[indexed] = 0;
}

/* For the common case of 4-byte elements and i64 indices. Where in its row of the data each element lies, in bytes. */
static inline int64_t element_offset(const element_walk *walk, int64_t step, const int64_t *indices, int64_t i)
{
    return i * step + (indices[i] < 0 ? indices[i] + walk->size : indices[i]) * walk->index_stride;
}

/* The indices are larger than the output, so they are checked on the way. */
typedef struct element_gather {
    element_walk walk;
    atomic_bool met_bad_index;
} element_gather;

static inline bool gather_row(const element_walk *walk, size_t size, tensor indices, int64_t row, const char *source)
{
    const int64_t count = walk->row_length;
    const int64_t extent_size = walk->size;
    const int64_t index_stride = walk->index_stride;
    const int64_t step = walk->strides[indices.rank - 1];
    char *target = (char *)walk->call->outputs[0]->data + (size_t)(row * count) * size;
    for (int64_t i = row * count; i < (row + 1) * count; i++, source += step, target += size) {
        int64_t index = wrapped_index(&indices, i, extent_size);
        if ((uint64_t)index >= (uint64_t)extent_size)
            return false;
        copy_element(target, source + index * index_stride, size);
    }
    return true;
}

static void gather_element_rows(void *context, int64_t begin, int64_t end, int32_t worker)
{
    (void)worker;
    element_gather *job = context;
    const tensor *data = job->walk.call->inputs[0];
    const tensor *indices = job->walk.call->inputs[1];
    const tensor wide = {CLIKA_I64, indices->rank, .data = indices->data};
    size_t size = dtype_size(data->dtype);
    bool is_common = indices->dtype == CLIKA_I64 && size == sizeof(float);
    clika_coordinates position = coordinates_at(indices->rank - 1, indices->shape, begin);
    for (int64_t row = begin; row < end; row++, coordinates_next(&position, indices->shape)) {
        const char *source = (const char *)data->data + coordinates_offset(&position, job->walk.strides);
        bool in_range = is_common ? gather_row(&job->walk, sizeof(float), wide, row, source)
                                  : gather_row(&job->walk, size, *indices, row, source);
        if (!in_range)
            job->met_bad_index = true;
    }
}

static clika_status gather_elements_run(kernel_call *call)
{
    element_gather job = {0};
    start_element_walk(call, ((const gather_attrs *)call->attrs)->axis, &job.walk);
    parallel_for(call, job.walk.row_count, 3 * job.walk.row_length, gather_element_rows, &job);
    return job.met_bad_index ? check_indices(call, &job.walk.size, 1) : CLIKA_OK;
}

/* Starts the output as the first input, unless the runtime has placed it there. */
static void copy_first_input(const kernel_call *call)
{
    const tensor *data = call->inputs[0];
    if (call->outputs[0]->data != data->data)
        copy_bytes(call, call->outputs[0]->data, data->data, tensor_bytes(data));
}

static void scatter_floats(element_walk walk, int64_t step, bool adds, char *target, const int64_t *indices,
                           const float *updates)
{
    for (int64_t i = 0; i < walk.row_length; i++) {
        float *held = (float *)(target + element_offset(&walk, step, indices, i));
        *held = adds ? *held + updates[i] : updates[i];
    }
}

static clika_status scatter_elements_run(kernel_call *call)
{
    const scatter_attrs *attrs = call->attrs;
    const tensor *indices = call->inputs[1];
    const tensor *result = call->outputs[0];
    element_walk walk;
    start_element_walk(call, attrs->axis, &walk);
    TRY(check_indices(call, &walk.size, 1));
    copy_first_input(call);

    size_t size = dtype_size(result->dtype);
    int64_t step = walk.strides[result->rank - 1];
    const char *update = call->inputs[2]->data;
    clika_coordinates position = {.size = indices->rank - 1};
    bool adds = attrs->reduction == SCATTER_ADD;
    bool is_common =
        result->dtype == CLIKA_F32 && indices->dtype == CLIKA_I64 && (adds || attrs->reduction == SCATTER_NONE);
    for (int64_t row = 0; row < walk.row_count; row++) {
        char *target = (char *)result->data + coordinates_offset(&position, walk.strides);
        if (is_common)
            scatter_floats(walk, step, adds, target, element_at(indices, row * walk.row_length),
                           element_at(call->inputs[2], row * walk.row_length));
        for (int64_t i = 0; !is_common && i < walk.row_length; i++, update += size) {
            int64_t index = wrapped_index(indices, row * walk.row_length + i, walk.size);
            apply_updates(result->dtype, attrs->reduction, target + i * step + index * walk.index_stride, 1, update, 1);
        }
        coordinates_next(&position, indices->shape);
    }
    return CLIKA_OK;
}

/* ---- GatherND and ScatterND ---- */

typedef struct slice_walk {
    const kernel_call *call;
    const int64_t *sizes; /* of the indexed axes */
    int64_t index_length;
    int64_t slice_count, slices_per_batch;
    int64_t slice_length, slice_bytes;
} slice_walk;

static clika_status start_slice_walk(kernel_call *call, int32_t batch_axes, slice_walk *walk)
{
    const tensor *data = call->inputs[0];
    const tensor *indices = call->inputs[1];
    int32_t last = indices->rank - 1;
    *walk = (slice_walk){
        .call = call,
        .sizes = data->shape + batch_axes,
        .index_length = indices->shape[last],
        .slice_count = shape_product(indices->shape, 0, last),
        .slices_per_batch = shape_product(indices->shape, batch_axes, last),
        .slice_length = shape_product(data->shape, batch_axes + (int32_t)indices->shape[last], data->rank),
    };
    walk->slice_bytes = dtype_bytes(data->dtype, walk->slice_length);
    return check_indices(call, walk->sizes, walk->index_length);
}

/* Where a slice lies in the data, in bytes. */
static int64_t slice_offset(const slice_walk *walk, int64_t slice)
{
    int64_t position = slice / walk->slices_per_batch;
    for (int64_t i = 0; i < walk->index_length; i++) {
        int64_t size = walk->sizes[i];
        position = position * size + wrapped_index(walk->call->inputs[1], slice * walk->index_length + i, size);
    }
    return position * walk->slice_bytes;
}

static void gather_nd_slices(void *context, int64_t begin, int64_t end, int32_t worker)
{
    (void)worker;
    const slice_walk *walk = context;
    const char *source = walk->call->inputs[0]->data;
    char *target = walk->call->outputs[0]->data;
    for (int64_t slice = begin; slice < end; slice++)
        copy_element(target + slice * walk->slice_bytes, source + slice_offset(walk, slice), (size_t)walk->slice_bytes);
}

static clika_status gather_nd_run(kernel_call *call)
{
    slice_walk walk;
    TRY(start_slice_walk(call, (int32_t)((const gather_nd_attrs *)call->attrs)->batch_dims, &walk));
    parallel_for(call, walk.slice_count, 15 + walk.slice_bytes / 8, gather_nd_slices, &walk);
    return CLIKA_OK;
}

static clika_status scatter_nd_run(kernel_call *call)
{
    const scatter_attrs *attrs = call->attrs;
    const tensor *result = call->outputs[0];
    const char *updates = call->inputs[2]->data;
    slice_walk walk;
    TRY(start_slice_walk(call, 0, &walk));
    copy_first_input(call);
    for (int64_t slice = 0; slice < walk.slice_count; slice++)
        apply_updates(result->dtype, attrs->reduction, (char *)result->data + slice_offset(&walk, slice), 1,
                      updates + slice * walk.slice_bytes, walk.slice_length);
    return CLIKA_OK;
}

/* ---- TensorScatter ---- */

static clika_status tensor_scatter_run(kernel_call *call)
{
    const tensor_scatter_attrs *attrs = call->attrs;
    const tensor *update = call->inputs[1];
    const tensor *starts = kernel_input(call, 2);
    const tensor *cache = call->outputs[0];
    int32_t axis = wrap_axis(attrs->axis, cache->rank);
    int64_t capacity = cache->shape[axis];
    int64_t length = update->shape[axis];
    for (int64_t batch = 0; starts && !attrs->circular && batch < cache->shape[0]; batch++) {
        int64_t start = tensor_integer(starts, batch);
        if (start < 0 || start > capacity - length)
            return kernel_error(call, "write index %" PRId64 " is outside 0..%" PRId64, start, capacity - length);
    }
    copy_first_input(call);

    int64_t rows_per_batch = shape_product(cache->shape, 1, axis);
    int64_t step_bytes = dtype_bytes(cache->dtype, shape_product(cache->shape, axis + 1, cache->rank));
    for (int64_t row = 0; row < cache->shape[0] * rows_per_batch; row++) {
        int64_t start = starts ? (tensor_integer(starts, row / rows_per_batch) % capacity + capacity) % capacity : 0;
        int64_t before_wrap = min_i64(length, capacity - start);
        char *target = (char *)cache->data + row * capacity * step_bytes;
        const char *source = (const char *)update->data + row * length * step_bytes;
        memcpy(target + start * step_bytes, source, (size_t)(before_wrap * step_bytes));
        memcpy(target, source + before_wrap * step_bytes, (size_t)((length - before_wrap) * step_bytes));
    }
    return CLIKA_OK;
}

const op_kernel indexing_kernels[] = {
    {"Gather", gather_run},
    {"GatherElements", gather_elements_run},
    {"GatherND", gather_nd_run},
    {"Scatter", scatter_elements_run},
    {"ScatterElements", scatter_elements_run},
    {"ScatterND", scatter_nd_run},
    {"TensorScatter", tensor_scatter_run},
    {0},
};
