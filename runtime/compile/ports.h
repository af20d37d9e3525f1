/* What a compiled graph tells the host about itself. */
#pragma once

#include "runtime/compile/draft.h"

/* Fills in the outputs, the defaults, the names and the operator list. */
void describe_ports(clika_graph *compiled, const graph *general);
