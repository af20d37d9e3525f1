/* Constant is read like any operator, but becomes a value and never a node, so it is in no family. */
#pragma once

#include "spec/schema.h"

typedef struct constant_attrs {
    const tensor *contents; /* NULL if the node gives none */
} constant_attrs;

extern const op_schema constant_schema;
