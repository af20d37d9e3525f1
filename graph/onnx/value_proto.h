/* Values in ONNX's test layout: one TensorProto, SequenceProto or OptionalProto to a file. */
#pragma once

#include "spec/base/arena.h"

/* kind says which message the bytes hold. A tensor is returned as a sequence of one. The result is aligned, and lives
 * in memory, which needs no guard. */
clika_status value_proto_decode(arena *memory, const void *bytes, size_t size, clika_port_kind kind,
                                clika_sequence *value, clika_error *error);

clika_status value_proto_encode(arena *memory, const char *name, clika_port_kind kind, const clika_sequence *value,
                                clika_string *bytes, clika_error *error);

/* For ports with keys. Here memory is guarded. */

/* An input's MapProto, as its keys and its values; or an output's SequenceProto of maps, as its one matrix. */
clika_status map_proto_decode(arena *memory, clika_string bytes, const clika_port *port, clika_sequence *value,
                              clika_error *error);
/* An output's matrix, as a SequenceProto with a map for each row. */
clika_status map_proto_encode(arena *memory, const clika_port *port, const clika_tensor *rows, clika_string *bytes,
                              clika_error *error);
