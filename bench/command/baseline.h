/* The comparison with an earlier --json report. */
#pragma once

#include "tools/common/json.h"
#include "tools/common/tool.h"

clika_status read_baseline(tool *self, const char *path, const json_t **baseline);
/* Compares the medians, and adds the outcome to report. A slowdown beyond max_regression fails the tool's check. */
void check_baseline(tool *self, const json_t *baseline, double max_regression, json_t *report);
