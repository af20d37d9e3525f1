/* The values of ports with keys, in ONNX's test layout. Results live in memory, which is guarded. */
#pragma once

#include "spec/base/arena.h"

/* An input's MapProto, as its keys and its values; or an output's SequenceProto of maps, as its one matrix. */
clika_status map_proto_decode(arena *memory, clika_string bytes, const clika_port *port, clika_sequence *value,
                              clika_error *error);

/* An output's matrix, as a SequenceProto with a map for each row. */
clika_status map_proto_encode(arena *memory, const clika_port *port, const clika_tensor *rows, clika_string *bytes,
                              clika_error *error);
