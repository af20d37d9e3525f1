#include "tests/fuzz/mutate.h"

#include <math.h>
#include <string.h>

#include "graph/onnx/wire.h"
#include "spec/schema.h"

enum { MAX_RESIZED_BYTES = 16 << 10 };

/* One field of one message, found through protobuf-c's descriptors. */
typedef struct site {
    char *message;
    const ProtobufCFieldDescriptor *field;
} site;

typedef struct mutator {
    arena *memory;
    dice *random;
    site *sites;
    size_t site_count;
    ClikaPb__Tensor **tensors;
    size_t tensor_count;
} mutator;

/* ---- Fields ---- */

static size_t item_size(site at)
{
    switch (at.field->type) {
    case PROTOBUF_C_TYPE_INT32:
    case PROTOBUF_C_TYPE_FLOAT:
        return sizeof(int32_t);
    case PROTOBUF_C_TYPE_BYTES:
        return sizeof(ProtobufCBinaryData);
    default:
        return sizeof(int64_t);
    }
}

static bool is_list(site at)
{
    return at.field->label == PROTOBUF_C_LABEL_REPEATED;
}

static size_t *list_length(site at)
{
    return (size_t *)(at.message + at.field->quantifier_offset);
}

static size_t item_count(site at)
{
    if (is_list(at))
        return *list_length(at);
    if (at.field->quantifier_offset)
        return *(protobuf_c_boolean *)(at.message + at.field->quantifier_offset) != 0;
    return *(const void **)(at.message + at.field->offset) != at.field->default_value;
}

static void *item(site at, size_t index)
{
    char *member = at.message + at.field->offset;
    return is_list(at) ? *(char **)member + index * item_size(at) : member;
}

static void *any_item(mutator *self, site at)
{
    return item(at, roll_bits(self->random) % item_count(at));
}

static void collect(mutator *self, ProtobufCMessage *message)
{
    const ProtobufCMessageDescriptor *type = message->descriptor;
    if (type == &clika_pb__tensor__descriptor)
        ARENA_APPEND(self->memory, self->tensors, self->tensor_count, (ClikaPb__Tensor *)message);
    for (unsigned i = 0; i < type->n_fields; i++) {
        site at = {(char *)message, &type->fields[i]};
        if (item_count(at))
            ARENA_APPEND(self->memory, self->sites, self->site_count, at);
        for (size_t index = 0; at.field->type == PROTOBUF_C_TYPE_MESSAGE && index < item_count(at); index++)
            collect(self, *(ProtobufCMessage **)item(at, index));
    }
}

static site any_site(mutator *self)
{
    return self->sites[roll_bits(self->random) % self->site_count];
}

/* ---- Values ---- */

static int64_t other_integer(dice *random, int64_t old)
{
    static const int64_t edges[] = {
        31,        33,        64,           65,        255,           65536,         1 << 20,   INT32_MAX, INT32_MIN,
        1LL << 31, 1LL << 32, -(1LL << 40), 1LL << 55, INT64_MAX / 2, INT64_MAX - 1, INT64_MAX, INT64_MIN};
    int kind = roll(random, 0, 9);
    if (kind < 2)
        return PICK(random, edges);
    if (kind < 4)
        return saturating_add(old, roll(random, -2, 2));
    return kind < 8 ? roll(random, -2, 4) : roll(random, 0, LATEST_OPSET);
}

static void change_number(dice *random, clika_dtype dtype, void *data, int64_t index)
{
    static const double edges[] = {0,     -0.0, 1,    -1,   0.5,  2,        3,         1e-3,
                                   1e-30, 3e9,  -3e9, 1e19, 3e38, INFINITY, -INFINITY, NAN};
    if (dtype_in(dtype, TYPES_FLOAT))
        element_set_number(dtype, data, index, PICK(random, edges));
    else
        element_set_integer(dtype, data, index, other_integer(random, element_as_integer(dtype, data, index)));
}

