/* How low an additive mask must be to leave a key without weight. */
#pragma once

#include "graph/ir/ir.h"

/* How far below a query's highest mask: further than any two of this attention's scores can differ. */
float mask_margin(graph *owner, const node *attention);
