/* Memory, text and failure, for the rest of the support code. */
#include "tests/support/testing.h"

#include <stdio.h>
#include <stdlib.h>

#include "tests/support/scanner.h"

arena *test_memory(void)
{
    static arena memory;
    return &memory;
}

__attribute__((format(printf, 1, 0))) static const char *format_text(const char *format, va_list arguments)
{
    char *formatted;
    if (vasprintf(&formatted, format, arguments) < 0)
        abort();
    const char *kept = arena_format(test_memory(), "%s", formatted);
    free(formatted);
    return kept;
}

const char *text(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *result = format_text(format, arguments);
    va_end(arguments);
    return result;
}

void fail_test(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *message = format_text(format, arguments);
    va_end(arguments);
    /* cmocka's own printing cuts a message at 1 kB. */
    fprintf(stderr, "%s\n", message);
    fail();
    abort();
}
