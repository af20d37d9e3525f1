#include "graph/ir/constants.h"

#include <string.h>
#include <sys/mman.h>

#include "spec/base/integers.h"

enum {
    MAX_INTERNED_BYTES = MAX_CARRIED_ELEMENTS * sizeof(int64_t),
    HUGE_PAGE_BYTES = 2 << 20,
    MIN_HUGE_WEIGHT_BYTES = 64 << 10,
    PACKED_REGION_BYTES = 64 << 20,
    FIRST_FOLDING_BUDGET = 256 << 20,
    FOLDING_BUDGET_PER_BYTE = 64, /* of the model's own constants: 4-bit weights unpack in several steps */
};

constant_pool *constant_pool_create(arena *memory)
{
    constant_pool *pool = ARENA_NEW(memory, constant_pool);
    pool->interned.memory = pool->folded.memory = memory;
    pool->folding_budget = FIRST_FOLDING_BUDGET;
    return pool;
}

/* ---- Small values ---- */

static bool is_small(const tensor *contents)
{
    return tensor_bytes(contents) <= MAX_INTERNED_BYTES;
}

static value *intern(graph *owner, value_kind kind, const tensor *contents, size_t bytes)
{
    struct {
        int64_t kind, dtype, rank, shape[CLIKA_MAX_RANK];
        char data[MAX_CARRIED_ELEMENTS * sizeof(extent)];
    } key;
    size_t header = sizeof key - sizeof key.data;
    memset(&key, 0, header);
    key.kind = kind;
    key.dtype = contents->dtype;
    key.rank = contents->rank;
    memcpy(key.shape, contents->shape, (size_t)contents->rank * sizeof *key.shape);
    if (bytes)
        memcpy(key.data, contents->data, bytes);

    void **slot = map_slot(&owner->constants->interned, &key, header + bytes);
    if (!*slot) {
        tensor_type type = type_of_tensor(contents);
        const void *copy = arena_copy(kind == VALUE_CONSTANT ? owner->lasting : owner->memory, key.data, bytes, 1);
        type.data = kind == VALUE_CONSTANT ? copy : NULL;
        type.elements = kind == VALUE_EXTENTS ? copy : NULL;
        *slot = value_create(owner, kind, &type);
    }
    return *slot;
}

value *constant_of_extents(graph *owner, const tensor_type *type)
{
    tensor contents = tensor_of_type(type);
    int64_t count = tensor_count(&contents);
    int64_t data[MAX_CARRIED_ELEMENTS];
    for (int64_t i = 0; i < count; i++) {
        if (!extent_is_constant(type->elements[i])) {
            contents.data = (void *)type->elements;
            return intern(owner, VALUE_EXTENTS, &contents, (size_t)count * sizeof(extent));
        }
        element_set_integer(type->dtype, data, i, type->elements[i].constant);
    }
    contents.data = data;
    return intern(owner, VALUE_CONSTANT, &contents, tensor_bytes(&contents));
}

/* ---- Constants of any size ---- */

static value *constant_at(graph *owner, const tensor *contents)
{
    if (is_small(contents))
        return intern(owner, VALUE_CONSTANT, contents, tensor_bytes(contents));
    tensor_type type = type_of_tensor(contents);
    return value_create(owner, VALUE_CONSTANT, &type);
}

value *constant_borrow(graph *owner, const tensor *contents)
{
    int64_t earned = saturating_mul((int64_t)tensor_bytes(contents), FOLDING_BUDGET_PER_BYTE);
    owner->constants->folding_budget = saturating_add(owner->constants->folding_budget, earned);
    return constant_at(owner, contents);
}

static bool lies_in_packed_region(size_t bytes, bool packed)
{
    return packed && bytes >= MIN_HUGE_WEIGHT_BYTES;
}

