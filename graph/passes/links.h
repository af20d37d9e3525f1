/* Turning the links of specs into state. */
#pragma once

#include "graph/ir/ir.h"
#include "spec/admission/linked_state.h"

/* Resolves the links of specs against a graph that was just constructed, and rearranges caches to grow in place.
 * Those that do are stored as kv_dtype, unless that is 0. */
clika_status graph_link_state(graph *target, admission *rules, const clika_specs *specs, clika_dtype kv_dtype,
                              linked_state **links, size_t *count, clika_error *error);
