#include "graph/builder/inference.h"

#include <string.h>

#include "spec/base/integers.h"
#include "spec/extents/expression.h"

/* The graph's reusable buffer, zeroed. */
static void *workspace(graph *owner, size_t bytes)
{
    if (bytes > owner->workspace_bytes) {
        owner->workspace = arena_alloc(owner->memory, 2, bytes);
        owner->workspace_bytes = 2 * bytes;
    }
    return memset(owner->workspace, 0, bytes);
}

shape_context node_shape_context(graph *owner, const node *op, clika_error *error)
{
    size_t input_room = (size_t)max_i64(op->input_count, MAX_NAMED_INPUTS);
    size_t output_room = (size_t)max_i64(op->output_count, schema_output_count(op->schema));
    tensor_type *outputs = workspace(owner, output_room * sizeof(tensor_type) + input_room * sizeof(tensor_type *));
    const tensor_type **inputs = (const tensor_type **)(outputs + output_room);
    for (int32_t i = 0; i < op->input_count; i++)
        inputs[i] = op->inputs[i] ? &op->inputs[i]->type : NULL;
    for (int32_t i = 0; i < op->output_count; i++)
        outputs[i] = op->outputs[i]->type;
    return (shape_context){.attrs = op->attrs,
                           .input_count = op->input_count,
                           .output_count = op->output_count,
                           .inputs = inputs,
                           .outputs = outputs,
                           .error = error,
                           .pool = owner->expressions};
}

clika_string node_key(graph *owner, const node *op)
{
    const uintptr_t header[] = {(uintptr_t)op->schema, (uintptr_t)op->output_count};
    size_t input_bytes = (size_t)op->input_count * sizeof(value *);
    size_t size = sizeof header + input_bytes + op->schema->attrs_size;
    char *key = workspace(owner, size);
    memcpy(key, header, sizeof header);
    memcpy(key + sizeof header, op->inputs, input_bytes);
    if (op->schema->attrs_size)
        memcpy(key + sizeof header + input_bytes, op->attrs, op->schema->attrs_size);
    return (clika_string){key, size};
}

void record_check(builder *b, const node_check *check)
{
    ARENA_APPEND(b->graph->memory, b->block->checks, b->block->check_count, *check);
    b->block->doomed |= extent_is(check->requirement.condition, 0);
    if (!b->block->parent && !b->tentative)
        extent_learn(check->requirement.condition);
}

void record_requirements(builder *b, const requirement *requirements, size_t count)
{
    for (size_t i = 0; i < count; i++)
        record_check(b, &(node_check){requirements[i], b->name, b->op});
}

void record_failure(builder *b, const char *message)
{
    record_requirements(b, &(requirement){extent_of(0), arena_format(b->graph->lasting, "%s", message)}, 1);
}

void infer_shapes(builder *b, node *op)
{
    for (int32_t i = 0; i < op->input_count; i++) {
        if (!op->inputs[i])
            continue;
        op->deferred |= !type_is_plannable(&op->inputs[i]->type);
        if (op->inputs[i]->type.rank == RANK_UNKNOWN && !(op->schema->flags & OP_ANY_RANK))
            return;
    }

    clika_error error;
    shape_context cx = node_shape_context(b->graph, op, &error);
    clika_status status = op->schema->shape(&cx);
    if (status != CLIKA_OK) {
        op->deferred = true;
        if (!b->block->parent || b->tentative)
            builder_fail(b, status, "%s", error.message);
        else if (status == CLIKA_INVALID_INPUT)
            record_failure(b, error.message);
        return;
    }
    op->deferred |= cx.needs_data;
    for (int32_t i = 0; i < op->output_count; i++) {
        op->outputs[i]->type = cx.outputs[i];
        op->deferred |= !type_is_plannable(&cx.outputs[i]);
    }
    record_requirements(b, cx.requirements, cx.requirement_count);
}
