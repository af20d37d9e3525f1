#include "runtime/compile/custom_table.h"

#include <inttypes.h>
#include <string.h>

#include "graph/model/model.h"
#include "runtime/options.h"

static clika_status read_operator(const clika_custom_operator *given, custom_operators earlier,
                                  clika_custom_operator *host, clika_error *error)
{
    TRY(read_versioned_options(given, SIZE_THROUGH(clika_custom_operator, flags), host, sizeof *host, error));
    if (!host->name || !host->name[0] || !host->shape || !host->run)
        return error_set(error, CLIKA_INVALID_ARGUMENT, "it needs a name, a shape function and a run function");
    if (host->flags & ~(uint32_t)CLIKA_CUSTOM_MONOTONIC)
        return error_set(error, CLIKA_UNSUPPORTED, "unknown flags 0x%" PRIx32, host->flags);
    if (operator_is_built_in(host->name) || strncmp(host->name, "clika.", strlen("clika.")) == 0)
        return error_set(error, CLIKA_INVALID_ARGUMENT, "%s is clika's own, and cannot be replaced", host->name);
    if (find_custom_operator(earlier, host->name))
        return error_set(error, CLIKA_INVALID_ARGUMENT, "%s is given twice", host->name);
    return CLIKA_OK;
}

clika_status read_custom_operators(arena *memory, const clika_custom_operator *const *given, custom_operators *table,
                                   clika_error *error)
{
    custom_operator *rows = NULL;
    size_t count = 0;
    while (given && given[count]) {
        clika_custom_operator host = {0};
        clika_status status = read_operator(given[count], (custom_operators){rows, count}, &host, error);
        if (status != CLIKA_OK)
            return error_prefix(error, status, "the options' operator %zu", count);
        host.name = arena_format(memory, "%s", host.name);
        ARENA_APPEND(memory, rows, count, ((custom_operator){host, custom_schema(host.name)}));
    }
    *table = (custom_operators){rows, count};
    return CLIKA_OK;
}
