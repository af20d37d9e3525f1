/* Binding inputs and output buffers. */
#include "runtime/execute/session.h"
#include "spec/operators/categories.h"
#include "spec/text/spelling.h"
#include "spec/types/deep_copy.h"

/* What an empty tensor points at, since kernels never get NULL. */
static const int64_t no_elements;

static clika_status unknown_port(const clika_graph *compiled, const char *role, const char *name,
                                 const clika_port *(*port_at)(const clika_graph *, size_t), clika_error *error)
{
    nearest_name search = {.wanted = name};
    for (size_t i = 0; port_at(compiled, i); i++)
        nearest_name_offer(&search, port_at(compiled, i)->name);
    error_set(error, CLIKA_INVALID_ARGUMENT, "there is no %s \"%s\"", role, name);
    return nearest_name_suggest(&search, CLIKA_INVALID_ARGUMENT, error);
}

clika_status find_input(const clika_session *session, const char *name, int32_t *index, clika_error *error)
{
    if (!session || !name)
        return error_set(error, CLIKA_INVALID_ARGUMENT, "binding needs a session and an input's name");
    const admitted_input *input = map_find_name(&session->graph->input_ports, name);
    if (!input)
        return unknown_port(session->graph, "input", name, clika_graph_input, error);
    *index = (int32_t)(input - session->graph->rules.inputs);
    return CLIKA_OK;
}

static clika_status blame_input(const clika_session *session, int32_t input, clika_error *error)
{
    return admission_blame(&session->graph->rules, (input_axis){input, -1}, CLIKA_INVALID_ARGUMENT, error);
}

static clika_status check_form(const clika_port *port, const clika_tensor *given, clika_error *error)
{
    if (given && given->dtype != port->dtype)
        return error_set(error, CLIKA_INVALID_ARGUMENT, "the dtype is %s, and the model takes %s",
                         clika_dtype_name(given->dtype), clika_dtype_name(port->dtype));
    return tensor_check_form(given, error);
}

static bool is_own_output(const clika_session *session, const void *data)
{
    if (region_holds(&session->storage, data))
        return true;
    for (size_t i = 0; session->output_state == OUTPUTS_COMPUTED && i < session->graph->output_count; i++) {
        const clika_tensor *output = &session->outputs[i];
        if (!session->targets[i].data && (uintptr_t)data - (uintptr_t)output->data < output->bytes)
            return true;
    }
    return false;
}

static tensor borrow(const clika_tensor *given)
{
    tensor borrowed = tensor_from_public(given);
    if (tensor_count(&borrowed) == 0)
        borrowed.data = (void *)&no_elements;
    return borrowed;
}

/* Checks a tensor, or one item of a container. */
static clika_status check_tensor(const clika_session *session, int32_t input, const clika_tensor *given,
                                 clika_error *error)
{
    const admission *rules = &session->graph->rules;
    if (check_form(&rules->inputs[input].port, given, error) != CLIKA_OK)
        return blame_input(session, input, error);
    TRY(admission_check_shape(rules, input, given->rank, given->shape, error));
    return tensor_check_data(given, error) == CLIKA_OK ? CLIKA_OK : blame_input(session, input, error);
}

static void set_input(clika_session *session, int32_t input, const tensor *bound)
{
    if (!bound->data || !tensor_same_shape(&session->inputs[input], bound))
        session->planned = NULL;
    session->inputs[input] = *bound;
}

static void unbind(clika_session *session, int32_t input)
{
    if (!session->graph->rules.inputs[input].port.linked)
        set_input(session, input, &session->graph->defaults[input]);
    arena_clear(&session->input_items[input]);
}

static clika_status bind_tensor(clika_session *session, int32_t input, const clika_tensor *given, clika_error *error)
{
    const clika_port *port = &session->graph->rules.inputs[input].port;
    if (port->kind != CLIKA_PORT_TENSOR) {
        error_set(error, CLIKA_INVALID_ARGUMENT, "it is not a plain tensor: use clika_session_bind_sequence");
        return blame_input(session, input, error);
    }
    TRY(check_tensor(session, input, given, error));
    tensor bound = borrow(given);
    if (is_own_output(session, bound.data)) {
        error_set(error, CLIKA_INVALID_ARGUMENT, "the data is this session's own output: copy it, or link it");
        return blame_input(session, input, error);
    }
    if (port->linked)
        return state_bind(session, input, &bound, error);
    set_input(session, input, &bound);
    return CLIKA_OK;
}

