#include "graph/onnx/wire.h"

#include <string.h>

enum {
    FIRST_SPAN_FIELD = 1000,
    /* A subgraph takes three messages, and a port's type a few more. */
    MAX_MESSAGE_DEPTH = 3 * MAX_SUBGRAPH_DEPTH + 12,
    /* Lengths are padded to this, so that they can be filled in afterwards. */
    LENGTH_BYTES = 5,
    /* protobuf-c may take this much, and so many times the structure's size. */
    BASE_BUDGET = 64 << 20,
    BUDGET_FACTOR = 32,
};

/* ---- Reading fields ---- */

typedef struct wire_cursor {
    const uint8_t *at, *end;
} wire_cursor;

typedef struct wire_field {
    uint64_t number;
    ProtobufCWireType type;
    wire_cursor whole, value;
} wire_field;

typedef enum scan_result { SCANNED, RAN_OUT, MALFORMED } scan_result;

static size_t cursor_size(wire_cursor cursor)
{
    return (size_t)(cursor.end - cursor.at);
}

static scan_result scan_varint(wire_cursor *cursor, uint64_t *value)
{
    *value = 0;
    for (int shift = 0; shift < 64; shift += 7) {
        if (cursor->at == cursor->end)
            return RAN_OUT;
        uint8_t byte = *cursor->at++;
        *value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return SCANNED;
    }
    return MALFORMED;
}

/* Finds how many bytes of the value are still ahead. A varint is passed over whole. */
static scan_result scan_value_size(wire_cursor *cursor, ProtobufCWireType type, uint64_t *size)
{
    uint64_t unused;
    switch (type) {
    case PROTOBUF_C_WIRE_TYPE_VARINT:
        *size = 0;
        return scan_varint(cursor, &unused);
    case PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED:
        return scan_varint(cursor, size);
    case PROTOBUF_C_WIRE_TYPE_32BIT:
        *size = sizeof(uint32_t);
        return SCANNED;
    case PROTOBUF_C_WIRE_TYPE_64BIT:
        *size = sizeof(uint64_t);
        return SCANNED;
    default:
        return MALFORMED;
    }
}

static scan_result scan_field(wire_cursor *cursor, wire_field *field)
{
    const uint8_t *start = cursor->at;
    uint64_t tag;
    scan_result result = scan_varint(cursor, &tag);
    if (result != SCANNED)
        return result;
    *field = (wire_field){.number = tag >> 3, .type = (ProtobufCWireType)(tag & 7)};
    if (field->number == 0)
        return MALFORMED;

    uint64_t size;
    result = scan_value_size(cursor, field->type, &size);
    if (result != SCANNED)
        return result;
    if (size > cursor_size(*cursor))
        return RAN_OUT;
    field->value = (wire_cursor){cursor->at, cursor->at + size};
    field->whole = (wire_cursor){start, field->value.end};
    cursor->at = field->value.end;
    return SCANNED;
}

static ProtobufCWireType wire_type_of(ProtobufCType type)
{
    switch (type) {
    case PROTOBUF_C_TYPE_FLOAT:
        return PROTOBUF_C_WIRE_TYPE_32BIT;
    case PROTOBUF_C_TYPE_DOUBLE:
        return PROTOBUF_C_WIRE_TYPE_64BIT;
    case PROTOBUF_C_TYPE_STRING:
    case PROTOBUF_C_TYPE_BYTES:
    case PROTOBUF_C_TYPE_MESSAGE:
        return PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED;
    default:
        return PROTOBUF_C_WIRE_TYPE_VARINT;
    }
}

static bool field_fits(const wire_field *field, const ProtobufCFieldDescriptor *known)
{
    bool packed = known->label == PROTOBUF_C_LABEL_REPEATED && field->type == PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED;
    return packed || field->type == wire_type_of(known->type);
}

/* ---- Copying the structure ---- */

