#include "graph/onnx/value_proto.h"

#include "graph/onnx/tensor_proto.h"

/* What a SequenceProto or an OptionalProto holds. */
enum { HOLDS_NOTHING = 0, HOLDS_TENSORS = 1, HOLDS_SEQUENCE = 3 };

/* ---- Decoding ---- */

typedef struct decoding {
    arena scratch;
    tensor_reader reader;
    clika_string bytes;
    clika_port_kind kind;
    clika_sequence *value;
} decoding;

static clika_status decode_tensors(decoding *job, ClikaPb__Tensor *const *protos, size_t count)
{
    arena *memory = job->reader.memory;
    clika_tensor *items = ARENA_ARRAY(memory, clika_tensor, count);
    for (size_t i = 0; i < count; i++) {
        tensor item;
        TRY(read_tensor(&job->reader, protos[i], &item));
        if ((uintptr_t)item.data - (uintptr_t)job->bytes.data <= job->bytes.size)
            item.data = arena_copy(memory, item.data, tensor_bytes(&item), 1);
        items[i] = tensor_to_public(&item);
    }
    *job->value = (clika_sequence){.present = true, .count = count, .items = items};
    return CLIKA_OK;
}

static clika_status decode_sequence(decoding *job, const ClikaPb__Sequence *proto)
{
    if (proto->elem_type != HOLDS_TENSORS && proto->elem_type != HOLDS_NOTHING)
        return error_set(job->reader.error, CLIKA_UNSUPPORTED, "a sequence can hold only dense tensors");
    return decode_tensors(job, proto->tensor_values, proto->n_tensor_values);
}

static clika_status decode_optional(decoding *job, const ClikaPb__Optional *proto)
{
    bool wants_tensor = job->kind == CLIKA_PORT_OPTIONAL_TENSOR;
    if (wants_tensor && proto->tensor_value)
        return decode_tensors(job, &proto->tensor_value, 1);
    if (!wants_tensor && proto->sequence_value)
        return decode_sequence(job, proto->sequence_value);
    bool known =
        proto->elem_type == HOLDS_NOTHING || proto->elem_type == HOLDS_TENSORS || proto->elem_type == HOLDS_SEQUENCE;
    if (proto->tensor_value || proto->sequence_value || !known)
        return error_set(job->reader.error, CLIKA_INVALID_MODEL, "the optional holds something other than a %s",
                         wants_tensor ? "tensor" : "sequence");
    *job->value = (clika_sequence){.present = false};
    return CLIKA_OK;
}

static const ProtobufCMessageDescriptor *message_type(clika_port_kind kind)
{
    if (kind == CLIKA_PORT_TENSOR)
        return &clika_pb__tensor__descriptor;
    return kind == CLIKA_PORT_SEQUENCE ? &clika_pb__sequence__descriptor : &clika_pb__optional__descriptor;
}

static clika_status decode(void *context)
{
    decoding *job = context;
    ProtobufCMessage *message;
    TRY(wire_unpack(&job->scratch, message_type(job->kind), job->bytes, &message, job->reader.error));
    if (job->kind == CLIKA_PORT_TENSOR) {
        ClikaPb__Tensor *only = (ClikaPb__Tensor *)message;
        return decode_tensors(job, &only, 1);
    }
    if (job->kind == CLIKA_PORT_SEQUENCE)
        return decode_sequence(job, (ClikaPb__Sequence *)message);
    return decode_optional(job, (ClikaPb__Optional *)message);
}

clika_status value_proto_decode(arena *memory, const void *bytes, size_t size, clika_port_kind kind,
                                clika_sequence *value, clika_error *error)
{
    decoding job = {{.parent = memory}, {.memory = memory, .error = error}, {bytes, size}, kind, value};
    clika_status status = arena_guard(memory, decode, &job, error);
    arena_clear(&job.scratch);
    if (status != CLIKA_INVALID_MODEL)
        return status;
    return error_prefix(error, CLIKA_INVALID_ARGUMENT, "not a valid %sProto", message_type(kind)->short_name);
}

/* ---- Encoding ---- */

typedef struct encoding {
    arena *memory;
    const char *name;
    clika_port_kind kind;
    const clika_sequence *value;
    clika_string *bytes;
    clika_error *error;
} encoding;

static ClikaPb__Sequence *sequence_to_proto(const encoding *job)
{
    ClikaPb__Sequence *proto = ARENA_NEW(job->memory, ClikaPb__Sequence);
    clika_pb__sequence__init(proto);
    proto->name = (char *)job->name;
    proto->has_elem_type = true;
    proto->elem_type = HOLDS_TENSORS;
    proto->n_tensor_values = job->value->count;
    proto->tensor_values = ARENA_ARRAY(job->memory, ClikaPb__Tensor *, job->value->count);
    for (size_t i = 0; i < job->value->count; i++)
        proto->tensor_values[i] = tensor_to_proto(job->memory, NULL, &job->value->items[i]);
    return proto;
}

static ClikaPb__Optional *optional_to_proto(const encoding *job)
{
    ClikaPb__Optional *proto = ARENA_NEW(job->memory, ClikaPb__Optional);
    clika_pb__optional__init(proto);
    proto->name = (char *)job->name;
    proto->has_elem_type = true;
    if (!job->value->present) {
        proto->elem_type = HOLDS_NOTHING;
    } else if (job->kind == CLIKA_PORT_OPTIONAL_TENSOR) {
        proto->elem_type = HOLDS_TENSORS;
        proto->tensor_value = tensor_to_proto(job->memory, NULL, job->value->items);
    } else {
        proto->elem_type = HOLDS_SEQUENCE;
        proto->sequence_value = sequence_to_proto(job);
    }
    return proto;
}

static const ProtobufCMessage *value_to_proto(const encoding *job)
{
    if (job->kind == CLIKA_PORT_TENSOR)
        return &tensor_to_proto(job->memory, job->name, job->value->items)->base;
    return job->kind == CLIKA_PORT_SEQUENCE ? &sequence_to_proto(job)->base : &optional_to_proto(job)->base;
}

static clika_status encode(void *context)
{
    const encoding *job = context;
    return wire_pack(job->memory, value_to_proto(job), job->bytes, job->error);
}

clika_status value_proto_encode(arena *memory, const char *name, clika_port_kind kind, const clika_sequence *value,
                                clika_string *bytes, clika_error *error)
{
    encoding job = {memory, name, kind, value, bytes, error};
    return arena_guard(memory, encode, &job, error);
}
