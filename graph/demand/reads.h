/* Makes a constructed graph give what the host reads, and no more. Later passes find the work that this saves. */
#pragma once

#include "graph/ir/ir.h"
#include "spec/admission/linked_state.h"
#include "spec/admission/reads.h"

/* Marks linked outputs as wanted. Where a link needs more of an output than is read, it gets an output of its own,
 * after the model's. */
clika_status graph_apply_reads(graph *target, const admission *rules, output_read *reads, linked_state *links,
                               size_t link_count, clika_error *error);
