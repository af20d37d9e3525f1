#include "graph/onnx/import.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "graph/onnx/tensor_proto.h"
#include "graph/onnx/type_proto.h"

enum { ATTRIBUTE_SPARSE_TENSOR = 11 };

typedef struct importer {
    arena *memory, *scratch;
    tensor_reader tensors;
    map model_opsets;           /* from a domain to its ClikaPb__Opset */
    const map *function_opsets; /* NULL outside a function */
    model_function *function;   /* the same */
    clika_error *error;
} importer;

/* ---- Names and opsets ---- */

static const char *keep(importer *im, const char *text)
{
    return arena_copy(im->memory, text, strlen(text) + 1, 1);
}

static const char **keep_all(importer *im, char *const *texts, size_t count)
{
    const char **kept = ARENA_ARRAY(im->memory, const char *, count);
    for (size_t i = 0; i < count; i++)
        kept[i] = keep(im, texts[i]);
    return kept;
}

/* Says where a failure was. Going out through many subgraphs must not push the cause out of the message. */
static clika_status within(const importer *im, clika_status status, const char *what, const char *name)
{
    if (status == CLIKA_OK || !im->error || strlen(im->error->message) > sizeof im->error->message / 2)
        return status;
    return error_prefix(im->error, status, "%s \"%.200s\"", what, name);
}

static const char *canonical_domain(const char *domain)
{
    return strcmp(domain, "ai.onnx") == 0 ? "" : domain;
}

static const char *qualified_name(importer *im, const char *domain, const char *name, const char *overload)
{
    domain = canonical_domain(domain);
    if (!domain[0] && !overload[0])
        return keep(im, name);
    return arena_format(im->memory, "%s%s%s%s%s", domain, domain[0] ? "." : "", name, overload[0] ? ":" : "", overload);
}

static map index_opsets(importer *im, ClikaPb__Opset *const *opsets, size_t count)
{
    map index = {.memory = im->scratch};
    for (size_t i = 0; i < count; i++)
        *map_name_slot(&index, canonical_domain(opsets[i]->domain)) = opsets[i];
    return index;
}

static clika_status find_opset(importer *im, const char *domain, int32_t *version)
{
    const ClikaPb__Opset *opset = im->function_opsets ? map_find_name(im->function_opsets, domain) : NULL;
    if (!opset)
        opset = map_find_name(&im->model_opsets, domain);
    if (!opset && !domain[0])
        return error_set(im->error, CLIKA_INVALID_MODEL, "the model imports no opset of the default domain, ai.onnx");

    /* Tools that add an operator of another domain often forget its import. */
    int64_t number = opset ? opset->version : 1;
    if (number < (domain[0] ? 0 : 1) || number > INT32_MAX)
        return error_set(im->error, CLIKA_INVALID_MODEL, "%" PRId64 " is not a valid opset", number);
    *version = (int32_t)number;
    return CLIKA_OK;
}

/* ---- Attributes ---- */

static clika_status import_graph(importer *im, const ClikaPb__Graph *proto, model_graph *graph);

/* Early files leave the type out. */
static int32_t attribute_type(const ClikaPb__Attribute *proto)
{
    const bool filled[] = {
        [ATTRIBUTE_FLOAT] = proto->has_f,     [ATTRIBUTE_INT] = proto->has_i,
        [ATTRIBUTE_STRING] = proto->has_s,    [ATTRIBUTE_TENSOR] = proto->t != NULL,
        [ATTRIBUTE_GRAPH] = proto->g != NULL, [ATTRIBUTE_FLOATS] = proto->n_floats > 0,
        [ATTRIBUTE_INTS] = proto->n_ints > 0, [ATTRIBUTE_STRINGS] = proto->n_strings > 0,
    };
    for (int32_t type = ATTRIBUTE_FLOAT; type <= ATTRIBUTE_STRINGS && !proto->type; type++) {
        if (filled[type])
            return type;
    }
    return proto->type;
}

/* No operator takes a list of tensors, graphs or types, so only their names are kept. */
static bool is_read(int32_t type)
{
    return (type >= ATTRIBUTE_FLOAT && type <= ATTRIBUTE_STRINGS) || type == ATTRIBUTE_SPARSE_TENSOR ||
           type == ATTRIBUTE_TYPE;
}

