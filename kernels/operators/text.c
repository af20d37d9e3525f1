#include "spec/operators/text.h"

#include <locale.h>
#include <string.h>
#include <wctype.h>

#include "kernels/kernel.h"
#include "spec/text/utf8.h"
#include "spec/types/coordinates.h"

/* A host may give an empty string no bytes to point at. */
static clika_string string_at(const tensor *strings, int64_t index)
{
    clika_string found = ((const clika_string *)strings->data)[index];
    return found.size ? found : (clika_string){"", 0};
}

/* ---- RegexFullMatch and StringConcat ---- */

static scratch_need regex_scratch(const kernel_site *site)
{
    return (scratch_need){extent_of((int64_t)regex_scratch_bytes(((const regex_attrs *)site->attrs)->pattern))};
}

static clika_status regex_run(kernel_call *call)
{
    const regex *pattern = ((const regex_attrs *)call->attrs)->pattern;
    bool *matches = call->outputs[0]->data;
    for (int64_t i = 0; i < tensor_count(call->inputs[0]); i++)
        matches[i] = regex_matches(pattern, string_at(call->inputs[0], i), call->scratch);
    return CLIKA_OK;
}

static clika_string broadcast_string(const tensor *strings, const clika_coordinates *position)
{
    return string_at(strings, coordinates_broadcast_index(position, strings->rank, strings->shape));
}

static clika_status concat_run(kernel_call *call)
{
    const tensor *y = call->outputs[0];
    clika_string *joined = y->data;
    clika_coordinates position = {.size = y->rank};
    do {
        clika_string a = broadcast_string(call->inputs[0], &position);
        clika_string b = broadcast_string(call->inputs[1], &position);
        char *bytes = arena_alloc(call->heap, a.size + b.size, 1);
        memcpy(bytes, a.data, a.size);
        memcpy(bytes + a.size, b.data, b.size);
        *joined++ = (clika_string){bytes, a.size + b.size};
    } while (coordinates_next(&position, y->shape));
    return CLIKA_OK;
}

/* ---- StringSplit ---- */

static bool is_space(char byte)
{
    return byte == ' ' || (byte >= '\t' && byte <= '\r');
}

static const char *skip_while(const char *at, const char *end, bool spaces)
{
    while (at < end && is_space(*at) == spaces)
        at++;
    return at;
}

/* Returns how many parts there are, and writes them unless parts is NULL. */
static int64_t split_string(const string_split_attrs *attrs, clika_string whole, clika_string *parts)
{
    size_t gap = strlen(attrs->delimiter);
    const char *end = whole.data + whole.size;
    const char *at = gap ? whole.data : skip_while(whole.data, end, true);
    while (!gap && end > at && is_space(end[-1]))
        end--;
    int64_t count = 0;
    for (bool more = gap || at < end; more; count++) {
        const char *cut = gap ? memmem(at, (size_t)(end - at), attrs->delimiter, gap) : skip_while(at, end, false);
        more = cut && cut < end && count < attrs->max_splits;
        if (parts)
            parts[count] = (clika_string){at, (size_t)((more ? cut : end) - at)};
        if (more)
            at = gap ? cut + gap : skip_while(cut, end, true);
    }
    return count;
}

static clika_status split_run(kernel_call *call)
{
    const tensor *x = call->inputs[0];
    tensor *y = call->outputs[0];
    int64_t *counts = call->outputs[1]->data;
    int64_t width = 0;
    for (int64_t i = 0; i < tensor_count(x); i++) {
        counts[i] = split_string(call->attrs, string_at(x, i), NULL);
        width = max_i64(width, counts[i]);
    }
    y->shape[x->rank] = width;
    memset(y->data, 0, tensor_bytes(y));
    for (int64_t i = 0; i < tensor_count(x); i++)
        split_string(call->attrs, string_at(x, i), (clika_string *)y->data + i * width);
    return CLIKA_OK;
}

/* ---- StringNormalizer ---- */

static uint32_t change_case(uint32_t character, case_change change, locale_t unicode)
{
    if (change == CASE_KEEP || character >= UTF8_STRAY_BYTE)
        return character;
    return change == CASE_LOWER ? towlower_l(character, unicode) : towupper_l(character, unicode);
}

