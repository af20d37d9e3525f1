#include "tools/common/ports.h"

#include <inttypes.h>
#include <string.h>

#include "spec/text/spelling.h"
#include "tools/common/text.h"

port_list model_inputs(arena *memory, const clika_model *model)
{
    port_list ports = {"input"};
    while (clika_model_input(model, ports.count))
        ARENA_APPEND(memory, ports.items, ports.count, *clika_model_input(model, ports.count));
    return ports;
}

port_list model_outputs(arena *memory, const clika_model *model)
{
    port_list ports = {"output"};
    while (clika_model_output(model, ports.count))
        ARENA_APPEND(memory, ports.items, ports.count, *clika_model_output(model, ports.count));
    return ports;
}

port_list graph_inputs(arena *memory, const clika_graph *graph)
{
    port_list ports = {"input"};
    while (clika_graph_input(graph, ports.count))
        ARENA_APPEND(memory, ports.items, ports.count, *clika_graph_input(graph, ports.count));
    return ports;
}

port_list graph_outputs(arena *memory, const clika_graph *graph)
{
    port_list ports = {"output"};
    while (clika_graph_output(graph, ports.count))
        ARENA_APPEND(memory, ports.items, ports.count, *clika_graph_output(graph, ports.count));
    return ports;
}

static bool find_exactly(const port_list *ports, const char *name, size_t length, size_t *index)
{
    for (*index = 0; *index < ports->count; ++*index) {
        const char *known = ports->items[*index].name;
        if (strncmp(known, name, length) == 0 && known[length] == '\0')
            return true;
    }
    return false;
}

static bool find_plain_or_quoted(const port_list *ports, const char *name, size_t length, size_t *index)
{
    if (find_exactly(ports, name, length, index))
        return true;
    bool quoted = length >= 2 && (name[0] == '\'' || name[0] == '"') && name[length - 1] == name[0];
    return quoted && find_exactly(ports, name + 1, length - 2, index);
}

clika_status find_port(const port_list *ports, const char *name, size_t *index, clika_error *error)
{
    if (find_plain_or_quoted(ports, name, strlen(name), index))
        return CLIKA_OK;
    nearest_name search = {.wanted = name};
    for (size_t i = 0; i < ports->count; i++)
        nearest_name_offer(&search, ports->items[i].name);
    error_set(error, USAGE_ERROR, "the model has no %s \"%s\"", ports->role, name);
    if (search.found)
        error_append(error, "; did you mean \"%s\"?", search.found);
    return USAGE_ERROR;
}

static clika_status split_at_sign(arena *memory, const port_list *ports, const char *text, char separator,
                                  size_t *index, const char **rest, clika_error *error)
{
    /* The longest name that exists wins. With none, the first sign gives the name to complain about. */
    const char *sign = strrchr(text, separator);
    const char *first = strchr(text, separator);
    while (sign != first && (*sign != separator || !find_plain_or_quoted(ports, text, (size_t)(sign - text), index)))
        sign--;
    *rest = sign + 1;
    return find_port(ports, copy_text(memory, text, (size_t)(sign - text)), index, error);
}

clika_status split_at_port(arena *memory, const port_list *ports, const char *text, size_t *index, const char **rest,
                           clika_error *error)
{
    if (!strchr(text, '='))
        return error_set(error, USAGE_ERROR, "\"%s\" needs the name of an %s, then '='", text, ports->role);
    return split_at_sign(memory, ports, text, '=', index, rest, error);
}

clika_status take_port(arena *memory, const port_list *ports, const char *text, char separator, size_t *index,
                       const char **rest, clika_error *error)
{
    *rest = NULL;
    if (!strchr(text, separator) || find_plain_or_quoted(ports, text, strlen(text), index))
        return find_port(ports, text, index, error);
    return split_at_sign(memory, ports, text, separator, index, rest, error);
}

const char *port_type_text(arena *memory, const clika_port *port)
{
    static const char *const kinds[] = {
        [CLIKA_PORT_TENSOR] = "",
        [CLIKA_PORT_SEQUENCE] = "sequence of ",
        [CLIKA_PORT_OPTIONAL_TENSOR] = "optional ",
        [CLIKA_PORT_OPTIONAL_SEQUENCE] = "optional sequence of ",
    };
    if (port->keys)
        return arena_format(memory, "%s from %s to %s", port->kind == CLIKA_PORT_MAP ? "map" : "maps",
                            clika_dtype_name(port->keys->dtype), clika_dtype_name(port->dtype));
    return arena_format(memory, "%s%s", kinds[port->kind], clika_dtype_name(port->dtype));
}

static const char *domain_text(arena *memory, const clika_dim_domain *dim)
{
    if (dim->kind == CLIKA_DIM_FREE)
        return "?";
    if (dim->kind == CLIKA_DIM_FIXED)
        return count_text(memory, dim->min);
    return arena_format(memory, "%" PRId64 ":%" PRId64 ":%" PRId64, dim->min, dim->opt, dim->max);
}

const char *port_shape_text(arena *memory, const clika_port *port)
{
    if (port->rank < 0)
        return "any rank";
    const char *axes = "";
    for (int32_t axis = 0; axis < port->rank; axis++) {
        const clika_dim_domain *dim = &port->dims[axis];
        axes = arena_format(memory, "%s%s%s%s%s", axes, axis ? ", " : "", dim->name, *dim->name ? "=" : "",
                            domain_text(memory, dim));
    }
    return arena_format(memory, "[%s]", axes);
}
