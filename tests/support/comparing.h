/* How two results differ, in words. */
#pragma once

#include "tests/support/testing.h"

/* Each gives NULL when there is no difference that counts. */
const char *describe_difference(const clika_tensor *got, const clika_tensor *expected, double tolerance);
const char *describe_wrong_error(const clika_error *error, clika_status status, const char *fragment);

/* As a tolerance: floats too must have the same bits. */
#define SAME_BITS (-1.0)
