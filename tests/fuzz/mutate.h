/* Changes to a fuzzer's input. The results lie in the arena. */
#pragma once

#include "spec/base/arena.h"
#include "tests/support/dice.h"

/* Changes a few fields and keeps the file well formed, which changing bytes hardly ever does. Gives bytes back if
 * they are not a model. */
clika_string mutate_model(arena *memory, clika_string bytes, dice *random);

/* Overwrites, repeats or drops a few bytes. */
clika_string mutate_bytes(arena *memory, clika_string bytes, dice *random);
