/* How many trips a loop makes, from its trip count and from conditions that compare a counter with an extent. */
#pragma once

#include "graph/ir/ir.h"

typedef struct trip_count {
    extent most; /* INT64_MAX when nothing limits it */
    bool exact;  /* it always makes that many, which a plan can work out */
} trip_count;

/* The most that a trip count, which may be NULL, can be. */
int64_t most_stated_trips(const value *count);
/* inputs are the Loop's, and line up with the body's. */
trip_count count_trips(const block *body, value *const *inputs);
