#include "graph/builder/construct.h"

#include <string.h>

#include "graph/builder/control_flow.h"
#include "graph/builder/custom.h"
#include "graph/builder/forks.h"
#include "graph/builder/node_attributes.h"
#include "graph/builder/stacks.h"
#include "graph/ir/constants.h"
#include "graph/ir/edit.h"
#include "spec/base/integers.h"
#include "spec/extents/expression.h"
#include "spec/operators/constant.h"
#include "spec/operators/transformer.h"

typedef struct subgraph {
    const model_graph *source;
    const scope *outer;
} subgraph;

static void construct_nodes(builder *b, scope *names, const model_graph *source, value **outputs);

/* ---- Attributes ---- */

/* The node, with each reference replaced by the function's attribute, or dropped if that is absent. */
static model_node resolve_references(builder *b, const scope *names, const model_node *source)
{
    model_node resolved = *source;
    if (!names->function)
        return resolved;
    attribute *attributes = ARENA_ARRAY(b->graph->memory, attribute, source->attribute_count);
    resolved.attributes = attributes;
    resolved.attribute_count = 0;
    for (size_t i = 0; i < source->attribute_count; i++) {
        const attribute *given = &source->attributes[i];
        const char *reference = given->reference;
        if (reference)
            given = attribute_named(names->arguments, names->argument_count, reference);
        if (!given)
            given = attribute_named(names->function->defaults, names->function->default_count, reference);
        if (given) {
            attributes[resolved.attribute_count] = *given;
            attributes[resolved.attribute_count++].name = source->attributes[i].name;
        }
    }
    return resolved;
}

/* ---- Subgraphs and functions ---- */

static bool can_nest(builder *b, const scope *names)
{
    if (names->depth > MAX_GRAPH_NESTING)
        builder_fail(b, CLIKA_UNSUPPORTED, "subgraphs and functions nest more than %d deep, or a function calls itself",
                     MAX_GRAPH_NESTING);
    return builder_count_node(b);
}

/* A loop's counter and condition are scalars here, and some bodies declare them as vectors. */
static value *as_declared(builder *b, value *argument, const clika_port *declared)
{
    if (argument->kind == VALUE_INPUT && argument->type.rank == 0 && declared->rank == 1 &&
        dtype_in(argument->type.dtype, TYPE(I64) | TYPE(BOOL)))
        return BUILD(b, "Unsqueeze", argument, BUILD_INTS(b, 0));
    return argument;
}

static void construct_subgraph(const body *self, builder *b, value *const *inputs, value **outputs)
{
    const subgraph *inner = self->context;
    scope names = scope_inside(inner->outer);
    names.depth++;
    int32_t taken = 0;
    for (size_t i = 0; i < inner->source->input_count; i++) {
        const clika_port *declared = &inner->source->inputs[i];
        if (declared->has_default)
            continue;
        scope_define(&names, declared->name, taken < 2 ? as_declared(b, inputs[taken], declared) : inputs[taken]);
        taken++;
    }
    if (can_nest(b, &names))
        construct_nodes(b, &names, inner->source, outputs);
    builder_fill_placeholders(b, outputs, self->output_count);
}

static body body_of(const subgraph *inner)
{
    body recipe = {construct_subgraph, inner, .output_count = (int32_t)inner->source->output_count};
    for (size_t i = 0; i < inner->source->input_count; i++)
        recipe.input_count += !inner->source->inputs[i].has_default;
    return recipe;
}

static bool all_present(value *const *inputs, int32_t count)
{
    for (int32_t i = 0; i < count; i++) {
        if (!inputs[i])
            return false;
    }
    return count > 0;
}

static void construct_loop(builder *b, const body *recipe, value *const *inputs, value **outputs)
{
    const subgraph *inner = recipe->context;
    build_loop(b, recipe, inputs, outputs);
    for (int32_t i = recipe->input_count - 1; i < recipe->output_count; i++)
        outputs[i - 1] = build_declared_stack(b, outputs[i - 1], &inner->source->outputs[i]);
}