static void change_data(mutator *self, site at, ProtobufCBinaryData *data)
{
    const ClikaPb__Tensor *owner = (const ClikaPb__Tensor *)at.message;
    bool is_raw = strcmp(at.field->name, "raw_data") == 0;
    if (is_raw && dtype_in((clika_dtype)owner->data_type, TYPES_NUMBER) && data->len >= sizeof(int32_t)) {
        clika_dtype dtype = (clika_dtype)owner->data_type;
        size_t count = data->len / dtype_size(dtype);
        if (count)
            change_number(self->random, dtype, data->data, (int64_t)(roll_bits(self->random) % count));
        return;
    }
    clika_string changed = mutate_bytes(self->memory, (clika_string){(char *)data->data, data->len}, self->random);
    *data = (ProtobufCBinaryData){changed.size, (uint8_t *)changed.data};
}

static const char *any_operator(dice *random)
{
    int count = 0;
    while (schema_at((size_t)count))
        count++;
    return schema_at((size_t)roll(random, 0, count - 1))->name;
}

/* Names and messages are replaced by others of the model, which rewires it. */
static void borrow_item(mutator *self, site at, void *target)
{
    for (int tries = 0; tries < 50; tries++) {
        site other = any_site(self);
        bool both_names = at.field->type == PROTOBUF_C_TYPE_STRING && is_list(at) &&
                          other.field->type == PROTOBUF_C_TYPE_STRING && !one_in(self->random, 2);
        if (item_count(other) && (other.field == at.field || both_names)) {
            memmove(target, any_item(self, other), item_size(at));
            return;
        }
    }
}

/* Sharing one of these could make a graph contain itself. */
static bool may_nest(site at)
{
    const void *type = at.field->descriptor;
    return type == &clika_pb__graph__descriptor || type == &clika_pb__node__descriptor ||
           type == &clika_pb__attribute__descriptor || type == &clika_pb__type__descriptor ||
           type == &clika_pb__container_type__descriptor;
}

static void change_item(mutator *self, site at)
{
    static const clika_dtype number_types[] = {
        [PROTOBUF_C_TYPE_INT32] = CLIKA_I32, [PROTOBUF_C_TYPE_INT64] = CLIKA_I64,  [PROTOBUF_C_TYPE_UINT64] = CLIKA_I64,
        [PROTOBUF_C_TYPE_FLOAT] = CLIKA_F32, [PROTOBUF_C_TYPE_DOUBLE] = CLIKA_F64, [PROTOBUF_C_TYPE_MESSAGE] = 0};
    void *target = any_item(self, at);
    if (number_types[at.field->type])
        change_number(self->random, number_types[at.field->type], target, 0);
    else if (at.field->type == PROTOBUF_C_TYPE_BYTES)
        change_data(self, at, target);
    else if (strcmp(at.field->name, "op_type") == 0)
        *(const char **)target = any_operator(self->random);
    else if (at.field->type == PROTOBUF_C_TYPE_STRING && one_in(self->random, 4))
        *(const char **)target = "";
    else if (!may_nest(at))
        borrow_item(self, at, target);
}

/* Drops or repeats one item. */
static void resize_list(mutator *self, site at)
{
    size_t count = item_count(at);
    size_t size = item_size(at);
    size_t index = roll_bits(self->random) % count;
    size_t resumed = one_in(self->random, 2) ? index + 1 : index;
    size_t kept = resumed == index ? index + 1 : index;
    char *items = arena_alloc(self->memory, count + 1, size);
    memcpy(items, item(at, 0), kept * size);
    memcpy(items + kept * size, item(at, resumed), (count - resumed) * size);
    *(char **)(at.message + at.field->offset) = items;
    *list_length(at) = kept + count - resumed;
}

/* Empty tensors take no memory, so nothing else limits their other extents. This changes each tensor of one rank. */
static void hollow_out_tensors(mutator *self)
{
    size_t rank = self->tensors[roll_bits(self->random) % self->tensor_count]->n_dims;
    if (rank < 2)
        return;
    size_t empty_axis = roll_bits(self->random) % rank;
    size_t long_axis = roll_bits(self->random) % rank;
    bool all = one_in(self->random, 2);
    for (size_t i = 0; i < self->tensor_count; i++) {
        if (self->tensors[i]->n_dims != rank || (!all && one_in(self->random, 2)))
            continue;
        self->tensors[i]->dims[long_axis] = (int64_t)1 << 40;
        self->tensors[i]->dims[empty_axis] = 0;
    }
}

