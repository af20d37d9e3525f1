/* Prints the table that ends docs/operators.md, from the registry of schemas. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "spec/base/integers.h"
#include "spec/schema.h"

typedef struct type_group {
    const char *name;
    dtype_set types;
} type_group;

/* Larger groups come before their parts. */
static const type_group groups[] = {
    {"all", TYPES_ALL},       {"numbers", TYPES_NUMBER}, {"floats", TYPES_FLOAT},  {"integers", TYPES_INTEGER},
    {"signed", TYPES_SIGNED}, {"float8", TYPES_FLOAT8},  {"packed", TYPES_PACKED},
};

static void print_types(dtype_set types)
{
    for (size_t i = 0; i < COUNT_OF(groups); i++) {
        if ((types & groups[i].types) == groups[i].types) {
            printf(" %s", groups[i].name);
            types &= ~groups[i].types;
        }
    }
    for (clika_dtype dtype = 0; dtype < 32; dtype++) {
        if (dtype_in(dtype, types))
            printf(" %s", clika_dtype_name(dtype));
    }
}

static void print_row(const op_schema *schema)
{
    const dtype_set variables[] = {schema->t, schema->u, schema->v};
    const char *separator = "";
    printf("| %s | `%s` |", schema->name, schema->signature);
    for (int i = 0; i < (int)COUNT_OF(variables); i++) {
        if (!strchr(schema->signature, 'T' + i))
            continue;
        printf("%s %c:", separator, 'T' + i);
        print_types(variables[i] ? variables[i] : TYPES_ALL);
        separator = ";";
    }
    puts(" |");
}

static int by_name(const void *left, const void *right)
{
    return strcmp(((const op_schema *)left)->name, ((const op_schema *)right)->name);
}

int main(void)
{
    /* The importer reads Constant itself, so it has no schema. */
    const op_schema constant = {"Constant", "-> T"};
    size_t count = 0;
    while (schema_at(count))
        count++;
    op_schema *sorted = calloc(count + 1, sizeof *sorted);
    if (!sorted)
        return EXIT_FAILURE;
    for (size_t i = 0; i <= count; i++)
        sorted[i] = i < count ? *schema_at(i) : constant;
    qsort(sorted, count + 1, sizeof *sorted, by_name);

    puts("| Operator | Signature | Types |\n|---|---|---|");
    for (size_t i = 0; i <= count; i++) {
        if (strncmp(sorted[i].name, "clika.", strlen("clika.")) != 0)
            print_row(&sorted[i]);
    }
    free(sorted);
    return EXIT_SUCCESS;
}
