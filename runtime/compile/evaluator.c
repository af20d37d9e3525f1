#include "runtime/compile/evaluator.h"

#include "kernels/kernel_set.h"
#include "runtime/program/real_types.h"

/* A node that needs more is left to the run. */
enum { MAX_FOLDING_SCRATCH_BYTES = 256 << 20 };

typedef struct kernel_evaluator {
    evaluator base;
    arena *memory; /* the graph's */
    const kernel_set *kernels;
    workers *workers;
    workers alone;
} kernel_evaluator;

static clika_status evaluate(evaluator *base, const node *op, const tensor *const *inputs, tensor *const *outputs,
                             clika_error *error)
{
    kernel_evaluator *self = (kernel_evaluator *)base;
    const op_kernel *kernel = find_kernel(op->schema->name);
    if (!kernel)
        return error_set(error, CLIKA_INTERNAL, "%s has no kernel", op->schema->name);

    int32_t operand_count = (int32_t)max_i64(op->input_count, op->output_count);
    void *room = arena_alloc_buffer(self->memory, real_types_bytes(operand_count));
    real_types types = real_types_at(room, operand_count);
    real_types_set_inputs(&types, op, inputs);
    for (int32_t i = 0; i < op->output_count; i++)
        types.outputs[i] = type_of_tensor(outputs[i]);
    scratch_need need = scratch_for(kernel, self->kernels, op, types.input_list, types.outputs);
    arena_free_buffer(self->memory, room);

    kernel_call call = {.attrs = op->attrs,
                        .input_count = op->input_count,
                        .output_count = op->output_count,
                        .inputs = inputs,
                        .outputs = outputs,
                        .kernels = self->kernels,
                        .workers = self->workers,
                        .heap = self->memory,
                        .error = error};
    if (!call_has_work(&call))
        return CLIKA_OK;
    int64_t bytes = scratch_bytes(need, self->workers->count).constant;
    if (bytes > MAX_FOLDING_SCRATCH_BYTES)
        return error_set(error, CLIKA_OUT_OF_MEMORY, "it needs too much scratch to be folded");
    char *scratch = arena_alloc_buffer(self->memory, (size_t)bytes);
    assign_scratch(&call, scratch, need.shared.constant, need.per_worker.constant);
    clika_status status = call_kernel(kernel, &call);
    arena_free_buffer(self->memory, scratch);
    return status;
}

graph *graph_for_kernels(arena *memory, arena *temporary, const clika_model *model, const kernel_set *kernels,
                         workers *threads)
{
    kernel_evaluator *folder = ARENA_NEW(memory, kernel_evaluator);
    *folder = (kernel_evaluator){{evaluate}, memory, kernels, threads ? threads : &folder->alone, {.count = 1}};
    graph *created = ARENA_NEW(memory, graph);
    *created = (graph){.memory = memory,
                       .temporary = temporary,
                       .model = model,
                       .evaluator = &folder->base,
                       .target = kernels->traits};
    return created;
}
