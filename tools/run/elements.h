/* Single elements of a tensor of any type. */
#pragma once

#include "spec/base/arena.h"

int64_t element_count(const clika_tensor *value);
/* Exactly the same value; for types without arithmetic, the same code. */
bool elements_equal(const clika_tensor *a, const clika_tensor *b, int64_t index);
/* Floats of 8 bits and fewer appear as their codes, in hexadecimal. The arena is guarded. */
const char *element_text(arena *memory, const clika_tensor *value, int64_t index);
