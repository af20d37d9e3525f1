#include "wordpiece.h"

#include <stdlib.h>
#include <string.h>
#include <utf8proc.h>

enum { MAX_WORD = 100, MAX_UTF8_BYTES = 4, MAX_DECOMPOSED = 8, REPLACEMENT_CHARACTER = 0xFFFD };

static const char *const special_pieces[] = {"[CLS]", "[MASK]", "[PAD]", "[SEP]", "[UNK]", NULL};

/* ---- The vocabulary ---- */

static int compare_texts(const void *a, const void *b)
{
    return strcmp(((const piece *)a)->text, ((const piece *)b)->text);
}

static int compare_pieces(const void *a, const void *b)
{
    int order = compare_texts(a, b);
    return order ? order : (int)(((const piece *)a)->id - ((const piece *)b)->id);
}

/* -1 when there is none. Of a piece that is listed twice, the later line counts. */
static int64_t find(const vocabulary *pieces, const char *text)
{
    size_t count = pieces->file.count;
    const piece *found = bsearch(&(piece){text, 0}, pieces->sorted, count, sizeof(piece), compare_texts);
    while (found && found + 1 < pieces->sorted + count && compare_texts(found, found + 1) == 0)
        found++;
    return found ? found->id : -1;
}

static int64_t require(const vocabulary *pieces, const char *text, const char *path)
{
    int64_t id = find(pieces, text);
    if (id < 0)
        fail("%s is not a WordPiece vocabulary: no line is %s", path, text);
    return id;
}

vocabulary read_vocabulary(const char *path)
{
    vocabulary pieces = {.file = read_lines(path)};
    pieces.sorted = allocate(pieces.file.count, sizeof(piece));
    for (size_t i = 0; i < pieces.file.count; i++) {
        char *line = pieces.file.at[i];
        for (size_t length = strlen(line); length > 0 && strchr(" \t", line[length - 1]); length--)
            line[length - 1] = '\0';
        pieces.sorted[i] = (piece){line, (int64_t)i};
    }
    qsort(pieces.sorted, pieces.file.count, sizeof(piece), compare_pieces);
    pieces.unknown = require(&pieces, "[UNK]", path);
    pieces.opening = require(&pieces, "[CLS]", path);
    pieces.closing = require(&pieces, "[SEP]", path);
    pieces.cased = find(&pieces, "A") >= 0;
    return pieces;
}

void free_vocabulary(vocabulary *pieces)
{
    free(pieces->sorted);
    free_lines(&pieces->file);
}

/* ---- From a word to pieces ---- */

typedef struct splitter {
    const vocabulary *pieces;
    tokens *result;
    utf8proc_int32_t word[MAX_WORD];
    size_t length; /* may pass MAX_WORD */
} splitter;

static void add_token(tokens *result, int64_t id)
{
    if (result->count < MAX_TOKENS - 1)
        result->ids[result->count++] = id;
    else
        result->cut = true;
}

static int64_t find_part(const splitter *state, size_t start, size_t end)
{
    utf8proc_uint8_t text[sizeof "##" + (size_t)MAX_WORD * MAX_UTF8_BYTES] = "##";
    utf8proc_uint8_t *next = start > 0 ? text + 2 : text;
    for (size_t i = start; i < end; i++)
        next += utf8proc_encode_char(state->word[i], next);
    *next = '\0';
    return find(state->pieces, (const char *)text);
}

/* Takes the longest piece each time. Returns their number, or 0 if some part has none. */
static size_t split_word(const splitter *state, int64_t ids[MAX_WORD])
{
    size_t count = 0;
    for (size_t start = 0; start < state->length; count++) {
        size_t end = state->length;
        while ((ids[count] = find_part(state, start, end)) < 0) {
            if (--end == start)
                return 0;
        }
        start = end;
    }
    return count;
}

static void end_word(splitter *state)
{
    int64_t ids[MAX_WORD];
    size_t count = state->length <= MAX_WORD ? split_word(state, ids) : 0;
    for (size_t i = 0; i < count; i++)
        add_token(state->result, ids[i]);
    if (state->length > 0 && count == 0)
        add_token(state->result, state->pieces->unknown);
    state->length = 0;
}

