#include "tools/common/text.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "spec/integers.h"

/* The length of the shortest encoding; 0 for surrogates and numbers past the last character. */
static size_t utf8_length(uint32_t character)
{
    if ((character >= 0xd800 && character < 0xe000) || character > 0x10ffff)
        return 0;
    return (size_t)1 + (character >= 0x80) + (character >= 0x800) + (character >= 0x10000);
}

size_t utf8_decode(const char *text, size_t size, uint32_t *character)
{
    const uint8_t *bytes = (const uint8_t *)text;
    *character = bytes[0];
    if (bytes[0] < 0x80)
        return 1;
    size_t length = (size_t)2 + (bytes[0] >= 0xe0) + (bytes[0] >= 0xf0);
    if (bytes[0] < 0xc0 || bytes[0] >= 0xf8 || length > size)
        return 0;
    *character &= 0x7fU >> length;
    for (size_t i = 1; i < length; i++) {
        if (bytes[i] >> 6 != 2)
            return 0;
        *character = *character << 6 | (bytes[i] & 0x3f);
    }
    return utf8_length(*character) == length ? length : 0;
}

size_t utf8_encode(uint32_t character, char *text)
{
    static const uint8_t lead_bits[] = {0, 0, 0xc0, 0xe0, 0xf0};
    size_t length = utf8_length(character);
    for (size_t i = length; i > 1; i--) {
        text[i - 1] = (char)(0x80 | (character & 0x3f));
        character >>= 6;
    }
    text[0] = (char)(lead_bits[length] | character);
    return length;
}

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
        uint32_t character;
        size_t length = utf8_decode(text, (size_t)(end - text), &character);
        if (length == 0 || (controls && is_control(character))) {
            result += snprintf(result, sizeof "\\xff", "\\x%02x", (uint8_t)*text++);
            continue;
        }
        result = mempcpy(result, text, length);
        text += length;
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
