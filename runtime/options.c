#include "runtime/options.h"

#include <string.h>

/* A larger size is a struct that was never initialized, and reading that far would be a fault. */
enum { MAX_OPTIONS_BYTES = 4096 };

clika_status read_versioned_options(const void *given, size_t first_size, void *known, size_t known_size,
                                    clika_error *error)
{
    if (!given)
        return CLIKA_OK;
    size_t size = *(const size_t *)given;
    bool splits_a_field = size < known_size && size % sizeof size != 0;
    if (size < first_size || size > MAX_OPTIONS_BYTES || splits_a_field)
        return error_set(error, CLIKA_INVALID_ARGUMENT, "the options' size is %zu: set it to sizeof options, %zu", size,
                         known_size);
    for (size_t at = known_size; at < size; at++) {
        if (((const char *)given)[at])
            return error_set(error, CLIKA_UNSUPPORTED, "the options set a field that clika %s does not know",
                             clika_version());
    }
    memcpy(known, given, size < known_size ? size : known_size);
    return CLIKA_OK;
}
