/* Latency across the range of one dimension. */
#pragma once

#include "bench/command/measure.h"
#include "tools/common/json.h"

typedef struct sweep_point {
    int64_t extent;
    const char *refusal; /* NULL when it ran */
    measurement result;
} sweep_point;

typedef struct sweep {
    size_t index;
    const dimension *swept;
    sweep_point *points;
    size_t count;
} sweep;

/* Finds the dimension and chooses its extents, min, opt and max among them. */
clika_status sweep_prepare(const workload *load, const char *name, sweep *result);
/* The plan's time is shared among the points, and its number of requests holds for each. */
clika_status sweep_measure(const workload *load, measure_plan plan, sweep *result);

/* "min", "opt", "min, opt" and so on, or "". */
const char *sweep_marks(arena *memory, const sweep *result, int64_t extent);
void print_sweep(arena *memory, const sweep *result);
json_t *sweep_json(const sweep *result);
