/* The command line of clika-bench. */
#pragma once

#include "tools/common/tool.h"

/* A number that was not given is -1. */
typedef struct bench_settings {
    shape_list shapes;
    text_list inputs;
    int64_t seed;
    bool random_shapes;
    int64_t prefill, decode;
    int64_t sessions;
    bool threads_implied; /* several sessions got one each, as --threads was not given */
    double warmup, duration;
    int64_t runs;

    bool json, per_node;
    const char *sweep, *plot, *trace, *baseline;
    double max_regression;
} bench_settings;

extern const bench_settings bench_defaults;
extern const flag bench_flag_table[];

/* Refuses flags that do not go together, and fills in what was not given, in the tool's compile flags too. */
clika_status complete_settings(tool *self, bench_settings *settings);
