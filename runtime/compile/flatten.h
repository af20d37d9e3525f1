/* From a graph to a program. */
#pragma once

#include "runtime/compile/draft.h"

/* Adds the compiled graph's next program. Its buffers are not placed yet. */
clika_status flatten_graph(drafts *work, graph *source, clika_error *error);
