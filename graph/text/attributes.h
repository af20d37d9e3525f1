#pragma once

#include "graph/text/writer.h"

/* "<axis=1, keepdims=0>", or nothing for a node that has only defaults. */
void write_attributes(writer *out, const node *op);
