/* Shape arithmetic that passes through floats, as in int(height * 0.5) or ceil(width / 3). */
#pragma once

#include "graph/ir/constants.h"

/* One element of a small float tensor, cast to an integer. False unless it is computed from shapes and constants, and
 * rounding cannot change it for any admitted shape. */
bool truncated_extent(const value *source, int64_t index, extent *result);
