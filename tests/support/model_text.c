/* Models written as text, turned into the bytes of an ONNX file. */
#include <string.h>

#include "graph/onnx/tensor_proto.h"
#include "spec/schema.h"
#include "tests/support/scanner.h"
#include "tests/support/seeds.h"

enum { IR_VERSION = 13 };

#define APPEND(message, field, item) ARENA_APPEND(test_memory(), (message)->field, (message)->n_##field, item)

typedef struct parser {
    scanner in;
    ClikaPb__Model *model;
    ClikaPb__Function *function; /* the one being read, or NULL */
    ClikaPb__Graph *graph;       /* where statements go */
    int temporaries;
} parser;

static void *new_message(const ProtobufCMessageDescriptor *type)
{
    void *message = arena_alloc(test_memory(), 1, type->sizeof_message);
    protobuf_c_message_init(type, message);
    return message;
}

static ProtobufCBinaryData binary(clika_string string)
{
    return (ProtobufCBinaryData){string.size, (uint8_t *)string.data};
}

/* ---- Types and ports ---- */

static ClikaPb__Dimension *parse_dimension(scanner *in)
{
    ClikaPb__Dimension *dimension = new_message(&clika_pb__dimension__descriptor);
    dimension->has_dim_value = at_number(in);
    if (dimension->has_dim_value)
        dimension->dim_value = scan_integer(in);
    else if (!accept_mark(in, "?"))
        dimension->dim_param = scan_name(in);
    return dimension;
}

static ClikaPb__TensorType *parse_tensor_type(scanner *in)
{
    ClikaPb__TensorType *type = new_message(&clika_pb__tensor_type__descriptor);
    type->has_elem_type = true;
    type->elem_type = (int32_t)accept_dtype(in);
    if (!type->elem_type)
        fail_expecting(in, "a type");
    if (accept_mark(in, "[")) {
        type->shape = new_message(&clika_pb__shape__descriptor);
        while (list_continues(in, "]", type->shape->n_dim))
            APPEND(type->shape, dim, parse_dimension(in));
    }
    return type;
}

static ClikaPb__Type *parse_type(scanner *in)
{
    ClikaPb__Type *type = new_message(&clika_pb__type__descriptor);
    if (accept_word(in, "map")) {
        type->map_type = new_message(&clika_pb__map_type__descriptor);
        type->map_type->has_key_type = true;
        type->map_type->key_type = parse_tensor_type(in)->elem_type;
        type->map_type->value_type = parse_type(in);
        return type;
    }
    bool optional = accept_word(in, "optional");
    if (!optional && !accept_word(in, "seq")) {
        type->tensor_type = parse_tensor_type(in);
        return type;
    }
    ClikaPb__ContainerType *container = new_message(&clika_pb__container_type__descriptor);
    container->elem_type = parse_type(in);
    *(optional ? &type->optional_type : &type->sequence_type) = container;
    return type;
}

static void parse_ports(scanner *in, ClikaPb__ValueInfo ***ports, size_t *count)
{
    do {
        ClikaPb__ValueInfo *port = new_message(&clika_pb__value_info__descriptor);
        port->name = scan_name(in);
        if (accept_mark(in, ":"))
            port->type = parse_type(in);
        ARENA_APPEND(test_memory(), *ports, *count, port);
    } while (accept_mark(in, ","));
}

/* ---- Attributes ---- */

static ClikaPb__Graph *parse_braced_graph(parser *p);

/* After the bracket. The numbers are floats if any of them is. */
static void parse_numbers(scanner *in, ClikaPb__Attribute *result)
{
    result->type = ATTRIBUTE_INTS;
    while (list_continues(in, "]", result->n_ints)) {
        scanned_number number = scan_number(in);
        APPEND(result, ints, number.integer);
        APPEND(result, floats, (float)number.real);
        if (number.is_float)
            result->type = ATTRIBUTE_FLOATS;
    }
    *(result->type == ATTRIBUTE_INTS ? &result->n_floats : &result->n_ints) = 0;
}

