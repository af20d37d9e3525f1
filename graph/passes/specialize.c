/* The second variant of a graph: built again from the first, this time on assumptions. */
#include "graph/builder/control_flow.h"
#include "graph/ir/constants.h"
#include "graph/ir/edit.h"
#include "graph/passes/optimize.h"
#include "spec/extents/expression.h"

typedef struct block_copy {
    map *counterparts; /* of the original's values */
    const block *original;
} block_copy;

static void set_counterparts(map *counterparts, value *const *originals, value *const *copies, int32_t count)
{
    for (int32_t i = 0; i < count; i++)
        *map_slot(counterparts, &originals[i], sizeof(value *)) = copies[i];
}

static value *counterpart(builder *b, const map *counterparts, value *original)
{
    if (!original || original->kind == VALUE_CONSTANT || original->kind == VALUE_UNREAD)
        return original;
    if (original->kind != VALUE_EXTENTS)
        return map_find(counterparts, &original, sizeof(value *));
    extent elements[MAX_CARRIED_ELEMENTS];
    tensor_type type = original->type;
    for (int64_t i = 0; i < type_count(&type).constant; i++)
        elements[i] = extent_simplify(type.elements[i]);
    type.elements = elements;
    return constant_of_extents(b->graph, &type);
}

static void copy_block(const body *self, builder *b, value *const *inputs, value **outputs);

static body body_of(const block_copy *copy)
{
    return (body){copy_block, copy, copy->original->input_count, copy->original->output_count};
}

static void copy_node(builder *b, map *counterparts, const node *op)
{
    value **inputs = value_array(b, op->input_count);
    value **outputs = value_array(b, op->output_count);
    for (int32_t i = 0; i < op->input_count; i++)
        inputs[i] = counterpart(b, counterparts, op->inputs[i]);
    b->name = op->name;
    b->op = op->source_op;
    if (op->block_count == 0) {
        build_operator(b, op->schema, op->attrs, inputs, op->input_count, outputs, op->output_count);
    } else {
        block_copy copies[] = {{counterparts, op->blocks[0]}, {counterparts, op->blocks[op->block_count - 1]}};
        body bodies[] = {body_of(&copies[0]), body_of(&copies[1])};
        if (node_is(op, "If"))
            build_if(b, inputs[0], bodies, outputs);
        else
            build_loop(b, bodies, inputs, outputs);
    }
    set_counterparts(counterparts, op->outputs, outputs, op->output_count);
}

static void copy_block(const body *self, builder *b, value *const *inputs, value **outputs)
{
    const block_copy *copy = self->context;
    const block *original = copy->original;
    set_counterparts(copy->counterparts, original->inputs, inputs, original->input_count);
    /* The original's main block is checked before any variant is chosen. */
    for (size_t i = 0; original->parent && i < original->check_count; i++)
        ARENA_APPEND(b->graph->memory, b->block->checks, b->block->check_count, original->checks[i]);
    b->block->doomed |= original->doomed;
    for (const node *op = original->first; op && b->status == CLIKA_OK; op = op->next)
        copy_node(b, copy->counterparts, op);
    for (int32_t i = 0; b->status == CLIKA_OK && i < original->output_count; i++) {
        outputs[i] = counterpart(b, copy->counterparts, original->outputs[i]);
        /* Nothing gives the results of a branch that was dropped. */
        if (!outputs[i])
            outputs[i] = value_create(b->graph, VALUE_INPUT, &original->outputs[i]->type);
    }
    builder_fill_placeholders(b, outputs, original->output_count);
}

static void add_guards(graph *target)
{
    const expression_pool *pool = target->expressions;
    for (size_t i = 0; i < pool->guard_count; i++) {
        node_check guard = {{pool->guards[i], ""}, "", ""};
        ARENA_APPEND(target->memory, target->main.checks, target->main.check_count, guard);
    }
}

graph *graph_specialize(const graph *general)
{
    if (general->expressions->doubts == 0)
        return NULL;
    graph *target = arena_copy(general->memory, general, 1, sizeof *general);
    builder b = {.graph = target, .block = &target->main};
    target->nodes_built = 0;
    target->main =
        (block){.inputs = value_array(&b, general->main.input_count), .input_count = general->main.input_count};
    for (int32_t i = 0; i < target->main.input_count; i++)
        target->main.inputs[i] = value_create(target, VALUE_INPUT, &general->main.inputs[i]->type);

    target->expressions->assuming = true;
    map counterparts = {target->memory};
    block_copy copy = {&counterparts, &general->main};
    body recipe = body_of(&copy);
    value **outputs = value_array(&b, recipe.output_count);
    copy_block(&recipe, &b, target->main.inputs, outputs);
    /* Assumptions that contradict each other would never hold. */
    if (b.status != CLIKA_OK)
        return NULL;
    block_set_outputs(target, &target->main, outputs, recipe.output_count);
    graph_optimize(target);
    graph_skip_unread(target);
    graph_join_formulas(target);
    add_guards(target);
    return target;
}
