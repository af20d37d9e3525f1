/* Planning for new shapes: evaluate the extents, check them, choose a program and lay out its buffers. */
#include "runtime/execute/session.h"
#include "runtime/program/layout.h"

static clika_status check_bound(const clika_session *session, clika_error *error)
{
    const admission *rules = &session->graph->rules;
    for (size_t i = 0; i < rules->input_count; i++) {
        if (session->inputs[i].data)
            continue;
        error_set(error, CLIKA_INVALID_ARGUMENT, "input \"%s\" is not bound", rules->inputs[i].port.name);
        if (error)
            error->input = (int32_t)i;
        return CLIKA_INVALID_ARGUMENT;
    }
    return CLIKA_OK;
}

static clika_status run_checks(const program_block *checked, const int64_t *extents, clika_error *error)
{
    for (size_t i = 0; i < checked->check_count; i++) {
        const program_check *check = &checked->checks[i];
        if (extents[check->condition])
            continue;
        requirement_error(check->message, extents[check->values[0]], extents[check->values[1]], error);
        return blame_node(error, CLIKA_INVALID_INPUT, check->name, check->source_op);
    }
    return CLIKA_OK;
}

static clika_status too_large(const program *code, const slot *shaped, clika_error *error)
{
    error_set(error, CLIKA_OUT_OF_MEMORY, "an output would be too large");
    if (shaped->step == NONE)
        return CLIKA_OUT_OF_MEMORY;
    const operation *op = &code->steps[shaped->step].op;
    return blame_node(error, CLIKA_OUT_OF_MEMORY, op->name, op->source_op);
}

clika_status block_error(const clika_session *session, int32_t block_index, clika_error *error)
{
    TRY(run_checks(&session->planned->code->blocks[block_index], session->extents, error));
    return error_set(error, CLIKA_OUT_OF_MEMORY, "a tensor in a subgraph would be too large");
}

/* False if no tensor can have the shape. */
static bool shape_slot(const slot *shaped, const int64_t *extents, tensor *held)
{
    for (int64_t i = 0; shaped->elements && i < tensor_count(held); i++)
        element_set_integer(shaped->dtype, held->data, i, extents[shaped->elements[i]]);
    if (shaped->constant || !shaped->planned)
        return true;
    for (int32_t axis = 0; axis < shaped->rank; axis++)
        held->shape[axis] = extents[shaped->shape[axis]];
    return shape_is_valid(shaped->dtype, shaped->rank, held->shape);
}

/* A block that cannot take the shapes is an error only if the run enters it. */
static clika_status shape_frame(frame *chosen, const int64_t *extents, clika_error *error)
{
    const program *code = chosen->code;
    chosen->runnable[0] = true;
    for (int32_t i = 1; i < code->block_count; i++)
        chosen->runnable[i] = run_checks(&code->blocks[i], extents, NULL) == CLIKA_OK;
    for (int32_t i = 0; i < code->slot_count; i++) {
        const slot *shaped = &code->slots[i];
        if (shape_slot(shaped, extents, &chosen->tensors[i]))
            continue;
        if (shaped->block == 0)
            return too_large(code, shaped, error);
        chosen->runnable[shaped->block] = false;
    }
    for (int32_t i = 1; i < code->block_count; i++)
        chosen->runnable[i] &= chosen->runnable[code->blocks[i].parent];
    return CLIKA_OK;
}

static clika_status lay_out(clika_session *session, frame *chosen, clika_error *error)
{
    const program *code = chosen->code;
    for (int32_t i = 0; i < code->buffer_count; i++) {
        const buffer *held = &code->buffers[i];
        if (!chosen->runnable[held->block] || held->where == PLACED_ON_HEAP)
            chosen->sizes[i] = 0;
        else if (held->where == PLACED_AT_BOUND)
            chosen->sizes[i] = held->bound;
        else
            chosen->sizes[i] = session->extents[held->bytes];
    }
    int64_t height = layout_offsets(code, chosen->sizes, chosen->offsets);
    if (session->graph->usage.bounded && height > session->graph->arena_bytes)
        return error_set(error, CLIKA_INTERNAL, "the plan needs more than the memory bound");

    mark_live(session->storage.data, (size_t)session->arena_used);
    session->arena_used = 0;
    TRY(session_check_growth(session, height, error));
    TRY(session_reserve_arena(session, height, error));
    session->arena_used = height;
    for (int32_t i = 0; i < code->stack_count; i++)
        chosen->addresses[code->stack[i]] = session->storage.data + chosen->offsets[code->stack[i]];
    return CLIKA_OK;
}

clika_status session_plan(clika_session *session, clika_error *error)
{
    if (session->planned)
        return CLIKA_OK;
    const clika_graph *compiled = session->graph;
    TRY(check_bound(session, error));
    TRY(state_admit(session, error));
    TRY(admission_check_together(&compiled->rules, session->inputs, error));
    extent_table_evaluate(&compiled->extents, session->inputs, session->extents);
    TRY(run_checks(&compiled->programs[GENERAL_PROGRAM].blocks[0], session->extents, error));

    frame *chosen = &session->frames[compiled->program_count - 1];
    if (compiled->program_count > 1 && run_checks(&chosen->code->blocks[0], session->extents, NULL) != CLIKA_OK)
        chosen = &session->frames[GENERAL_PROGRAM];
    TRY(shape_frame(chosen, session->extents, error));
    TRY(lay_out(session, chosen, error));
    session->planned = chosen;
    return CLIKA_OK;
}
