/* The largest extent of a dimension for which the bound stays within --max-session-bytes. */
#pragma once

#include "tools/common/tool.h"

enum { LARGEST_FIT = INT32_MAX };

/* Leaves the tool compiled with that extent as the dimension's max. When not even its min fits, extent is -1 and the
 * max is its opt. */
clika_status find_fit(tool *self, const char *name, int64_t *extent);
