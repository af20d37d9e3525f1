#include "spec/types/deep_copy.h"

#include <string.h>

static clika_string copy_string(arena *memory, clika_string source)
{
    char *bytes = arena_alloc(memory, source.size + 1, 1);
    if (source.size)
        memcpy(bytes, source.data, source.size);
    return (clika_string){bytes, source.size};
}

void tensor_copy_into(arena *memory, const tensor *source, void *destination)
{
    int64_t count = tensor_count(source);
    if (dtype_is_container(source->dtype)) {
        for (int64_t i = 0; i < count; i++)
            ((tensor *)destination)[i] = tensor_deep_copy(memory, (const tensor *)source->data + i);
    } else if (source->dtype == CLIKA_STRING) {
        for (int64_t i = 0; i < count; i++)
            ((clika_string *)destination)[i] = copy_string(memory, ((const clika_string *)source->data)[i]);
    } else if (count) {
        memcpy(destination, source->data, tensor_bytes(source));
    }
}

tensor tensor_deep_copy(arena *memory, const tensor *source)
{
    tensor copy = *source;
    copy.data = arena_alloc(memory, tensor_bytes(source), 1);
    tensor_copy_into(memory, source, copy.data);
    return copy;
}
