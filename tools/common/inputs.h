/* Values for a graph's inputs: from files, and into a session. A plain tensor is a sequence of one. */
#pragma once

#include "tools/common/tool.h"

/* Reads a .npy file, or the proto that holds this port's values. */
clika_status read_value(tool *self, const char *path, const clika_port *port, clika_sequence *value);
/* The same, and converts NumPy's default types to the port's. */
clika_status read_input(tool *self, const clika_port *port, const char *path, const clika_sequence **value);
/* Reads each NAME=FILE into values, which has a slot for each input. */
clika_status read_named_inputs(tool *self, const text_list *assignments, const clika_sequence **values);

/* Never allocates, so any thread may call it. */
clika_status bind_value(clika_session *session, const clika_port *port, const clika_sequence *value,
                        clika_error *error);
/* The same, for a map that holds nothing. */
clika_status bind_empty_map(clika_session *session, const clika_port *port, clika_error *error);
