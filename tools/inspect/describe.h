/* What a model holds and what compiling made of it. Without a graph, only the first. */
#pragma once

#include "tools/common/json.h"
#include "tools/common/tool.h"

void print_description(const tool *self);
json_t *description_json(const tool *self);
