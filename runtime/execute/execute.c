/* Running the steps of a plan. */
#include <time.h>

#include "runtime/execute/session.h"

clika_status check_cancelled(const clika_session *session, clika_error *error)
{
    if (atomic_load_explicit(&session->cancelled, memory_order_relaxed))
        return error_set(error, CLIKA_CANCELLED, "the run was cancelled");
    return CLIKA_OK;
}

/* ---- Buffers ---- */

void release_buffer(clika_session *session, int32_t index)
{
    frame *active = session->planned;
    char **address = &active->addresses[index];
    if (active->code->buffers[index].where == PLACED_ON_HEAP && *address) {
        free_on_heap(session, *address);
        *address = NULL;
    } else if (region_holds(&session->storage, *address)) {
        mark_dead(*address, (size_t)active->sizes[index]);
    }
}

void release_after(clika_session *session, int32_t step_index)
{
    const program *code = session->planned->code;
    for (int32_t i = code->steps[step_index].released; i != NONE; i = code->buffers[i].next_released)
        release_buffer(session, i);
}

/* Room for a carried value that grows doubles. What it outgrows is still to be read, so the loop's output takes it. */
static clika_status acquire_growing(clika_session *session, int32_t index, int64_t bytes, void **data,
                                    clika_error *error)
{
    char **addresses = session->planned->addresses;
    *data = addresses[index];
    if (*data && arena_buffer_bytes(*data) >= (size_t)bytes) {
        mark_live(*data, (size_t)bytes);
        return CLIKA_OK;
    }
    if (*data) {
        int32_t output = session->planned->code->buffers[index].appends_to;
        release_buffer(session, output);
        addresses[output] = *data;
        addresses[index] = NULL;
    }
    TRY(allocate_on_heap(session, *data ? saturating_mul(bytes, 2) : bytes, data, error));
    addresses[index] = *data;
    return CLIKA_OK;
}

static clika_status acquire_buffer(clika_session *session, int32_t index, int64_t bytes, void **data,
                                   clika_error *error)
{
    frame *active = session->planned;
    const buffer *held = &active->code->buffers[index];
    if (held->where == PLACED_ON_HEAP && held->appends_to != NONE)
        return acquire_growing(session, index, bytes, data, error);
    if (held->where == PLACED_ON_HEAP) {
        release_buffer(session, index);
        TRY(allocate_on_heap(session, bytes, data, error));
        active->addresses[index] = *data;
        return CLIKA_OK;
    }
    if (bytes > active->sizes[index])
        return error_set(error, CLIKA_INTERNAL, "a buffer is larger than planned");
    *data = active->addresses[index];
    mark_live(*data, (size_t)bytes);
    return CLIKA_OK;
}

clika_status acquire_slot(clika_session *session, int32_t slot_index, clika_error *error)
{
    tensor *held = &session->planned->tensors[slot_index];
    int32_t index = session->planned->code->slots[slot_index].buffer;
    return acquire_buffer(session, index, (int64_t)tensor_bytes(held), &held->data, error);
}

/* ---- Steps ---- */

/* For a node whose shapes depend on data: its rule runs again, on the real inputs. */
static clika_status shape_outputs(clika_session *session, const step *current, clika_error *error)
{
    const operation *op = &current->op;
    tensor *const *operands = session->planned->operands + current->operands;
    real_types_set_inputs(&session->types, op, (const tensor *const *)operands);
    TRY(real_types_infer(&session->types, op, error));
    for (int32_t i = 0; i < op->output_count; i++) {
        tensor *output = operands[op->input_count + i];
        if (!output)
            continue;
        *output = tensor_of_type(&session->types.outputs[i]);
        if (output->rank == RANK_UNKNOWN || !shape_is_valid(output->dtype, output->rank, output->shape))
            return error_set(error, CLIKA_INVALID_INPUT, "output %d has no valid shape", i);
    }
    return CLIKA_OK;
}

static scratch_need scratch_of(const clika_session *session, const step *current)
{
    const real_types *types = &session->types;
    if (current->deferred)
        return scratch_for(current->kernel, session->graph->kernels, &current->op, types->input_list, types->outputs);
    const int64_t *extents = session->extents;
    return (scratch_need){extent_of(extents[current->shared_scratch]), extent_of(extents[current->worker_scratch])};
}

static clika_status acquire_scratch(clika_session *session, const step *current, kernel_call *call)
{
    scratch_need need = scratch_of(session, current);
    int64_t shared = need.shared.constant;
    int64_t per_worker = need.per_worker.constant;
    /* Not the call's own count: one that waits for other sessions is made on more threads than it was prepared on. */
    int64_t bytes = saturating_add(shared, saturating_mul(per_worker, session->graph->threads));
    void *room = NULL;
    TRY(acquire_buffer(session, current->scratch_buffer, bytes, &room, call->error));
    assign_scratch(call, room, shared, per_worker);
    return CLIKA_OK;
}

