#include "graph/onnx/tensor_proto.h"

#include <inttypes.h>
#include <string.h>

#include "spec/types/packed.h"

enum { LOCATION_EXTERNAL = 1, TYPE_COMPLEX64 = 14, TYPE_COMPLEX128 = 15, MAX_EXPANDED_BYTES = 256 << 20 };

/* ---- Types and shapes ---- */

clika_status check_data_type(int32_t code, clika_error *error)
{
    if (code <= 0)
        return error_set(error, CLIKA_INVALID_MODEL, "it has no data type");
    if (code == TYPE_COMPLEX64 || code == TYPE_COMPLEX128)
        return error_set(error, CLIKA_UNSUPPORTED, "complex numbers are not supported");
    if (!dtype_in((clika_dtype)code, TYPES_ALL))
        return error_set(error, CLIKA_UNSUPPORTED, "data type %" PRId32 " is not supported", code);
    return CLIKA_OK;
}

static clika_status read_shape(const int64_t *dims, size_t rank, tensor *value, clika_error *error)
{
    if (rank > CLIKA_MAX_RANK)
        return error_set(error, CLIKA_UNSUPPORTED, "it has %zu axes, and the limit is %d", rank, CLIKA_MAX_RANK);
    value->rank = (int32_t)rank;
    for (size_t axis = 0; axis < rank; axis++)
        value->shape[axis] = dims[axis];
    if (!shape_is_valid(value->dtype, value->rank, value->shape))
        return error_set(error, CLIKA_INVALID_MODEL, "its shape %s is negative or too large",
                         shape_to_text(value->rank, value->shape).text);
    return CLIKA_OK;
}

static clika_status check_amount(const tensor *value, size_t found, size_t needed, const char *unit, clika_error *error)
{
    if (found == needed)
        return CLIKA_OK;
    return error_set(error, CLIKA_INVALID_MODEL, "it holds %zu %s, but %s of shape %s takes %zu", found, unit,
                     clika_dtype_name(value->dtype), shape_to_text(value->rank, value->shape).text, needed);
}

/* A few bytes of a file can ask for any amount of this memory, so it is limited. */
static clika_status allocate_expanded(tensor_reader *reader, tensor *value)
{
    size_t bytes = tensor_bytes(value);
    if (bytes > MAX_EXPANDED_BYTES - reader->expanded_bytes)
        return error_set(reader->error, CLIKA_UNSUPPORTED, "the model's tensors expand past the limit of %d MiB",
                         MAX_EXPANDED_BYTES >> 20);
    reader->expanded_bytes += bytes;
    value->data = arena_alloc(reader->memory, bytes, 1);
    return CLIKA_OK;
}

/* ---- Dense data ---- */

clika_string *read_strings(arena *memory, const ProtobufCBinaryData *items, size_t count)
{
    clika_string *strings = ARENA_ARRAY(memory, clika_string, count);
    for (size_t i = 0; i < count; i++) {
        char *characters = arena_alloc(memory, items[i].len + 1, 1);
        if (items[i].len)
            memcpy(characters, items[i].data, items[i].len);
        strings[i] = (clika_string){characters, items[i].len};
    }
    return strings;
}

/* Data in one piece stays in the file. */
static clika_status read_spans(tensor_reader *reader, const ProtobufCBinaryData *spans, size_t count, tensor *value)
{
    size_t total = 0;
    for (size_t i = 0; i < count; i++)
        total += wire_span(spans[i]).size;
    TRY(check_amount(value, total, tensor_bytes(value), "bytes", reader->error));
    if (count == 1) {
        value->data = (void *)wire_span(spans[0]).data;
        return CLIKA_OK;
    }
    char *next = value->data = arena_alloc(reader->memory, total, 1);
    for (size_t i = 0; i < count; i++) {
        clika_string piece = wire_span(spans[i]);
        memcpy(next, piece.data, piece.size);
        next += piece.size;
    }
    return CLIKA_OK;
}

/* Each number holds one element in its low bytes, or one byte of a packed type. */
static clika_status read_narrowed(tensor_reader *reader, const void *numbers, size_t count, size_t number_size,
                                  tensor *value)
{
    size_t size = dtype_size(value->dtype);
    TRY(check_amount(value, count, tensor_bytes(value) / size, "values", reader->error));
    char *elements = value->data = arena_alloc(reader->memory, count, size);
    for (size_t i = 0; i < count; i++) {
        if (value->dtype == CLIKA_BOOL)
            elements[i] = (char)(((const int32_t *)numbers)[i] != 0);
        else
            memcpy(elements + i * size, (const char *)numbers + i * number_size, size);
    }
    return CLIKA_OK;
}

