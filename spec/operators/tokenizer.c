#include "spec/operators/tokenizer.h"

#include <string.h>

#include "spec/base/integers.h"

/* The kernel recurses once for each. */
enum { MAX_SEPARATORS = 256 };

static void read_patterns(attribute_reader *reader, const tensor *patterns, tokenizer_attrs *tokenizer)
{
    const clika_string *texts = patterns->data;
    tokenizer->pattern_count = tensor_count(patterns);
    tokenizer->patterns = ARENA_ARRAY(reader->memory, const regex *, (size_t)tokenizer->pattern_count);
    for (int64_t i = 0; i < tokenizer->pattern_count; i++) {
        clika_error error;
        clika_status status = regex_compile(reader->memory, texts[i].data, &tokenizer->patterns[i], &error);
        if (status != CLIKA_OK)
            reject_attributes(reader, status, "%s", error.message);
    }
    if (tokenizer->pattern_count == 1 && strcmp(texts[0].data, tokenizer->rule == TOKENS_MATCH ? "." : "") == 0)
        tokenizer->rule = TOKENS_ARE_CHARACTERS;
}

static void tokenizer_read(attribute_reader *reader, void *attrs)
{
    tokenizer_attrs *tokenizer = attrs;
    const char *padding = read_string(reader, "pad_value", "");
    tokenizer->padding = (clika_string){padding, strlen(padding)};
    tokenizer->marks_ends = read_flag(reader, "mark", false);
    tokenizer->least_characters = read_int_within(reader, "mincharnum", 1, 1, INT32_MAX);
    const attribute *separators = find_attribute(reader, "separators", ATTRIBUTE_STRINGS);
    const attribute *expression = find_attribute(reader, "tokenexp", ATTRIBUTE_STRING);
    tokenizer->rule = separators ? TOKENS_LIE_BETWEEN : TOKENS_MATCH;
    if (!separators == !expression)
        reject_attributes(reader, CLIKA_INVALID_MODEL, "it needs either \"separators\" or \"tokenexp\"");
    else if (separators && tensor_count(&separators->value) > MAX_SEPARATORS)
        reject_attributes(reader, CLIKA_UNSUPPORTED, "it has more than %d separators", MAX_SEPARATORS);
    else
        read_patterns(reader, separators ? &separators->value : &expression->value, tokenizer);
}

static clika_status tokenizer_shape(shape_context *cx)
{
    TRY(require_rank(cx, 0, 1, 2));
    tensor_type result = *input_type(cx, 0);
    const clika_string *strings = input_data(cx, 0);
    int64_t most_tokens = strings ? 0 : MAX_TENSOR_BYTES;
    for (int64_t i = 0; strings && i < type_count(&result).constant; i++)
        most_tokens = max_i64(most_tokens, (int64_t)strings[i].size + 2);
    result.shape[result.rank] = extent_at_most(cx, extent_of(most_tokens));
    return set_output(cx, 0, result.rank + 1, result.shape);
}

const op_schema tokenizer_schemas[] = {
    {"com.microsoft.Tokenizer", "string -> string", ATTRS(tokenizer_attrs, tokenizer_read), .shape = tokenizer_shape},
    {0},
};
