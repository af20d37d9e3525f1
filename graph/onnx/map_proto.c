/* The values of ports with keys: MapProto, and sequences of it. */
#include <string.h>

#include "graph/onnx/tensor_proto.h"
#include "graph/onnx/value_proto.h"
#include "spec/operators/categories.h"

/* What a SequenceProto holds. */
enum { HOLDS_TENSORS = 1, HOLDS_MAPS = 4 };

/* ---- Decoding ---- */

static tensor decode_keys(arena *memory, const ClikaPb__Map *proto)
{
    if (proto->key_type == CLIKA_STRING)
        return (tensor){CLIKA_STRING,
                        1,
                        {(int64_t)proto->n_string_keys},
                        read_strings(memory, proto->string_keys, proto->n_string_keys)};
    return (tensor){
        CLIKA_I64, 1, {(int64_t)proto->n_keys}, arena_copy(memory, proto->keys, proto->n_keys, sizeof(int64_t))};
}

/* Each value is a tensor of one element. An empty map's have the type that the port takes. */
static clika_status decode_map(tensor_reader *reader, const ClikaPb__Map *proto, clika_dtype dtype, tensor *items)
{
    items[MAP_KEYS] = decode_keys(reader->memory, proto);
    size_t count = proto->values ? proto->values->n_tensor_values : 0;
    if ((int64_t)count != list_length(&items[MAP_KEYS]))
        return error_set(reader->error, CLIKA_INVALID_ARGUMENT, "a map needs one tensor for each key");
    tensor *values = &items[MAP_VALUES];
    *values = (tensor){dtype, 1, {(int64_t)count}, ARENA_ARRAY(reader->memory, clika_string, count)};
    for (size_t i = 0; i < count; i++) {
        tensor one;
        TRY(read_tensor(reader, proto->values->tensor_values[i], &one));
        if (i == 0)
            values->dtype = one.dtype;
        if (tensor_count(&one) != 1 || one.dtype != values->dtype)
            return error_set(reader->error, CLIKA_INVALID_ARGUMENT, "a map's values must be scalars of one type");
        memcpy(element_at(values, (int64_t)i), one.data, dtype_size(one.dtype));
    }
    return CLIKA_OK;
}

/* Puts a map's values in the order of the port's keys. */
static clika_status decode_row(tensor_reader *reader, const ClikaPb__Map *proto, const tensor *keys, float *row)
{
    tensor items[MAP_ITEMS];
    TRY(decode_map(reader, proto, CLIKA_F32, items));
    key_index given = index_keys(reader->memory, &items[MAP_KEYS], true);
    bool fits = items[MAP_KEYS].dtype == keys->dtype && list_length(&items[MAP_KEYS]) <= list_length(keys) &&
                dtype_in(items[MAP_VALUES].dtype, TYPES_FLOAT);
    for (int64_t column = 0; column < list_length(keys); column++) {
        int64_t place = fits ? find_key(&given, keys, column) : -1;
        if (place < 0)
            return error_set(reader->error, CLIKA_INVALID_ARGUMENT,
                             "a map does not give a float for each of the output's keys");
        row[column] = (float)tensor_number(&items[MAP_VALUES], place);
    }
    return CLIKA_OK;
}

static clika_status decode_rows(tensor_reader *reader, const ClikaPb__Sequence *proto, const clika_port *port,
                                tensor *rows)
{
    tensor keys = tensor_from_public(port->keys);
    if (proto->n_tensor_values)
        return error_set(reader->error, CLIKA_INVALID_ARGUMENT, "the sequence does not hold maps");
    *rows = (tensor){CLIKA_F32, 2, {(int64_t)proto->n_map_values, list_length(&keys)}};
    rows->data = arena_alloc(reader->memory, tensor_bytes(rows), 1);
    for (int64_t row = 0; row < rows->shape[0]; row++)
        TRY(decode_row(reader, proto->map_values[row], &keys, element_at(rows, row * rows->shape[1])));
    return CLIKA_OK;
}

clika_status map_proto_decode(arena *memory, clika_string bytes, const clika_port *port, clika_sequence *value,
                              clika_error *error)
{
    bool is_input = port->kind == CLIKA_PORT_MAP;
    ProtobufCMessage *message;
    if (wire_unpack(memory, is_input ? &clika_pb__map__descriptor : &clika_pb__sequence__descriptor, bytes, &message,
                    NULL) != CLIKA_OK)
        return error_set(error, CLIKA_INVALID_ARGUMENT, "not a valid %sProto", is_input ? "Map" : "Sequence");
    tensor_reader reader = {.memory = memory, .error = error};
    tensor found[MAP_ITEMS];
    TRY(is_input ? decode_map(&reader, (ClikaPb__Map *)message, port->dtype, found)
                 : decode_rows(&reader, (ClikaPb__Sequence *)message, port, found));
    clika_tensor *items = ARENA_ARRAY(memory, clika_tensor, MAP_ITEMS);
    *value = (clika_sequence){.present = true, .count = is_input ? MAP_ITEMS : 1, .items = items};
    for (size_t i = 0; i < value->count; i++)
        items[i] = tensor_to_public(&found[i]);
    return CLIKA_OK;
}

/* ---- Encoding ---- */

static ClikaPb__Sequence *create_sequence(arena *memory, int32_t holds)
{
    ClikaPb__Sequence *proto = ARENA_NEW(memory, ClikaPb__Sequence);
    clika_pb__sequence__init(proto);
    proto->has_elem_type = true;
    proto->elem_type = holds;
    return proto;
}

static ClikaPb__Map map_with_keys(arena *memory, const clika_tensor *keys)
{
    ClikaPb__Map proto = CLIKA_PB__MAP__INIT;
    proto.has_key_type = true;
    proto.key_type = (int32_t)keys->dtype;
    if (keys->dtype == CLIKA_STRING) {
        const ClikaPb__Tensor *strings = tensor_to_proto(memory, NULL, keys);
        proto.n_string_keys = strings->n_string_data;
        proto.string_keys = strings->string_data;
    } else {
        proto.n_keys = (size_t)keys->shape[0];
        proto.keys = (int64_t *)keys->data;
    }
    return proto;
}

static ClikaPb__Sequence *row_to_proto(arena *memory, const float *row, size_t count)
{
    ClikaPb__Sequence *proto = create_sequence(memory, HOLDS_TENSORS);
    proto->n_tensor_values = count;
    proto->tensor_values = ARENA_ARRAY(memory, ClikaPb__Tensor *, count);
    for (size_t i = 0; i < count; i++)
        proto->tensor_values[i] =
            tensor_to_proto(memory, NULL, &(clika_tensor){CLIKA_F32, .data = &row[i], .bytes = sizeof *row});
    return proto;
}

clika_status map_proto_encode(arena *memory, const clika_port *port, const clika_tensor *rows, clika_string *bytes,
                              clika_error *error)
{
    ClikaPb__Sequence *proto = create_sequence(memory, HOLDS_MAPS);
    proto->name = (char *)port->name;
    proto->n_map_values = (size_t)rows->shape[0];
    proto->map_values = ARENA_ARRAY(memory, ClikaPb__Map *, proto->n_map_values);
    ClikaPb__Map keyed = map_with_keys(memory, port->keys);
    size_t width = (size_t)rows->shape[1];
    for (size_t row = 0; row < proto->n_map_values; row++) {
        keyed.values = row_to_proto(memory, (const float *)rows->data + row * width, width);
        proto->map_values[row] = arena_copy(memory, &keyed, 1, sizeof keyed);
    }
    return wire_pack(memory, &proto->base, bytes, error);
}
