#include <locale.h>
#include <stdlib.h>
#include <string.h>

#include "graph/rewriter/pattern.h"

#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_."

typedef struct parser {
    arena *memory;
    const char *at;
} parser;

static bool take(parser *input, const char *token)
{
    input->at += strspn(input->at, " ");
    bool found = strncmp(input->at, token, strlen(token)) == 0;
    input->at += found ? strlen(token) : 0;
    return found;
}

static const char *take_name(parser *input)
{
    size_t length = strspn(input->at, NAME_CHARACTERS);
    input->at += length;
    return arena_format(input->memory, "%.*s", (int)length, input->at - length);
}

static bool parse_number(parser *input, pattern *result)
{
    locale_t plain = newlocale(LC_ALL_MASK, "C", NULL);
    if (!plain)
        return false;
    char *end;
    result->kind = PATTERN_NUMBER;
    result->number = strtod_l(input->at, &end, plain);
    freelocale(plain);
    input->at = end;
    return true;
}

static bool parse_names(parser *input, pattern *result)
{
    do {
        const op_schema *schema = find_schema(take_name(input));
        if (!schema)
            return false;
        ARENA_APPEND(input->memory, result->schemas, result->schema_count, schema);
    } while (take(input, "|"));
    return true;
}

static pattern *parse_pattern(parser *input);

static bool parse_operator(parser *input, pattern *result)
{
    result->kind = PATTERN_OPERATOR;
    if (take(input, "@"))
        result->trait = find_trait(take_name(input));
    bool known = result->trait || take(input, "*") || parse_names(input, result);
    if (!known || !take(input, "("))
        return false;
    do {
        result->open = take(input, "...");
        if (result->open)
            break;
        pattern *operand = parse_pattern(input);
        if (!operand || result->operand_count == MAX_NAMED_INPUTS)
            return false;
        ARENA_APPEND(input->memory, result->operands, result->operand_count, operand);
    } while (take(input, ","));
    return take(input, ")");
}

static pattern *parse_pattern(parser *input)
{
    pattern *result = ARENA_NEW(input->memory, pattern);
    result->shared = take(input, "&");
    result->constant = take(input, "#");
    if (*input->at == '-' || (*input->at >= '0' && *input->at <= '9'))
        return parse_number(input, result) ? result : NULL;

    char after_name = input->at[strspn(input->at, NAME_CHARACTERS)];
    if (after_name == '(' || after_name == '|' || after_name == '*' || after_name == '@')
        return parse_operator(input, result) ? result : NULL;
    result->name = take_name(input);
    if (take(input, ":")) {
        result->shared |= take(input, "&");
        return parse_operator(input, result) ? result : NULL;
    }
    bool anonymous = strcmp(result->name, "_") == 0;
    result->optional = take(input, "?") || (anonymous && !result->constant);
    if (anonymous)
        result->name = NULL;
    return anonymous || result->name[0] ? result : NULL;
}

const pattern *pattern_parse(arena *memory, const char *text)
{
    parser input = {memory, text};
    const pattern *result = parse_pattern(&input);
    return *input.at == '\0' ? result : NULL;
}
