/* For expansions that depend on an input's rank, which only the run may know, as after an If. */
#pragma once

#include "graph/builder/builder.h"

/* x with a known rank within the limits, or NULL for an absent one. If its rank was unknown, it gets leading axes of 1
 * up to the highest, as in broadcasting. */
value *build_ranked(builder *b, value *x, const char *name, int32_t low, int32_t high);

/* Builds something from an x whose rank is known. */
typedef value *(*rank_case)(builder *b, value *x, const void *context);

/* Builds the case for the rank of x. If that is unknown, it builds one for each within the limits, and the run
 * chooses. */
value *build_by_rank(builder *b, value *x, const char *name, int32_t low, int32_t high, rank_case build,
                     const void *context);