static void parse_list(scanner *in, ClikaPb__Attribute *result)
{
    if (peek_char(in) != '"') {
        parse_numbers(in, result);
        return;
    }
    result->type = ATTRIBUTE_STRINGS;
    while (list_continues(in, "]", result->n_strings))
        APPEND(result, strings, binary(scan_string(in)));
}

static void parse_scalar(scanner *in, ClikaPb__Attribute *result)
{
    clika_dtype dtype = accept_dtype(in);
    scanned_number number = dtype ? (scanned_number){.integer = dtype} : scan_number(in);
    result->type = number.is_float ? ATTRIBUTE_FLOAT : ATTRIBUTE_INT;
    result->has_f = number.is_float;
    result->has_i = !number.is_float;
    result->f = (float)number.real;
    result->i = number.integer;
}

static ClikaPb__Attribute *new_attribute(const char *name)
{
    ClikaPb__Attribute *result = new_message(&clika_pb__attribute__descriptor);
    result->name = (char *)name;
    result->has_type = true;
    return result;
}

static ClikaPb__Attribute *parse_attribute(parser *p)
{
    scanner *in = &p->in;
    ClikaPb__Attribute *result = new_attribute(scan_name(in));
    expect_mark(in, "=");
    if (accept_mark(in, "@")) {
        result->ref_attr_name = scan_name(in);
    } else if (accept_mark(in, "[")) {
        parse_list(in, result);
    } else if (peek_char(in) == '{') {
        result->type = ATTRIBUTE_GRAPH;
        result->g = parse_braced_graph(p);
    } else if (peek_char(in) == '"') {
        result->type = ATTRIBUTE_STRING;
        result->has_s = true;
        result->s = binary(scan_string(in));
    } else if (strcmp(result->name, "type") == 0) {
        result->type = ATTRIBUTE_TYPE;
        result->tp = parse_type(in);
    } else if (at_tensor_literal(in)) {
        clika_tensor value = scan_tensor(in, NULL);
        result->type = ATTRIBUTE_TENSOR;
        result->t = tensor_to_proto(test_memory(), NULL, &value);
    } else {
        parse_scalar(in, result);
    }
    return result;
}

static void parse_attributes(parser *p, ClikaPb__Attribute ***attributes, size_t *count)
{
    if (!accept_mark(&p->in, "<"))
        return;
    while (list_continues(&p->in, ">", *count))
        ARENA_APPEND(test_memory(), *attributes, *count, parse_attribute(p));
}

/* ---- Opsets ---- */

static ClikaPb__Opset *import_into(ClikaPb__Opset ***opsets, size_t *count, const char *domain, int64_t version)
{
    for (size_t i = 0; i < *count; i++) {
        if (strcmp((*opsets)[i]->domain, domain) == 0)
            return (*opsets)[i];
    }
    ClikaPb__Opset *opset = new_message(&clika_pb__opset__descriptor);
    opset->domain = (char *)domain;
    opset->has_version = true;
    opset->version = version;
    ARENA_APPEND(test_memory(), *opsets, *count, opset);
    return opset;
}

/* A function starts from the model's version. */
static ClikaPb__Opset *import_domain(parser *p, const char *domain)
{
    if (strcmp(domain, "ai.onnx") == 0)
        domain = "";
    ClikaPb__Opset *opset =
        import_into(&p->model->opset_import, &p->model->n_opset_import, domain, domain[0] ? 1 : LATEST_OPSET);
    if (!p->function)
        return opset;
    return import_into(&p->function->opset_import, &p->function->n_opset_import, domain, opset->version);
}

static void parse_opset(parser *p)
{
    ClikaPb__Opset *opset = import_domain(p, at_number(&p->in) ? "" : scan_name(&p->in));
    opset->version = scan_integer(&p->in);
}

/* ---- Nodes ---- */

static char *parse_operand(parser *p);

static char *temporary_name(parser *p)
{
    return (char *)text("%%%d", ++p->temporaries);
}

