/* Plan and run as the host calls them, and the outputs that they leave. */
#include <string.h>

#include "runtime/execute/session.h"

typedef struct request {
    clika_session *session;
    clika_error *error;
} request;

/* ---- Outputs ---- */

static void publish(clika_session *session, size_t output, const tensor *stored)
{
    const linked_state *link = session->graph->output_links[output];
    tensor declared = declared_form(link, stored);
    if ((link && link->kind != STATE_PLAIN) || session->graph->outputs[output].unread)
        declared.data = NULL;
    session->outputs[output] = tensor_to_public(&declared);
}

static void publish_container(clika_session *session, size_t output, const tensor *container)
{
    bool present = !(container->dtype & DTYPE_OPTIONAL) || container->shape[0] > 0;
    if (present && session->graph->outputs[output].kind == CLIKA_PORT_OPTIONAL_SEQUENCE)
        container = container->data;
    size_t count = (size_t)container->shape[0];
    clika_tensor *items = ARENA_ARRAY(&session->heap, clika_tensor, count);
    for (size_t i = 0; i < count; i++)
        items[i] = tensor_to_public((const tensor *)container->data + i);
    session->sequences[output] = (clika_sequence){present, count, items};
    session->outputs[output] = (clika_tensor){0};
}

const clika_tensor *clika_session_output(const clika_session *session, size_t index)
{
    if (!session || session->output_state == OUTPUTS_NONE || index >= session->graph->output_count)
        return NULL;
    return session->graph->outputs[index].kind == CLIKA_PORT_TENSOR ? &session->outputs[index] : NULL;
}

const clika_tensor *clika_session_output_named(const clika_session *session, const char *name)
{
    const clika_port *port = session && name ? map_find_name(&session->graph->output_ports, name) : NULL;
    return port ? clika_session_output(session, (size_t)(port - session->graph->outputs)) : NULL;
}

const clika_sequence *clika_session_output_sequence(const clika_session *session, size_t index)
{
    if (!session || session->output_state != OUTPUTS_COMPUTED || index >= session->graph->output_count)
        return NULL;
    const clika_port *port = &session->graph->outputs[index];
    return port->kind == CLIKA_PORT_TENSOR || port->unread ? NULL : &session->sequences[index];
}

/* ---- The host's output buffers ---- */

static clika_status check_target_alone(const clika_session *session, size_t output, clika_error *error)
{
    const output_target *target = &session->targets[output];
    bool shared = false;
    for (size_t i = 0; i < session->graph->rules.input_count; i++)
        shared |= target_overlaps(target, session->inputs[i].data, tensor_bytes(&session->inputs[i]));
    for (size_t i = 0; i < output; i++)
        shared |=
            session->targets[i].data && target_overlaps(target, session->targets[i].data, session->targets[i].bytes);
    if (shared)
        return error_set(error, CLIKA_INVALID_ARGUMENT, "output \"%s\": its buffer overlaps another bound buffer",
                         session->graph->outputs[output].name);
    return CLIKA_OK;
}

static clika_status check_target_fits(const clika_session *session, size_t output, size_t bytes, clika_error *error)
{
    if (bytes <= session->targets[output].bytes)
        return CLIKA_OK;
    return error_set(error, CLIKA_INVALID_ARGUMENT, "output \"%s\" needs %zu bytes, and its buffer has %zu",
                     session->graph->outputs[output].name, bytes, session->targets[output].bytes);
}

/* An output whose size is planned is written in place. Any other is copied there afterwards. */
static clika_status aim_at_targets(clika_session *session, clika_error *error)
{
    frame *active = session->planned;
    for (size_t i = 0; i < session->graph->output_count; i++) {
        int32_t index = output_buffer(active->code, (int32_t)i);
        bool planned = index != NONE && active->code->buffers[index].where == PLACED_BY_PLAN;
        void *target = session->targets[i].data;
        if (target)
            TRY(check_target_alone(session, i, error));
        if (target && planned)
            TRY(check_target_fits(session, i, (size_t)active->sizes[index], error));
        if (planned)
            active->addresses[index] = target ? target : session->storage.data + active->offsets[index];
    }
    return CLIKA_OK;
}

static clika_status deliver(clika_session *session, size_t output, clika_error *error)
{
    tensor result = session->planned->tensors[session->planned->code->blocks[0].outputs[output]];
    void *target = session->targets[output].data;
    if (target && result.data != target) {
        TRY(check_target_fits(session, output, tensor_bytes(&result), error));
        result.data = memcpy(target, result.data, tensor_bytes(&result));
    }
    if (!dtype_is_container(result.dtype))
        publish(session, output, &result);
    else if (!session->graph->outputs[output].unread)
        publish_container(session, output, &result);
    return CLIKA_OK;
}

/* ---- Plan and run ---- */