typedef struct structure_copy {
    const uint8_t *source;
    uint8_t *bytes; /* NULL while measuring */
    size_t size;
    int message_depth, subgraph_depth;
    clika_error *error;
} structure_copy;

static void put_bytes(structure_copy *copy, const void *bytes, size_t size)
{
    if (copy->bytes)
        memcpy(copy->bytes + copy->size, bytes, size);
    copy->size += size;
}

static void put_varint(structure_copy *copy, uint64_t value)
{
    do {
        uint8_t byte = (uint8_t)((value & 0x7f) | (value > 0x7f ? 0x80 : 0));
        put_bytes(copy, &byte, 1);
        value >>= 7;
    } while (value);
}

/* Returns where the field's value starts, for end_field. */
static size_t begin_field(structure_copy *copy, uint64_t number)
{
    put_varint(copy, number << 3 | PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED);
    copy->size += LENGTH_BYTES;
    return copy->size;
}

static void end_field(structure_copy *copy, size_t start)
{
    if (!copy->bytes)
        return;
    uint8_t *prefix = copy->bytes + start - LENGTH_BYTES;
    size_t length = copy->size - start;
    for (int i = 0; i < LENGTH_BYTES; i++, length >>= 7)
        prefix[i] = (uint8_t)((length & 0x7f) | (i < LENGTH_BYTES - 1 ? 0x80 : 0));
}

static void put_span(structure_copy *copy, const wire_field *field)
{
    clika_string span = {(const char *)field->value.at, cursor_size(field->value)};
    size_t start = begin_field(copy, FIRST_SPAN_FIELD + field->number);
    put_bytes(copy, &span, sizeof span);
    end_field(copy, start);
}

static clika_status damaged_at(const structure_copy *copy, const uint8_t *where)
{
    return error_set(copy->error, CLIKA_INVALID_MODEL, "not ONNX, or damaged: byte %td does not start a valid field",
                     where - copy->source);
}

static clika_status copy_message(structure_copy *copy, const ProtobufCMessageDescriptor *type, wire_cursor cursor);

static clika_status copy_nested(structure_copy *copy, const ProtobufCMessageDescriptor *type, const wire_field *field,
                                bool is_subgraph)
{
    copy->message_depth++;
    copy->subgraph_depth += is_subgraph;
    if (copy->subgraph_depth > MAX_SUBGRAPH_DEPTH || copy->message_depth > MAX_MESSAGE_DEPTH)
        return error_set(copy->error, CLIKA_UNSUPPORTED, "subgraphs or types are nested more than %d deep",
                         MAX_SUBGRAPH_DEPTH);
    size_t start = begin_field(copy, field->number);
    TRY(copy_message(copy, type, field->value));
    end_field(copy, start);
    copy->message_depth--;
    copy->subgraph_depth -= is_subgraph;
    return CLIKA_OK;
}

/* Drops a field that the schema does not know. */
static clika_status copy_field(structure_copy *copy, const ProtobufCMessageDescriptor *type, const wire_field *field)
{
    if (field->number >= FIRST_SPAN_FIELD)
        return CLIKA_OK;
    const ProtobufCFieldDescriptor *known = protobuf_c_message_descriptor_get_field(type, (unsigned)field->number);
    if (!known)
        return CLIKA_OK;
    if (!field_fits(field, known))
        return damaged_at(copy, field->whole.at);

    if (known->type == PROTOBUF_C_TYPE_MESSAGE) {
        bool is_subgraph =
            type == &clika_pb__attribute__descriptor && known->descriptor == &clika_pb__graph__descriptor;
        return copy_nested(copy, known->descriptor, field, is_subgraph);
    }
    if (known->type == PROTOBUF_C_TYPE_STRING && memchr(field->value.at, '\0', cursor_size(field->value)))
        return error_set(copy->error, CLIKA_INVALID_MODEL, "the name at byte %td holds a NUL",
                         field->value.at - copy->source);
    if (protobuf_c_message_descriptor_get_field(type, FIRST_SPAN_FIELD + known->id))
        put_span(copy, field);
    else
        put_bytes(copy, field->whole.at, cursor_size(field->whole));
    return CLIKA_OK;
}

