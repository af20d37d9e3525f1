/* What the host reads of each output: see clika_specs_read. */
#pragma once

#include "spec/admission/admission.h"

typedef struct output_read {
    bool wanted;
    bool selects; /* one position of one axis; both may count from the end */
    int32_t axis;
    int64_t index;
    int32_t mask; /* the input that says which rows, or -1 */
} output_read;

/* Gives one for each output. memory is guarded. */
clika_status admit_reads(arena *memory, const clika_specs *specs, const admission *rules, const clika_port *outputs,
                         size_t output_count, output_read **reads, clika_error *error);
