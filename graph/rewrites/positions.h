/* Selections: a Gather or a Slice that takes one position of one axis. */
#pragma once

#include "graph/builder/builder.h"

/* -1 if the node, which may be NULL, is no selection. */
int32_t selected_axis(const node *op);
/* The same position of another tensor's axis, which stays in the shape. */
value *build_selection(builder *b, const node *selection, value *source, int32_t axis);