static ClikaPb__Node *new_node(const char *op)
{
    ClikaPb__Node *node = new_message(&clika_pb__node__descriptor);
    node->op_type = (char *)op;
    return node;
}

static void add_node(parser *p, ClikaPb__Node *node, char **outputs, size_t count)
{
    node->output = arena_copy(test_memory(), outputs, count, sizeof *outputs);
    node->n_output = count;
    node->name = outputs[0];
    import_domain(p, node->domain);
    APPEND(p->graph, node, node);
}

/* A function has no initializers, so there it becomes a Constant node. */
static char *add_constant(parser *p, char *name, clika_tensor value)
{
    ClikaPb__Tensor *proto = tensor_to_proto(test_memory(), name, &value);
    if (!p->function) {
        APPEND(p->graph, initializer, proto);
        return name;
    }
    ClikaPb__Attribute *content = new_attribute("value");
    content->type = ATTRIBUTE_TENSOR;
    content->t = proto;
    ClikaPb__Node *node = new_node("Constant");
    APPEND(node, attribute, content);
    add_node(p, node, &name, 1);
    return name;
}

static clika_tensor parse_constant(scanner *in, const char *name)
{
    if (at_tensor_literal(in))
        return scan_tensor(in, name);
    ClikaPb__Attribute *numbers = new_attribute("");
    if (accept_mark(in, "[")) {
        parse_numbers(in, numbers);
        if (numbers->n_floats)
            return (clika_tensor){CLIKA_F32, 1, {(int64_t)numbers->n_floats}, numbers->floats};
        return (clika_tensor){CLIKA_I64, 1, {(int64_t)numbers->n_ints}, numbers->ints};
    }
    parse_scalar(in, numbers);
    return numbers->has_f ? (clika_tensor){CLIKA_F32, .data = &numbers->f}
                          : (clika_tensor){CLIKA_I64, .data = &numbers->i};
}

static void parse_operator_name(scanner *in, char **domain, char **name, char **overload)
{
    *name = scan_name(in);
    char *dot = strrchr(*name, '.');
    if (dot) {
        *dot = '\0';
        *domain = *name;
        *name = dot + 1;
    }
    if (accept_mark(in, ":"))
        *overload = scan_name(in);
}

static bool at_constant(scanner *in)
{
    return at_number(in) || peek_char(in) == '[' || at_tensor_literal(in);
}

static bool at_call(scanner ahead)
{
    if (at_constant(&ahead))
        return false;
    scan_name(&ahead);
    char next = peek_char(&ahead);
    return next == '(' || next == '<' || next == ':';
}

static ClikaPb__Node *parse_call(parser *p)
{
    ClikaPb__Node *node = new_node("");
    parse_operator_name(&p->in, &node->domain, &node->op_type, &node->overload);
    parse_attributes(p, &node->attribute, &node->n_attribute);
    expect_mark(&p->in, "(");
    while (list_continues(&p->in, ")", node->n_input))
        APPEND(node, input, parse_operand(p));
    return node;
}

static char *parse_value_name(scanner *in)
{
    return accept_word(in, "_") ? (char *)"" : scan_name(in);
}

static char *parse_operand(parser *p)
{
    if (at_constant(&p->in))
        return add_constant(p, temporary_name(p), parse_constant(&p->in, NULL));
    if (!at_call(p->in))
        return parse_value_name(&p->in);
    char *name = temporary_name(p);
    add_node(p, parse_call(p), &name, 1);
    return name;
}

static void parse_names(scanner *in, char ***names, size_t *count)
{
    do
        ARENA_APPEND(test_memory(), *names, *count, parse_value_name(in));
    while (accept_mark(in, ","));
}

static void parse_assignment(parser *p)
{
    char **outputs = NULL;
    size_t count = 0;
    parse_names(&p->in, &outputs, &count);
    expect_mark(&p->in, "=");
    if (at_call(p->in)) {
        add_node(p, parse_call(p), outputs, count);
        return;
    }
    ClikaPb__Node *identity = new_node("Identity");
    APPEND(identity, input, parse_operand(p));
    add_node(p, identity, outputs, count);
}

