/* A few lines about an output. */
#pragma once

#include "spec/base/arena.h"

/* True for a linked cache, which has a shape but no data. */
bool stays_in_session(const clika_sequence *value);
void print_summary(arena *memory, const clika_port *port, const clika_sequence *value);
