/* com.microsoft.Tokenizer, with which scikit-learn's text vectorizers begin. */
#pragma once

#include "spec/schema.h"
#include "spec/text/regex.h"

typedef enum token_rule { TOKENS_ARE_CHARACTERS, TOKENS_MATCH, TOKENS_LIE_BETWEEN } token_rule;

typedef struct tokenizer_attrs {
    token_rule rule;
    const regex **patterns; /* the one that tokens match, or the separators, which cut one after another */
    int64_t pattern_count;
    int64_t least_characters;
    clika_string padding;
    bool marks_ends;
} tokenizer_attrs;
