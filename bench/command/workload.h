/* What the benchmark feeds the model: values from files, and made-up ones for the other inputs. */
#pragma once

#include "tools/common/dimensions.h"

typedef struct workload {
    tool *owner;
    dimension_set dimensions;
    const clika_sequence **files; /* for each input; NULL where there is none */
    clika_string *made_up;        /* for each input; its first elements serve any smaller shape */
    uint64_t seed;

    bool random_shapes;
    int64_t prefill, decode; /* tokens; prefill is 0 unless a request is a generation */
} workload;

/* Fills in owner, dimensions and files, for the tool's graph. */
clika_status workload_prepare(tool *self, const shape_list *shapes, const text_list *files, workload *load);
/* Whether a file settles this dimension. */
bool workload_pins(const workload *load, size_t index);
/* Whether the benchmark binds this input. The others keep their default or their linked state. */
bool workload_feeds(const workload *load, size_t input);
/* Makes up values for all shapes up to these extents. The tool has a session by now. */
clika_status workload_fill(workload *load, const int64_t *largest);

/* These two never allocate, so any thread may call them. */

clika_status workload_bind(const workload *load, clika_session *session, const int64_t *extents, clika_error *error);
/* Gives each range that no file settles a random extent. */
void workload_draw(const workload *load, unsigned short random[3], int64_t *extents);
