#include "spec/base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "spec/base/integers.h"

const char *clika_status_name(clika_status status)
{
    static const char *const names[] = {
        [CLIKA_OK] = "CLIKA_OK",
        [CLIKA_INVALID_ARGUMENT] = "CLIKA_INVALID_ARGUMENT",
        [CLIKA_IO_ERROR] = "CLIKA_IO_ERROR",
        [CLIKA_INVALID_MODEL] = "CLIKA_INVALID_MODEL",
        [CLIKA_UNSUPPORTED] = "CLIKA_UNSUPPORTED",
        [CLIKA_INVALID_SPECS] = "CLIKA_INVALID_SPECS",
        [CLIKA_OUT_OF_PROFILE] = "CLIKA_OUT_OF_PROFILE",
        [CLIKA_INVALID_INPUT] = "CLIKA_INVALID_INPUT",
        [CLIKA_OUT_OF_MEMORY] = "CLIKA_OUT_OF_MEMORY",
        [CLIKA_CANCELLED] = "CLIKA_CANCELLED",
        [CLIKA_INTERNAL] = "CLIKA_INTERNAL",
    };
    return (size_t)status < COUNT_OF(names) ? names[status] : "unknown";
}

__attribute__((format(printf, 2, 0))) static void append_message(clika_error *error, const char *format,
                                                                 va_list arguments)
{
    size_t used = strlen(error->message);
    vsnprintf(error->message + used, sizeof error->message - used, format, arguments);
}

clika_status error_set(clika_error *error, clika_status status, const char *format, ...)
{
    if (!error)
        return status;
    *error = (clika_error){.status = status, .input = -1, .axis = -1, .extent = -1, .min = -1, .max = -1};
    va_list arguments;
    va_start(arguments, format);
    append_message(error, format, arguments);
    va_end(arguments);
    return status;
}

clika_status error_prefix(clika_error *error, clika_status status, const char *format, ...)
{
    if (!error)
        return status;
    clika_error cause = *error;
    error->status = status;
    error->message[0] = '\0';
    va_list arguments;
    va_start(arguments, format);
    append_message(error, format, arguments);
    va_end(arguments);
    error_append(error, ": %s", cause.message);
    return status;
}

void error_append(clika_error *error, const char *format, ...)
{
    if (!error)
        return;
    va_list arguments;
    va_start(arguments, format);
    append_message(error, format, arguments);
    va_end(arguments);
}

clika_status blame_node(clika_error *error, clika_status status, const char *name, const char *op)
{
    return error_prefix(error, status, "node \"%s\" (%s)", name, op);
}
