/* Characters of UTF-8 text. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A byte that is not part of a valid character stands for this plus its value, so that it survives a round trip. */
enum { UTF8_STRAY_BYTE = 0x110000 };

/* False for a stray byte, and for half of a UTF-16 pair. */
static inline bool is_unicode(uint32_t character)
{
    return character < UTF8_STRAY_BYTE && (character < 0xd800 || character >= 0xe000);
}

/* Reads the character at *cursor, which is before end, and steps past it. */
static inline uint32_t utf8_read(const char **cursor, const char *end)
{
    static const uint32_t smallest[] = {0, 0x80, 0x800, 0x10000};
    const uint8_t *bytes = (const uint8_t *)(*cursor)++;
    if (bytes[0] < 0x80)
        return bytes[0];
    int more = (bytes[0] >= 0xc0) + (bytes[0] >= 0xe0) + (bytes[0] >= 0xf0);
    uint32_t character = bytes[0] & (0x3fU >> more);
    int read = 0;
    while (read < more && *cursor + read < end && (bytes[read + 1] & 0xc0) == 0x80)
        character = character << 6 | (bytes[++read] & 0x3f);
    if (more == 0 || read < more || bytes[0] >= 0xf8 || character < smallest[more] || character >= UTF8_STRAY_BYTE)
        return UTF8_STRAY_BYTE + bytes[0];
    *cursor += more;
    return character;
}

/* Writes up to 4 bytes, and returns how many. */
static inline size_t utf8_write(uint32_t character, char *bytes)
{
    static const uint8_t leads[] = {0, 0xc0, 0xe0, 0xf0};
    int more = character >= UTF8_STRAY_BYTE ? 0 : (character >= 0x80) + (character >= 0x800) + (character >= 0x10000);
    for (int i = more; i > 0; i--, character >>= 6)
        bytes[i] = (char)(0x80 | (character & 0x3f));
    bytes[0] = (char)(leads[more] | (character & 0xff));
    return (size_t)more + 1;
}