/* Unlike the other packed types, these have a number for each element. */
static clika_status read_six_bit_codes(tensor_reader *reader, const int32_t *codes, size_t count, tensor *value)
{
    TRY(check_amount(value, count, (size_t)tensor_count(value), "values", reader->error));
    value->data = arena_alloc(reader->memory, tensor_bytes(value), 1);
    for (size_t i = 0; i < count; i++)
        store_code(value->data, (int64_t)i, 6, (uint64_t)codes[i]);
    return CLIKA_OK;
}

static clika_status read_typed_field(tensor_reader *reader, const ClikaPb__Tensor *proto, tensor *value)
{
    switch (value->dtype) {
    case CLIKA_STRING:
        TRY(check_amount(value, proto->n_string_data, (size_t)tensor_count(value), "strings", reader->error));
        value->data = read_strings(reader->memory, proto->string_data, proto->n_string_data);
        return CLIKA_OK;
    case CLIKA_F32:
        return read_spans(reader, proto->float_spans, proto->n_float_spans, value);
    case CLIKA_F64:
        return read_spans(reader, proto->double_spans, proto->n_double_spans, value);
    case CLIKA_I64:
        return read_narrowed(reader, proto->int64_data, proto->n_int64_data, sizeof(int64_t), value);
    case CLIKA_U32:
    case CLIKA_U64:
        return read_narrowed(reader, proto->uint64_data, proto->n_uint64_data, sizeof(uint64_t), value);
    case CLIKA_F6E2M3:
    case CLIKA_F6E3M2:
        return read_six_bit_codes(reader, proto->int32_data, proto->n_int32_data, value);
    default:
        return read_narrowed(reader, proto->int32_data, proto->n_int32_data, sizeof(int32_t), value);
    }
}

static clika_status read_external(tensor_reader *reader, const ClikaPb__Tensor *proto, tensor *value)
{
    if (!reader->external)
        return error_set(reader->error, CLIKA_UNSUPPORTED, "only a model's tensors can have external data");
    if (value->dtype == CLIKA_STRING)
        return error_set(reader->error, CLIKA_INVALID_MODEL, "strings cannot be external data");
    const void *data = NULL;
    TRY(external_data_find(reader->external, proto, tensor_bytes(value), &data, reader->error));
    value->data = (void *)data;
    return CLIKA_OK;
}

static clika_status read_data(tensor_reader *reader, const ClikaPb__Tensor *proto, tensor *value)
{
    if (proto->data_location == LOCATION_EXTERNAL && tensor_count(value) > 0)
        return read_external(reader, proto, value);
    if (proto->n_raw_spans == 0 || value->dtype == CLIKA_STRING)
        return read_typed_field(reader, proto, value);
    /* Protobuf lets the last of a field's values win. */
    const ProtobufCBinaryData *raw = &proto->raw_spans[proto->n_raw_spans - 1];
    return wire_span(*raw).size ? read_spans(reader, raw, 1, value) : read_typed_field(reader, proto, value);
}

/* Kernels read these bytes as C's bool, which must be 0 or 1. */
static clika_status normalize_bools(tensor_reader *reader, tensor *value)
{
    const uint8_t *bytes = value->data;
    size_t count = tensor_bytes(value);
    uint8_t seen = 0;
    for (size_t i = 0; i < count; i++)
        seen |= bytes[i];
    if (seen <= 1)
        return CLIKA_OK;
    TRY(allocate_expanded(reader, value));
    for (size_t i = 0; i < count; i++)
        ((bool *)value->data)[i] = bytes[i] != 0;
    return CLIKA_OK;
}

clika_status read_tensor(tensor_reader *reader, const ClikaPb__Tensor *proto, tensor *value)
{
    TRY(check_data_type(proto->data_type, reader->error));
    *value = (tensor){.dtype = (clika_dtype)proto->data_type};
    TRY(read_shape(proto->dims, proto->n_dims, value, reader->error));
    TRY(read_data(reader, proto, value));
    return value->dtype == CLIKA_BOOL ? normalize_bools(reader, value) : CLIKA_OK;
}

