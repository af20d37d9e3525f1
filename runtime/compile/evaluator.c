#include "runtime/compile/evaluator.h"

#include <string.h>

#include "kernels/kernel_set.h"
#include "runtime/cache/weight_cache.h"
#include "runtime/program/operation.h"

/* A node that needs more is left to the run. */
enum { MAX_FOLDING_SCRATCH_BYTES = 256 << 20 };

typedef struct kernel_evaluator {
    evaluator base;
    const graph *owner;
    const kernel_set *kernels;
    workers *workers;
    workers alone;
    weight_cache *cache;
} kernel_evaluator;

static clika_status evaluate(evaluator *base, const node *op, const tensor *const *inputs, tensor *const *outputs,
                             clika_error *error)
{
    kernel_evaluator *self = (kernel_evaluator *)base;
    const op_kernel *kernel = find_kernel(op->schema->name);
    if (!kernel)
        return error_set(error, CLIKA_INTERNAL, "%s has no kernel", op->schema->name);
    if (kernel->load)
        TRY(kernel->load(self->kernels, inputs[0]->dtype, error));

    int32_t operand_count = (int32_t)max_i64(op->input_count, op->output_count);
    void *room = arena_alloc_buffer(self->owner->memory, real_types_bytes(operand_count));
    real_types types = real_types_at(room, operand_count);
    operation called = operation_of(op);
    real_types_set_inputs(&types, &called, inputs);
    for (int32_t i = 0; i < op->output_count; i++)
        types.outputs[i] = type_of_tensor(outputs[i]);
    scratch_need need = scratch_for(kernel, self->kernels, &called, types.input_list, types.outputs);
    arena_free_buffer(self->owner->memory, room);

    kernel_call call = {.attrs = op->attrs,
                        .input_count = op->input_count,
                        .output_count = op->output_count,
                        .inputs = inputs,
                        .outputs = outputs,
                        .kernels = self->kernels,
                        .workers = self->workers,
                        .heap = self->owner->lasting,
                        .error = error};
    if (!call_has_work(&call))
        return CLIKA_OK;
    int64_t bytes = scratch_bytes(need, self->workers->count).constant;
    if (bytes > MAX_FOLDING_SCRATCH_BYTES)
        return error_set(error, CLIKA_OUT_OF_MEMORY, "it needs too much scratch to be folded");
    char *scratch = arena_alloc_buffer(self->owner->memory, (size_t)bytes);
    assign_scratch(&call, scratch, need.shared.constant, need.per_worker.constant);
    clika_status status = call_kernel(kernel, &call);
    arena_free_buffer(self->owner->memory, scratch);
    return status;
}

static digest add_tensor(digest key, const tensor *added, workers *threads)
{
    const int64_t form[] = {added ? added->dtype : 0, added ? added->rank : 0};
    key = digest_add(key, form, sizeof form, threads);
    if (added)
        key = digest_add(key, added->shape, (size_t)added->rank * sizeof *added->shape, threads);
    return added && added->data ? digest_add(key, added->data, tensor_bytes(added), threads) : key;
}

/* All that a kernel can see. The options reach it as its attributes, which hold no pointers where it packs. */
static digest key_of(const weight_cache *cache, const node *op, const tensor *const *inputs, const tensor *output)
{
    digest key = digest_add(cache->root, op->schema->name, strlen(op->schema->name), cache->threads);
    key = digest_add(key, op->attrs, op->schema->attrs_size, cache->threads);
    for (int32_t i = 0; i < op->input_count; i++)
        key = add_tensor(key, inputs[i], cache->threads);
    return add_tensor(key, output, cache->threads);
}

static const void *recall(evaluator *base, const node *op, const tensor *const *inputs, const tensor *output)
{
    kernel_evaluator *self = (kernel_evaluator *)base;
    size_t bytes = tensor_bytes(output);
    if (!weight_cache_takes(self->cache, bytes))
        return NULL;
    digest key = key_of(self->cache, op, inputs, output);
    const void *kept = weight_cache_find(self->cache, key, bytes);
    if (kept || !self->cache->writable)
        return kept;
    tensor packed = *output;
    /* Padding that the kernel skips must not carry the host's memory into a file. */
    packed.data = memset(arena_alloc_buffer(self->owner->memory, bytes), 0, bytes);
    if (evaluate(base, op, inputs, (tensor *[]){&packed}, NULL) == CLIKA_OK)
        kept = weight_cache_store(self->cache, key, packed.data, bytes);
    arena_free_buffer(self->owner->memory, packed.data);
    return kept;
}

void pack_through_cache(graph *target, weight_cache *cache)
{
    ((kernel_evaluator *)target->evaluator)->cache = cache;
    target->evaluator->recall = recall;
}

graph *graph_for_kernels(arena *memory, arena *temporary, const clika_model *model, const kernel_set *kernels,
                         workers *threads)
{
    kernel_evaluator *folder = ARENA_NEW(memory, kernel_evaluator);
    graph *created = ARENA_NEW(memory, graph);
    *folder = (kernel_evaluator){{evaluate}, created, kernels, threads ? threads : &folder->alone, {.count = 1}};
    *created = (graph){.memory = memory,
                       .lasting = memory,
                       .temporary = temporary,
                       .model = model,
                       .evaluator = &folder->base,
                       .target = kernels->traits};
    return created;
}
