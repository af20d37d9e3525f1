/* Linked state, as a session holds it. */
#include <string.h>

#include "runtime/execute/session.h"
#include "runtime/execute/stored_state.h"

static tensor *state_tensor(clika_session *session, size_t index)
{
    return &session->inputs[session->graph->links[index].input];
}

size_t state_bytes(const clika_session *session, size_t index)
{
    const linked_state *link = &session->graph->links[index];
    return stored_bytes(link, &session->inputs[link->input], session->states[index].repeats);
}

clika_status state_make_room(clika_session *session, size_t index, int64_t bytes, clika_error *error)
{
    region *storage = &session->states[index].storage;
    tensor *state = state_tensor(session, index);
    if (storage->data && (size_t)bytes <= storage->bytes)
        return CLIKA_OK;
    TRY(session_check_growth(session, bytes - (int64_t)state_bytes(session, index), error));
    TRY(region_reserve(storage, max_i64(bytes, 2 * (int64_t)storage->bytes), error));
    state->data = storage->data;
    return CLIKA_OK;
}

void state_set_shape(clika_session *session, size_t index, const tensor *declared, int64_t repeats)
{
    tensor *state = state_tensor(session, index);
    if (!tensor_same_shape(state, declared))
        session->planned = NULL;
    state->rank = declared->rank;
    memcpy(state->shape, declared->shape, sizeof state->shape);
    session->states[index].repeats = repeats;
}

/* ---- The start ---- */

/* An input that is not a state, from which a fresh state takes this axis; NULL if there is none. */
static const int64_t *extent_to_follow(const clika_session *session, const linked_state *link, int32_t axis)
{
    input_axis source = link->follows[axis];
    if (source.input == NONE || !session->inputs[source.input].data)
        return NULL;
    return &session->inputs[source.input].shape[source.axis];
}

clika_status state_start_shape(const clika_session *session, const linked_state *link, tensor *start,
                               clika_error *error)
{
    const clika_port *port = &session->graph->rules.inputs[link->input].port;
    *start = (tensor){port->dtype, (int32_t)max_i64(port->rank, 0)};
    for (int32_t axis = 0; axis < start->rank; axis++) {
        const int64_t *followed = extent_to_follow(session, link, axis);
        start->shape[axis] = followed ? *followed : max_i64(port->dims[axis].min, 0);
    }
    if (link->kind == STATE_CACHE)
        start->shape[link->token_axis] = 0;
    if (!shape_is_valid(start->dtype, start->rank, start->shape))
        return error_set(error, CLIKA_OUT_OF_MEMORY, "a linked state would be too large");
    return CLIKA_OK;
}

static clika_status fill_with_zeros(clika_session *session, size_t index, clika_error *error)
{
    const linked_state *link = &session->graph->links[index];
    tensor start;
    TRY(state_start_shape(session, link, &start, error));
    TRY(admission_check_shape(&session->graph->rules, link->input, start.rank, start.shape, error));
    TRY(state_make_room(session, index, (int64_t)tensor_bytes(&start), error));
    state_set_shape(session, index, &start, 1);
    memset(state_tensor(session, index)->data, 0, tensor_bytes(&start));
    return CLIKA_OK;
}

clika_status state_create(clika_session *session, bool prefault, clika_error *error)
{
    const clika_graph *compiled = session->graph;
    for (size_t i = 0; i < compiled->link_count; i++) {
        region *storage = &session->states[i].storage;
        TRY(region_reserve(storage, compiled->usage.bounded ? compiled->state_bytes[i] : 0, error));
        if (prefault)
            memset(storage->data, 0, storage->bytes);
        clika_dtype dtype = compiled->rules.inputs[compiled->links[i].input].port.dtype;
        *state_tensor(session, i) = (tensor){dtype, 1, {0}, storage->data};
        session->states[i].fresh = true;
        session->states[i].repeats = 1;
    }
    return CLIKA_OK;
}

void clika_session_reset(clika_session *session)
{
    if (!session)
        return;
    for (size_t i = 0; i < session->graph->link_count; i++) {
        session->states[i].fresh = true;
        session->planned = NULL;
    }
    session->random.seeded = 0;
    session->output_state = OUTPUTS_NONE;
}

/* ---- Around a run ---- */

