#include "graph/passes/optimize.h"

#include "graph/ir/edit.h"
#include "spec/base/integers.h"

typedef enum stage { STAGE_SIMPLIFY, STAGE_FUSE, STAGE_LOWER, STAGE_EPILOGUE, STAGE_CHAIN, STAGE_COUNT } stage;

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

void graph_optimize(graph *target)
{
    for (stage current = 0; current < STAGE_COUNT; current++) {
        const rewrite_rule *chosen[COUNT_OF(tables)] = {0};
        size_t count = 0;
        for (size_t i = 0; i < COUNT_OF(tables); i++) {
            if (tables[i].when == current)
                chosen[count++] = tables[i].rules;
        }
        target->folds_late |= current == STAGE_LOWER;
        apply_rules(target, chosen);
    }
}

/* Strings and containers point at memory that may be an input's, wherever they themselves lie. */
static bool may_share_an_input(const value *output)
{
    if (output->type.dtype == CLIKA_STRING || dtype_is_container(output->type.dtype))
        return true;
    while (output->producer && output->producer->schema->flags & OP_VIEW)
        output = output->producer->inputs[0];
    /* A constant is copied too, since the file may hold it unaligned. */
    return output->kind == VALUE_INPUT || output->kind == VALUE_CONSTANT;
}

void graph_detach_outputs(graph *target)
{
    block *main = &target->main;
    builder b = {.graph = target, .block = main, .op = "output"};
    for (int32_t i = 0; i < main->output_count; i++) {
        if (!may_share_an_input(main->outputs[i]))
            continue;
        /* Not through the builder, which would fold the copy of a constant. */
        node *copy = node_create(target, find_schema("clika.Copy"), &main->outputs[i], 1, 1);
        copy->outputs[0]->type = main->outputs[i]->type;
        copy->deferred = !type_is_plannable(&main->outputs[i]->type);
        b.name = target->model->graph.outputs[i].name;
        builder_insert(&b, copy);
        main->outputs[i] = copy->outputs[0];
        main->outputs[i]->uses++;
    }
}