static void import_values(importer *im, clika_dtype dtype, const void *items, size_t count, attribute *result)
{
    tensor *value = &result->value;
    value->dtype = dtype;
    if (result->kind >= ATTRIBUTE_FLOATS)
        value->shape[value->rank++] = (int64_t)count;
    if (dtype == CLIKA_STRING)
        value->data = read_strings(im->memory, items, count);
    else
        value->data = arena_copy(im->memory, items, count, dtype_size(dtype));
}

static clika_status import_nested_value(importer *im, const ClikaPb__Attribute *proto, attribute *result)
{
    if (result->kind == ATTRIBUTE_TENSOR && proto->t)
        return read_tensor(&im->tensors, proto->t, &result->value);
    if (result->kind == ATTRIBUTE_TENSOR && proto->sparse_tensor)
        return read_sparse_tensor(&im->tensors, proto->sparse_tensor, &result->value);
    if (result->kind == ATTRIBUTE_GRAPH && proto->g) {
        model_graph *graph = ARENA_NEW(im->memory, model_graph);
        result->graph = graph;
        return import_graph(im, proto->g, graph);
    }
    if (result->kind == ATTRIBUTE_TYPE && proto->tp) {
        clika_port port = {0};
        TRY(read_type(im->scratch, proto->tp, &port, im->error));
        result->value.dtype = dtype_of_port(&port);
        return CLIKA_OK;
    }
    return error_set(im->error, CLIKA_INVALID_MODEL, "it has no value");
}

static void note_function_attribute(model_function *function, const char *name)
{
    *map_name_slot(&function->attribute_names, name) = function;
}

static clika_status import_attribute(importer *im, const ClikaPb__Attribute *proto, int32_t type, attribute *result)
{
    result->name = keep(im, proto->name);
    result->kind = type == ATTRIBUTE_SPARSE_TENSOR ? ATTRIBUTE_TENSOR : (attribute_kind)type;
    if (proto->ref_attr_name[0]) {
        if (!im->function_opsets)
            return error_set(im->error, CLIKA_INVALID_MODEL, "it refers to another attribute, outside any function");
        result->reference = keep(im, proto->ref_attr_name);
        note_function_attribute(im->function, result->reference);
        return CLIKA_OK;
    }
    if (type == ATTRIBUTE_FLOAT)
        import_values(im, CLIKA_F32, &proto->f, 1, result);
    else if (type == ATTRIBUTE_INT)
        import_values(im, CLIKA_I64, &proto->i, 1, result);
    else if (type == ATTRIBUTE_STRING)
        import_values(im, CLIKA_STRING, &proto->s, 1, result);
    else if (type == ATTRIBUTE_FLOATS)
        import_values(im, CLIKA_F32, proto->floats, proto->n_floats, result);
    else if (type == ATTRIBUTE_INTS)
        import_values(im, CLIKA_I64, proto->ints, proto->n_ints, result);
    else if (type == ATTRIBUTE_STRINGS)
        import_values(im, CLIKA_STRING, proto->strings, proto->n_strings, result);
    else if (is_read(type))
        return import_nested_value(im, proto, result);
    return CLIKA_OK;
}

static clika_status import_attributes(importer *im, ClikaPb__Attribute *const *protos, size_t proto_count,
                                      const attribute **result, size_t *count)
{
    attribute *attributes = ARENA_ARRAY(im->memory, attribute, proto_count);
    *result = attributes;
    for (size_t i = 0; i < proto_count; i++) {
        const ClikaPb__Attribute *proto = protos[i];
        int32_t type = attribute_type(proto);
        TRY(within(im, import_attribute(im, proto, type, &attributes[(*count)++]), "attribute", proto->name));
    }
    return CLIKA_OK;
}

/* ---- Graphs ---- */

static clika_status import_node(importer *im, const ClikaPb__Node *proto, model_node *node)
{
    if (!proto->op_type[0])
        return error_set(im->error, CLIKA_INVALID_MODEL, "it names no operator");
    node->name = keep(im, proto->name);
    node->op = qualified_name(im, proto->domain, proto->op_type, proto->overload);
    node->input_count = (int32_t)proto->n_input;
    node->output_count = (int32_t)proto->n_output;
    node->inputs = keep_all(im, proto->input, proto->n_input);
    node->outputs = keep_all(im, proto->output, proto->n_output);
    TRY(find_opset(im, canonical_domain(proto->domain), &node->opset));
    return import_attributes(im, proto->attribute, proto->n_attribute, &node->attributes, &node->attribute_count);
}