static clika_status copy_message(structure_copy *copy, const ProtobufCMessageDescriptor *type, wire_cursor cursor)
{
    while (cursor.at < cursor.end) {
        const uint8_t *start = cursor.at;
        wire_field field;
        scan_result result = scan_field(&cursor, &field);
        if (result == RAN_OUT && copy->message_depth == 0)
            return error_set(copy->error, CLIKA_INVALID_MODEL,
                             "truncated: it ends in the middle of a field, after %td bytes. Was a download cut off?",
                             cursor.end - copy->source);
        if (result != SCANNED)
            return damaged_at(copy, start);
        TRY(copy_field(copy, type, &field));
    }
    return CLIKA_OK;
}

/* ---- protobuf-c ---- */

typedef struct budget {
    arena *memory;
    size_t limit;
    bool exceeded;
} budget;

/* When the system has no memory, this jumps out through protobuf-c, which then holds nothing but arena memory. */
static void *allocate_within(void *context, size_t size)
{
    budget *allowed = context;
    if (allowed->memory->bytes + size > allowed->limit) {
        allowed->exceeded = true;
        return NULL;
    }
    return arena_alloc(allowed->memory, size, 1);
}

static void leave_to_arena(void *context, void *block)
{
    (void)context;
    (void)block;
}

static clika_status unpack_structure(arena *memory, const ProtobufCMessageDescriptor *type, const structure_copy *copy,
                                     ProtobufCMessage **message)
{
    size_t room = BASE_BUDGET + BUDGET_FACTOR * copy->size;
    budget allowed = {.memory = memory, .limit = memory->bytes + room};
    ProtobufCAllocator allocator = {allocate_within, leave_to_arena, &allowed};
    *message = protobuf_c_message_unpack(type, &allocator, copy->size, copy->bytes);
    if (allowed.exceeded)
        return error_set(copy->error, CLIKA_UNSUPPORTED, "parsing it takes more than the limit of %zu MiB", room >> 20);
    if (!*message)
        return error_set(copy->error, CLIKA_INVALID_MODEL, "not ONNX, or damaged: a number is malformed");
    return CLIKA_OK;
}

clika_status wire_unpack(arena *memory, const ProtobufCMessageDescriptor *type, clika_string bytes,
                         ProtobufCMessage **message, clika_error *error)
{
    const uint8_t *source = (const uint8_t *)(bytes.size ? bytes.data : "");
    wire_cursor whole = {source, source + bytes.size};
    structure_copy measured = {.source = source, .error = error};
    TRY(copy_message(&measured, type, whole));
    if (measured.size > INT32_MAX)
        return error_set(error, CLIKA_UNSUPPORTED, "its structure, without the weights, is larger than 2 GiB");

    structure_copy copy = {.source = source, .bytes = arena_alloc_buffer(memory, measured.size), .error = error};
    TRY(copy_message(&copy, type, whole));
    TRY(unpack_structure(memory, type, &copy, message));
    arena_free_buffer(memory, copy.bytes);
    return CLIKA_OK;
}

clika_string wire_span(ProtobufCBinaryData span)
{
    clika_string bytes;
    memcpy(&bytes, span.data, sizeof bytes);
    return bytes;
}

clika_status wire_pack(arena *memory, const ProtobufCMessage *message, clika_string *bytes, clika_error *error)
{
    size_t size = protobuf_c_message_get_packed_size(message);
    if (size > INT32_MAX)
        return error_set(error, CLIKA_UNSUPPORTED, "%zu bytes do not fit in a protobuf message, which holds 2 GiB",
                         size);
    uint8_t *packed = arena_alloc_buffer(memory, size);
    *bytes = (clika_string){(const char *)packed, protobuf_c_message_pack(message, packed)};
    return CLIKA_OK;
}
