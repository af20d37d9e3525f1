/* The entries of profile 0, which must state every axis, as text to paste. The arena is guarded. */
#pragma once

#include "spec/base/arena.h"

/* The tools' --minShapes, --optShapes and --maxShapes, quoted for a shell. */
const char *profile_as_flags(arena *memory, const clika_specs *specs);
/* A line of C for each entry. */
const char *profile_as_code(arena *memory, const clika_specs *specs);