/* ---- Statements ---- */

static void parse_const(parser *p)
{
    char *name = scan_name(&p->in);
    expect_mark(&p->in, "=");
    add_constant(p, name, parse_constant(&p->in, name));
}

static void parse_metadata(parser *p)
{
    ClikaPb__Metadata *entry = new_message(&clika_pb__metadata__descriptor);
    const char *key = scan_name(&p->in);
    expect_mark(&p->in, "=");
    entry->has_key = entry->has_value = true;
    entry->key = binary((clika_string){key, strlen(key)});
    entry->value = binary(scan_string(&p->in));
    APPEND(p->model, metadata_props, entry);
}

static void parse_function(parser *p)
{
    ClikaPb__Function *function = new_message(&clika_pb__function__descriptor);
    parse_operator_name(&p->in, &function->domain, &function->name, &function->overload);
    parse_attributes(p, &function->attribute_proto, &function->n_attribute_proto);
    expect_mark(&p->in, "(");
    while (list_continues(&p->in, ")", function->n_input))
        APPEND(function, input, scan_name(&p->in));
    expect_mark(&p->in, "->");
    parse_names(&p->in, &function->output, &function->n_output);

    p->function = function;
    const ClikaPb__Graph *body = parse_braced_graph(p);
    p->function = NULL;
    function->node = body->node;
    function->n_node = body->n_node;
    APPEND(p->model, functions, function);
}

/* A value may be named like a keyword, as in "output = Relu(input)". */
static bool accept_keyword(scanner *in, const char *keyword)
{
    scanner ahead = *in;
    if (!accept_word(&ahead, keyword) || peek_char(&ahead) == '=' || peek_char(&ahead) == ',')
        return false;
    *in = ahead;
    return true;
}

static void parse_statement(parser *p)
{
    scanner *in = &p->in;
    if (accept_keyword(in, "opset"))
        parse_opset(p);
    else if (accept_keyword(in, "input"))
        parse_ports(in, &p->graph->input, &p->graph->n_input);
    else if (accept_keyword(in, "output"))
        parse_ports(in, &p->graph->output, &p->graph->n_output);
    else if (accept_keyword(in, "const"))
        parse_const(p);
    else if (accept_keyword(in, "metadata"))
        parse_metadata(p);
    else if (accept_keyword(in, "function"))
        parse_function(p);
    else
        parse_assignment(p);
}

static ClikaPb__Graph *parse_graph(parser *p, char end)
{
    ClikaPb__Graph *outer = p->graph;
    ClikaPb__Graph *graph = p->graph = new_message(&clika_pb__graph__descriptor);
    while (peek_char(&p->in) != end) {
        if (!accept_mark(&p->in, ";"))
            parse_statement(p);
    }
    p->graph = outer;
    return graph;
}

static ClikaPb__Graph *parse_braced_graph(parser *p)
{
    expect_mark(&p->in, "{");
    ClikaPb__Graph *graph = parse_graph(p, '}');
    expect_mark(&p->in, "}");
    return graph;
}

clika_string model_bytes(const char *source)
{
    parser p = {.in = {source}, .model = new_message(&clika_pb__model__descriptor)};
    p.model->has_ir_version = true;
    p.model->ir_version = IR_VERSION;
    import_domain(&p, "");
    p.model->graph = parse_graph(&p, '\0');

    clika_string bytes;
    clika_error error;
    if (wire_pack(test_memory(), &p.model->base, &bytes, &error) != CLIKA_OK)
        fail_test("%s", error.message);
    save_seed("model", bytes);
    return bytes;
}

const clika_model *model_from_text(const char *source)
{
    clika_string bytes = model_bytes(source);
    /* Kept in the arena, where LeakSanitizer finds it. */
    clika_model **model = ARENA_NEW(test_memory(), clika_model *);
    clika_error error;
    if (clika_model_load_memory(bytes.data, bytes.size, NULL, model, &error) != CLIKA_OK)
        fail_test("%s\nmodel: %.2000s", error.message, source);
    return *model;
}