void *constant_allocate(graph *owner, size_t bytes, bool packed)
{
    if (!lies_in_packed_region(bytes, packed))
        return arena_alloc_buffer(owner->lasting, bytes);

    constant_pool *pool = owner->constants;
    int64_t needed = round_up((int64_t)bytes, BUFFER_ALIGNMENT);
    if (!pool->packed_next || needed > pool->packed_end - pool->packed_next) {
        size_t size = (size_t)max_i64(round_up(needed, HUGE_PAGE_BYTES), PACKED_REGION_BYTES);
        char *region = arena_alloc_buffer(owner->lasting, size + HUGE_PAGE_BYTES);
        pool->packed_next = region + (HUGE_PAGE_BYTES - (uintptr_t)region % HUGE_PAGE_BYTES);
        pool->packed_end = pool->packed_next + size;
        madvise(pool->packed_next, size, MADV_HUGEPAGE);
    }
    pool->packed_next += needed;
    return pool->packed_next - needed;
}

value *constant_adopt(graph *owner, const tensor *contents, bool packed)
{
    if (is_small(contents) && !packed) {
        value *interned = constant_at(owner, contents);
        arena_free_buffer(owner->lasting, contents->data);
        return interned;
    }
    tensor_type type = type_of_tensor(contents);
    value *constant = value_create(owner, VALUE_CONSTANT, &type);
    if (!lies_in_packed_region(tensor_bytes(contents), packed)) {
        constant->buffer = contents->data;
        constant_note_unused(owner, constant);
    }
    return constant;
}

value *constant_view(graph *owner, value *source, const tensor_type *type)
{
    tensor contents = tensor_of_type(type);
    contents.data = (void *)source->type.data;
    value *view = constant_at(owner, &contents);
    if (!is_small(&contents) && (source->buffer || source->viewed)) {
        view->viewed = source;
        source->uses++;
        constant_note_unused(owner, view);
    }
    return view;
}

bool constant_is_freed(const value *constant)
{
    return !constant->type.data;
}

void constant_note_unused(graph *owner, value *constant)
{
    if (constant->buffer || constant->viewed)
        ARENA_APPEND(owner->memory, owner->constants->unused, owner->constants->unused_count, constant);
}

void constants_free_unused(graph *owner)
{
    constant_pool *pool = owner->constants;
    for (size_t i = 0; i < pool->unused_count; i++) {
        for (value *constant = pool->unused[i]; constant && constant->uses == 0;) {
            value *viewed = constant->viewed;
            if (constant->buffer)
                arena_free_buffer(owner->lasting, constant->buffer);
            if (constant->buffer || viewed)
                constant->type.data = NULL;
            constant->buffer = constant->viewed = NULL;
            if (viewed)
                viewed->uses--;
            constant = viewed;
        }
    }
    pool->unused_count = 0;
}

/* ---- Reading ---- */

const void *constant_data(graph *owner, value *constant)
{
    const void *data = constant->type.data;
    if ((uintptr_t)data % dtype_alignment(constant->type.dtype) == 0)
        return data;
    /* Only the file's own data can be unaligned. */
    size_t bytes = (size_t)type_bytes(&constant->type).constant;
    constant->type.data = memcpy(arena_alloc_buffer(owner->lasting, bytes), data, bytes);
    constant->buffer = (void *)constant->type.data;
    model_release_pages(owner->model, data, bytes);
    return constant->type.data;
}

bool constant_scalar(const value *candidate, double *number)
{
    if (!is_constant(candidate) || !dtype_in(candidate->type.dtype, TYPES_NUMBER | TYPE(BOOL)) ||
        !extent_is(type_count(&candidate->type), 1))
        return false;
    *number = element_as_number(candidate->type.dtype, candidate->type.data, 0);
    return true;
}

bool constant_ints(const value *candidate, int_list *list)
{
    if (!is_constant(candidate) || !dtype_in(candidate->type.dtype, TYPES_INTEGER))
        return false;
    int64_t count = type_count(&candidate->type).constant;
    if (count > (int64_t)COUNT_OF(list->at))
        return false;
    *list = (int_list){.count = count};
    for (int64_t i = 0; i < count; i++)
        list->at[i] = element_as_integer(candidate->type.dtype, candidate->type.data, i);
    return true;
}