static value **construct_control_flow(builder *b, const scope *names, const model_node *source,
                                      const control_flow_attrs *attrs, value **inputs, int32_t input_count)
{
    bool is_if = strcmp(source->op, "If") == 0;
    bool is_loop = strcmp(source->op, "Loop") == 0;
    subgraph inner[] = {{attrs->graphs[0], names}, {attrs->graphs[is_if], names}};
    body bodies[] = {body_of(&inner[0]), body_of(&inner[1])};
    int32_t given = bodies[0].output_count - is_loop;
    value **outputs = value_array(b, max_i64(given, source->output_count));
    /* A batched Scan's first input holds lengths. */
    value **scanned = inputs + attrs->batched;
    int32_t scanned_count = input_count - attrs->batched;

    if (given < source->output_count)
        builder_fail(b, CLIKA_INVALID_MODEL, "it has more outputs than its subgraph gives");
    else if (is_if)
        build_if(b, inputs[0], bodies, outputs);
    else if (is_loop && max_i64(input_count, 2) == bodies[0].input_count)
        construct_loop(b, &bodies[0], inputs, outputs);
    else if (is_loop || scanned_count != bodies[0].input_count || !all_present(scanned, scanned_count))
        builder_fail(b, CLIKA_INVALID_MODEL, "its inputs are not those that its body takes");
    else if (strcmp(source->op, "Scan") == 0)
        build_scan(b, attrs, &bodies[0], attrs->batched ? inputs[0] : NULL, scanned, outputs);
    else
        build_sequence_map(b, &bodies[0], inputs, outputs);
    return outputs;
}

/* Its expansion inlines the subgraphs, which see the names around the node. */
static value **construct_flex_attention(builder *b, const scope *names, const op_schema *schema,
                                        flex_attention_attrs attrs, value **inputs, int32_t input_count)
{
    subgraph inner[MODIFIER_COUNT];
    body bodies[MODIFIER_COUNT];
    for (int i = 0; i < MODIFIER_COUNT; i++) {
        if (!attrs.graphs[i])
            continue;
        inner[i] = (subgraph){attrs.graphs[i], names};
        bodies[i] = body_of(&inner[i]);
        attrs.modifiers[i] = &bodies[i];
    }
    value **outputs = value_array(b, 1);
    build_operator(b, schema, &attrs, inputs, input_count, outputs, 1);
    return outputs;
}

static value **inline_function(builder *b, const scope *caller, const model_function *function, const model_node *call,
                               value *const *inputs)
{
    scope names = {{b->graph->memory}, NULL, caller->depth + 1, function, call->attributes, call->attribute_count};
    value **outputs = value_array(b, (int64_t)function->body.output_count);
    check_function_call(b, function, call);
    if (!can_nest(b, &names))
        return outputs;
    for (int32_t i = 0; i < call->input_count; i++)
        scope_define(&names, function->body.inputs[i].name, inputs[i]);
    construct_nodes(b, &names, &function->body, outputs);
    return outputs;
}

/* ---- Nodes ---- */

static value **construct_constant(builder *b, const model_node *source)
{
    value **outputs = value_array(b, 1);
    int32_t input_count = 0;
    const constant_attrs *attrs =
        read_node_attributes(b, &constant_schema, source, value_array(b, MAX_MOVED_INPUTS), &input_count);
    if (!attrs->contents)
        builder_fail(b, CLIKA_INVALID_MODEL, "it needs a value and one output");
    else
        outputs[0] = constant_borrow(b->graph, attrs->contents);
    return outputs;
}

/* Returns at least the node's outputs, unless there is a fault. */
static value **construct_operator(builder *b, const scope *names, const model_node *source)
{
    if (strcmp(source->op, "Constant") == 0)
        return construct_constant(b, source);
    int32_t input_count = source->input_count;
    value **inputs = value_array(b, input_count + MAX_MOVED_INPUTS);
    for (int32_t i = 0; i < input_count; i++)
        inputs[i] = scope_look_up(b, names, source->inputs[i]);

    const custom_operator *custom = find_custom_operator(b->graph->customs, source->op);
    if (custom)
        return build_custom(b, custom, source, inputs);
    const model_function *function = model_find_function(b->graph->model, source->op);
    if (function)
        return inline_function(b, names, function, source, inputs);
    const op_schema *schema = find_schema(source->op);
    const void *attrs = read_node_attributes(b, schema, source, inputs, &input_count);
    if (b->status != CLIKA_OK)
        return NULL;
    if (schema->flags & OP_CONTROL_FLOW)
        return construct_control_flow(b, names, source, attrs, inputs, input_count);
    if (strcmp(source->op, "ai.onnx.preview.FlexAttention") == 0)
        return construct_flex_attention(b, names, schema, *(const flex_attention_attrs *)attrs, inputs, input_count);

    /* A kernel always gets the outputs that are not optional. */
    int32_t output_count = source->output_count;
    while (output_count < schema_output_count(schema) && !schema_output_is_optional(schema, output_count))
        output_count++;
    value **outputs = value_array(b, output_count);
    build_operator(b, schema, attrs, inputs, input_count, outputs, output_count);
    return outputs;
}

