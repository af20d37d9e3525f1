#include "graph/builder/independence.h"

#include "graph/builder/inference.h"

bool node_follows_axis(graph *owner, const node *op, int32_t axis, int32_t *followed)
{
    const op_schema *schema = op->schema;
    axis_rule *rule = schema->flags & OP_ELEMENTWISE ? follows_every_axis : schema->follows;
    if (!rule || op->deferred || schema->flags & OP_RANDOM || axis >= op->outputs[0]->type.rank)
        return false;
    for (int32_t i = 0; i < op->input_count; i++)
        followed[i] = FOLLOWS_NOTHING;
    shape_context cx = node_shape_context(owner, op, NULL);
    return rule(&cx, axis, followed);
}
