/* What the host does to linked state: binding, reading, copying and truncating it. */
#include <inttypes.h>
#include <string.h>

#include "runtime/execute/session.h"
#include "runtime/execute/stored_state.h"

static size_t link_of_input(const clika_graph *compiled, int32_t input)
{
    size_t index = 0;
    while (compiled->links[index].input != input)
        index++;
    return index;
}

clika_status state_bind(clika_session *session, int32_t input, const tensor *given, clika_error *error)
{
    size_t index = link_of_input(session->graph, input);
    const linked_state *link = &session->graph->links[index];
    held_state *held = &session->states[index];
    TRY(state_make_room(session, index, (int64_t)stored_bytes(link, given, 1), error));
    state_set_shape(session, index, given, 1);
    if (link->kind == STATE_CROSS_CACHE)
        held->fresh = tensor_count(given) == 0;
    else
        held->fresh = link->kind == STATE_CACHE && given->shape[link->token_axis] == 0;
    if (held->fresh)
        session->planned = NULL;
    store_state(link, given, held->storage.data);
    return CLIKA_OK;
}

clika_status clika_session_read_state(const clika_session *session, const char *input, void *data, size_t bytes,
                                      clika_tensor *state, clika_error *error)
{
    if (!session || !input || !state)
        return error_set(error, CLIKA_INVALID_ARGUMENT,
                         "clika_session_read_state needs a session, an input's name and a place for the state");
    input_axis port = {0, -1};
    TRY(find_input(session, input, &port.input, error));
    const admission *rules = &session->graph->rules;
    if (!rules->inputs[port.input].port.linked) {
        error_set(error, CLIKA_INVALID_ARGUMENT, "it is not linked, so it has no state");
        return admission_blame(rules, port, CLIKA_INVALID_ARGUMENT, error);
    }

    size_t index = link_of_input(session->graph, port.input);
    const linked_state *link = &session->graph->links[index];
    const held_state *held = &session->states[index];
    tensor declared = session->inputs[port.input];
    if (held->fresh)
        TRY(state_start_shape(session, link, &declared, error));
    declared.data = data;
    size_t needed = tensor_bytes(&declared);
    if (data && bytes < needed) {
        error_set(error, CLIKA_INVALID_ARGUMENT, "its state needs %zu bytes, and the buffer has %zu", needed, bytes);
        return admission_blame(rules, port, CLIKA_INVALID_ARGUMENT, error);
    }
    if ((uintptr_t)data % dtype_alignment(declared.dtype)) {
        error_set(error, CLIKA_INVALID_ARGUMENT, "the buffer for its state is not aligned to the element size");
        return admission_blame(rules, port, CLIKA_INVALID_ARGUMENT, error);
    }
    if (data && held->fresh)
        memset(data, 0, needed);
    else if (data)
        load_state(link, held->storage.data, held->repeats, &declared);
    *state = tensor_to_public(&declared);
    state->bytes = needed;
    return CLIKA_OK;
}

/* All that can fail, ahead of any change. */
static clika_status make_room_for_copy(clika_session *to, const clika_session *from, clika_error *error)
{
    int64_t growth = 0;
    for (size_t i = 0; i < to->graph->link_count; i++)
        growth += from->states[i].fresh ? 0 : (int64_t)state_bytes(from, i) - (int64_t)state_bytes(to, i);
    TRY(session_check_growth(to, growth, error));
    for (size_t i = 0; i < to->graph->link_count; i++) {
        if (!from->states[i].fresh)
            TRY(state_make_room(to, i, (int64_t)state_bytes(from, i), error));
    }
    return CLIKA_OK;
}

clika_status clika_session_copy_state(clika_session *to, const clika_session *from, clika_error *error)
{
    if (!to || !from)
        return error_set(error, CLIKA_INVALID_ARGUMENT, "clika_session_copy_state needs two sessions");
    if (to->graph != from->graph)
        return error_set(error, CLIKA_INVALID_ARGUMENT, "state can only be copied between sessions of one graph");
    if (to == from)
        return CLIKA_OK;
    TRY(make_room_for_copy(to, from, error));
    for (size_t i = 0; i < to->graph->link_count; i++) {
        const held_state *source = &from->states[i];
        to->states[i].fresh = source->fresh;
        if (source->fresh) {
            to->planned = NULL;
            continue;
        }
        state_set_shape(to, i, &from->inputs[from->graph->links[i].input], source->repeats);
        memcpy(to->states[i].storage.data, source->storage.data, state_bytes(from, i));
    }
    to->random.seeded = from->random.seeded;
    return CLIKA_OK;
}

static void truncate_cache(clika_session *session, size_t index, int64_t tokens)
{
    const linked_state *link = &session->graph->links[index];
    tensor *cache = &session->inputs[link->input];
    tensor stored = stored_form(link, cache, 1);
    slabs rows = stored_slabs(link, &stored, link->token_axis);
    size_t kept_bytes = (size_t)tokens * rows.bytes;
    char *data = cache->data;
    for (size_t row = 1; row < rows.outer; row++)
        memmove(data + row * kept_bytes, data + row * rows.count * rows.bytes, kept_bytes);
    cache->shape[link->token_axis] = tokens;
    session->states[index].fresh = tokens == 0;
}

clika_status clika_session_truncate(clika_session *session, int64_t tokens, clika_error *error)
{
    if (!session)
        return error_set(error, CLIKA_INVALID_ARGUMENT, "the session is NULL");
    const linked_state *links = session->graph->links;
    int64_t held = cached_tokens(session);
    if (held == INT64_MAX)
        return error_set(error, CLIKA_INVALID_ARGUMENT, "the session has no linked key/value caches");
    if (tokens < 0 || tokens > held)
        return error_set(error, CLIKA_INVALID_ARGUMENT, "cannot keep %" PRId64 " tokens: the caches hold %" PRId64,
                         tokens, held);
    for (size_t i = 0; i < session->graph->link_count; i++) {
        if (links[i].kind == STATE_CACHE && !session->states[i].fresh)
            truncate_cache(session, i, tokens);
    }
    session->planned = NULL;
    return CLIKA_OK;
}
