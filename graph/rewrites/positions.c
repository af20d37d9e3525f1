/* Where the graph takes one position of an axis, takes it earlier, so that the other positions are never computed. */
#include "graph/rewrites/positions.h"
#include "graph/builder/independence.h"
#include "graph/rewriter/rewrite.h"
#include "spec/operators/movement.h"

enum { SLICE_STARTS = 1, SLICE_ENDS, SLICE_AXES, SLICE_STEPS };

static int32_t sliced_axis(const node *slice)
{
    int_list axes = {1, {0}};
    if (!extent_is(type_count(&slice->inputs[SLICE_STARTS]->type), 1) ||
        (slice->inputs[SLICE_AXES] && !constant_ints(slice->inputs[SLICE_AXES], &axes)))
        return -1;
    int32_t axis = wrap_axis(axes.at[0], slice->inputs[0]->type.rank);
    return extent_range(slice->outputs[0]->type.shape[axis]).max <= 1 ? axis : -1;
}

int32_t selected_axis(const node *op)
{
    if (!op || op->deferred)
        return -1;
    if (node_is(op, "Slice"))
        return sliced_axis(op);
    if (!node_is(op, "Gather") || op->inputs[1]->type.rank > 1 || !extent_is(type_count(&op->inputs[1]->type), 1))
        return -1;
    return wrap_axis(((const gather_attrs *)op->attrs)->axis, op->inputs[0]->type.rank);
}

value *build_selection(builder *b, const node *selection, value *source, int32_t axis)
{
    value *const *inputs = selection->inputs;
    if (node_is(selection, "Slice"))
        return BUILD(b, "Slice", source, inputs[SLICE_STARTS], inputs[SLICE_ENDS], BUILD_INTS(b, axis),
                     inputs[SLICE_STEPS]);
    value *index = inputs[1]->type.rank == 1 ? inputs[1] : BUILD(b, "Unsqueeze", inputs[1], BUILD_INTS(b, 0));
    return BUILD_WITH(b, "Gather", &(gather_attrs){axis}, source, index);
}

static int32_t other_uses(const node *producer)
{
    int32_t uses = -1;
    for (int32_t i = 0; i < producer->output_count; i++)
        uses += producer->outputs[i]->uses;
    return uses;
}

/* Such a node may run twice for a while: if all its users select, the whole one goes and the copies merge. */
static bool costs_little(const node *op)
{
    return op->schema->flags & OP_VIEW || node_is(op, "Split");
}

static bool may_pass(const match *m, const node *producer, int32_t axis)
{
    const node *selection = match_root(m);
    if (axis < 0)
        return decline(m, "more than one position may be taken");
    if (extent_range(selection->inputs[0]->type.shape[axis]).max <= 1)
        return decline(m, "the axis has no other position");
    if (producer->owner != selection->owner)
        return decline(m, "the rows are computed outside the subgraph");
    if (selected_axis(producer) >= 0)
        return decline(m, "the rows are a selection themselves");
    if (other_uses(producer) > 0 && !costs_little(producer))
        return decline(m, "another node needs all the rows");
    return true;
}

static value *select_earlier(builder *b, const match *m)
{
    const node *selection = match_root(m);
    const value *whole = selection->inputs[0];
    const node *producer = whole->producer;
    const int32_t axis = selected_axis(selection);
    if (!producer || !may_pass(m, producer, axis))
        return NULL;
    int32_t *followed = ARENA_ARRAY(b->graph->temporary, int32_t, (size_t)producer->input_count);
    if (!node_follows_axis(b->graph, producer, axis, followed))
        return decline(m, "the rows are not known to be independent");

    tensor_type wanted = whole->type;
    wanted.shape[axis] = node_is(selection, "Slice") ? selection->outputs[0]->type.shape[axis] : extent_of(1);
    value **inputs = value_array(b, producer->input_count);
    for (int32_t i = 0; i < producer->input_count; i++) {
        value *input = value_resolve(producer->inputs[i]);
        inputs[i] = followed[i] >= 0 ? build_selection(b, selection, input, followed[i]) : input;
    }
    b->name = producer->name;
    b->op = producer->source_op;
    value **outputs = value_array(b, producer->output_count);
    if (producer->schema->flags & OP_VIEW)
        outputs[0] = build_reshape(b, inputs[0], build_extents(b, wanted.shape, wanted.rank));
    else
        build_operator(b, producer->schema, producer->attrs, inputs, producer->input_count, outputs,
                       producer->output_count);
    int32_t place = 0;
    while (producer->outputs[place] != whole)
        place++;
    bool drops_axis = selection->outputs[0]->type.rank < wanted.rank;
    return drops_axis ? BUILD(b, "Squeeze", outputs[place], BUILD_INTS(b, axis)) : outputs[place];
}

const rewrite_rule position_rules[] = {
    {"select-earlier", "Gather|Slice(_, ...)", .build = select_earlier},
    {0},
};
