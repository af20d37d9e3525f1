/* Which input shapes a graph admits: the rules of docs/profiles.md. */
#pragma once

#include "spec/admission/specs.h"
#include "spec/base/arena.h"
#include "spec/types/tensor.h"

typedef struct input_axis {
    int32_t input; /* -1: none */
    int32_t axis;
} input_axis;

typedef struct admitted_input {
    clika_port port; /* with the domains that the specs gave it */
    /* For each axis, the first axis of any input that must have the same extent. That may be the axis itself. */
    input_axis leaders[CLIKA_MAX_RANK];
} admitted_input;

typedef struct admitted_decoder {
    input_axis past, step, mask;
    int64_t max_total;
} admitted_decoder;

typedef struct admitted_limit {
    const input_axis *axes;
    size_t count;
    int64_t max;
} admitted_limit;

typedef struct admission {
    admitted_input *inputs; /* the model's ports, then the initializers that entries name */
    size_t input_count;
    admitted_decoder *decoders;
    size_t decoder_count;
    admitted_limit *limits;
    size_t limit_count;
    bool strict;
    size_t profile_count; /* at least 1 */
    clika_range *ranges;  /* see admission_range */
} admission;

/* Applies specs, which may be NULL, to the inputs that the model lists. memory is guarded, and the result keeps
 * no pointer into specs. */
clika_status admission_build(arena *memory, const clika_port *declared, size_t declared_count, const clika_specs *specs,
                             bool strict, admission *result, clika_error *error);

/* What one profile admits on one axis; all -1 when it is free. */
clika_range admission_range(const admission *rules, size_t profile, input_axis where);

/* Admits only this extent on the axis, if every profile admits it now. */
void admission_fix_axis(admission *rules, input_axis where, int64_t size);

/* -1 when there is none. */
int32_t admission_find_input(const admission *rules, const char *name);
/* Puts the input, and the axis unless that is -1, before an error's message and in its fields. */
clika_status admission_blame(const admission *rules, input_axis where, clika_status status, clika_error *error);

/* The checks below never allocate, and refuse with CLIKA_OUT_OF_PROFILE. */

/* For bind. */
clika_status admission_check_shape(const admission *rules, int32_t input, int32_t rank, const int64_t *shape,
                                   clika_error *error);
/* For plan: bindings, limits and strict profiles, over one tensor per input. Containers are passed over. */
clika_status admission_check_together(const admission *rules, const tensor *inputs, clika_error *error);
