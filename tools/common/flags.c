#include "tools/common/flags.h"

#include <ctype.h>
#include <getopt.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "spec/text/spelling.h"
#include "tools/common/ports.h"
#include "tools/common/text.h"

/* What getopt_long returns for an operand, and for the first flag of the tables. */
enum { OPERAND = 1, FIRST_FLAG = 256 };

clika_status read_switch(arena *memory, const char *value, void *field, clika_error *error)
{
    *(bool *)field = true;
    return CLIKA_OK;
}

clika_status read_text(arena *memory, const char *value, void *field, clika_error *error)
{
    *(const char **)field = value;
    return *value ? CLIKA_OK : error_set(error, USAGE_ERROR, "the value is empty");
}

clika_status read_repeated(arena *memory, const char *value, void *field, clika_error *error)
{
    text_list *list = field;
    ARENA_APPEND(memory, list->items, list->count, value);
    return CLIKA_OK;
}

static clika_status read_at_least(int least, const char *value, int64_t *count, clika_error *error)
{
    const char *end = value;
    if (!scan_count(&end, count) || *end || *count < least || *count > INT32_MAX)
        return error_set(error, USAGE_ERROR, "expected a whole number from %d to %d, not \"%s\"", least, INT32_MAX,
                         value);
    return CLIKA_OK;
}

clika_status read_count(arena *memory, const char *value, void *field, clika_error *error)
{
    return read_at_least(0, value, field, error);
}

clika_status read_positive(arena *memory, const char *value, void *field, clika_error *error)
{
    return read_at_least(1, value, field, error);
}

/* Returns what follows a finite number that is not negative, or NULL. */
static const char *scan_number(const char *text, double *number)
{
    char *end;
    *number = strtod(text, &end);
    return end != text && isfinite(*number) && *number >= 0 ? end : NULL;
}

clika_status read_number(arena *memory, const char *value, void *field, clika_error *error)
{
    const char *end = scan_number(value, field);
    if (!end || *end)
        return error_set(error, USAGE_ERROR, "expected a number that is 0 or more, not \"%s\"", value);
    return CLIKA_OK;
}

clika_status read_percent(arena *memory, const char *value, void *field, clika_error *error)
{
    const char *end = scan_number(value, field);
    if (!end || strcmp(end, "%") != 0)
        return error_set(error, USAGE_ERROR, "expected a percentage such as 10%%, not \"%s\"", value);
    *(double *)field /= 100;
    return CLIKA_OK;
}

/* 0 for a unit that is not known. */
static double unit_bytes(const char *unit)
{
    static const char prefixes[] = "KMGT";
    if (!*unit || strcasecmp(unit, "B") == 0)
        return 1;
    const char *prefix = strchr(prefixes, toupper((unsigned char)*unit++));
    if (!prefix || (*unit && strcasecmp(unit, "B") != 0 && strcasecmp(unit, "iB") != 0))
        return 0;
    return ldexp(1024, 10 * (int)(prefix - prefixes));
}

clika_status read_bytes(arena *memory, const char *value, void *field, clika_error *error)
{
    double amount;
    const char *unit = scan_number(value, &amount);
    double bytes = unit ? amount * unit_bytes(unit) : 0;
    if (bytes < 1 || bytes >= (double)PTRDIFF_MAX)
        return error_set(error, USAGE_ERROR, "expected a size such as 256M or 1.5G, not \"%s\"", value);
    *(size_t *)field = (size_t)bytes;
    return CLIKA_OK;
}

/* The groups' tables, flattened for getopt_long. */
typedef struct flag_index {
    struct option *options;
    flag_group *owners; /* each points at one flag */
    size_t count;
} flag_index;

static flag_index index_flags(arena *memory, const flag_group *groups, size_t group_count)
{
    flag_index all = {0};
    for (size_t i = 0; i < group_count; i++)
        for (flag_group rest = groups[i]; rest.flags->name; rest.flags++)
            ARENA_APPEND(memory, all.owners, all.count, rest);
    all.options = ARENA_ARRAY(memory, struct option, all.count + 1);
    for (size_t i = 0; i < all.count; i++) {
        const flag *known = all.owners[i].flags;
        int argument = known->placeholder ? required_argument : no_argument;
        all.options[i] = (struct option){known->name, argument, NULL, FIRST_FLAG + (int)i};
    }
    return all;
}

static clika_status refuse_argument(arena *memory, const flag_index *all, const char *argument, clika_error *error)
{
    if (optopt >= FIRST_FLAG) {
        const struct option *known = &all->options[optopt - FIRST_FLAG];
        return error_set(error, USAGE_ERROR, "--%s %s value", known->name, known->has_arg ? "needs a" : "takes no");
    }
    const char *name = copy_text(memory, argument, strcspn(argument, "="));
    nearest_name search = {.wanted = name + strspn(name, "-")};
    for (size_t i = 0; i < all->count; i++)
        nearest_name_offer(&search, all->options[i].name);
    return error_set(error, USAGE_ERROR, "unknown flag %s; did you mean --%s?", name, search.found);
}

static clika_status read_flag(arena *memory, const flag_group *owner, const char *value, clika_error *error)
{
    const flag *known = owner->flags;
    clika_status status = known->read(memory, value, (char *)owner->settings + known->offset, error);
    return status == CLIKA_OK ? status : error_prefix(error, status, "--%s", known->name);
}

clika_status parse_flags(arena *memory, const flag_group *groups, size_t group_count, int argc, char **argv,
                         text_list *operands, clika_error *error)
{
    flag_index all = index_flags(memory, groups, group_count);
    opterr = 0;
    for (;;) {
        const char *argument = argv[optind];
        int found = getopt_long(argc, argv, "-", all.options, NULL);
        if (found == -1)
            break;
        if (found == OPERAND)
            TRY(read_repeated(memory, optarg, operands, error));
        else if (found >= FIRST_FLAG)
            TRY(read_flag(memory, &all.owners[found - FIRST_FLAG], optarg, error));
        else
            return refuse_argument(memory, &all, argument, error);
    }
    while (optind < argc)
        TRY(read_repeated(memory, argv[optind++], operands, error));
    return CLIKA_OK;
}

void print_flags(arena *memory, const flag_group *groups, size_t group_count)
{
    for (size_t i = 0; i < group_count; i++) {
        printf("\n%s:\n", groups[i].title);
        for (const flag *known = groups[i].flags; known->name; known++) {
            const char *value = known->placeholder ? known->placeholder : "";
            printf("  --%-25s %s\n", arena_format(memory, "%s %s", known->name, value), known->help);
        }
    }
}
