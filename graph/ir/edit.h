/* The few edits that graphs undergo. They keep use counts exact. */
#pragma once

#include "graph/ir/ir.h"

/* Gives all of one value's uses to another. The users find out as apply_rules reaches them. */
void value_replace(graph *owner, value *old, value *replacement);

/* before NULL: at the end. */
void node_insert(node *op, block *owner, node *before);
/* Within its block. */
void node_move(node *op, node *before);
bool node_is_unused(const node *op);
/* Removes the node, and then whatever only it used. */
void node_remove(graph *owner, node *op);

void block_set_output(graph *owner, block *target, int32_t index, value *output);
/* For a block that has none yet. */
void block_set_outputs(graph *owner, block *target, value *const *outputs, int32_t count);
/* Takes back the uses that a block, which no node holds, makes of the values around it. */
void block_discard(block *target);
/* Moves all of a block's nodes into another. before NULL: at the end. */
void block_move_nodes(block *source, block *target, node *before);
