/* Input specs, as compile reads them. Bindings and entries have public readers. */
#pragma once

#include "spec/base/error.h"

typedef struct state_link {
    const char *output, *input;
} state_link;

typedef struct input_axis_name {
    const char *input; /* NULL: none */
    int32_t axis;
} input_axis_name;

/* What ties a decoder's inputs together: mask = past + step <= max_total. A model may have no mask. */
typedef struct decoder_limits {
    input_axis_name past, step, mask;
    int64_t max_total;
} decoder_limits;

typedef struct dim_limit {
    const char *const *dims;
    size_t count;
    int64_t max;
} dim_limit;

typedef struct stated_read {
    const char *output;
    const char *mask; /* or NULL */
    bool selects;     /* one position: */
    int32_t axis;
    int64_t index;
} stated_read;

/* Each of these takes NULL for specs that say nothing. */

/* The first fault of a builder call. */
clika_status specs_status(const clika_specs *specs, clika_error *error);
bool specs_links_kv(const clika_specs *specs);
/* NULL past the end. */
const state_link *specs_link(const clika_specs *specs, size_t index);
const dim_limit *specs_limit(const clika_specs *specs, size_t index);
const stated_read *specs_read(const clika_specs *specs, size_t index);
const decoder_limits *specs_decoder_limits(const clika_specs *specs, size_t index);

clika_specs *specs_add_decoder_limits(clika_specs *specs, const decoder_limits *limits);
