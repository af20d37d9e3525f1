#include "runtime/program/operation.h"

static size_t room_for(int32_t operand_count)
{
    return (size_t)max_i64(operand_count, MAX_NAMED_INPUTS);
}

size_t real_types_bytes(int32_t operand_count)
{
    return room_for(operand_count) * (2 * sizeof(tensor_type) + sizeof(tensor_type *));
}

real_types real_types_at(void *room, int32_t operand_count)
{
    size_t count = room_for(operand_count);
    tensor_type *types = room;
    return (real_types){types, types + count, (const tensor_type **)(types + 2 * count)};
}

void real_types_set_inputs(real_types *types, const operation *op, const tensor *const *inputs)
{
    for (int32_t i = 0; i < (int32_t)room_for(op->input_count); i++) {
        bool present = i < op->input_count && inputs[i];
        if (present)
            types->inputs[i] = type_of_tensor(inputs[i]);
        types->input_list[i] = present ? &types->inputs[i] : NULL;
    }
}

clika_status real_types_infer(real_types *types, const operation *op, clika_error *error)
{
    for (int32_t i = 0; i < op->output_count; i++)
        types->outputs[i] = (tensor_type){op->output_dtypes[i], RANK_UNKNOWN};
    shape_context cx = {op->attrs, op->input_count, op->output_count, types->input_list, types->outputs, error};
    return op->schema->shape(&cx);
}

static extent aligned(extent bytes)
{
    return extent_round_up(bytes, BUFFER_ALIGNMENT);
}

scratch_need scratch_for(const op_kernel *kernel, const kernel_set *kernels, const operation *op,
                         const tensor_type *const *inputs, const tensor_type *outputs)
{
    if (!kernel->scratch)
        return (scratch_need){0};
    kernel_site site = {op->attrs, op->input_count, op->output_count, inputs, outputs, kernels};
    scratch_need need = kernel->scratch(&site);
    return (scratch_need){aligned(need.shared), aligned(need.per_worker)};
}

extent scratch_bytes(scratch_need need, int32_t threads)
{
    return extent_add(need.shared, extent_times(need.per_worker, threads));
}

void assign_scratch(kernel_call *call, char *room, int64_t shared_bytes, int64_t worker_bytes)
{
    call->scratch = room;
    call->worker_scratch = room + shared_bytes;
    call->worker_scratch_stride = (size_t)worker_bytes;
}

bool call_has_work(const kernel_call *call)
{
    for (int32_t i = 0; i < call->output_count; i++) {
        if (call->outputs[i] && tensor_count(call->outputs[i]) > 0)
            return true;
    }
    return false;
}

clika_status call_kernel(const op_kernel *kernel, kernel_call *call)
{
    call->row_data = kernel->data;
    return call_has_work(call) ? kernel->run(call) : CLIKA_OK;
}
