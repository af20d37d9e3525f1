/* Exporters may leave an axis of a cache symbolic, such as kv_cache_dim, that the graph takes in only one size. No
 * input tells an empty cache that size, and a free axis would leave memory unbounded, so it is made Fixed. */
#pragma once

#include "graph/ir/ir.h"
#include "spec/admission/admission.h"

/* Whether a cache or a linked input has a dynamic axis that is unlikely to be its batch or its tokens. */
bool state_may_hide_extents(const admission *rules, const clika_specs *specs);
/* shaped was just constructed from rules, and no longer agrees with them afterwards. */
void fix_state_extents(const graph *shaped, admission *rules, const clika_specs *specs);
