/* What rewrites ask about the last axis of a value. */
#pragma once

#include "graph/ir/constants.h"

/* Some positions of a tensor's last axis. */
typedef struct part {
    value *whole; /* NULL: the value is no such part */
    int64_t first, step, count;
} part;

/* -1 when it is not constant. */
int64_t last_extent(const value *x);
bool is_last_axis(int64_t axis, const value *x);
/* What a Split or a forward Slice took to make x. */
part find_part(const value *x);
