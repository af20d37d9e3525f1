/* While CLIKA_SEED_FOLDER is set, the suites save what they try into it, for the fuzzers to start from. */
#pragma once

#include "tests/support/testing.h"

uint64_t hash_of(clika_string bytes);

/* Writes into the folder of this target, which must exist. */
void save_seed(const char *target, clika_string bytes);
/* Saves the model with the inputs as their own initializers. */
void save_seed_with_inputs(clika_string model, const clika_tensor *inputs, size_t count);
