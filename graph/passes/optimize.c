#include "graph/passes/optimize.h"

#include "graph/demand/padding.h"
#include "graph/ir/edit.h"
#include "spec/base/integers.h"

typedef enum stage {
    STAGE_SIMPLIFY,
    STAGE_FUSE,
    STAGE_LOWER,
    STAGE_EPILOGUE,
    STAGE_CHAIN,
    STAGE_DEMAND,
    STAGE_FORMULAS,
    STAGE_COUNT
} stage;

#define RULES(stage, table) extern const rewrite_rule table[];
#include "graph/rewrites/tables.inc"
#undef RULES

static const struct {
    stage when;
    const rewrite_rule *rules;
} tables[] = {
#define RULES(stage, table) {stage, table},
#include "graph/rewrites/tables.inc"
#undef RULES
    {STAGE_COUNT, NULL},
};

const rewrite_rule *rewrite_table_at(size_t index)
{
    return index < COUNT_OF(tables) ? tables[index].rules : NULL;
}

static void run_stage(graph *target, stage current)
{
    const rewrite_rule *chosen[COUNT_OF(tables)] = {0};
    size_t count = 0;
    for (size_t i = 0; i < COUNT_OF(tables); i++) {
        if (tables[i].when == current)
            chosen[count++] = tables[i].rules;
    }
    target->folds_late |= current == STAGE_LOWER;
    apply_rules(target, chosen);
}

void graph_optimize(graph *target)
{
    for (stage current = 0; current < STAGE_DEMAND; current++)
        run_stage(target, current);
}

void graph_skip_unread(graph *target)
{
    run_stage(target, STAGE_DEMAND);
    graph_skip_padding(target);
}

void graph_join_formulas(graph *target)
{
    run_stage(target, STAGE_FORMULAS);
}

/* Strings and containers point at memory that may be an input's, wherever they themselves lie. */
static bool may_share_an_input(const value *output)
{
    if (output->kind == VALUE_UNREAD)
        return false;
    if (output->type.dtype == CLIKA_STRING || dtype_is_container(output->type.dtype))
        return true;
    output = behind_views(output);
    /* A constant is copied too, since the file may hold it unaligned. */
    return output->kind == VALUE_INPUT || output->kind == VALUE_CONSTANT;
}

/* Not through the builder, which would fold the copy of a constant. */
static void copy_output(builder *b, int32_t index)
{
    value **output = &b->block->outputs[index];
    node *copy = node_create(b->graph, find_schema("clika.Copy"), output, 1, 1);
    copy->outputs[0]->type = (*output)->type;
    copy->deferred = !type_is_plannable(&(*output)->type);
    builder_insert(b, copy);
    block_set_output(b->graph, b->block, index, copy->outputs[0]);
}

static void detach_carried_values(graph *target, const node *loop)
{
    builder b = {target, loop->blocks[0], .name = loop->name, .op = loop->source_op};
    map taken = {target->memory};
    for (int32_t i = 1; i < loop->input_count - 1; i++) {
        const value *stored = behind_views(b.block->outputs[i]);
        void **slot = map_slot(&taken, &stored, sizeof(value *));
        if (*slot || !stored->producer || stored->producer->owner != b.block)
            copy_output(&b, i);
        *slot = b.block;
    }
}

static void detach_in_loops(graph *target, const block *current)
{
    for (const node *op = current->first; op; op = op->next) {
        if (node_is(op, "Loop"))
            detach_carried_values(target, op);
        for (int32_t i = 0; i < op->block_count; i++)
            detach_in_loops(target, op->blocks[i]);
    }
}

void graph_detach_outputs(graph *target)
{
    builder b = {.graph = target, .block = &target->main, .op = "output"};
    for (int32_t i = 0; i < target->main.output_count; i++) {
        b.name = (size_t)i < target->model->graph.output_count ? target->model->graph.outputs[i].name : "state";
        if (may_share_an_input(target->main.outputs[i]))
            copy_output(&b, i);
    }
    detach_in_loops(target, &target->main);
}
