/* Address space that is reserved at once, and takes memory only as it is touched. */
#pragma once

#include "spec/base/error.h"

/* {0} is empty. */
typedef struct region {
    char *data;
    size_t bytes;
} region;

/* Makes it at least this large, and never empty. Growing keeps the contents and may move them; failing changes
 * nothing. */
clika_status region_reserve(region *space, int64_t bytes, clika_error *error);
void region_release(region *space);
bool region_holds(const region *space, const void *pointer);
