#include "spec/operators/views.h"

#include <string.h>

#include "kernels/kernel.h"

static clika_status shape_run(kernel_call *call)
{
    const tensor *data = call->inputs[0];
    tensor *shape = call->outputs[0];
    memcpy(shape->data, data->shape + shape_first_axis(call->attrs, data->rank), tensor_bytes(shape));
    return CLIKA_OK;
}

static clika_status size_run(kernel_call *call)
{
    *(int64_t *)call->outputs[0]->data = tensor_count(call->inputs[0]);
    return CLIKA_OK;
}

static clika_status with_rank_run(kernel_call *call)
{
    memcpy(call->outputs[0]->data, call->inputs[0]->data, tensor_bytes(call->outputs[0]));
    return CLIKA_OK;
}

const op_kernel view_kernels[] = {
    {"Shape", shape_run},
    {"Size", size_run},
    {"clika.WithRank", with_rank_run},
    {0},
};
