#pragma once

#include "spec/operators/custom.h"

/* Checks clika_options.operators, which may be NULL, and copies them. memory is guarded. */
clika_status read_custom_operators(arena *memory, const clika_custom_operator *const *given, custom_operators *table,
                                   clika_error *error);