clika_status clika_session_bind(clika_session *session, const char *input, const clika_tensor *given,
                                clika_error *error)
{
    int32_t index = 0;
    TRY(find_input(session, input, &index, error));
    clika_status status = bind_tensor(session, index, given, error);
    if (status != CLIKA_OK)
        unbind(session, index);
    return status;
}

typedef struct container_copy {
    arena *memory;
    const clika_port *port;
    const clika_sequence *source;
    tensor result;
} container_copy;

static clika_status copy_container(void *context)
{
    container_copy *copy = context;
    const clika_sequence *source = copy->source;
    clika_dtype dtype = dtype_of_port(copy->port);
    size_t count = source->present ? source->count : 0;
    tensor *items = ARENA_ARRAY(copy->memory, tensor, count);
    for (size_t i = 0; i < count; i++) {
        tensor item = borrow(&source->items[i]);
        items[i] = tensor_deep_copy(copy->memory, &item);
    }
    copy->result = (tensor){dtype, 1, {(int64_t)count}, items};
    if (copy->port->kind == CLIKA_PORT_OPTIONAL_SEQUENCE) {
        tensor sequence = {(clika_dtype)(dtype & ~DTYPE_OPTIONAL), 1, {(int64_t)count}, items};
        copy->result = (tensor){dtype, 1, {source->present}, arena_copy(copy->memory, &sequence, 1, sizeof sequence)};
    }
    return CLIKA_OK;
}

static clika_status check_container(const clika_port *port, const clika_sequence *given, clika_error *error)
{
    if (port->kind == CLIKA_PORT_TENSOR)
        return error_set(error, CLIKA_INVALID_ARGUMENT, "it is a plain tensor: use clika_session_bind");
    if (!given || (given->present && given->count && !given->items))
        return error_set(error, CLIKA_INVALID_ARGUMENT, "the sequence or its items are NULL");
    if (port->kind == CLIKA_PORT_SEQUENCE && !given->present)
        return error_set(error, CLIKA_INVALID_ARGUMENT, "it is not optional, so the sequence must be present");
    if (port->kind == CLIKA_PORT_OPTIONAL_TENSOR && given->present && given->count != 1)
        return error_set(error, CLIKA_INVALID_ARGUMENT, "an optional tensor holds one item, not %zu", given->count);
    return CLIKA_OK;
}

static clika_status check_map_item(const char *role, clika_dtype dtype, const clika_tensor *given, clika_error *error)
{
    if (given->dtype != dtype || given->rank != 1)
        return error_set(error, CLIKA_INVALID_ARGUMENT, "the map's %s must be a vector of %s", role,
                         clika_dtype_name(dtype));
    TRY(tensor_check_form(given, error));
    return tensor_check_data(given, error);
}

static clika_status check_map(const clika_port *port, const clika_sequence *given, clika_error *error)
{
    if (!given->present || given->count != MAP_ITEMS)
        return error_set(error, CLIKA_INVALID_ARGUMENT, "a map is a sequence of two vectors: its keys and its values");
    TRY(check_map_item("keys", port->keys->dtype, &given->items[MAP_KEYS], error));
    TRY(check_map_item("values", port->dtype, &given->items[MAP_VALUES], error));
    if (given->items[MAP_KEYS].shape[0] != given->items[MAP_VALUES].shape[0])
        return error_set(error, CLIKA_INVALID_ARGUMENT, "the map's keys and values differ in number");
    return CLIKA_OK;
}

static clika_status check_items(const clika_session *session, int32_t input, const clika_sequence *given,
                                clika_error *error)
{
    const clika_port *port = &session->graph->rules.inputs[input].port;
    if (port->kind == CLIKA_PORT_MAP)
        return check_map(port, given, error) == CLIKA_OK ? CLIKA_OK : blame_input(session, input, error);
    for (size_t i = 0; given->present && i < given->count; i++)
        TRY(check_tensor(session, input, &given->items[i], error));
    return CLIKA_OK;
}

