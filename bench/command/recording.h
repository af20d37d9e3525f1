/* Every node of a few runs, as the session's hook reports them. */
#pragma once

#include "bench/command/measure.h"

typedef struct node_event {
    size_t run;
    double start;             /* from the start of the first run */
    clika_node_timing timing; /* with its own strings, and without output */
    int32_t rank;
    const int64_t *shape;
} node_event;

typedef struct run_event {
    double start, seconds;
} run_event;

typedef struct recording {
    node_event *nodes;
    size_t node_count;
    run_event *runs;
    size_t run_count;
    bool work_varies; /* from run to run */
} recording;

/* Follows the plan on one session, and stops early once it has enough. */
clika_status record_nodes(const workload *load, measure_plan plan, recording *result);
/* In Chrome's trace format, which Perfetto reads. */
clika_status write_trace(tool *self, const recording *events, const char *path);
