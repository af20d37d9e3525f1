/* A session's record of the input shapes that it has run. The session writes it and never waits; any thread reads. */
#pragma once

#include <stdatomic.h>

#include "spec/admission/admission.h"

enum { SEEN_CANDIDATES = 8 };

/* A request is a row of numbers: for each input its rank, then seen_width extents. */
typedef struct seen_shapes {
    size_t length;                 /* of a row */
    int64_t *current;              /* the session's own */
    _Atomic int64_t *cells;        /* see seen_snapshot */
    atomic_uint_least64_t version; /* odd during a change */
} seen_shapes;

typedef struct seen_snapshot {
    int64_t runs;
    const int64_t *min, *max;
    /* A request that makes up over an eighth of the runs is among these. A count is 0 for an unused place. */
    const int64_t *candidates[SEEN_CANDIDATES];
    const int64_t *counts;
} seen_snapshot;

size_t seen_width(const clika_port *input);
size_t seen_row_length(const admission *rules);
size_t seen_shapes_bytes(const admission *rules);

/* memory is guarded, here and below. */
void seen_shapes_create(seen_shapes *seen, arena *memory, const admission *rules);
void seen_shapes_add(seen_shapes *seen, const admission *rules, const tensor *inputs);
seen_snapshot seen_shapes_read(const seen_shapes *seen, arena *memory);
