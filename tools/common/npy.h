/* NumPy's .npy format, versions 1 to 3. The arena is guarded. */
#pragma once

#include "spec/base/arena.h"

bool npy_has_magic(const void *bytes, size_t size);
/* The result is row-major, little-endian and aligned, and keeps no pointer into bytes. */
clika_status npy_decode(arena *memory, const void *bytes, size_t size, clika_tensor *value, clika_error *error);
/* CLIKA_UNSUPPORTED for a type that NumPy lacks. */
clika_status npy_encode(arena *memory, const clika_tensor *value, clika_string *bytes, clika_error *error);
