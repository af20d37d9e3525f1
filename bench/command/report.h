/* The headline figures, for people and as JSON. */
#pragma once

#include "bench/command/measure.h"
#include "tools/common/json.h"

typedef struct report {
    const workload *load;
    const int64_t *extents;
    double compile_seconds, first_run_seconds;
    measurement timed;
    measurement together; /* these two with several sessions */
    int32_t together_threads;
} report;

void print_report(const report *figures);
json_t *report_json(const report *figures);
json_t *latency_json(const latency *times);