/* ---- From text to words ---- */

static bool is_between(utf8proc_int32_t number, utf8proc_int32_t first, utf8proc_int32_t last)
{
    return first <= number && number <= last;
}

static bool is_space(utf8proc_int32_t character)
{
    return character == '\t' || character == '\n' || character == '\r' ||
           is_between(utf8proc_category(character), UTF8PROC_CATEGORY_ZS, UTF8PROC_CATEGORY_ZP);
}

static bool is_ignored(utf8proc_int32_t character)
{
    return character == REPLACEMENT_CHARACTER ||
           is_between(utf8proc_category(character), UTF8PROC_CATEGORY_CC, UTF8PROC_CATEGORY_CO);
}

static bool is_punctuation(utf8proc_int32_t character)
{
    bool is_ascii_symbol = character < 128 && strchr("$+<=>^`|~", character);
    return is_ascii_symbol || is_between(utf8proc_category(character), UTF8PROC_CATEGORY_PC, UTF8PROC_CATEGORY_PO);
}

static bool is_ideograph(utf8proc_int32_t character)
{
    static const utf8proc_int32_t blocks[][2] = {{0x3400, 0x4DBF},   {0x4E00, 0x9FFF},   {0xF900, 0xFAFF},
                                                 {0x20000, 0x2A6DF}, {0x2A700, 0x2B81F}, {0x2B920, 0x2CEAF},
                                                 {0x2F800, 0x2FA1F}};
    for (size_t i = 0; i < sizeof blocks / sizeof *blocks; i++) {
        if (is_between(character, blocks[i][0], blocks[i][1]))
            return true;
    }
    return false;
}

static void add_to_word(splitter *state, utf8proc_int32_t character)
{
    bool stands_alone = is_punctuation(character) || is_ideograph(character);
    if (stands_alone)
        end_word(state);
    if (state->length < MAX_WORD)
        state->word[state->length] = character;
    state->length++;
    if (stands_alone)
        end_word(state);
}

static void add_without_case_or_accents(splitter *state, utf8proc_int32_t character)
{
    utf8proc_int32_t parts[MAX_DECOMPOSED];
    utf8proc_ssize_t count = utf8proc_decompose_char(character, parts, MAX_DECOMPOSED, UTF8PROC_DECOMPOSE, NULL);
    for (utf8proc_ssize_t i = 0; i < count; i++) {
        if (utf8proc_category(parts[i]) != UTF8PROC_CATEGORY_MN)
            add_to_word(state, utf8proc_tolower(parts[i]));
    }
}

/* Returns the bytes that it took. */
static size_t take_character(splitter *state, const char *text)
{
    utf8proc_int32_t character = 0;
    utf8proc_ssize_t size = utf8proc_iterate((const utf8proc_uint8_t *)text, -1, &character);
    if (size < 0)
        fail("a text is not UTF-8: it has the byte 0x%02X", (unsigned char)*text);
    if (is_space(character))
        end_word(state);
    else if (is_ignored(character))
        return (size_t)size;
    else if (state->pieces->cased)
        add_to_word(state, character);
    else
        add_without_case_or_accents(state, character);
    return (size_t)size;
}

/* Returns the bytes that it took: 0 unless the text starts with a piece such as [SEP]. */
static size_t take_special(splitter *state, const char *text)
{
    for (const char *const *special = special_pieces; *text == '[' && *special; special++) {
        int64_t id = strncmp(text, *special, strlen(*special)) == 0 ? find(state->pieces, *special) : -1;
        if (id < 0)
            continue;
        end_word(state);
        add_token(state->result, id);
        return strlen(*special);
    }
    return 0;
}

void tokenize(const vocabulary *pieces, const char *text, tokens *result)
{
    *result = (tokens){.ids = {pieces->opening}, .count = 1};
    splitter state = {.pieces = pieces, .result = result};
    while (*text) {
        size_t taken = take_special(&state, text);
        text += taken ? taken : take_character(&state, text);
    }
    end_word(&state);
    result->ids[result->count++] = pieces->closing;
}