void forget_last_run(clika_session *session)
{
    session->output_state = OUTPUTS_NONE;
    session->heap_peak = 0;
    session->heap.limit = 0;
    session->spare_count = 0;
    if (!session->heap.chunks)
        return;
    arena_clear(&session->heap);
    for (int i = 0; i < session->graph->program_count; i++) {
        frame *each = &session->frames[i];
        for (int32_t at = 0; at < each->code->buffer_count; at++) {
            if (each->code->buffers[at].where == PLACED_ON_HEAP)
                each->addresses[at] = NULL;
        }
    }
}

static clika_status publish_unranked_shapes(void *context)
{
    const request *job = context;
    clika_session *session = job->session;
    const clika_graph *compiled = session->graph;
    tensor *shapes = ARENA_ARRAY(&session->heap, tensor, compiled->output_count);
    TRY(compiled->shape_outputs(compiled, &session->heap, session->inputs, shapes, job->error));
    for (size_t i = 0; i < compiled->output_count; i++) {
        if (!compiled->output_links[i] || !compiled->output_links[i]->tokens_first)
            publish(session, i, &shapes[i]);
    }
    return CLIKA_OK;
}

/* The slot itself, unless its rank is that of the branch which the plan leaves to an If. */
static const slot *planned_source(const frame *active, int32_t index)
{
    const program *code = active->code;
    const slot *result = &code->slots[index];
    if (result->rank != RANK_UNKNOWN || result->step == NONE)
        return result;
    const step *giver = &code->steps[result->step];
    if (giver->kind != STEP_IF || active->runnable[giver->blocks[0]] == active->runnable[giver->blocks[1]])
        return result;
    const program_block *taken = &code->blocks[giver->blocks[active->runnable[giver->blocks[1]]]];
    return planned_source(active, taken->outputs[index - step_outputs(code, giver)[0]]);
}

clika_status clika_session_plan(clika_session *session, clika_error *error)
{
    if (!session)
        return error_set(error, CLIKA_INVALID_ARGUMENT, "the session is NULL");
    forget_last_run(session);
    TRY(session_plan(session, error));
    const program *code = session->planned->code;
    for (size_t i = 0; i < session->graph->output_count; i++) {
        tensor shape = slot_shape(planned_source(session->planned, code->blocks[0].outputs[i]), session->extents);
        publish(session, i, &shape);
    }
    if (session->graph->shape_outputs)
        TRY(arena_guard(&session->heap, publish_unranked_shapes, &(request){session, error}, error));
    session->output_state = OUTPUTS_SHAPED;
    return CLIKA_OK;
}

clika_status run_begin(clika_session *session, clika_error *error)
{
    forget_last_run(session);
    session->random_before_run = session->random;
    TRY(check_cancelled(session, error));
    TRY(session_plan(session, error));
    /* Kernels take strings and sequences straight from the heap, so the heap itself holds them to the limit. */
    size_t limit = session->graph->max_session_bytes;
    if (limit) {
        size_t used = clika_session_used_bytes(session);
        session->heap.limit = limit > used ? limit - used : 1;
    }
    return CLIKA_OK;
}

clika_status run_guarded(clika_session *session, clika_status (*work)(void *context), void *context, clika_error *error)
{
    clika_error exhausted;
    exhausted.status = CLIKA_OK;
    clika_status status = arena_guard(&session->heap, work, context, &exhausted);
    if (exhausted.status == CLIKA_OK)
        return status;
    error_set(error, status, "%s", exhausted.message);
    if (session->graph->max_session_bytes)
        error_append(error, ", and max_session_bytes is %zu", session->graph->max_session_bytes);
    return status;
}

clika_status run_take_inputs(clika_session *session, clika_error *error)
{
    frame *active = session->planned;
    const program_block *main = &active->code->blocks[0];
    TRY(aim_at_targets(session, error));
    TRY(state_prepare(session, error));
    for (int32_t i = 0; i < main->input_count; i++) {
        if (active->code->slots[main->inputs[i]].planned)
            active->tensors[main->inputs[i]].data = session->inputs[i].data;
        else
            active->tensors[main->inputs[i]] = session->inputs[i];
    }
    mark_dead(session->storage.data, (size_t)session->arena_used);
    return CLIKA_OK;
}

clika_status run_deliver(clika_session *session, clika_error *error)
{
    for (size_t i = 0; i < session->graph->output_count; i++)
        TRY(deliver(session, i, error));
    seen_shapes_add(&session->seen, &session->graph->rules, session->inputs);
    return state_commit(session, error);
}

void run_end(clika_session *session, clika_status status)
{
    if (status == CLIKA_OK) {
        session->output_state = OUTPUTS_COMPUTED;
        return;
    }
    state_undo(session);
    session->random = session->random_before_run;
}

static clika_status run(void *context)
{
    const request *job = context;
    TRY(run_take_inputs(job->session, job->error));
    TRY(execute_block(job->session, 0, job->error));
    return run_deliver(job->session, job->error);
}

clika_status clika_session_run(clika_session *session, clika_error *error)
{
    if (!session)
        return error_set(error, CLIKA_INVALID_ARGUMENT, "the session is NULL");
    TRY(run_begin(session, error));
    clika_status status = run_guarded(session, run, &(request){session, error}, error);
    run_end(session, status);
    return status;
}
