/* Nodes of the host's own operators: see spec/operators/custom.h. */
#pragma once

#include "graph/builder/builder.h"
#include "spec/operators/custom.h"

/* Returns the node's outputs, unless there is a fault. */
value **build_custom(builder *b, const custom_operator *custom, const model_node *source, value *const *inputs);
