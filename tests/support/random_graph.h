/* Seeded random graphs, with a random profile. Their outputs are continuous in their inputs, so that rounding moves
 * them only a little. Some shapes in the profile may be ones that a node refuses. */
#pragma once

#include "tests/support/dice.h"
#include "tests/support/testing.h"

enum { RANDOM_DIM_COUNT = 4, RANDOM_INPUT_COUNT = 2 };

typedef struct random_graph {
    const char *source;
    const char *exposing_source; /* the same, with every intermediate as a further output */
    const char *bindings;
    clika_range ranges[RANDOM_DIM_COUNT];
    int channels;
    bool has_width;
} random_graph;

random_graph random_graph_of(int seed);

typedef struct random_inputs {
    clika_tensor tensors[RANDOM_INPUT_COUNT];
    const char *shapes; /* for messages */
} random_inputs;

/* Inputs inside the profile, often at its ends. Each ends where a page that cannot be read begins. Extreme
 * ones have a NaN or an infinity in one or two places. */
random_inputs random_inputs_for(const random_graph *model, bool extreme, dice *random);
void random_inputs_release(const random_inputs *inputs);
/* Binds them and runs. */
clika_status run_random_inputs(clika_session *session, const random_inputs *inputs, clika_error *error);
