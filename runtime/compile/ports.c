#include "runtime/compile/ports.h"

#include "runtime/compile/unranked.h"

static clika_dim_domain domain_of(extent size, const char *name)
{
    interval range = extent_range(size);
    if (extent_is_constant(size))
        return (clika_dim_domain){CLIKA_DIM_FIXED, size.constant, size.constant, size.constant, name};
    if (size.expression->depends_on_free || range.max >= MAX_TENSOR_BYTES)
        return (clika_dim_domain){CLIKA_DIM_FREE, -1, -1, -1, name};
    range = (interval){max_i64(range.min, 0), max_i64(range.max, 0)};
    int64_t opt = clamp_i64(extent_typical(size), range.min, range.max);
    return (clika_dim_domain){CLIKA_DIM_RANGE, range.min, opt, range.max, name};
}

static clika_port_kind kind_of(clika_dtype dtype)
{
    if (dtype & DTYPE_OPTIONAL)
        return dtype & DTYPE_SEQUENCE ? CLIKA_PORT_OPTIONAL_SEQUENCE : CLIKA_PORT_OPTIONAL_TENSOR;
    return dtype & DTYPE_SEQUENCE ? CLIKA_PORT_SEQUENCE : CLIKA_PORT_TENSOR;
}

/* Declared output shapes are often stale, so they lend only their names. */
static clika_port output_port(arena *memory, const clika_port *declared, const tensor_type *type,
                              const linked_state *link)
{
    clika_port port = {declared->name, dtype_without_containers(type->dtype), RANK_UNKNOWN};
    port.kind = kind_of(type->dtype);
    port.linked = link != NULL;
    port.keys = declared->kind == CLIKA_PORT_TENSOR ? declared->keys : NULL;
    if (port.kind != CLIKA_PORT_TENSOR || type->rank == RANK_UNKNOWN)
        return port;
    clika_dim_domain *dims = ARENA_ARRAY(memory, clika_dim_domain, (size_t)type->rank);
    const bool is_coded = link && link->coded;
    port.dtype = is_coded ? link->plain : port.dtype;
    for (int32_t stored = 0; stored < type->rank; stored++) {
        int32_t axis = declared_axis(link, stored);
        int64_t trailer = is_coded && axis == type->rank - 1 ? head_trailer(link->coded) : 0;
        dims[axis] = domain_of(extent_plus(type->shape[stored], -trailer),
                               declared->rank == type->rank ? declared->dims[axis].name : "");
    }
    if (port.keys)
        dims[1] = declared->dims[1];
    port.rank = type->rank;
    port.dims = dims;
    return port;
}

static void describe_outputs(clika_graph *compiled, const graph *general)
{
    arena *memory = &compiled->memory;
    compiled->output_count = compiled->model->graph.output_count;
    compiled->outputs = ARENA_ARRAY(memory, clika_port, compiled->output_count);
    compiled->output_links = ARENA_ARRAY(memory, const linked_state *, (size_t)general->main.output_count);
    for (size_t i = 0; i < compiled->link_count; i++)
        compiled->output_links[compiled->links[i].output] = &compiled->links[i];
    compiled->output_ports.memory = memory;
    /* Backward, so that the first of two outputs with one name is found. */
    for (size_t i = compiled->output_count; i-- > 0;) {
        compiled->outputs[i] = output_port(memory, &compiled->model->graph.outputs[i], &general->main.outputs[i]->type,
                                           compiled->output_links[i]);
        compiled->outputs[i].unread = !compiled->reads[i].wanted;
        *map_name_slot(&compiled->output_ports, compiled->outputs[i].name) = &compiled->outputs[i];
    }
}

/* The graph is built for the port's domains, so a default outside them cannot serve, and the host must bind one. */
static void keep_default(clika_graph *compiled, int32_t input, const tensor *fallback)
{
    clika_port *port = &compiled->rules.inputs[input].port;
    port->has_default =
        fallback->dtype == dtype_of_port(port) &&
        admission_check_shape(&compiled->rules, input, fallback->rank, fallback->shape, NULL) == CLIKA_OK;
    if (!port->has_default)
        return;
    compiled->defaults[input] = *fallback;
    compiled->defaults[input].data = arena_copy(&compiled->memory, fallback->data, tensor_bytes(fallback), 1);
}

static void describe_inputs(clika_graph *compiled)
{
    arena *memory = &compiled->memory;
    admitted_input *inputs = compiled->rules.inputs;
    compiled->input_ports.memory = memory;
    for (size_t i = 0; i < compiled->rules.input_count; i++) {
        *map_name_slot(&compiled->input_ports, inputs[i].port.name) = &inputs[i];
        if (inputs[i].port.kind == CLIKA_PORT_TENSOR && inputs[i].port.rank == RANK_UNKNOWN)
            compiled->shape_outputs = shape_unranked_outputs;
    }
    compiled->defaults = ARENA_ARRAY(memory, tensor, compiled->rules.input_count);
    const model_graph *source = &compiled->model->graph;
    for (size_t i = 0; i < source->initializer_count; i++) {
        admitted_input *input = map_find_name(&compiled->input_ports, source->initializers[i].name);
        if (input)
            keep_default(compiled, (int32_t)(input - inputs), &source->initializers[i].value);
    }
}

static void count_operators(clika_graph *compiled)
{
    const program *code = &compiled->programs[compiled->program_count - 1];
    for (const step *current = code->steps; current < code->steps + code->step_count; current++) {
        if (current->kind == STEP_END)
            continue;
        const char *name = current->op.schema->name;
        size_t at = 0;
        while (at < compiled->operator_count && compiled->operators[at].name != name)
            at++;
        if (at == compiled->operator_count)
            ARENA_APPEND(&compiled->memory, compiled->operators, compiled->operator_count,
                         ((clika_operator_use){name, 0, true}));
        compiled->operators[at].count++;
    }
    sort_operator_uses(compiled->operators, compiled->operator_count);
}

void describe_ports(clika_graph *compiled, const graph *general)
{
    describe_inputs(compiled);
    describe_outputs(compiled, general);
    count_operators(compiled);
}
