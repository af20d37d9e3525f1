/* When an output shares memory with an input. Schemas declare what their kernels allow, and only this file decides. */
#pragma once

#include "graph/ir/ir.h"
#include "runtime/program/program.h"

/* Whether the node's first output needs no buffer of its own: it is a view, or overwrites what nothing else needs. */
bool lies_on_first_input(const node *op);

/* Whether a trip may write a carried value's next over it: its node works in place, and is the last to read it. */
bool may_overwrite(const value *next, const value *current);

/* The buffer of a block's output, if that is the state's own data with more after it; otherwise NONE. */
int32_t grown_buffer(const program *code, int32_t block_index, int32_t output, int32_t state);
/* Whether grown is start with more after it, and leaves what start holds as it is. */
bool appends_without_undo(const value *grown, const value *start);

/* A kernel that may have to undo its changes to a state keeps its scratch until the run ends. */
void keep_what_undo_needs(program *code);
