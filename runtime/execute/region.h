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
/* Gives the system back the pages past the first bytes. They stay reserved, and read as zeros. */
void region_trim(const region *space, size_t kept_bytes);
bool region_holds(const region *space, const void *pointer);

/* Has the C library give back what was freed, where it would otherwise keep that. */
void trim_system_heap(void);
