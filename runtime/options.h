/* Option structs, which are versioned by their size. */
#pragma once

#include "spec/base/error.h"

/* The size that a struct had in the release whose last field was this one. */
#define SIZE_THROUGH(type, field) (offsetof(type, field) + sizeof((type *)NULL)->field)

/* Copies given, which may be NULL, over the defaults in known. Each starts with its size, which is first_size or more.
 * Fields that given lacks keep their defaults, and those that this version does not know must be zero. */
clika_status read_versioned_options(const void *given, size_t first_size, void *known, size_t known_size,
                                    clika_error *error);
