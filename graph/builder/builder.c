#include "graph/builder/builder.h"

#include <string.h>

#include "graph/builder/expansion.h"
#include "graph/builder/inference.h"
#include "graph/ir/constants.h"
#include "spec/base/integers.h"
#include "spec/operators/cast.h"

void builder_require(builder *b, extent condition, const char *message, extent first, extent second)
{
    if (b->status != CLIKA_OK)
        return;
    requirement wanted = {condition, message, {first, second}};
    bool checkable =
        !extent_depends_on_data(condition) && !extent_depends_on_data(first) && !extent_depends_on_data(second);
    if (extent_is(condition, 0) && (!b->block->parent || b->tentative)) {
        clika_error error;
        requirement_error(message, extent_typical(first), extent_typical(second), &error);
        builder_fail(b, error.status, "%s", error.message);
    } else if (checkable && !extent_is(condition, 1)) {
        record_requirements(b, &wanted, 1);
    }
}

static void check_types(builder *b, node *op)
{
    size_t input_room = (size_t)max_i64(op->input_count, MAX_NAMED_INPUTS);
    clika_dtype *dtypes = ARENA_ARRAY(b->graph->memory, clika_dtype, input_room + (size_t)op->output_count);
    clika_dtype *output_dtypes = dtypes + input_room;
    for (int32_t i = 0; i < op->input_count; i++)
        dtypes[i] = op->inputs[i] ? op->inputs[i]->type.dtype : 0;
    clika_error error;
    clika_status status =
        schema_check_types(op->schema, op->attrs, dtypes, op->input_count, output_dtypes, op->output_count, &error);
    if (status != CLIKA_OK)
        builder_fail(b, status, "%s", error.message);
    for (int32_t i = 0; i < op->output_count; i++)
        op->outputs[i]->type.dtype = output_dtypes[i];
}

static bool expand(builder *b, const node *op, value **outputs)
{
    const expansion *row = find_expansion(op->schema->name);
    if (!row)
        return false;
    size_t room = (size_t)max_i64(op->output_count, schema_output_count(op->schema));
    value **results = ARENA_ARRAY(b->graph->memory, value *, room);
    row->expand(b, &(expansion_call){op->attrs, row->data, op->input_count, op->output_count, op->inputs, results});
    if (!results[0] && op->schema->shape)
        return b->status != CLIKA_OK;
    memcpy(outputs, results, (size_t)op->output_count * sizeof(value *));
    return true;
}

value *build_widening_cast(builder *b, value *source, clika_dtype dtype)
{
    if (source->type.dtype == dtype)
        return source;
    cast_attrs attrs = {.to = dtype, .widening = true};
    return BUILD_WITH(b, "Cast", &attrs, source);
}

static bool widen(builder *b, node *op, value **outputs)
{
    bool widened = false;
    for (int32_t i = 0; i < op->input_count; i++) {
        value *input = op->inputs[i];
        if (input)
            op->inputs[i] = build_widening_cast(b, input, schema_widen(op->schema, input->type.dtype));
        widened |= op->inputs[i] != input;
    }
    if (!widened)
        return false;
    build_operator(b, op->schema, op->attrs, op->inputs, op->input_count, outputs, op->output_count);
    for (int32_t i = 0; i < op->output_count; i++)
        outputs[i] = build_widening_cast(b, outputs[i], op->outputs[i]->type.dtype);
    return true;
}

static bool gives_only_extents(const node *op)
{
    for (int32_t i = 0; i < op->output_count; i++) {
        const tensor_type *type = &op->outputs[i]->type;
        if (!type->elements)
            return false;
        for (int64_t at = 0; at < type_count(type).constant; at++) {
            if (extent_depends_on_data(type->elements[at]))
                return false;
        }
    }
    return true;
}

static void add_node(builder *b, node *op, value **outputs)
{
    graph *owner = b->graph;
    value *const *folded = fold_node(owner, op);
    if (folded && owner->optimize) {
        memcpy(outputs, folded, (size_t)op->output_count * sizeof(value *));
        return;
    }
    infer_shapes(b, op);
    if (b->status != CLIKA_OK)
        return;
    carry_elements(owner, op);
    bool needs_node = !owner->optimize || !gives_only_extents(op);
    for (int32_t i = 0; i < op->output_count; i++) {
        outputs[i] = needs_node ? op->outputs[i] : constant_of_extents(owner, &op->outputs[i]->type);
        /* A kernel that lowers an extent, as NonZero does, still needs room for the upper bound. */
        if (folded && type_is_fixed(&outputs[i]->type))
            outputs[i]->type = folded[i]->type;
    }
    if (needs_node)
        builder_insert(b, op);
}

void build_operator(builder *b, const op_schema *schema, const void *attrs, value *const *inputs, int32_t input_count,
                    value **outputs, int32_t output_count)
{
    while (input_count > 0 && !inputs[input_count - 1])
        input_count--;
    if (builder_count_node(b)) {
        node *op = node_create(b->graph, schema, inputs, input_count, output_count);
        op->attrs = attrs;
        check_types(b, op);
        if (b->status == CLIKA_OK && !expand(b, op, outputs) && !widen(b, op, outputs))
            add_node(b, op, outputs);
    }
    builder_fill_placeholders(b, outputs, output_count);
}

void build_node(builder *b, const char *op, const void *attrs, value *const *inputs, int32_t input_count,
                value **outputs, int32_t output_count)
{
    const op_schema *schema = find_schema(op);
    if (!schema) {
        builder_fail(b, CLIKA_UNSUPPORTED, "it needs the operator %s", op);
        builder_fill_placeholders(b, outputs, output_count);
        return;
    }
    void *own_attrs = schema_new_attrs(schema, b->graph->memory);
    if (attrs) {
        memcpy(own_attrs, attrs, schema->attrs_size);
    } else if (schema->read) {
        attribute_reader reader = {LATEST_OPSET, input_count, output_count, .memory = b->graph->lasting};
        schema->read(&reader, own_attrs);
        if (reader.status != CLIKA_OK)
            builder_fail(b, CLIKA_INTERNAL, "%s was built without its attributes", op);
    }
    build_operator(b, schema, own_attrs, inputs, input_count, outputs, output_count);
}

value *build_value(builder *b, const char *op, const void *attrs, value *const *inputs, int32_t input_count)
{
    value *output;
    build_node(b, op, attrs, inputs, input_count, &output, 1);
    return output;
}

value *build_like(builder *b, const node *original, value *const *inputs)
{
    value **outputs = ARENA_ARRAY(b->graph->memory, value *, (size_t)original->output_count);
    build_operator(b, original->schema, original->attrs, inputs, original->input_count, outputs,
                   original->output_count);
    return outputs[0];
}
