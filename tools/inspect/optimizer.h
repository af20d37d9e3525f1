/* What the optimizer made of a model, and why. */
#pragma once

#include "tools/common/json.h"
#include "tools/common/tool.h"

typedef struct optimizer_log optimizer_log;

/* tool_compile, which records the graphs, the rules or both. */
clika_status compile_with_log(tool *self, bool graphs, bool rules, optimizer_log **log);

void print_optimizer_log(const optimizer_log *log);
void add_optimizer_log(json_t *report, const optimizer_log *log);