static clika_status import_nodes(importer *im, ClikaPb__Node *const *protos, size_t count, model_graph *graph)
{
    model_node *nodes = ARENA_ARRAY(im->memory, model_node, count);
    graph->nodes = nodes;
    graph->node_count = count;
    for (size_t i = 0; i < count; i++) {
        const ClikaPb__Node *proto = protos[i];
        TRY(within(im, import_node(im, proto, &nodes[i]), "node", proto->name[0] ? proto->name : proto->op_type));
    }
    return CLIKA_OK;
}

static clika_status import_initializers(importer *im, const ClikaPb__Graph *proto, model_graph *graph)
{
    graph->initializer_count = proto->n_initializer + proto->n_sparse_initializer;
    model_initializer *next = ARENA_ARRAY(im->memory, model_initializer, graph->initializer_count);
    graph->initializers = next;
    for (size_t i = 0; i < proto->n_initializer; i++, next++) {
        next->name = keep(im, proto->initializer[i]->name);
        TRY(within(im, read_tensor(&im->tensors, proto->initializer[i], &next->value), "initializer", next->name));
    }
    for (size_t i = 0; i < proto->n_sparse_initializer; i++, next++) {
        const ClikaPb__SparseTensor *sparse = proto->sparse_initializer[i];
        next->name = keep(im, sparse->values ? sparse->values->name : "");
        TRY(within(im, read_sparse_tensor(&im->tensors, sparse, &next->value), "initializer", next->name));
    }
    return CLIKA_OK;
}

static clika_status import_input(importer *im, const ClikaPb__ValueInfo *proto, map *by_name, clika_port *port)
{
    port->name = keep(im, proto->name);
    void **slot = map_name_slot(by_name, port->name);
    if (*slot)
        return error_set(im->error, CLIKA_INVALID_MODEL, "it is listed twice");
    *slot = port;
    return read_type(im->memory, proto->type, port, im->error);
}

/* After the initializers. */
static clika_status import_inputs(importer *im, const ClikaPb__Graph *proto, model_graph *graph)
{
    clika_port *inputs = ARENA_ARRAY(im->memory, clika_port, proto->n_input);
    graph->inputs = inputs;
    graph->input_count = proto->n_input;
    map by_name = {.memory = im->scratch};
    for (size_t i = 0; i < proto->n_input; i++)
        TRY(within(im, import_input(im, proto->input[i], &by_name, &inputs[i]), "input", proto->input[i]->name));
    for (size_t i = 0; i < graph->initializer_count; i++) {
        clika_port *input = map_find_name(&by_name, graph->initializers[i].name);
        if (!input)
            continue;
        input->has_default = true;
        /* Specs can make it a port, and a port has a type. */
        if (!input->dtype)
            input->dtype = graph->initializers[i].value.dtype;
    }
    return CLIKA_OK;
}

static void import_outputs(importer *im, const ClikaPb__Graph *proto, model_graph *graph)
{
    clika_port *outputs = ARENA_ARRAY(im->memory, clika_port, proto->n_output);
    graph->outputs = outputs;
    graph->output_count = proto->n_output;
    for (size_t i = 0; i < proto->n_output; i++) {
        outputs[i].name = keep(im, proto->output[i]->name);
        /* An output's type is a hint. If it cannot be read, the operator that makes it is the better thing to refuse.
         */
        (void)read_type(im->memory, proto->output[i]->type, &outputs[i], NULL);
    }
}

static clika_status import_graph(importer *im, const ClikaPb__Graph *proto, model_graph *graph)
{
    TRY(import_initializers(im, proto, graph));
    TRY(import_inputs(im, proto, graph));
    import_outputs(im, proto, graph);
    return import_nodes(im, proto->node, proto->n_node, graph);
}

/* ---- Functions ---- */

static const clika_port *untyped_ports(importer *im, char *const *names, size_t count)
{
    clika_port *ports = ARENA_ARRAY(im->memory, clika_port, count);
    for (size_t i = 0; i < count; i++)
        ports[i] = (clika_port){.name = keep(im, names[i]), .rank = RANK_UNKNOWN};
    return ports;
}

