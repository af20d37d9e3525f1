#include "graph/builder/state.h"

#include <stdarg.h>
#include <stdio.h>

#include "graph/ir/edit.h"
#include "graph/model/order.h"
#include "spec/base/integers.h"

void builder_fail(builder *b, clika_status status, const char *format, ...)
{
    if (b->status != CLIKA_OK)
        return;
    b->status = status;
    if (!b->error)
        return;
    char message[sizeof b->error->message];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    error_set(b->error, status, "%s", message);
    if (b->name)
        blame_node(b->error, status, b->name, b->op);
}

void builder_fill_placeholders(builder *b, value **outputs, int32_t count)
{
    /* Enough axes that code which goes on after a fault indexes within the shape. */
    const tensor_type type = {CLIKA_F32, 4, {{1}, {1}, {1}, {1}}};
    for (int32_t i = 0; b->status != CLIKA_OK && i < count; i++)
        outputs[i] = value_create(b->graph, VALUE_INPUT, &type);
}

static int64_t node_limit(const clika_model *model)
{
    int64_t limit = NODES_FOR_ANY_FILE;
    for (size_t i = 0; i < model->operator_count; i++)
        limit += NODES_PER_FILE_NODE * (int64_t)model->operators[i].count;
    return min_i64(limit, MAX_GRAPH_NODES);
}

bool builder_count_node(builder *b)
{
    int64_t count = (int64_t)++b->graph->nodes_built;
    if (count > NODES_FOR_ANY_FILE && b->status == CLIKA_OK && count > node_limit(b->graph->model))
        builder_fail(b, CLIKA_UNSUPPORTED, "the graph expands to more than %d nodes", (int)node_limit(b->graph->model));
    return b->status == CLIKA_OK;
}

bool builder_has_room(const builder *b)
{
    return (int64_t)b->graph->nodes_built < node_limit(b->graph->model) / 4;
}

void builder_insert(builder *b, node *op)
{
    op->name = b->name;
    op->source_op = b->op;
    node_insert(op, b->block, b->before);
}

void builder_stand_for(builder *b, const model_node *source)
{
    b->name = model_node_label(source);
    b->op = source->op;
}

builder builder_for_new_block(const builder *b)
{
    builder nested = *b;
    nested.block = ARENA_NEW(b->graph->memory, block);
    nested.block->parent = b->block;
    nested.before = NULL;
    return nested;
}

node *builder_add_control(builder *b, const char *name, value *const *inputs, int32_t input_count, int32_t output_count)
{
    node *op = node_create(b->graph, find_schema(name), inputs, input_count, output_count);
    op->blocks = ARENA_ARRAY(b->graph->memory, block *, 2);
    op->deferred = true;
    builder_insert(b, op);
    return op;
}

void require_dtype(builder *b, const value *given, clika_dtype dtype, const char *role)
{
    if (given && given->type.dtype != dtype)
        builder_fail(b, CLIKA_INVALID_MODEL, "its %s is not %s", role, clika_dtype_name(dtype));
}
