/* TensorProto and SparseTensorProto, in all the ways that they can hold their data. */
#pragma once

#include "graph/onnx/external_data.h"
#include "spec/types/tensor.h"

typedef struct tensor_reader {
    arena *memory;            /* for data that cannot stay where it is */
    external_store *external; /* NULL: external data is refused */
    size_t expanded_bytes;    /* made so far, beyond what the size of the file accounts for */
    clika_error *error;
} tensor_reader;

/* The data is never NULL, and may be unaligned. Nothing in the result points into the message. */
clika_status read_tensor(tensor_reader *reader, const ClikaPb__Tensor *proto, tensor *value);
clika_status read_sparse_tensor(tensor_reader *reader, const ClikaPb__SparseTensor *proto, tensor *dense);

/* Copies that end in a NUL. */
clika_string *read_strings(arena *memory, const ProtobufCBinaryData *items, size_t count);

/* Refuses a TensorProto.DataType that is no clika_dtype. */
clika_status check_data_type(int32_t code, clika_error *error);

/* The message borrows the name and the data. */
ClikaPb__Tensor *tensor_to_proto(arena *memory, const char *name, const clika_tensor *value);
