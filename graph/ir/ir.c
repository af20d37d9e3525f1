#include "graph/ir/ir.h"

#include "spec/base/integers.h"

value *value_create(graph *owner, value_kind kind, const tensor_type *type)
{
    value *created = ARENA_NEW(owner->memory, value);
    created->kind = kind;
    created->type = *type;
    return created;
}

value *value_resolve(value *original)
{
    while (original && original->replacement)
        original = original->replacement;
    return original;
}

node *node_create(graph *owner, const op_schema *schema, value *const *inputs, int32_t input_count,
                  int32_t output_count)
{
    node *op = ARENA_NEW(owner->memory, node);
    op->schema = schema;
    op->input_count = input_count;
    op->inputs = ARENA_ARRAY(owner->memory, value *, (size_t)max_i64(input_count, MAX_NAMED_INPUTS));
    for (int32_t i = 0; i < input_count; i++)
        op->inputs[i] = value_resolve(inputs[i]);
    op->output_count = output_count;
    op->outputs = ARENA_ARRAY(owner->memory, value *, (size_t)output_count);
    for (int32_t i = 0; i < output_count; i++) {
        op->outputs[i] = value_create(owner, VALUE_COMPUTED, &(tensor_type){.rank = RANK_UNKNOWN});
        op->outputs[i]->producer = op;
    }
    return op;
}
