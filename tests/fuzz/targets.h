/* What the fuzzers feed. Each takes any bytes, says whether they were accepted, and aborts if a promise is broken. */
#pragma once

#include "spec/base/error.h"

/* Loads, compiles and runs, optimized and not. */
bool fuzz_model(clika_string bytes);
/* As a .npy file, and as each kind of .pb file. */
bool fuzz_tensor_file(clika_string bytes);
/* As the value of --shapes, and of --dim. */
bool fuzz_shape_flag(clika_string bytes);

/* ---- For the targets ---- */

void expect(bool holds, const char *promise);
/* A refusal has a message, and is never CLIKA_INTERNAL. */
bool accepted(clika_status status, const clika_error *error);
/* Checks that it is consistent, and reads all of it. */
void inspect_tensor(const clika_tensor *value);
