#include "tools/common/text.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "spec/base/integers.h"
#include "spec/text/utf8.h"

/* What steers a terminal, reverses the text that follows, or may not appear in XML. */
static bool is_control(uint32_t character)
{
    static const uint32_t ranges[][2] = {{0, 0x1f}, {0x7f, 0x9f}, {0x2028, 0x202e}, {0x2066, 0x2069}, {0xfffe, 0xffff}};
    for (size_t i = 0; i < COUNT_OF(ranges); i++)
        if (character >= ranges[i][0] && character <= ranges[i][1])
            return true;
    return false;
}

static void escape(const char *text, size_t size, bool controls, char *result)
{
    const char *end = text + size;
    while (text < end) {
        const char *next = text;
        uint32_t character = utf8_read(&next, end);
        if (!is_unicode(character) || (controls && is_control(character))) {
            result += snprintf(result, sizeof "\\xff", "\\x%02x", (uint8_t)*text++);
            continue;
        }
        result = mempcpy(result, text, (size_t)(next - text));
        text = next;
    }
    *result = '\0';
}

static const char *escaped(arena *memory, const char *text, bool controls)
{
    size_t size = strlen(text);
    char *result = arena_alloc(memory, size + 1, 4);
    escape(text, size, controls, result);
    return result;
}

void make_printable(const char *text, size_t size, char *result)
{
    escape(size ? text : "", size, true, result);
}

const char *printable(arena *memory, const char *text)
{
    return escaped(memory, text, true);
}

const char *valid_utf8(arena *memory, const char *text)
{
    return escaped(memory, text, false);
}

char *copy_text(arena *memory, const char *text, size_t size)
{
    return memcpy(arena_alloc(memory, size + 1, 1), text, size);
}

bool scan_count(const char **cursor, int64_t *count)
{
    const char *start = *cursor;
    for (*count = 0; **cursor >= '0' && **cursor <= '9'; ++*cursor)
        if (__builtin_mul_overflow(*count, 10, count) || __builtin_add_overflow(*count, **cursor - '0', count))
            return false;
    return *cursor != start;
}

const char *bytes_text(arena *memory, size_t bytes)
{
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    double amount = (double)bytes;
    size_t unit = 0;
    for (; amount >= 1024; unit++)
        amount /= 1024;
    return arena_format(memory, "%.*f %s", unit > 0, amount, units[unit]);
}

const char *duration_text(arena *memory, double seconds)
{
    static const char *const units[] = {"s", "ms", "us"};
    double amount = seconds;
    size_t unit = 0;
    for (; amount < 1 && unit + 1 < COUNT_OF(units); unit++)
        amount *= 1000;
    return arena_format(memory, "%.*f %s", amount < 100 ? 2 : 1, amount, units[unit]);
}

const char *count_text(arena *memory, int64_t count)
{
    return arena_format(memory, "%" PRId64, count);
}
