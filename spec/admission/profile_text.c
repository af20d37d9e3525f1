#include "spec/admission/profile_text.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "spec/base/integers.h"

static const char plain_characters[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_./:-";

typedef struct writer {
    arena *memory;
    char *text;
    size_t size;
} writer;

static void put_character(writer *out, char character)
{
    ARENA_APPEND(out->memory, out->text, out->size, character);
}

static void put_text(writer *out, const char *text)
{
    while (*text)
        put_character(out, *text++);
}

static void put_number(writer *out, const char *before, int64_t number)
{
    char digits[24];
    snprintf(digits, sizeof digits, "%" PRId64, number);
    put_text(out, before);
    put_text(out, digits);
}

/* The shell takes the outer quotes, and the tool the inner ones. */
static void put_flag_name(writer *out, const char *name)
{
    bool plain = name[strspn(name, plain_characters)] == '\0';
    put_text(out, plain ? "" : "'\"");
    for (; *name; name++) {
        if (*name == '\'')
            put_text(out, "'\\''");
        else
            put_character(out, *name);
    }
    put_text(out, plain ? ":" : "\"':");
}

const char *profile_as_flags(arena *memory, const clika_specs *specs)
{
    static const char *const flags[] = {"--minShapes=", " --optShapes=", " --maxShapes="};
    writer out = {memory};
    for (size_t corner = 0; corner < COUNT_OF(flags); corner++) {
        const clika_entry *entry;
        for (size_t i = 0; (entry = clika_specs_entry(specs, 0, i)); i++) {
            put_text(&out, i ? "," : flags[corner]);
            put_flag_name(&out, entry->input);
            put_text(&out, entry->rank ? "" : "scalar");
            for (int32_t axis = 0; axis < entry->rank; axis++) {
                const int64_t corners[] = {entry->axes[axis].min, entry->axes[axis].opt, entry->axes[axis].max};
                put_number(&out, axis ? "x" : "", corners[corner]);
            }
        }
    }
    put_character(&out, '\0');
    return out.text;
}

static void put_c_string(writer *out, const char *text)
{
    put_character(out, '"');
    for (const unsigned char *at = (const unsigned char *)text; *at; at++) {
        char escape[8];
        snprintf(escape, sizeof escape, "\\%03o", *at);
        /* A question mark could start a trigraph. */
        if (*at < ' ' || *at > '~' || strchr("\"\\?", *at))
            put_text(out, escape);
        else
            put_character(out, (char)*at);
    }
    put_character(out, '"');
}

const char *profile_as_code(arena *memory, const clika_specs *specs)
{
    writer out = {memory};
    const clika_entry *entry;
    for (size_t i = 0; (entry = clika_specs_entry(specs, 0, i)); i++) {
        put_text(&out, "clika_specs_add(specs, ");
        put_c_string(&out, entry->input);
        put_number(&out, ", ", entry->rank);
        for (int32_t axis = 0; axis < entry->rank; axis++) {
            put_number(&out, axis ? "}, {" : ", (clika_range[]){{", entry->axes[axis].min);
            put_number(&out, ", ", entry->axes[axis].opt);
            put_number(&out, ", ", entry->axes[axis].max);
        }
        put_text(&out, entry->rank ? "}});\n" : ", NULL);\n");
    }
    put_character(&out, '\0');
    return out.text;
}