static clika_status import_function(importer *im, const ClikaPb__Function *proto, model_function *function)
{
    function->name = qualified_name(im, proto->domain, proto->name, proto->overload);
    function->body = (model_graph){
        .inputs = untyped_ports(im, proto->input, proto->n_input),
        .outputs = untyped_ports(im, proto->output, proto->n_output),
        .input_count = proto->n_input,
        .output_count = proto->n_output,
    };
    TRY(import_attributes(im, proto->attribute_proto, proto->n_attribute_proto, &function->defaults,
                          &function->default_count));
    function->attribute_names = (map){im->memory};
    for (size_t i = 0; i < proto->n_attribute; i++)
        note_function_attribute(function, proto->attribute[i]);
    for (size_t i = 0; i < function->default_count; i++)
        note_function_attribute(function, function->defaults[i].name);

    map opsets = index_opsets(im, proto->opset_import, proto->n_opset_import);
    im->function_opsets = &opsets;
    im->function = function;
    clika_status status = import_nodes(im, proto->node, proto->n_node, &function->body);
    im->function_opsets = NULL;
    im->function = NULL;
    return status;
}

static int compare_functions(const void *a, const void *b)
{
    return strcmp(((const model_function *)a)->name, ((const model_function *)b)->name);
}

static clika_status import_functions(importer *im, const ClikaPb__Model *proto, clika_model *model)
{
    size_t count = proto->n_functions;
    model_function *functions = ARENA_ARRAY(im->memory, model_function, count);
    model->functions = functions;
    model->function_count = count;
    for (size_t i = 0; i < count; i++)
        TRY(within(im, import_function(im, proto->functions[i], &functions[i]), "function", proto->functions[i]->name));

    qsort(functions, count, sizeof *functions, compare_functions);
    for (size_t i = 1; i < count; i++) {
        if (compare_functions(&functions[i - 1], &functions[i]) == 0)
            return error_set(im->error, CLIKA_INVALID_MODEL, "function \"%s\" is defined twice", functions[i].name);
    }
    return CLIKA_OK;
}

/* ---- The model ---- */

static const char *free_text(clika_model *model, const ProtobufCBinaryData *field)
{
    return read_strings(&model->memory, field, 1)->data;
}

static void import_description(const ClikaPb__Model *proto, clika_model *model)
{
    model->description = (clika_description){
        .producer_name = free_text(model, &proto->producer_name),
        .domain = free_text(model, &proto->domain),
        .doc_string = free_text(model, &proto->doc_string),
        .graph_name = free_text(model, &proto->graph->name),
        .graph_doc_string = free_text(model, &proto->graph->doc_string),
        .model_version = proto->model_version,
        .has_model_version = proto->has_model_version,
    };
}

static void import_metadata(const ClikaPb__Model *proto, clika_model *model)
{
    clika_metadata *metadata = ARENA_ARRAY(&model->memory, clika_metadata, proto->n_metadata_props);
    model->metadata = metadata;
    model->metadata_count = proto->n_metadata_props;
    for (size_t i = 0; i < proto->n_metadata_props; i++) {
        metadata[i].key = free_text(model, &proto->metadata_props[i]->key);
        metadata[i].value = free_text(model, &proto->metadata_props[i]->value);
    }
}

clika_status import_model(clika_model *model, const model_source *source, arena *scratch, clika_error *error)
{
    ProtobufCMessage *message;
    TRY(wire_unpack(scratch, &clika_pb__model__descriptor, source->bytes, &message, error));
    const ClikaPb__Model *proto = (const ClikaPb__Model *)message;
    /* A file that is cut between two fields is still valid protobuf. */
    if (!proto->graph || !proto->n_opset_import)
        return error_set(error, CLIKA_INVALID_MODEL, "truncated, or not an ONNX model: it has no %s",
                         proto->graph ? "opset" : "graph");

    external_store external = {
        .folder = source->data_dir,
        .model_path = source->path,
        .memory = &model->memory,
        .files = &model->files,
        .by_location = {.memory = scratch},
        .by_path = {.memory = scratch},
    };
    importer im = {
        .memory = &model->memory,
        .scratch = scratch,
        .tensors = {.memory = &model->memory, .external = &external, .error = error},
        .error = error,
    };
    im.model_opsets = index_opsets(&im, proto->opset_import, proto->n_opset_import);
    TRY(import_graph(&im, proto->graph, &model->graph));
    TRY(import_functions(&im, proto, model));
    import_description(proto, model);
    import_metadata(proto, model);
    return CLIKA_OK;
}
