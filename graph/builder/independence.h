/* What passes ask before they compute only some rows of a node, or a few at a time. */
#pragma once

#include "graph/ir/ir.h"

/* Whether the node's rows are independent along this axis of its output. If so, followed has an entry for each input:
 * see spec/axes.h. */
bool node_follows_axis(graph *owner, const node *op, int32_t axis, int32_t *followed);
