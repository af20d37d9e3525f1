#include "support.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <utf8proc.h>

void fail(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vfprintf(stderr, format, arguments);
    va_end(arguments);
    fputc('\n', stderr);
    fflush(stdout);
    _Exit(1);
}

void *allocate(size_t count, size_t size)
{
    void *memory = calloc(count ? count : 1, size);
    if (!memory)
        fail("out of memory");
    return memory;
}

static char *read_whole(const char *path, size_t *size)
{
    FILE *file = strcmp(path, "-") == 0 ? stdin : fopen(path, "rb");
    if (!file)
        fail("%s: %s", path, strerror(errno));
    char *contents = NULL;
    *size = 0;
    for (size_t room = BUFSIZ; !contents || !feof(file); room *= 2) {
        char *larger = realloc(contents, room + 1);
        if (!larger)
            fail("out of memory");
        contents = larger;
        *size += fread(contents + *size, 1, room - *size, file);
        if (ferror(file))
            fail("%s: %s", path, strerror(errno));
    }
    fclose(file);
    contents[*size] = '\0';
    return contents;
}

/* Returns the length of the line at the start of text. */
static size_t check_line(const char *text, size_t size, const char *path, size_t number)
{
    size_t length = 0;
    while (length < size && text[length] != '\n' && text[length] != '\r') {
        utf8proc_int32_t character = 0;
        utf8proc_ssize_t step =
            utf8proc_iterate((const utf8proc_uint8_t *)text + length, (utf8proc_ssize_t)(size - length), &character);
        if (step < 0 || character == 0)
            fail("%s: line %zu is not UTF-8 text: save the file as UTF-8", path, number);
        length += (size_t)step;
    }
    return length;
}

lines read_lines(const char *path)
{
    size_t size = 0;
    lines text = {.contents = read_whole(path, &size)};
    size_t most = 1;
    for (size_t i = 0; i < size; i++)
        most += text.contents[i] == '\n' || text.contents[i] == '\r';
    text.at = allocate(most, sizeof *text.at);

    size_t start = strncmp(text.contents, "\xEF\xBB\xBF", 3) == 0 ? 3 : 0;
    while (start < size) {
        char *line = text.contents + start;
        size_t length = check_line(line, size - start, path, text.count + 1);
        start += length + (strncmp(line + length, "\r\n", 2) == 0 ? 2 : 1);
        line[length] = '\0';
        text.at[text.count++] = line;
    }
    return text;
}

void free_lines(lines *text)
{
    free(text->at);
    free(text->contents);
}
