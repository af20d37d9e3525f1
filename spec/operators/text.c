#include "spec/operators/text.h"

#include <strings.h>

#include "spec/base/integers.h"
#include "spec/operators/elementwise.h"

/* ---- RegexFullMatch, StringSplit and StringNormalizer ---- */

static void regex_read(attribute_reader *reader, void *attrs)
{
    clika_error error;
    clika_status status =
        regex_compile(reader->memory, read_string(reader, "pattern", ""), &((regex_attrs *)attrs)->pattern, &error);
    if (status != CLIKA_OK)
        reject_attributes(reader, status, "%s", error.message);
}

static void split_read(attribute_reader *reader, void *attrs)
{
    int64_t max_splits = read_int(reader, "maxsplit", -1);
    *(string_split_attrs *)attrs =
        (string_split_attrs){read_string(reader, "delimiter", ""), max_splits < 0 ? INT64_MAX : max_splits};
}

static clika_status split_shape(shape_context *cx)
{
    const tensor_type *x = input_type(cx, 0);
    const clika_string *strings = input_data(cx, 0);
    int64_t most_parts = strings ? 0 : MAX_TENSOR_BYTES;
    for (int64_t i = 0; strings && i < type_count(x).constant; i++)
        most_parts = max_i64(most_parts, (int64_t)strings[i].size + 1);
    extent shape[CLIKA_MAX_RANK + 1];
    for (int32_t axis = 0; axis <= x->rank; axis++)
        shape[axis] = axis < x->rank ? x->shape[axis] : extent_at_most(cx, extent_of(most_parts));
    TRY(set_output(cx, 0, x->rank + 1, shape));
    return output_like_input(cx, 1, 0);
}

/* The languages whose upper and lower case are not those of all others: Turkish, Azerbaijani and Lithuanian. */
static bool has_own_cases(const char *locale)
{
    static const char *const languages[] = {"tr", "az", "lt"};
    for (size_t i = 0; i < COUNT_OF(languages); i++) {
        if (strncasecmp(locale, languages[i], 2) == 0)
            return true;
    }
    return false;
}

static void normalizer_read(attribute_reader *reader, void *attrs)
{
    static const char *const changes[] = {"NONE", "LOWER", "UPPER", NULL};
    string_normalizer_attrs *normalizer = attrs;
    const attribute *stop_words = find_attribute(reader, "stopwords", ATTRIBUTE_STRINGS);
    normalizer->stop_words = stop_words ? &stop_words->value : NULL;
    normalizer->change = (case_change)read_choice(reader, "case_change_action", changes);
    normalizer->case_sensitive = read_flag(reader, "is_case_sensitive", false);
    const char *locale = read_string(reader, "locale", "");
    bool maps_case = normalizer->change != CASE_KEEP || (stop_words && !normalizer->case_sensitive);
    if (maps_case && has_own_cases(locale))
        reject_value(reader, "attribute \"locale\" cannot be \"%s\"", locale);
}

static clika_status normalizer_shape(shape_context *cx)
{
    tensor_type result = *input_type(cx, 0);
    TRY(require_rank(cx, 0, 1, 2));
    if (result.rank == 2)
        TRY(require(cx, extent_equal(result.shape[0], extent_of(1)), "it takes one row, not {}", result.shape[0],
                    result.shape[0]));
    result.shape[result.rank - 1] = extent_at_most(cx, extent_max(result.shape[result.rank - 1], extent_of(1)));
    return set_output(cx, 0, result.rank, result.shape);
}

/* ---- TfIdfVectorizer ---- */

clika_string token_key(const tensor *tokens, int64_t index, int64_t *number)
{
    if (tokens->dtype != CLIKA_STRING) {
        *number = tensor_integer(tokens, index);
        return (clika_string){(const char *)number, sizeof *number};
    }
    clika_string token = ((const clika_string *)tokens->data)[index];
    return token.size ? token : (clika_string){"", 0};
}

static gram *create_gram(arena *memory)
{
    return arena_copy(memory, &(gram){{memory}, -1}, 1, sizeof(gram));
}

static gram *add_gram(arena *memory, gram *root, const tensor *pool, int64_t first, int64_t length)
{
    for (int64_t i = first; i < first + length; i++) {
        int64_t number;
        clika_string key = token_key(pool, i, &number);
        void **longer = map_slot(&root->longer, key.data, key.size);
        if (!*longer)
            *longer = create_gram(memory);
        root = *longer;
    }
    return root;
}

