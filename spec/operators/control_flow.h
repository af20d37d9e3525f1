/* Operators that hold subgraphs. graph/builder/control_flow.h gives them their types, and runtime/ runs them. */
#pragma once

#include "spec/schema.h"

/* Of If, Loop, Scan and SequenceMap. */
typedef struct control_flow_attrs {
    const struct model_graph *graphs[2]; /* then and else, or the body */

    int64_t scan_input_count;
    /* Lists with a number for each scanned input or output; NULL: all 0. */
    const tensor *input_axes, *input_directions, *output_axes, *output_directions;
    bool batched; /* opset 8: axis 0 is a batch, and input 0 its lengths */
} control_flow_attrs;
