/* Taking tensors and attributes from a host. */
#include <string.h>

#include "runtime/trace/trace.h"
#include "spec/types/deep_copy.h"

clika_status copy_host_tensor(arena *memory, const clika_tensor *given, tensor *copy, clika_error *error)
{
    TRY(tensor_check_form(given, error));
    TRY(tensor_check_data(given, error));
    tensor borrowed = tensor_from_public(given);
    *copy = tensor_deep_copy(memory, &borrowed);
    return CLIKA_OK;
}

static clika_status copy_numbers(arena *memory, clika_dtype dtype, const void *items, size_t count, tensor *copy,
                                 clika_error *error)
{
    clika_tensor list = {dtype, 1, {(int64_t)count}, items, count * dtype_size(dtype)};
    return copy_host_tensor(memory, &list, copy, error);
}

static clika_status copy_texts(arena *memory, const char *const *texts, size_t count, tensor *copy, clika_error *error)
{
    clika_string *strings = ARENA_ARRAY(memory, clika_string, count);
    for (size_t i = 0; i < count; i++) {
        if (!texts || !texts[i])
            return error_set(error, CLIKA_INVALID_ARGUMENT, "a string is NULL");
        strings[i] = (clika_string){arena_format(memory, "%s", texts[i]), strlen(texts[i])};
    }
    *copy = (tensor){CLIKA_STRING, 1, {(int64_t)count}, strings};
    return CLIKA_OK;
}

/* A single number or string becomes a list of one. */
static clika_status copy_contents(arena *memory, const clika_attribute *given, tensor *copy, clika_error *error)
{
    switch (given->kind) {
    case CLIKA_ATTRIBUTE_FLOAT:
        return copy_numbers(memory, CLIKA_F32, &given->real, 1, copy, error);
    case CLIKA_ATTRIBUTE_INT:
        return copy_numbers(memory, CLIKA_I64, &given->integer, 1, copy, error);
    case CLIKA_ATTRIBUTE_STRING:
        return copy_texts(memory, (const char *const[]){given->data}, 1, copy, error);
    case CLIKA_ATTRIBUTE_TENSOR:
        return copy_host_tensor(memory, given->data, copy, error);
    case CLIKA_ATTRIBUTE_FLOATS:
        return copy_numbers(memory, CLIKA_F32, given->data, given->count, copy, error);
    case CLIKA_ATTRIBUTE_INTS:
        return copy_numbers(memory, CLIKA_I64, given->data, given->count, copy, error);
    case CLIKA_ATTRIBUTE_STRINGS:
        return copy_texts(memory, given->data, given->count, copy, error);
    default:
        return error_set(error, CLIKA_INVALID_ARGUMENT, "%d is not a kind of attribute", (int)given->kind);
    }
}

clika_status copy_host_attribute(arena *memory, const clika_attribute *given, attribute *copy, clika_error *error)
{
    if (!given->name)
        return error_set(error, CLIKA_INVALID_ARGUMENT, "an attribute has no name");
    clika_status status = copy_contents(memory, given, &copy->value, error);
    if (status != CLIKA_OK)
        return error_prefix(error, status, "attribute \"%.200s\"", given->name);
    copy->name = arena_format(memory, "%s", given->name);
    copy->kind = (attribute_kind)given->kind;
    if (copy->kind <= ATTRIBUTE_STRING)
        copy->value.rank = 0;
    return CLIKA_OK;
}
