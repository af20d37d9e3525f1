/* A graph in the text form that tests write their models in: see tests/support/testing.h. */
#pragma once

#include "spec/base/arena.h"

struct graph;

/* One statement to a line. A comment gives each result's type and the file's node. Large constants, and attributes that
 * have no writer, are left out as "...". The arena is guarded. */
const char *graph_to_text(arena *memory, const struct graph *source);