/* ---- Sparse data ---- */

/* Each value has either one flat index or one index for each axis. -1 when it lies outside. */
static int64_t sparse_offset(const tensor *indices, int64_t item, const tensor *dense)
{
    if (indices->rank == 1) {
        int64_t offset = tensor_integer(indices, item);
        return offset < tensor_count(dense) ? offset : -1;
    }
    clika_coordinates position = {.size = dense->rank};
    for (int32_t axis = 0; axis < dense->rank; axis++)
        position.at[axis] = tensor_integer(indices, item * dense->rank + axis);
    clika_tensor whole = tensor_to_public(dense);
    return clika_tensor_offset(&whole, &position);
}

static clika_status scatter_values(tensor_reader *reader, const ClikaPb__Tensor *index_proto, const tensor *values,
                                   tensor *dense)
{
    if (!index_proto)
        return error_set(reader->error, CLIKA_INVALID_MODEL, "it is sparse, but has no indices");
    tensor indices;
    TRY(read_tensor(reader, index_proto, &indices));
    bool rank_fits = indices.rank == 1 || (indices.rank == 2 && indices.shape[1] == dense->rank);
    if (!dtype_in(indices.dtype, TYPES_SIGNED) || !rank_fits || indices.shape[0] != tensor_count(values))
        return error_set(reader->error, CLIKA_INVALID_MODEL, "its sparse indices do not match its values");

    size_t size = dtype_size(dense->dtype);
    for (int64_t item = 0; item < indices.shape[0]; item++) {
        int64_t offset = sparse_offset(&indices, item, dense);
        if (offset < 0)
            return error_set(reader->error, CLIKA_INVALID_MODEL, "sparse value %" PRId64 " lies outside its shape",
                             item);
        memcpy((char *)dense->data + (size_t)offset * size, (const char *)values->data + (size_t)item * size, size);
    }
    return CLIKA_OK;
}

clika_status read_sparse_tensor(tensor_reader *reader, const ClikaPb__SparseTensor *proto, tensor *dense)
{
    if (!proto->values)
        return error_set(reader->error, CLIKA_INVALID_MODEL, "it is sparse, but has no values");
    tensor values;
    TRY(read_tensor(reader, proto->values, &values));
    if (dtype_in(values.dtype, TYPES_PACKED))
        return error_set(reader->error, CLIKA_UNSUPPORTED, "sparse %s is not supported",
                         clika_dtype_name(values.dtype));

    *dense = (tensor){.dtype = values.dtype};
    TRY(read_shape(proto->dims, proto->n_dims, dense, reader->error));
    TRY(allocate_expanded(reader, dense));
    int64_t string_count = dense->dtype == CLIKA_STRING ? tensor_count(dense) : 0;
    for (int64_t i = 0; i < string_count; i++)
        ((clika_string *)dense->data)[i].data = "";
    return tensor_count(&values) ? scatter_values(reader, proto->indices, &values, dense) : CLIKA_OK;
}

/* ---- Writing ---- */

static ProtobufCBinaryData borrow_bytes(const void *data, size_t size)
{
    return (ProtobufCBinaryData){.len = size, .data = (uint8_t *)(size ? data : "")};
}

ClikaPb__Tensor *tensor_to_proto(arena *memory, const char *name, const clika_tensor *value)
{
    ClikaPb__Tensor *proto = ARENA_NEW(memory, ClikaPb__Tensor);
    clika_pb__tensor__init(proto);
    proto->name = (char *)name;
    proto->has_data_type = true;
    proto->data_type = (int32_t)value->dtype;
    proto->n_dims = (size_t)value->rank;
    proto->dims = arena_copy(memory, value->shape, proto->n_dims, sizeof *value->shape);

    int64_t count = shape_product(value->shape, 0, value->rank);
    if (value->dtype != CLIKA_STRING) {
        proto->has_raw_data = true;
        proto->raw_data = borrow_bytes(value->data, (size_t)dtype_bytes(value->dtype, count));
        return proto;
    }
    const clika_string *strings = value->data;
    proto->n_string_data = (size_t)count;
    proto->string_data = ARENA_ARRAY(memory, ProtobufCBinaryData, proto->n_string_data);
    for (int64_t i = 0; i < count; i++)
        proto->string_data[i] = borrow_bytes(strings[i].data, strings[i].size);
    return proto;
}
