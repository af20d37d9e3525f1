#include "tests/support/scanner.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

void fail_expecting(const scanner *in, const char *what)
{
    fail_test("test text: expected %s at \"%.60s\"", what, in->at);
}

char peek_char(scanner *in)
{
    while (isspace((unsigned char)*in->at) || *in->at == '#')
        in->at += *in->at == '#' ? strcspn(in->at, "\n") : 1;
    return *in->at;
}

bool accept_mark(scanner *in, const char *mark)
{
    peek_char(in);
    if (strncmp(in->at, mark, strlen(mark)) != 0)
        return false;
    in->at += strlen(mark);
    return true;
}

void expect_mark(scanner *in, const char *mark)
{
    if (!accept_mark(in, mark))
        fail_expecting(in, mark);
}

bool list_continues(scanner *in, const char *close, size_t items_read)
{
    if (accept_mark(in, close))
        return false;
    if (items_read && !accept_mark(in, ","))
        fail_expecting(in, text("a comma or %s", close));
    return !accept_mark(in, close);
}

static size_t word_length(scanner *in)
{
    peek_char(in);
    size_t length = 0;
    while (isalnum((unsigned char)in->at[length]) || in->at[length] == '_' || in->at[length] == '.')
        length++;
    return length;
}

bool accept_word(scanner *in, const char *word)
{
    return word_length(in) == strlen(word) && accept_mark(in, word);
}

clika_string scan_string(scanner *in)
{
    expect_mark(in, "\"");
    char *characters = NULL;
    size_t size = 0;
    for (; *in->at != '"'; in->at++) {
        if (in->at[0] == '\\' && (in->at[1] == '"' || in->at[1] == '\\'))
            in->at++;
        if (!*in->at)
            fail_expecting(in, "a closing quote");
        ARENA_APPEND(test_memory(), characters, size, *in->at);
    }
    in->at++;
    return (clika_string){text("%.*s", (int)size, size ? characters : ""), size};
}

char *scan_name(scanner *in)
{
    if (peek_char(in) == '"')
        return (char *)scan_string(in).data;
    size_t length = word_length(in);
    if (!length)
        fail_expecting(in, "a name");
    char *name = memcpy(arena_alloc(test_memory(), length + 1, 1), in->at, length);
    in->at += length;
    return name;
}

bool at_number(scanner *in)
{
    char first = peek_char(in);
    scanner ahead = *in;
    return isdigit((unsigned char)first) || first == '-' || first == '+' || first == '.' ||
           accept_word(&ahead, "inf") || accept_word(&ahead, "nan");
}

scanned_number scan_number(scanner *in)
{
    if (accept_word(in, "true"))
        return (scanned_number){.integer = 1, .real = 1};
    if (accept_word(in, "false"))
        return (scanned_number){0};

    char *real_end;
    char *integer_end;
    scanned_number number = {.real = strtod(in->at, &real_end)};
    if (real_end == in->at)
        fail_expecting(in, "a number");
    /* strtoull wraps a negative number, so it reads all of i64 and all of u64. */
    number.integer = (int64_t)strtoull(in->at, &integer_end, strncmp(in->at, "0x", 2) == 0 ? 16 : 10);
    number.is_float = integer_end != real_end;
    if (number.is_float)
        number.integer = element_as_integer(CLIKA_F64, &number.real, 0);
    in->at = real_end;
    return number;
}

int64_t scan_integer(scanner *in)
{
    scanner start = *in;
    scanned_number number = scan_number(in);
    if (number.is_float)
        fail_expecting(&start, "an integer");
    return number.integer;
}

clika_dtype accept_dtype(scanner *in)
{
    size_t length = word_length(in);
    clika_dtype dtype = dtype_from_name(in->at, length);
    if (dtype)
        in->at += length;
    return dtype;
}
