/* Maps exist only at a model's ports: an input goes into DictVectorizer or CastMap, and ZipMap gives an output.
 * In between, a ZipMap's result is its dense input, and a map is a sequence, so nothing else may see either. */
#pragma once

#include "graph/model/model.h"

/* Gives keys to the outputs that come from a ZipMap, and sets map_misuse. Both the model's arena and scratch are
 * guarded. */
void model_trace_maps(clika_model *model, arena *scratch);
