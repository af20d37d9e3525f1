/* Timing requests, on one session or on several at once. A request is one run, or one whole generation. */
#pragma once

#include "bench/command/timing.h"
#include "bench/command/workload.h"

/* Each session makes at least one request, and stops at the first limit that it meets. */
typedef struct measure_plan {
    const char *label; /* for the progress line */
    const int64_t *extents;
    size_t sessions;
    double seconds;
    int64_t requests;

    /* If set, so many of these run together on one thread's call, in place of the tool's own on a thread each. */
    clika_session *const *together;

    /* With one session only. Called before each run that counts, and after it with false; false stops the rest. */
    bool (*observe)(void *context, bool starting);
    void *context;
} measure_plan;

typedef struct measurement {
    latency run;     /* in a generation, of each token after the first */
    latency prefill; /* in a generation only */
    size_t runs;
    size_t refused; /* random shapes that the model could not take */
    double runs_per_second;
    size_t used_bytes; /* the most that any run needed */
} measurement;

/* Uses the first of the tool's sessions. */
clika_status measure(const workload *load, const measure_plan *plan, measurement *result);
