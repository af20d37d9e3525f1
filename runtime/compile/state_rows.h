/* What reordering needs to know of each linked state. */
#pragma once

#include "runtime/program/compiled.h"

/* Sets batch_axis and shares_rows in each link, once the programs are made. */
void describe_state_rows(clika_graph *compiled);
