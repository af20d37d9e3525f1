/* --read and --limit, whose names are told from their signs by what the model has. The arena is guarded. */
#pragma once

#include "spec/base/arena.h"

/* OUTPUT, OUTPUT@AXIS=INDEX or OUTPUT@MASK */
clika_status add_read(arena *memory, const char *text, const clika_model *model, clika_specs *specs,
                      clika_error *error);
/* DIM*DIM...=MAX */
clika_status add_limit(arena *memory, const char *text, const clika_model *model, clika_specs *specs,
                       clika_error *error);