static bool is_stop_word(const string_normalizer_attrs *attrs, clika_string word, locale_t unicode)
{
    case_change folding = attrs->case_sensitive ? CASE_KEEP : CASE_LOWER;
    for (int64_t i = 0; attrs->stop_words && i < tensor_count(attrs->stop_words); i++) {
        clika_string stop = string_at(attrs->stop_words, i);
        const char *a = word.data;
        const char *b = stop.data;
        bool same = true;
        while (same && a < word.data + word.size && b < stop.data + stop.size)
            same = change_case(utf8_read(&a, word.data + word.size), folding, unicode) ==
                   change_case(utf8_read(&b, stop.data + stop.size), folding, unicode);
        if (same && a == word.data + word.size && b == stop.data + stop.size)
            return true;
    }
    return false;
}

static clika_status normalizer_run(kernel_call *call)
{
    const string_normalizer_attrs *attrs = call->attrs;
    const tensor *x = call->inputs[0];
    size_t total = 0;
    for (int64_t i = 0; i < tensor_count(x); i++)
        total += string_at(x, i).size;
    /* No change of case doubles a character's bytes. This comes first, as a failure would leak the locale. */
    char *bytes = arena_alloc(call->heap, total, 2);
    locale_t unicode = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL);
    if (!unicode)
        return error_set(call->error, CLIKA_UNSUPPORTED, "it needs the locale C.UTF-8");

    clika_string *kept = call->outputs[0]->data;
    int64_t count = 0;
    kept[0] = (clika_string){"", 0};
    for (int64_t i = 0; i < tensor_count(x); i++) {
        clika_string word = string_at(x, i);
        if (is_stop_word(attrs, word, unicode))
            continue;
        const char *start = bytes;
        for (const char *at = word.data; at < word.data + word.size;)
            bytes += utf8_write(change_case(utf8_read(&at, word.data + word.size), attrs->change, unicode), bytes);
        kept[count++] = (clika_string){start, (size_t)(bytes - start)};
    }
    freelocale(unicode);
    call->outputs[0]->shape[x->rank - 1] = max_i64(count, 1);
    return CLIKA_OK;
}

/* ---- TfIdfVectorizer ---- */

/* Counts the grams that start at one token and take every step-th after it, up to end. */
static void count_grams(const kernel_call *call, int64_t at, int64_t step, int64_t end, float *counts)
{
    const tf_idf_attrs *attrs = call->attrs;
    const gram *seen = attrs->root;
    for (int64_t length = 1; length <= attrs->max_length && at < end; length++, at += step) {
        int64_t number;
        clika_string key = token_key(call->inputs[0], at, &number);
        seen = map_find(&seen->longer, key.data, key.size);
        if (!seen)
            return;
        /* Skipping makes no new gram of one token. */
        if (seen->column < 0 || length < attrs->min_length || (length == 1 && step > 1))
            continue;
        if (attrs->mode == WEIGHTING_IDF)
            counts[seen->column] = seen->weight;
        else
            counts[seen->column] += attrs->mode == WEIGHTING_TF ? 1 : seen->weight;
    }
}

static clika_status tf_idf_run(kernel_call *call)
{
    const tf_idf_attrs *attrs = call->attrs;
    const tensor *x = call->inputs[0];
    float *counts = memset(call->outputs[0]->data, 0, tensor_bytes(call->outputs[0]));
    int64_t length = x->shape[x->rank - 1];
    for (int64_t at = 0; at < tensor_count(x); at++) {
        int64_t row = at / length;
        for (int64_t step = 1; step <= min_i64(attrs->max_skip + 1, length); step++)
            count_grams(call, at, step, (row + 1) * length, counts + row * attrs->columns);
    }
    return CLIKA_OK;
}

const op_kernel text_kernels[] = {
    {"RegexFullMatch", regex_run, regex_scratch},
    {"StringConcat", concat_run},
    {"StringNormalizer", normalizer_run},
    {"StringSplit", split_run},
    {"TfIdfVectorizer", tf_idf_run},
    {0},
};