clika_status clika_session_bind_sequence(clika_session *session, const char *input, const clika_sequence *sequence,
                                         clika_error *error)
{
    int32_t index = 0;
    TRY(find_input(session, input, &index, error));
    unbind(session, index);
    container_copy copy = {&session->input_items[index], &session->graph->rules.inputs[index].port, sequence};
    if (check_container(copy.port, sequence, error) != CLIKA_OK)
        return blame_input(session, index, error);
    TRY(check_items(session, index, sequence, error));
    TRY(arena_guard(copy.memory, copy_container, &copy, error));
    set_input(session, index, &copy.result);
    return CLIKA_OK;
}

clika_status clika_session_bind_output(clika_session *session, const char *output, void *data, size_t bytes,
                                       clika_error *error)
{
    if (!session || !output)
        return error_set(error, CLIKA_INVALID_ARGUMENT, "binding needs a session and an output's name");
    const clika_graph *compiled = session->graph;
    const clika_port *port = map_find_name(&compiled->output_ports, output);
    if (!port)
        return unknown_port(compiled, "output", output, clika_graph_output, error);
    size_t index = (size_t)(port - compiled->outputs);
    const linked_state *link = compiled->output_links[index];
    session->targets[index] = (output_target){0};
    if (port->kind != CLIKA_PORT_TENSOR || port->dtype == CLIKA_STRING || port->unread ||
        (link && link->kind != STATE_PLAIN))
        return error_set(error, CLIKA_INVALID_ARGUMENT, "output \"%s\" has no plain data to write into a buffer",
                         output);
    if ((uintptr_t)data % dtype_alignment(port->dtype) || region_holds(&session->storage, data))
        return error_set(error, CLIKA_INVALID_ARGUMENT,
                         "output \"%s\": the buffer must be the host's own, and aligned to the element size", output);
    session->targets[index] = (output_target){data, bytes};
    return CLIKA_OK;
}

static bool overlaps_target(const clika_session *writer, const void *data, size_t bytes)
{
    for (size_t i = 0; i < writer->graph->output_count; i++) {
        if (target_overlaps(&writer->targets[i], data, bytes))
            return true;
    }
    return false;
}

static bool another_writes(clika_session *const *sessions, int32_t count, int32_t index, const void *data, size_t bytes)
{
    for (int32_t i = 0; bytes > 0 && i < count; i++) {
        if (i != index && (is_own_output(sessions[i], data) || overlaps_target(sessions[i], data, bytes)))
            return true;
    }
    return false;
}

clika_status check_apart(clika_session *const *sessions, int32_t count, int32_t index, clika_error *error)
{
    const clika_session *session = sessions[index];
    const clika_graph *compiled = session->graph;
    for (int32_t i = 0; (size_t)i < compiled->rules.input_count; i++) {
        const tensor *bound = &session->inputs[i];
        if (compiled->rules.inputs[i].port.linked || !bound->data ||
            !another_writes(sessions, count, index, bound->data, tensor_bytes(bound)))
            continue;
        error_set(error, CLIKA_INVALID_ARGUMENT, "the data is an output of a session that runs together with this one");
        return blame_input(session, i, error);
    }
    for (size_t i = 0; i < compiled->output_count; i++) {
        const output_target *target = &session->targets[i];
        if (target->data && another_writes(sessions, count, index, target->data, target->bytes))
            return error_set(error, CLIKA_INVALID_ARGUMENT,
                             "output \"%s\": its buffer overlaps that of a session that runs together with this one",
                             compiled->outputs[i].name);
    }
    return CLIKA_OK;
}

void clika_session_unbind_all(clika_session *session)
{
    for (size_t i = 0; session && i < session->graph->rules.input_count; i++)
        unbind(session, (int32_t)i);
    for (size_t i = 0; session && i < session->graph->output_count; i++)
        session->targets[i] = (output_target){0};
}