/* Repeats or cuts the data to fit a changed shape or type. */
static void refit_tensor(arena *memory, ClikaPb__Tensor *value)
{
    clika_dtype dtype = (clika_dtype)value->data_type;
    if (!value->has_raw_data || !dtype_in(dtype, TYPES_ALL) ||
        !shape_is_valid(dtype, (int32_t)value->n_dims, value->dims))
        return;
    size_t size = (size_t)dtype_bytes(dtype, shape_product(value->dims, 0, (int32_t)value->n_dims));
    if (size == value->raw_data.len || size > MAX_RESIZED_BYTES)
        return;
    uint8_t *data = arena_alloc(memory, size, 1);
    for (size_t i = 0; i < size && value->raw_data.len; i++)
        data[i] = value->raw_data.data[i % value->raw_data.len];
    value->raw_data = (ProtobufCBinaryData){size, data};
}

/* ---- Models ---- */

static void *allocate(void *memory, size_t size)
{
    return arena_alloc(memory, size, 1);
}

static void release(void *memory, void *block)
{
}

/* Most changes to a name only make a model invalid, so numbers are changed more often. */
static site choose_site(mutator *self)
{
    site at = any_site(self);
    for (int tries = 0; tries < 3; tries++) {
        bool structural = at.field->type == PROTOBUF_C_TYPE_STRING || at.field->type == PROTOBUF_C_TYPE_MESSAGE;
        if (structural || at.field->type == PROTOBUF_C_TYPE_INT32)
            at = any_site(self);
    }
    return at;
}

clika_string mutate_model(arena *memory, clika_string bytes, dice *random)
{
    /* The library's reader goes first, as it bounds the nesting. This one keeps the weights in the message. */
    ProtobufCMessage *model;
    if (wire_unpack(memory, &clika_pb__model__descriptor, bytes, &model, NULL) != CLIKA_OK)
        return bytes;
    ProtobufCAllocator allocator = {allocate, release, memory};
    model =
        protobuf_c_message_unpack(&clika_pb__model__descriptor, &allocator, bytes.size, (const uint8_t *)bytes.data);
    mutator self = {memory, random};
    if (model)
        collect(&self, model);
    if (self.site_count == 0)
        return bytes;

    if (self.tensor_count && one_in(random, 10))
        hollow_out_tensors(&self);
    do {
        site at = choose_site(&self);
        if (item_count(at) && is_list(at) && one_in(random, 4))
            resize_list(&self, at);
        else if (item_count(at))
            change_item(&self, at);
    } while (one_in(random, 2));
    for (size_t i = 0; i < self.tensor_count; i++)
        refit_tensor(memory, self.tensors[i]);

    size_t size = protobuf_c_message_get_packed_size(model);
    uint8_t *packed = arena_alloc_buffer(memory, size);
    protobuf_c_message_pack(model, packed);
    return (clika_string){(const char *)packed, size};
}

clika_string mutate_bytes(arena *memory, clika_string bytes, dice *random)
{
    static const char marks[] = "0129x:,*'=()-<>|\0\1\x7f\x80\xff";
    if (bytes.size == 0)
        return bytes;
    size_t kept = roll_bits(random) % bytes.size;
    size_t resumed = (size_t)clamp_i64((int64_t)kept + roll(random, -4, 4), 0, (int64_t)bytes.size);
    if (one_in(random, 2))
        resumed = kept;
    size_t size = kept + bytes.size - resumed;
    char *changed = arena_alloc_buffer(memory, size);
    memcpy(changed, bytes.data, kept);
    memcpy(changed + kept, bytes.data + resumed, bytes.size - resumed);
    if (resumed == kept)
        changed[kept] = (char)(one_in(random, 2) ? PICK(random, marks) : roll(random, 0, 255));
    return (clika_string){changed, size};
}
