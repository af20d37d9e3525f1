/* From the bytes of an ONNX file to a clika_model. */
#pragma once

#include "graph/model/model.h"

typedef struct model_source {
    clika_string bytes;
    const char *path;     /* NULL for a model in memory */
    const char *data_dir; /* NULL: external data is refused */
} model_source;

/* Fills in the graph, functions, ports and metadata. Both the model's arena and scratch are guarded. */
clika_status import_model(clika_model *model, const model_source *source, arena *scratch, clika_error *error);
