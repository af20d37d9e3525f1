/* Operators that read a tensor's shape, or give its data another one. */
#pragma once

#include "spec/schema.h"

typedef struct reshape_attrs {
    bool allow_zero; /* 0 means 0, and not "as the input has it" */
} reshape_attrs;

typedef struct flatten_attrs {
    int64_t axis;
} flatten_attrs;

typedef struct shape_attrs {
    int64_t start, end;
} shape_attrs;

/* clika.WithRank is a copy whose rank is known before the run, which refuses any other. */
typedef struct with_rank_attrs {
    int32_t rank;
} with_rank_attrs;

/* The first axis that Shape reports. */
int32_t shape_first_axis(const shape_attrs *attrs, int32_t rank);
