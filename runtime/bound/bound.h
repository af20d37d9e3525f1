/* The memory bound: from the intervals of extents, never from a trial at the largest shapes. */
#pragma once

#include "runtime/compile/draft.h"

/* Narrows every dimension to one profile's range, or with NONE widens it to its domain again. */
void use_profile(expression_pool *pool, const admission *rules, int64_t profile);
/* Places every buffer, and works out the memory that a session needs. */
clika_status plan_memory(const drafts *work, clika_error *error);
