/* For rules that pack weights. */
#pragma once

#include "graph/ir.h"
#include "spec/weights.h"

/* The format for weights whose sums have this many terms. */
weight_format choose_weight_format(const graph *owner, int64_t depth);
