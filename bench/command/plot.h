/* A sweep, drawn as SVG. */
#pragma once

#include "bench/command/sweep.h"

clika_status write_plot(tool *self, const sweep *result, const char *path);
