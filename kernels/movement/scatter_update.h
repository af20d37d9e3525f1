/* Writing updates into a tensor, or combining them with what it holds. */
#pragma once

#include "spec/operators/movement.h"

/* Applies count consecutive updates to elements of target that lie stride apart. A reduction needs numbers or bools. */
void apply_updates(clika_dtype dtype, scatter_reduction reduction, void *target, int64_t stride, const void *updates,
                   int64_t count);