double seconds_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

/* The step began at start, as far as its own work goes, and has just ended. */
static void report_step(clika_session *session, const step *current, double start, const char *method, double flops)
{
    double seconds = seconds_now() - start;
    const frame *active = session->planned;
    const tensor *first = active->operands[current->operands + (size_t)current->op.input_count];
    tensor shape = first ? *first : (tensor){current->op.output_dtypes[0]};
    shape.data = NULL;
    clika_tensor output = tensor_to_public(&shape);
    size_t index = active->first_index + (size_t)(current - active->code->steps);
    clika_node_timing timing = {index, current->op.name, current->op.schema->name, method, seconds, flops, &output};
    session->hook(session->hook_context, &timing);
    session->hooked_seconds += seconds_now() - start;
}

void report_call(clika_session *session, const step *current, const kernel_call *call, double seconds)
{
    report_step(session, current, seconds_now() - seconds, call->method, call->flops);
}

static clika_status call_with_hook(clika_session *session, const step *current, kernel_call *call)
{
    double start = seconds_now();
    TRY(call_kernel(current->kernel, call));
    report_step(session, current, start, call->method, call->flops);
    return CLIKA_OK;
}

/* A loop's own time is what the nodes of its body do not account for. */
static clika_status loop_with_hook(clika_session *session, const step *current, clika_error *error)
{
    double start = seconds_now();
    double hooked = session->hooked_seconds;
    TRY(execute_loop(session, current, error));
    if (session->hook)
        report_step(session, current, start + (session->hooked_seconds - hooked), "trips", 0);
    return CLIKA_OK;
}

clika_status prepare_call(clika_session *session, const step *current, kernel_call *call, clika_error *error)
{
    const operation *op = &current->op;
    tensor *const *inputs = session->planned->operands + current->operands;
    tensor *const *outputs = inputs + op->input_count;
    if (current->deferred)
        TRY(shape_outputs(session, current, error));
    const int32_t *output_slots = step_outputs(session->planned->code, current);
    for (int32_t i = 0; i < op->output_count; i++) {
        if (outputs[i])
            TRY(acquire_slot(session, output_slots[i], error));
    }
    *call = (kernel_call){.attrs = op->attrs,
                          .input_count = op->input_count,
                          .output_count = op->output_count,
                          .inputs = (const tensor *const *)inputs,
                          .outputs = outputs,
                          .kernels = session->graph->kernels,
                          .workers = session->workers,
                          .heap = &session->heap,
                          .random = &session->random,
                          .error = error,
                          .method = "plain"};
    if (current->scratch_buffer != NONE && call_has_work(call))
        TRY(acquire_scratch(session, current, call));
    return CLIKA_OK;
}

static clika_status execute_view(clika_session *session, const step *current, clika_error *error)
{
    tensor *const *operands = session->planned->operands + current->operands;
    if (current->deferred)
        TRY(shape_outputs(session, current, error));
    operands[current->op.input_count]->data = operands[0]->data;
    return CLIKA_OK;
}

clika_status execute_step(clika_session *session, const step *current, clika_error *error)
{
    if (current->kind == STEP_VIEW)
        return execute_view(session, current, error);
    if (current->kind == STEP_IF)
        return execute_if(session, current, error);
    if (current->kind == STEP_LOOP)
        return (session->hook ? loop_with_hook : execute_loop)(session, current, error);
    if (current->kind == STEP_ITEMS)
        return execute_items(session, current, error);
    kernel_call call;
    TRY(prepare_call(session, current, &call, error));
    TRY(session->hook ? call_with_hook(session, current, &call) : call_kernel(current->kernel, &call));
    if (current->kernel->undo && call_has_work(&call))
        state_note_change(session, current->kernel, &call);
    return CLIKA_OK;
}

int32_t finish_step(clika_session *session, int32_t step_index)
{
    int32_t end = session->planned->code->steps[step_index].end;
    release_after(session, step_index);
    if (end == NONE)
        return step_index + 1;
    release_after(session, end);
    return end + 1;
}

clika_status execute_block(clika_session *session, int32_t block_index, clika_error *error)
{
    const program *code = session->planned->code;
    if (!session->planned->runnable[block_index])
        return block_error(session, block_index, error);
    for (int32_t i = code->blocks[block_index].begin; i < code->blocks[block_index].end; i = finish_step(session, i)) {
        const step *current = &code->steps[i];
        TRY(check_cancelled(session, error));
        clika_status status = execute_step(session, current, error);
        if (status != CLIKA_OK)
            return blame_node(error, status, current->op.name, current->op.source_op);
    }
    return CLIKA_OK;
}
