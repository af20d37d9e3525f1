#include "graph/model/maps.h"

#include <string.h>

#include "graph/model/order.h"
#include "spec/base/map.h"
#include "spec/operators/categories.h"

typedef struct tracer {
    clika_model *model;
    map inputs; /* the names that hold an input's map */
    map zipped; /* from a name to the ZipMap that it comes from */
} tracer;

static bool is_op(const model_node *node, const char *op)
{
    return strcmp(node->op, op) == 0;
}

static bool takes_map(const model_node *node)
{
    return is_op(node, "ai.onnx.ml.DictVectorizer") || is_op(node, "ai.onnx.ml.CastMap");
}

static bool is_map(const tracer *job, const char *name)
{
    return map_find_name(&job->inputs, name) || map_find_name(&job->zipped, name);
}

static void refuse(tracer *job, const char *what, const char *name)
{
    if (job->model->map_misuse)
        return;
    job->model->map_misuse = arena_format(&job->model->memory,
                                          "%s \"%.200s\": a map can only go from a model's input into DictVectorizer "
                                          "or CastMap, or from ZipMap to a model's output",
                                          what, name);
}

static void check_inner_graph(tracer *job, const model_graph *inner, bool sees_maps);

/* For a node that may have nothing to do with maps. A function's body does not see the main graph's names. */
static void check_bystander(tracer *job, const model_node *node, bool sees_maps)
{
    bool uses_map = takes_map(node) || is_op(node, "ai.onnx.ml.ZipMap");
    for (int32_t i = 0; sees_maps && i < node->input_count; i++)
        uses_map |= is_map(job, node->inputs[i]);
    if (uses_map)
        refuse(job, "node", model_node_label(node));
    for (size_t i = 0; i < node->attribute_count; i++) {
        if (node->attributes[i].graph)
            check_inner_graph(job, node->attributes[i].graph, sees_maps);
    }
}

static void check_inner_graph(tracer *job, const model_graph *inner, bool sees_maps)
{
    for (size_t i = 0; i < inner->node_count; i++)
        check_bystander(job, &inner->nodes[i], sees_maps);
    for (size_t i = 0; sees_maps && i < inner->output_count; i++) {
        if (is_map(job, inner->outputs[i].name))
            refuse(job, "a subgraph's output", inner->outputs[i].name);
    }
}

static void check_function(tracer *job, const model_function *function)
{
    check_inner_graph(job, &function->body, false);
    for (size_t i = 0; i < function->default_count; i++) {
        if (function->defaults[i].graph)
            check_inner_graph(job, function->defaults[i].graph, false);
    }
}

static void follow_node(tracer *job, const model_node *node)
{
    if (node->input_count != 1 || node->output_count != 1) {
        check_bystander(job, node, true);
        return;
    }
    void *input = map_find_name(&job->inputs, node->inputs[0]);
    void *zip = map_find_name(&job->zipped, node->inputs[0]);
    if (is_op(node, "Identity") && (input || zip))
        *map_name_slot(input ? &job->inputs : &job->zipped, node->outputs[0]) = input ? input : zip;
    else if (is_op(node, "ai.onnx.ml.ZipMap") && !input && !zip)
        *map_name_slot(&job->zipped, node->outputs[0]) = (void *)node;
    else if (!takes_map(node) || !input)
        check_bystander(job, node, true);
}

/* A ZipMap without proper labels is left for the compiler to refuse. */
static void describe_zipped(arena *memory, const model_node *zip, clika_port *port)
{
    attribute_reader reader = {
        .attributes = zip->attributes, .attribute_count = zip->attribute_count, .memory = memory};
    zip_map_attrs attrs;
    find_schema(zip->op)->read(&reader, &attrs);
    int64_t count = list_length(attrs.keys);
    const clika_dim_domain dims[] = {CLIKA_DIM_DOMAIN_INIT, {CLIKA_DIM_FIXED, count, count, count, ""}};
    clika_tensor keys = tensor_to_public(attrs.keys);
    *port = (clika_port){port->name, CLIKA_F32, 2, arena_copy(memory, dims, 2, sizeof *dims)};
    port->keys = arena_copy(memory, &keys, 1, sizeof keys);
}

static void describe_outputs(tracer *job)
{
    arena *memory = &job->model->memory;
    model_graph *graph = &job->model->graph;
    clika_port *outputs = arena_copy(memory, graph->outputs, graph->output_count, sizeof *outputs);
    graph->outputs = outputs;
    for (clika_port *port = outputs; port < outputs + graph->output_count; port++) {
        const model_node *zip = map_find_name(&job->zipped, port->name);
        if (zip)
            describe_zipped(memory, zip, port);
        else if (is_map(job, port->name))
            refuse(job, "output", port->name);
    }
}

static bool mentions_maps(const tracer *job)
{
    bool mentions = job->inputs.count > 0;
    for (size_t i = 0; i < job->model->operator_count; i++) {
        const model_node use = {.op = job->model->operators[i].name};
        mentions |= takes_map(&use) || is_op(&use, "ai.onnx.ml.ZipMap");
    }
    return mentions;
}

void model_trace_maps(clika_model *model, arena *scratch)
{
    tracer job = {model, {scratch}, {scratch}};
    for (size_t i = 0; i < model->graph.input_count; i++) {
        const clika_port *port = &model->graph.inputs[i];
        if (port->kind == CLIKA_PORT_MAP && port->has_default)
            refuse(&job, "initializer", port->name);
        if (port->kind == CLIKA_PORT_MAP)
            *map_name_slot(&job.inputs, port->name) = (void *)port;
    }
    const ordered_node **order = NULL;
    /* The compiler refuses nodes that have no order. */
    if (!mentions_maps(&job) || order_nodes(scratch, &model->graph, &order, NULL) != CLIKA_OK)
        return;
    for (size_t i = 0; i < model->graph.node_count; i++)
        follow_node(&job, order[i]->source);
    for (size_t i = 0; i < model->function_count; i++)
        check_function(&job, &model->functions[i]);
    describe_outputs(&job);
}
