#include "kernels/kernel.h"
#include "spec/types/deep_copy.h"

static clika_status copy_run(kernel_call *call)
{
    tensor_copy_into(call->heap, call->inputs[0], call->outputs[0]->data);
    return CLIKA_OK;
}

const op_kernel control_flow_kernels[] = {
    {"clika.Copy", copy_run},
    {0},
};
