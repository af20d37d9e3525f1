/* Option structs, which are versioned by their size. */
#pragma once

#include "spec/base/error.h"

/* Copies given, which may be NULL, over the defaults in known. Each starts with its size, and known_size is that of
 * the first version. A field that this version does not know must be zero. */
clika_status read_versioned_options(const void *given, void *known, size_t known_size, clika_error *error);
