#include "kernels/operators/custom.h"

#include "spec/operators/custom.h"

/* Other kernels count on 0 and 1. */
static bool holds_only_flags(const tensor *flags)
{
    uint8_t bits = 0;
    size_t count = tensor_bytes(flags);
    for (size_t i = 0; i < count; i++)
        bits |= ((const uint8_t *)flags->data)[i];
    return bits <= 1;
}

static clika_status custom_run(kernel_call *call)
{
    const custom_attrs *attrs = call->attrs;
    clika_tensor inputs[MAX_CUSTOM_OPERANDS];
    for (int32_t i = 0; i < call->input_count; i++)
        inputs[i] = custom_input(call->inputs[i]);
    clika_tensor outputs[MAX_CUSTOM_OPERANDS];
    void *data[MAX_CUSTOM_OPERANDS];
    for (int32_t i = 0; i < call->output_count; i++) {
        outputs[i] = tensor_to_public(call->outputs[i]);
        data[i] = call->outputs[i]->data;
    }
    clika_custom_call hosted = custom_call(attrs, inputs, call->input_count, call->output_count);
    hosted.outputs = outputs;

    clika_error reported = {0};
    TRY(custom_outcome("run", attrs->host->run(&hosted, data, &reported), &reported, call->error));
    for (int32_t i = 0; i < call->output_count; i++) {
        if (call->outputs[i]->dtype == CLIKA_BOOL && !holds_only_flags(call->outputs[i]))
            return error_set(call->error, CLIKA_INVALID_ARGUMENT, "output %d holds a bool that is neither 0 nor 1", i);
    }
    kernel_report(call, "host", 0);
    return CLIKA_OK;
}

const op_kernel custom_kernel = {"custom", custom_run};
