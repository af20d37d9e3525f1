/* Operators on strings and tokens. */
#pragma once

#include "spec/base/map.h"
#include "spec/schema.h"
#include "spec/text/regex.h"

typedef struct regex_attrs {
    const regex *pattern;
} regex_attrs;

typedef struct string_split_attrs {
    const char *delimiter; /* "": runs of white space */
    int64_t max_splits;
} string_split_attrs;

typedef enum case_change { CASE_KEEP, CASE_LOWER, CASE_UPPER } case_change;

typedef struct string_normalizer_attrs {
    const tensor *stop_words; /* or NULL */
    case_change change;
    bool case_sensitive;
} string_normalizer_attrs;

/* The n-grams that TfIdfVectorizer counts, as a tree of their tokens. */
typedef struct gram {
    map longer;     /* by the next token's bytes */
    int64_t column; /* of the output; -1 if this is only the start of others */
    float weight;
} gram;

typedef enum weighting { WEIGHTING_TF, WEIGHTING_IDF, WEIGHTING_TFIDF } weighting;

typedef struct tf_idf_attrs {
    gram *root;
    int64_t min_length, max_length, max_skip;
    int64_t columns;
    weighting mode;
    bool of_strings;
} tf_idf_attrs;

/* The bytes that stand for a token of a string or integer tensor. An integer's are put in number. */
clika_string token_key(const tensor *tokens, int64_t index, int64_t *number);
