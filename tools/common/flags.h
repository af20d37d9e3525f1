/* Command lines, described by tables. The arena is guarded. */
#pragma once

#include "spec/base/arena.h"

/* Stores a flag's value, which is NULL for a switch, in field. */
typedef clika_status flag_reader(arena *memory, const char *value, void *field, clika_error *error);

typedef struct flag {
    const char *name;        /* NULL ends a table */
    const char *placeholder; /* NULL for a switch */
    flag_reader *read;
    size_t offset; /* of its field in the group's settings */
    const char *help;
} flag;

typedef struct flag_group {
    const char *title;
    const flag *flags;
    void *settings;
} flag_group;

typedef struct text_list {
    const char **items;
    size_t count;
} text_list;

flag_reader read_switch;   /* bool */
flag_reader read_text;     /* const char * */
flag_reader read_repeated; /* text_list */
flag_reader read_count;    /* int64_t, 0 to INT32_MAX */
flag_reader read_positive; /* int64_t, 1 to INT32_MAX */
flag_reader read_number;   /* double, 0 or more */
flag_reader read_percent;  /* double: "10%" gives 0.1 */
flag_reader read_bytes;    /* size_t: "256M" */

/* Collects whatever is not a flag in operands. */
clika_status parse_flags(arena *memory, const flag_group *groups, size_t group_count, int argc, char **argv,
                         text_list *operands, clika_error *error);
void print_flags(arena *memory, const flag_group *groups, size_t group_count);
