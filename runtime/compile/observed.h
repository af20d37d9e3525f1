/* Compiling in view of a tool or a test. */
#pragma once

#include <clika/clika.h>

#include "graph/ir/observer.h"

/* clika_compile, with an observer or NULL. */
clika_status compile_observed(const clika_model *model, const clika_specs *specs, const clika_options *options,
                              graph_observer *observer, clika_graph **result, clika_error *error);