/* starts[n - 1] is where the grams of n tokens begin in the pool. False if the lists do not fit together. */
static bool add_grams(attribute_reader *reader, tf_idf_attrs *attrs, const tensor *pool, const tensor *starts,
                      const tensor *columns, const attribute *weights)
{
    int64_t index = 0;
    for (int64_t length = 1; length <= tensor_count(starts); length++) {
        int64_t first = tensor_integer(starts, length - 1);
        int64_t end = length < tensor_count(starts) ? tensor_integer(starts, length) : tensor_count(pool);
        if (first < 0 || first > end || end > tensor_count(pool))
            return false;
        for (; first + length <= end; first += length, index++) {
            int64_t column = index < tensor_count(columns) ? tensor_integer(columns, index) : -1;
            if (column < 0)
                return false;
            gram *added = add_gram(reader->memory, attrs->root, pool, first, length);
            added->column = column;
            /* The spec's reference and ONNX Runtime both take the weights in the output's order. */
            added->weight =
                weights && column < tensor_count(&weights->value) ? (float)tensor_number(&weights->value, column) : 1;
        }
    }
    for (int64_t i = 0; i < tensor_count(columns); i++)
        attrs->columns = max_i64(attrs->columns, saturating_add(tensor_integer(columns, i), 1));
    return true;
}

static void tf_idf_read(attribute_reader *reader, void *attrs)
{
    static const char *const modes[] = {"TF", "IDF", "TFIDF", NULL};
    tf_idf_attrs *counting = attrs;
    counting->root = create_gram(reader->memory);
    counting->min_length = read_int_within(reader, "min_gram_length", 1, 1, INT32_MAX);
    counting->max_length = read_int_within(reader, "max_gram_length", 1, 1, INT32_MAX);
    counting->max_skip = read_int_within(reader, "max_skip_count", 0, 0, INT32_MAX);
    counting->mode = (weighting)read_choice(reader, "mode", modes);
    const attribute *pool = find_attribute(reader, "pool_strings", ATTRIBUTE_STRINGS);
    counting->of_strings = pool != NULL;
    const attribute *numbers = find_attribute(reader, "pool_int64s", ATTRIBUTE_INTS);
    if (!pool)
        pool = numbers;
    const attribute *starts = find_attribute(reader, "ngram_counts", ATTRIBUTE_INTS);
    const attribute *columns = find_attribute(reader, "ngram_indexes", ATTRIBUTE_INTS);
    const attribute *weights = find_attribute(reader, "weights", ATTRIBUTE_FLOATS);
    if (!pool || !starts || !columns ||
        !add_grams(reader, counting, &pool->value, &starts->value, &columns->value, weights))
        reject_attributes(reader, CLIKA_INVALID_MODEL, "its pool, ngram_counts and ngram_indexes do not fit together");
}

static clika_dtype tf_idf_dtype(const void *attrs, const clika_dtype *inputs, int32_t output)
{
    (void)output;
    return ((const tf_idf_attrs *)attrs)->of_strings == (inputs[0] == CLIKA_STRING) ? CLIKA_F32 : 0;
}

static clika_status tf_idf_shape(shape_context *cx)
{
    tensor_type result = *input_type(cx, 0);
    TRY(require_rank(cx, 0, 1, 2));
    result.shape[result.rank - 1] = extent_of(((const tf_idf_attrs *)cx->attrs)->columns);
    return set_output(cx, 0, result.rank, result.shape);
}

const op_schema text_schemas[] = {
    {"RegexFullMatch", "string -> bool", ATTRS(regex_attrs, regex_read), .shape = same_shape_rule},
    {"StringConcat", "string, string -> string", .shape = broadcast_rule},
    {"StringNormalizer", "string -> string", ATTRS(string_normalizer_attrs, normalizer_read),
     .shape = normalizer_shape},
    {"StringSplit", "string -> string, i64", ATTRS(string_split_attrs, split_read), .shape = split_shape},
    {"TfIdfVectorizer", "T -> *", TYPE(STRING) | TYPES_INDEX, .output_dtype = tf_idf_dtype,
     ATTRS(tf_idf_attrs, tf_idf_read), .shape = tf_idf_shape},
    {0},
};
