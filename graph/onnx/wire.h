/* Protobuf bytes to messages and back. protobuf-c recurses without limit, copies every bytes field and gives no
 * reason when it fails, so it only ever sees a checked copy of the structure, without the weights. */
#pragma once

#include <clika_onnx.pb-c.h>

#include "spec/base/arena.h"

enum { MAX_SUBGRAPH_DEPTH = 32 };

/* memory is guarded. The message's spans point into bytes. */
clika_status wire_unpack(arena *memory, const ProtobufCMessageDescriptor *type, clika_string bytes,
                         ProtobufCMessage **message, clika_error *error);

/* The bytes that one item of a *_spans field stands for. */
clika_string wire_span(ProtobufCBinaryData span);

clika_status wire_pack(arena *memory, const ProtobufCMessage *message, clika_string *bytes, clika_error *error);
