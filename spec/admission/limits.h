/* Budgets: see clika_specs_limit. */
#pragma once

#include "spec/admission/admission.h"

/* Adds the limits of specs to rules, whose domains are settled. memory is guarded. */
clika_status admit_limits(arena *memory, const clika_specs *specs, admission *rules, clika_error *error);

/* For plan. Refuses with CLIKA_OUT_OF_PROFILE. */
clika_status check_limits(const admission *rules, const tensor *inputs, clika_error *error);
