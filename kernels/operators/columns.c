#include "spec/operators/columns.h"

#include <string.h>

#include "kernels/kernel.h"
#include "kernels/movement/scatter_update.h"
#include "spec/types/coordinates.h"

typedef struct col2im_job {
    const kernel_call *call;
    int32_t rank; /* of the image */
    window_axis axes[MAX_WINDOW_RANK];
    int64_t block[CLIKA_MAX_RANK], block_counts[CLIKA_MAX_RANK];
    const int64_t *image;
} col2im_job;

/* Adds one position of every block to the image, from this axis inward. */
static void add_block_position(const col2im_job *job, const clika_coordinates *tap, int32_t axis, char *image,
                               const char *columns)
{
    clika_dtype dtype = job->call->inputs[0]->dtype;
    const window_axis *along = &job->axes[axis];
    int64_t image_stride = dtype_bytes(dtype, shape_product(job->image, axis + 1, job->rank));
    int64_t column_stride = dtype_bytes(dtype, shape_product(job->block_counts, axis + 1, job->rank));
    int64_t origin = element_under(along, 0, tap->at[axis]);
    index_range inside = steps_within(origin, along->stride, along->positions, 0, along->elements);
    for (int64_t block = inside.begin; block < inside.end; block++) {
        char *target = image + (origin + block * along->stride) * image_stride;
        const char *source = columns + block * column_stride;
        if (axis == job->rank - 1) {
            apply_updates(dtype, SCATTER_ADD, target, along->stride, source, inside.end - inside.begin);
            return;
        }
        add_block_position(job, tap, axis + 1, target, source);
    }
}

static void col2im_planes(void *context, int64_t begin, int64_t end, int32_t worker)
{
    (void)worker;
    const col2im_job *job = context;
    const tensor *data = job->call->inputs[0];
    int64_t plane_bytes = dtype_bytes(data->dtype, shape_product(job->image, 0, job->rank));
    int64_t row_bytes = dtype_bytes(data->dtype, data->shape[2]);
    const char *columns = (const char *)data->data + begin * shape_product(job->block, 0, job->rank) * row_bytes;
    for (int64_t plane = begin; plane < end; plane++) {
        char *image = (char *)job->call->outputs[0]->data + plane * plane_bytes;
        memset(image, 0, (size_t)plane_bytes);
        clika_coordinates tap = {.size = job->rank};
        do {
            add_block_position(job, &tap, 0, image, columns);
            columns += row_bytes;
        } while (coordinates_next(&tap, job->block));
    }
}

static clika_status col2im_run(kernel_call *call)
{
    const window_attrs *attrs = call->attrs;
    const tensor *result = call->outputs[0];
    col2im_job job = {.call = call, .rank = result->rank - 2, .image = result->shape + 2};
    for (int32_t axis = 0; axis < job.rank; axis++) {
        job.block[axis] = tensor_integer(call->inputs[2], axis);
        job.block_counts[axis] =
            col2im_block_count(attrs, axis, job.rank, extent_of(job.image[axis]), extent_of(job.block[axis])).constant;
        job.axes[axis] = (window_axis){job.image[axis],
                                       job.block_counts[axis],
                                       job.block[axis],
                                       listed_or(&attrs->strides, axis, 1),
                                       listed_or(&attrs->dilations, axis, 1),
                                       listed_or(&attrs->pads, axis, 0)};
    }
    int64_t planes = result->shape[0] * result->shape[1];
    parallel_for(call, planes, tensor_count(call->inputs[0]) / planes, col2im_planes, &job);
    return CLIKA_OK;
}

const op_kernel column_kernels[] = {
    {"Col2Im", col2im_run},
    {0},
};
