#include "graph/ir/edit.h"

#include "graph/ir/constants.h"

/* Nodes that have left their block, and whose inputs are still to be let go. They are chained through `next`. */
typedef struct removal {
    graph *owner;
    node *pending;
} removal;

static void link_node(node *op, block *owner, node *before)
{
    op->owner = owner;
    op->next = before;
    op->previous = before ? before->previous : owner->last;
    *(op->previous ? &op->previous->next : &owner->first) = op;
    *(before ? &before->previous : &owner->last) = op;
}

static void close_gap(const node *op)
{
    *(op->previous ? &op->previous->next : &op->owner->first) = op->next;
    *(op->next ? &op->next->previous : &op->owner->last) = op->previous;
}

void node_move(node *op, node *before)
{
    close_gap(op);
    link_node(op, op->owner, before);
}

void node_insert(node *op, block *owner, node *before)
{
    link_node(op, owner, before);
    for (int32_t i = 0; i < op->input_count; i++) {
        if (op->inputs[i])
            op->inputs[i]->uses++;
    }
}

bool node_is_unused(const node *op)
{
    for (int32_t i = 0; i < op->output_count; i++) {
        if (op->outputs[i]->uses > 0)
            return false;
    }
    return true;
}

static void unlink_node(removal *state, node *op)
{
    close_gap(op);
    op->removed = true;
    op->next = state->pending;
    state->pending = op;
}

static void drop_use(removal *state, value *used)
{
    used = value_resolve(used);
    if (!used || --used->uses > 0)
        return;
    if (is_constant(used))
        constant_note_unused(state->owner, used);
    else if (used->producer && !used->producer->removed && node_is_unused(used->producer))
        unlink_node(state, used->producer);
}

static void empty_block(removal *state, block *target)
{
    while (target->last)
        unlink_node(state, target->last);
    for (int32_t i = 0; i < target->output_count; i++)
        drop_use(state, target->outputs[i]);
    target->output_count = 0;
}

static void finish_removal(removal *state)
{
    while (state->pending) {
        node *op = state->pending;
        state->pending = op->next;
        for (int32_t i = 0; i < op->input_count; i++)
            drop_use(state, op->inputs[i]);
        for (int32_t i = 0; i < op->block_count; i++)
            empty_block(state, op->blocks[i]);
    }
}

void node_remove(graph *owner, node *op)
{
    removal state = {owner};
    unlink_node(&state, op);
    finish_removal(&state);
}

void value_replace(graph *owner, value *old, value *replacement)
{
    old->replacement = replacement;
    replacement->uses += old->uses;
    old->uses = 0;
    if (old->producer && !old->producer->removed && node_is_unused(old->producer))
        node_remove(owner, old->producer);
}

void block_set_output(graph *owner, block *target, int32_t index, value *output)
{
    removal state = {owner};
    output->uses++;
    drop_use(&state, target->outputs[index]);
    target->outputs[index] = output;
    finish_removal(&state);
}

void block_set_outputs(graph *owner, block *target, value *const *outputs, int32_t count)
{
    target->outputs = ARENA_ARRAY(owner->memory, value *, (size_t)count);
    target->output_count = count;
    for (int32_t i = 0; i < count; i++)
        block_set_output(owner, target, i, outputs[i]);
}

void block_discard(block *target)
{
    /* Values around the block keep their producers, since whoever builds it may still hold them. */
    for (node *op = target->first; op; op = op->next) {
        for (int32_t i = 0; i < op->input_count; i++) {
            if (op->inputs[i])
                op->inputs[i]->uses--;
        }
        for (int32_t i = 0; i < op->block_count; i++)
            block_discard(op->blocks[i]);
    }
    for (int32_t i = 0; i < target->output_count; i++)
        target->outputs[i]->uses--;
}

void block_move_nodes(block *source, block *target, node *before)
{
    for (node *op = source->first, *next; op; op = next) {
        next = op->next;
        link_node(op, target, before);
        for (int32_t i = 0; i < op->block_count; i++)
            op->blocks[i]->parent = target;
    }
    source->first = source->last = NULL;
}
