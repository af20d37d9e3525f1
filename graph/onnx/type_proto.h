/* TypeProto: what a port, or an attribute that names a type, declares. */
#pragma once

#include "graph/onnx/wire.h"

/* Sets the port's kind, dtype, rank and dims. What the type, which may be NULL, does not say stays unknown. */
clika_status read_type(arena *memory, const ClikaPb__Type *type, clika_port *port, clika_error *error);