static void construct_node(builder *b, scope *names, const model_node *written)
{
    model_node source = resolve_references(b, names, written);
    while (source.input_count > 0 && !source.inputs[source.input_count - 1][0])
        source.input_count--;
    while (source.output_count > 0 && !source.outputs[source.output_count - 1][0])
        source.output_count--;
    /* A function's nodes count even if nothing is built for them, as it may be inlined many times. */
    if ((names->function && !builder_count_node(b)) || source.output_count == 0)
        return;
    builder_stand_for(b, &source);
    value **outputs = construct_operator(b, names, &source);
    for (int32_t i = 0; b->status == CLIKA_OK && i < source.output_count; i++) {
        if (!outputs[i] && source.outputs[i][0])
            builder_fail(b, CLIKA_UNSUPPORTED, "output %d is not supported", i);
        scope_define(names, source.outputs[i], outputs[i]);
    }
}

static void construct_nodes(builder *b, scope *names, const model_graph *source, value **outputs)
{
    for (size_t i = 0; i < source->initializer_count; i++) {
        const model_initializer *initializer = &source->initializers[i];
        if (!map_find_name(&names->names, initializer->name))
            scope_define(names, initializer->name, constant_borrow(b->graph, &initializer->value));
    }
    walk_nodes(b, names, source, construct_node);
    for (size_t i = 0; i < source->output_count; i++) {
        outputs[i] = scope_look_up(b, names, source->outputs[i].name);
        if (!outputs[i])
            builder_fail(b, CLIKA_INVALID_MODEL, "output %zu has no value", i);
    }
}

/* ---- The main graph ---- */

static tensor_type input_port_type(graph *target, const admission *rules, int32_t input)
{
    const admitted_input *admitted = &rules->inputs[input];
    tensor_type type = {.dtype = dtype_of_port(&admitted->port), .rank = admitted->port.rank};
    if (dtype_is_container(type.dtype)) {
        type.rank = 1;
        type.shape[0] = expression_data(target->expressions, (interval){0, MAX_TENSOR_BYTES});
        return type;
    }
    for (int32_t axis = 0; axis < type.rank; axis++) {
        input_axis leader = admitted->leaders[axis];
        if (leader.input < input)
            type.shape[axis] = target->main.inputs[leader.input]->type.shape[leader.axis];
        else if (leader.axis < axis)
            type.shape[axis] = type.shape[leader.axis];
        else
            type.shape[axis] = expression_dimension(target->expressions, input, axis, &admitted->port.dims[axis]);
    }
    return type;
}

static extent *input_extent(graph *target, input_axis where)
{
    return &target->main.inputs[where.input]->type.shape[where.axis];
}

static void create_inputs(graph *target, const admission *rules, const tensor *shapes)
{
    block *main = &target->main;
    main->input_count = (int32_t)rules->input_count;
    main->inputs = ARENA_ARRAY(target->memory, value *, rules->input_count);
    for (int32_t i = 0; i < main->input_count; i++) {
        bool known = shapes && !dtype_is_container(shapes[i].dtype);
        tensor_type type = known ? type_of_tensor(&shapes[i]) : input_port_type(target, rules, i);
        type.data = NULL;
        main->inputs[i] = value_create(target, VALUE_INPUT, &type);
    }
    for (size_t i = 0; i < rules->decoder_count; i++) {
        const admitted_decoder *decoder = &rules->decoders[i];
        if (decoder->mask.input >= 0)
            *input_extent(target, decoder->mask) =
                extent_add(*input_extent(target, decoder->past), *input_extent(target, decoder->step));
    }
}

clika_status graph_construct(graph *target, const admission *rules, const tensor *shapes, clika_error *error)
{
    target->expressions = expression_pool_create(target->memory);
    target->constants = constant_pool_create(target->memory);
    create_inputs(target, rules, shapes);

    scope names = {{target->memory}};
    for (size_t i = 0; i < rules->input_count; i++)
        scope_define(&names, rules->inputs[i].port.name, target->main.inputs[i]);
    const model_graph *source = &target->model->graph;
    builder b = {.graph = target, .block = &target->main, .error = error};
    value **outputs = value_array(&b, (int64_t)source->output_count);
    construct_nodes(&b, &names, source, outputs);
    TRY(b.status);
    block_set_outputs(target, &target->main, outputs, (int32_t)source->output_count);
    return CLIKA_OK;
}
