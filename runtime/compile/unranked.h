/* A graph with an input of unknown rank has no symbolic shapes, so its outputs' are worked out on the real ones. */
#pragma once

#include "runtime/program/compiled.h"

/* Serves as clika_graph.shape_outputs. */
clika_status shape_unranked_outputs(const clika_graph *compiled, arena *memory, const tensor *inputs, tensor *outputs,
                                    clika_error *error);
