#include "graph/rewriter/rewrite.h"

#include <string.h>

#include "graph/builder/inference.h"
#include "graph/ir/constants.h"
#include "graph/ir/edit.h"
#include "graph/rewriter/pattern.h"

/* Rules that undo each other are a bug. These limits make that a slow graph instead of a hang. */
enum { MAX_PASSES = 16, REWRITES_PER_NODE = 32 };

typedef struct parsed_rule {
    const rewrite_rule *rule;
    const pattern *wanted, *replacement;
} parsed_rule;

typedef struct rewriter {
    graph *target;
    parsed_rule *rules;
    size_t rule_count;
    size_t budget;
    bool changed;

    const parsed_rule *current;
    value **results; /* for the root's outputs; NULL for one that is not in use */
    int32_t result_room;
} rewriter;

/* Removes the unused nodes between stop and before, which stay. NULL is the block's start, or its end. */
static void sweep_back(graph *target, block *owner, node *before, const node *stop)
{
    node *kept = before;
    for (node *op; (op = kept ? kept->previous : owner->last) != stop;) {
        if (node_is_unused(op))
            node_remove(target, op);
        else
            kept = op;
    }
}

static bool can_stand_for(const match *m, const value *result, const value *original)
{
    const tensor_type *given = &result->type;
    const tensor_type *wanted = &original->type;
    if (result == original || given->dtype != wanted->dtype || given->rank != wanted->rank)
        return decline(m, "the result would have another type or rank");
    if (!type_is_plannable(given) && type_is_plannable(wanted))
        return decline(m, "the result's shape would be known only during the run");
    return true;
}

static bool stand_for_outputs(const match *m, value *const *results)
{
    for (int32_t i = 0; i < m->root->output_count; i++) {
        const value *original = m->root->outputs[i];
        if (!results[i] && original->uses > 0)
            return decline(m, "another output of the node is in use");
        if (results[i] && !can_stand_for(m, results[i], original))
            return false;
    }
    return true;
}

static bool build_results(rewriter *state, builder *b, const match *m)
{
    const rewrite_rule *rule = state->current->rule;
    const node *root = m->root;
    if (root->output_count > state->result_room) {
        state->results = value_array(b, root->output_count);
        state->result_room = root->output_count;
    }
    value **results = memset(state->results, 0, (size_t)root->output_count * sizeof(value *));
    if (!rule->build_all)
        results[0] = rule->build ? rule->build(b, m) : pattern_build(b, state->current->replacement, m);
    if (rule->build_all ? !rule->build_all(b, m, results) : !results[0])
        return false;
    if (b->status != CLIKA_OK)
        return decline(m, "the new nodes refuse their operands");
    return stand_for_outputs(m, results);
}

static bool try_build(const match *m, void *context)
{
    rewriter *state = context;
    const rewrite_rule *rule = state->current->rule;
    node *root = m->root;
    builder b = {state->target, root->owner, root, root->name, root->source_op, .tentative = true};
    if (rule->applies && !rule->applies(&b, m))
        return false;

    const node *earlier = root->previous;
    size_t check_count = root->owner->check_count;
    if (build_results(state, &b, m))
        return true;
    root->owner->check_count = check_count;
    sweep_back(state->target, root->owner, root, earlier);
    return false;
}

static bool try_rule(rewriter *state, const parsed_rule *tried, node *op)
{
    if (!pattern_may_match(tried->wanted, op))
        return false;
    state->current = tried;
    match m = {op, tried->rule->name, state->target->observer};
    return pattern_match(tried->wanted, &m, try_build, state);
}

static void replace_outputs(graph *target, const node *op, value *const *replacements)
{
    for (int32_t i = 0; i < op->output_count; i++) {
        if (replacements[i])
            value_replace(target, op->outputs[i], replacements[i]);
    }
}

static bool merge_with_twin(graph *target, map *seen, node *op)
{
    if (op->block_count || op->schema->flags & OP_RANDOM)
        return false;
    clika_string key = node_key(target, op);
    void **slot = map_slot(seen, key.data, key.size);
    const node *twin = *slot;
    if (twin && twin != op && !twin->removed) {
        replace_outputs(target, op, twin->outputs);
        return true;
    }
    *slot = op;
    return false;
}

static void hold_results(const rewriter *state, const node *root, int32_t change)
{
    for (int32_t i = 0; i < root->output_count; i++) {
        if (root->outputs[i]->uses > 0)
            state->results[i]->uses += change;
    }
}

/* Replaces the node if it can, and then says where to go on: at the first node built for it, if there is one. */
static bool rewrite_node(rewriter *state, map *seen, node *op, node **next)
{
    graph *target = state->target;
    value *const *folded = target->optimize ? fold_node(target, op) : NULL;
    if (folded)
        replace_outputs(target, op, folded);
    if (folded || merge_with_twin(target, seen, op))
        return true;

    node *earlier = op->previous;
    for (size_t i = 0; i < state->rule_count && state->budget > 0; i++) {
        if (!try_rule(state, &state->rules[i], op))
            continue;
        state->budget--;
        /* Held, so that the sweep of what was built in vain spares them. */
        hold_results(state, op, 1);
        sweep_back(target, op->owner, op, earlier);
        hold_results(state, op, -1);
        node *first_built = earlier ? earlier->next : op->owner->first;
        if (first_built != op)
            *next = first_built;
        replace_outputs(target, op, state->results);
        if (target->observer && target->observer->fired)
            target->observer->fired(target->observer, target, state->current->rule->name, op->name);
        return true;
    }
    return false;
}

static void rewrite_block(rewriter *state, block *current)
{
    map seen = {state->target->temporary};
    for (node *op = current->first, *next; op; op = next) {
        for (int32_t i = 0; i < op->input_count; i++)
            op->inputs[i] = value_resolve(op->inputs[i]);
        for (int32_t i = 0; i < op->block_count; i++)
            rewrite_block(state, op->blocks[i]);
        next = op->next;
        state->changed |= rewrite_node(state, &seen, op, &next);
        constants_free_unused(state->target);
    }
    for (int32_t i = 0; i < current->output_count; i++)
        current->outputs[i] = value_resolve(current->outputs[i]);
}

static void sweep_block(graph *target, block *current)
{
    sweep_back(target, current, NULL, NULL);
    for (node *op = current->first; op; op = op->next) {
        for (int32_t i = 0; i < op->block_count; i++)
            sweep_block(target, op->blocks[i]);
    }
}

static void parse_rules(rewriter *state, const rewrite_rule *table)
{
    arena *memory = state->target->memory;
    for (const rewrite_rule *rule = table; rule->name; rule++) {
        parsed_rule parsed = {rule, pattern_parse(memory, rule->pattern)};
        if (rule->becomes)
            parsed.replacement = pattern_parse(memory, rule->becomes);
        if (parsed.wanted && (parsed.replacement || rule->build || rule->build_all))
            ARENA_APPEND(memory, state->rules, state->rule_count, parsed);
    }
}

void apply_rules(graph *target, const rewrite_rule *const *tables)
{
    rewriter state = {target, .budget = REWRITES_PER_NODE * target->nodes_built, .changed = true};
    for (; *tables; tables++)
        parse_rules(&state, *tables);
    sweep_block(target, &target->main);
    for (int pass = 0; state.changed && pass < MAX_PASSES; pass++) {
        state.changed = false;
        rewrite_block(&state, &target->main);
        arena_clear(target->temporary);
    }
}
