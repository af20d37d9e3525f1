/* BERT's tokenizer. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "support.h"

/* What MiniLM is meant for. */
enum { MAX_TOKENS = 256 };

typedef struct piece {
    const char *text;
    int64_t id;
} piece;

typedef struct vocabulary {
    lines file;
    piece *sorted;
    int64_t unknown, opening, closing;
    bool cased; /* it has capital letters, so text keeps its case and accents */
} vocabulary;

typedef struct tokens {
    int64_t ids[MAX_TOKENS];
    int count;
    bool cut; /* the text has more */
} tokens;

/* From a vocab.txt, which has one piece on each line. */
vocabulary read_vocabulary(const char *path);
void free_vocabulary(vocabulary *pieces);

/* [CLS], the pieces of a UTF-8 text, and [SEP]. */
void tokenize(const vocabulary *pieces, const char *text, tokens *result);
