/* A few lines about an output. */
#pragma once

#include "spec/base/arena.h"

/* True for a linked cache, and for an unread output. */
bool has_no_data(const clika_port *port, const clika_sequence *value);
void print_summary(arena *memory, const clika_port *port, const clika_sequence *value);