clika_status state_admit(clika_session *session, clika_error *error)
{
    const clika_graph *compiled = session->graph;
    for (size_t i = 0; i < compiled->link_count; i++) {
        const tensor *state = state_tensor(session, i);
        if (session->states[i].fresh)
            TRY(fill_with_zeros(session, i, error));
        else
            TRY(admission_check_shape(&compiled->rules, compiled->links[i].input, state->rank, state->shape, error));
    }
    return CLIKA_OK;
}

int64_t cached_tokens(const clika_session *session)
{
    int64_t held = INT64_MAX;
    for (size_t i = 0; i < session->graph->link_count; i++) {
        const linked_state *link = &session->graph->links[i];
        if (link->kind == STATE_CACHE)
            held = min_i64(held, session->states[i].fresh ? 0 : session->inputs[link->input].shape[link->token_axis]);
    }
    return held;
}

static bool uses_cache_branch(const clika_session *session, const linked_state *link)
{
    if (link->branch_input == NONE)
        return false;
    const tensor *branch = &session->inputs[link->branch_input];
    return tensor_count(branch) == 1 && tensor_integer(branch, 0);
}

static clika_status check_cross_cache(const clika_session *session, size_t index, clika_error *error)
{
    const admission *rules = &session->graph->rules;
    const linked_state *link = &session->graph->links[index];
    if (!session->states[index].fresh || !uses_cache_branch(session, link))
        return CLIKA_OK;
    error_set(error, CLIKA_INVALID_INPUT, "it is true, but the cache \"%s\" is empty: the first run needs false",
              rules->inputs[link->input].port.name);
    return admission_blame(rules, (input_axis){link->branch_input, -1}, CLIKA_INVALID_INPUT, error);
}

clika_status state_prepare(clika_session *session, clika_error *error)
{
    frame *active = session->planned;
    for (size_t i = 0; i < session->graph->link_count; i++) {
        TRY(check_cross_cache(session, i, error));
        const linked_state *link = &session->graph->links[i];
        if (link->shares_rows)
            active->tensors[active->code->blocks[0].inputs[link->input]] =
                stored_form(link, state_tensor(session, i), session->states[i].repeats);
        int32_t grown = active->code->grown[i];
        if (grown == NONE)
            continue;
        TRY(state_make_room(session, i, active->sizes[grown], error));
        active->addresses[grown] = session->states[i].storage.data;
    }
    return CLIKA_OK;
}

void state_note_change(clika_session *session, const op_kernel *kernel, const kernel_call *call)
{
    for (held_state *state = session->states; state < session->states + session->graph->link_count; state++) {
        if (call->outputs[0]->data == state->storage.data) {
            state->undo = kernel->undo;
            state->changed_by = *call;
        }
    }
}

void state_undo(clika_session *session)
{
    for (held_state *state = session->states; state < session->states + session->graph->link_count; state++) {
        /* Among other sessions, it may have other threads by now. */
        state->changed_by.workers = session->workers;
        if (state->undo)
            state->undo(&state->changed_by);
        state->undo = NULL;
    }
}

/* What the run left for a state; NULL if it keeps its value. A step that reads a cross cache gives a placeholder. */
static const tensor *next_value(const clika_session *session, const frame *active, size_t index, bool began_empty)
{
    const linked_state *link = &session->graph->links[index];
    const tensor *next = &active->tensors[active->code->blocks[0].outputs[link->output]];
    if (link->kind != STATE_CROSS_CACHE)
        return next;
    if (link->branch_input != NONE)
        return uses_cache_branch(session, link) ? NULL : next;
    return (began_empty || session->states[index].fresh) && tensor_count(next) > 0 ? next : NULL;
}

clika_status state_commit(clika_session *session, clika_error *error)
{
    const frame *active = session->planned;
    bool began_empty = cached_tokens(session) == 0;
    for (size_t i = 0; i < session->graph->link_count; i++) {
        const tensor *next = next_value(session, active, i, began_empty);
        if (next)
            TRY(state_make_room(session, i, (int64_t)tensor_bytes(next), error));
    }
    for (size_t i = 0; i < session->graph->link_count; i++) {
        const tensor *next = next_value(session, active, i, began_empty);
        session->states[i].undo = NULL;
        if (!next)
            continue;
        tensor declared = declared_form(&session->graph->links[i], next);
        state_set_shape(session, i, &declared, 1);
        if (next->data != session->states[i].storage.data)
            memcpy(session->states[i].storage.data, next->data, tensor_bytes(next));
        session->states[i].fresh = false;
    }
    return CLIKA_OK;
}
