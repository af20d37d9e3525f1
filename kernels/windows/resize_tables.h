/* For each axis of a Resize, the taps of every output position. */
#pragma once

#include "kernels/kernel.h"
#include "kernels/windows/taps.h"

typedef struct resize_table {
    const tap *taps;  /* offsets include the axis's stride; all of a position's are TAP_OUTSIDE when it extrapolates */
    int64_t group;    /* taps for each position */
    bool is_identity; /* the axis is left as it is */
} resize_table;

/* At least the taps in all tables together. */
extent resize_table_taps(const kernel_site *site);

/* Fills a table for each axis. They lie in the call's shared scratch. */
void make_resize_tables(const kernel_call *call, resize_table *tables);
