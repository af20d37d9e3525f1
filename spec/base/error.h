/* Reporting failures. Every function here accepts a NULL error. */
#pragma once

#include <clika/clika.h>

#define TRY(call)                         \
    do {                                  \
        clika_status try_status = (call); \
        if (try_status != CLIKA_OK)       \
            return try_status;            \
    } while (0)

#define PRINTF_LIKE(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))

/* Fills in the message, sets every number to -1 and returns status. */
PRINTF_LIKE(3) clika_status error_set(clika_error *error, clika_status status, const char *format, ...);

/* Puts "<text>: " before the message of an error that is already set, and changes its status. */
PRINTF_LIKE(3) clika_status error_prefix(clika_error *error, clika_status status, const char *format, ...);

/* Adds to the message of an error that is already set. */
PRINTF_LIKE(2) void error_append(clika_error *error, const char *format, ...);

/* Puts the file's node before an error's message. */
clika_status blame_node(clika_error *error, clika_status status, const char *name, const char *op);
