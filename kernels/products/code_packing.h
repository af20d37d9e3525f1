/* The kernels that pack a file's own integer weights, and where they put each panel. */
#pragma once

#include "kernels/kernel.h"

/* One panel of packed weights. Each group of columns has panels of its own. */
typedef struct panel_place {
    int64_t group, first, columns, width;
    uint32_t *units;
} panel_place;

int64_t panel_count(const kernel_call *call, int64_t columns, int64_t groups);
panel_place panel_at(const kernel_call *call, const tensor *packed, int64_t columns, int64_t groups, int64_t index);

clika_status pack_bytes_run(kernel_call *call);
clika_status pack_codes_run(kernel_call *call);
