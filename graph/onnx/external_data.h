/* Tensor data that is kept in files beside the model. */
#pragma once

#include "graph/model/mapped_file.h"
#include "graph/onnx/wire.h"
#include "spec/base/map.h"

typedef struct external_store {
    const char *folder;     /* as the host gave it; NULL: there is none */
    const char *model_path; /* NULL for a model in memory */
    arena *memory;          /* holds files */
    mapped_file **files;
    map by_location, by_path; /* their arena also serves as scratch */
} external_store;

/* Finds the size bytes of a tensor, and maps their file if no other tensor has. */
clika_status external_data_find(external_store *store, const ClikaPb__Tensor *proto, size_t size, const void **data,
                                clika_error *error);
