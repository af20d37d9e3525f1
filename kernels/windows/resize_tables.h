/* For each axis of a Resize, the taps of every output position. */
#pragma once

#include "kernels/kernel.h"
#include "kernels/routines/sampling_routines.h"
#include "kernels/windows/taps.h"

typedef struct resize_table {
    const tap *taps;  /* offsets include the axis's stride; all of a position's are TAP_OUTSIDE when it extrapolates */
    int64_t group;    /* taps for each position */
    bool is_identity; /* the axis is left as it is */
} resize_table;

/* The shared scratch that the two functions below need. */
extent resize_table_bytes(const kernel_site *site);

/* Fills a table for each axis. They lie in the call's shared scratch. */
void make_resize_tables(const kernel_call *call, resize_table *tables);
/* The last axis's table again, for the vector loop, and behind it in the scratch. Without offsets if that cannot serve.
 */
row_taps make_row_taps(const kernel_call *call, const resize_table *last);
