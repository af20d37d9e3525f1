#include "spec/operators/tokenizer.h"

#include "kernels/kernel.h"
#include "spec/text/utf8.h"

typedef struct token_list {
    const tokenizer_attrs *attrs;
    void *scratch;
    clika_string *tokens; /* NULL while they are only counted */
    int64_t count;
} token_list;

static scratch_need tokenizer_scratch(const kernel_site *site)
{
    const tokenizer_attrs *attrs = site->attrs;
    int64_t bytes = 0;
    for (int64_t i = 0; i < attrs->pattern_count; i++)
        bytes = max_i64(bytes, (int64_t)regex_scratch_bytes(attrs->patterns[i]));
    return (scratch_need){extent_of(bytes)};
}

/* at lies within the text. */
static size_t next_character(clika_string text, size_t at)
{
    const char *cursor = text.data + at;
    utf8_read(&cursor, text.data + text.size);
    return (size_t)(cursor - text.data);
}

static clika_string part_of(clika_string text, size_t begin, size_t end)
{
    return (clika_string){text.data + begin, end - begin};
}

/* False when it is too short to be one. */
static bool add_token(token_list *list, clika_string token)
{
    int64_t characters = 0;
    for (size_t at = 0; at < token.size && characters < list->attrs->least_characters; at = next_character(token, at))
        characters++;
    if (characters < list->attrs->least_characters)
        return false;
    if (list->tokens)
        list->tokens[list->count] = token;
    list->count++;
    return true;
}

static void add_matches(token_list *list, clika_string text)
{
    for (size_t at = 0; at < text.size;) {
        size_t end;
        bool found = regex_longest_match(list->attrs->patterns[0], text, at, list->scratch, &end);
        at = found && add_token(list, part_of(text, at, end)) ? end : next_character(text, at);
    }
}

static void add_parts(token_list *list, clika_string text, int64_t separator)
{
    if (separator == list->attrs->pattern_count) {
        add_token(list, text);
        return;
    }
    size_t begin = 0;
    for (size_t at = 0; at < text.size;) {
        size_t end;
        if (!regex_longest_match(list->attrs->patterns[separator], text, at, list->scratch, &end)) {
            at = next_character(text, at);
            continue;
        }
        add_parts(list, part_of(text, begin, at), separator + 1);
        /* In ONNX Runtime, an empty match takes a character with it. */
        begin = at = end > at ? end : next_character(text, at);
    }
    add_parts(list, part_of(text, begin, text.size), separator + 1);
}

/* Returns how many tokens there are, and writes them unless tokens is NULL. */
static int64_t tokenize(const kernel_call *call, int64_t index, clika_string *tokens)
{
    token_list list = {call->attrs, call->scratch, tokens};
    clika_string text = ((const clika_string *)call->inputs[0]->data)[index];
    if (text.size == 0)
        return 0;
    if (list.attrs->rule == TOKENS_MATCH)
        add_matches(&list, text);
    if (list.attrs->rule == TOKENS_LIE_BETWEEN)
        add_parts(&list, text, 0);
    for (size_t at = 0; list.attrs->rule == TOKENS_ARE_CHARACTERS && at < text.size; at = next_character(text, at))
        add_token(&list, part_of(text, at, next_character(text, at)));
    return list.count;
}

static void write_row(const kernel_call *call, int64_t index, clika_string *row, int64_t width)
{
    const tokenizer_attrs *attrs = call->attrs;
    int64_t count = 0;
    if (attrs->marks_ends)
        row[count++] = (clika_string){"\x02", 1};
    count += tokenize(call, index, row + count);
    if (attrs->marks_ends)
        row[count++] = (clika_string){"\x03", 1};
    while (count < width)
        row[count++] = attrs->padding;
}

static clika_status tokenizer_run(kernel_call *call)
{
    const tokenizer_attrs *attrs = call->attrs;
    int64_t count = tensor_count(call->inputs[0]);
    int64_t width = 0;
    for (int64_t i = 0; i < count; i++)
        width = max_i64(width, tokenize(call, i, NULL));
    /* With no token at all, there are no marks either. */
    if (width && attrs->marks_ends)
        width += 2;
    tensor *y = call->outputs[0];
    y->shape[y->rank - 1] = width;
    for (int64_t i = 0; width && i < count; i++)
        write_row(call, i, element_at(y, i * width), width);
    return CLIKA_OK;
}

const op_kernel tokenizer_kernels[] = {
    {"com.microsoft.Tokenizer", tokenizer_run, tokenizer_scratch},
    {0},
};
