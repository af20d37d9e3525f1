/* Thompson's construction: the pattern becomes a program, and all of its paths are followed at once. */
#include "spec/text/regex.h"

#include <stdlib.h>
#include <string.h>

#include "spec/base/integers.h"
#include "spec/text/utf8.h"

enum { MAX_INSTRUCTIONS = 8192, MAX_GROUP_DEPTH = 64, MAX_REPEATS = 1000, UNLIMITED = -1 };

/* Ranges of ASCII characters, as pairs of first and last; or one range of any. */
typedef struct class_part {
    const char *pairs;
    uint32_t first, last;
    bool negated;
} class_part;

/* Offsets are relative, so that a piece of a program can be moved or copied. */
typedef struct instruction {
    enum { TAKE, FORK, JUMP, ASSERT } kind;
    int32_t offset; /* a FORK also goes on to the next */
    char anchor;    /* ^, $, b or B */
    bool negated;
    class_part *parts;
    size_t part_count;
} instruction;

struct regex {
    instruction *code;
    int32_t count;
};

static const char word_pairs[] = "09AZaz__";

/* ---- Compiling ---- */

typedef struct compiler {
    arena *memory;
    const char *at, *end;
    regex program;
    clika_error *error;
} compiler;

static clika_status malformed(const compiler *state, const char *fault)
{
    return error_set(state->error, CLIKA_INVALID_MODEL, "the pattern has %s", fault);
}

static bool take(compiler *state, const char *token)
{
    bool found = strncmp(state->at, token, strlen(token)) == 0;
    state->at += found ? strlen(token) : 0;
    return found;
}

static clika_status insert(compiler *state, int32_t index, instruction added)
{
    regex *program = &state->program;
    if (program->count == MAX_INSTRUCTIONS)
        return error_set(state->error, CLIKA_UNSUPPORTED, "the pattern is too large");
    memmove(program->code + index + 1, program->code + index, (size_t)(program->count++ - index) * sizeof added);
    program->code[index] = added;
    return CLIKA_OK;
}

static clika_status append(compiler *state, instruction added)
{
    return insert(state, state->program.count, added);
}

static bool take_named_class(compiler *state, class_part *part)
{
    static const char *const classes[][2] = {
        {"\\d", "09"},
        {"\\D", "09"},
        {"\\w", word_pairs},
        {"\\W", word_pairs},
        {"\\s", "\t\n\f\r  "},
        {"\\S", "\t\n\f\r  "},
        {"[:alnum:]", "09AZaz"},
        {"[:alpha:]", "AZaz"},
        {"[:blank:]", "\t\t  "},
        {"[:digit:]", "09"},
        {"[:graph:]", "!~"},
        {"[:lower:]", "az"},
        {"[:print:]", " ~"},
        {"[:punct:]", "!/:@[`{~"},
        {"[:space:]", "\t\r  "},
        {"[:upper:]", "AZ"},
        {"[:word:]", word_pairs},
        {"[:xdigit:]", "09AFaf"},
    };
    for (size_t i = 0; i < COUNT_OF(classes); i++) {
        if (take(state, classes[i][0])) {
            *part = (class_part){classes[i][1], .negated = strchr("DWS", classes[i][0][1]) != NULL};
            return true;
        }
    }
    return false;
}

static bool in_pairs(const char *pairs, uint32_t character)
{
    for (; *pairs; pairs += 2) {
        if (character >= (uint32_t)pairs[0] && character <= (uint32_t)pairs[1])
            return true;
    }
    return false;
}

static clika_status parse_character(compiler *state, uint32_t *character)
{
    static const char letters[] = "afnrtv";
    bool escaped = take(state, "\\");
    if (state->at == state->end)
        return malformed(state, "an unfinished escape or class");
    *character = utf8_read(&state->at, state->end);
    if (!escaped || !in_pairs("09AZaz", *character))
        return CLIKA_OK;
    const char *letter = strchr(letters, (int)*character);
    if (letter) {
        *character = (uint32_t) "\a\f\n\r\t\v"[letter - letters];
        return CLIKA_OK;
    }
    if (*character != 'x')
        return error_set(state->error, CLIKA_UNSUPPORTED, "the escape \\%c is not supported", (int)*character);
    bool braced = take(state, "{");
    char digits[8] = {0};
    size_t length = (size_t)min_i64((int64_t)strspn(state->at, "0123456789abcdefABCDEF"), braced ? 6 : 2);
    *character = (uint32_t)strtoul(memcpy(digits, state->at, length), NULL, 16);
    state->at += length;
    return length > 0 && (!braced || take(state, "}")) ? CLIKA_OK : malformed(state, "a bad \\x escape");
}

static clika_status parse_part(compiler *state, instruction *class, bool allows_range)
{
    class_part part = {0};
    if (!take_named_class(state, &part)) {
        TRY(parse_character(state, &part.first));
        part.last = part.first;
        if (allows_range && state->at[0] == '-' && state->at[1] != ']' && take(state, "-"))
            TRY(parse_character(state, &part.last));
        if (part.last < part.first)
            return malformed(state, "a range that runs backwards");
    }
    ARENA_APPEND(state->memory, class->parts, class->part_count, part);
    return CLIKA_OK;
}

static clika_status parse_choice(compiler *state, int depth);

static clika_status parse_group(compiler *state, int depth)
{
    if (take(state, "?P<") ||
        (state->at[0] == '?' && state->at[1] == '<' && in_pairs(word_pairs, (uint8_t)state->at[2]))) {
        state->at += strcspn(state->at, ">");
        take(state, ">");
    } else if (!take(state, "?:") && *state->at == '?') {
        return error_set(state->error, CLIKA_UNSUPPORTED, "flags in a pattern are not supported");
    }
    if (depth == MAX_GROUP_DEPTH)
        return error_set(state->error, CLIKA_UNSUPPORTED, "the pattern nests more than %d groups", MAX_GROUP_DEPTH);
    TRY(parse_choice(state, depth + 1));
    return take(state, ")") ? CLIKA_OK : malformed(state, "an unclosed group");
}

static clika_status parse_atom(compiler *state, int depth)
{
    static const char *const anchors[][2] = {{"^", "^"},   {"\\A", "^"}, {"$", "$"},
                                             {"\\z", "$"}, {"\\b", "b"}, {"\\B", "B"}};
    for (size_t i = 0; i < COUNT_OF(anchors); i++) {
        if (take(state, anchors[i][0]))
            return append(state, (instruction){ASSERT, .anchor = anchors[i][1][0]});
    }
    if (take(state, "("))
        return parse_group(state, depth);
    if (strchr("*+?", *state->at))
        return malformed(state, "a repeat of nothing");

    instruction class = {TAKE};
    if (take(state, ".")) {
        ARENA_APPEND(state->memory, class.parts, class.part_count, ((class_part){"\n\n", .negated = true}));
    } else if (take(state, "[")) {
        class.negated = take(state, "^");
        do
            TRY(parse_part(state, &class, true));
        while (!take(state, "]"));
    } else {
        TRY(parse_part(state, &class, false));
    }
    return append(state, class);
}

/* A brace that does not start a count is an ordinary character. */
static bool take_repeat(compiler *state, long *least, long *most)
{
    const char *at = state->at;
    if (take(state, "*") || take(state, "+") || take(state, "?")) {
        *least = *at == '+';
        *most = *at == '?' ? 1 : UNLIMITED;
        return true;
    }
    if (at[0] != '{' || !in_pairs("09", (uint8_t)at[1]))
        return false;
    char *rest;
    *most = *least = strtol(at + 1, &rest, 10);
    if (*rest == ',')
        *most = in_pairs("09", (uint8_t) * ++rest) ? strtol(rest, &rest, 10) : UNLIMITED;
    if (*rest == '}')
        state->at = rest + 1;
    return *rest == '}';
}

/* Replaces the program's end, from start, by copies of it. */
static clika_status repeat(compiler *state, int32_t start, long least, long most)
{
    if (least > MAX_REPEATS || most > MAX_REPEATS || (most != UNLIMITED && most < least))
        return malformed(state, "a bad repeat count");
    int32_t length = state->program.count - start;
    const instruction *piece = arena_copy(state->memory, state->program.code + start, (size_t)length, sizeof *piece);
    state->program.count = start;
    for (long copy = 0; copy < (most == UNLIMITED ? least + 1 : most); copy++) {
        if (copy >= least)
            TRY(append(state, (instruction){FORK, length + 1 + (most == UNLIMITED)}));
        for (int32_t i = 0; i < length; i++)
            TRY(append(state, piece[i]));
    }
    return most == UNLIMITED ? append(state, (instruction){JUMP, -length - 1}) : CLIKA_OK;
}

static clika_status parse_sequence(compiler *state, int depth)
{
    while (*state->at && *state->at != '|' && *state->at != ')') {
        int32_t start = state->program.count;
        TRY(parse_atom(state, depth));
        long least;
        long most;
        if (!take_repeat(state, &least, &most))
            continue;
        /* Laziness does not change which match is the longest. */
        take(state, "?");
        TRY(repeat(state, start, least, most));
    }
    return CLIKA_OK;
}

static clika_status parse_choice(compiler *state, int depth)
{
    int32_t start = state->program.count;
    TRY(parse_sequence(state, depth));
    while (take(state, "|")) {
        TRY(insert(state, start, (instruction){FORK, state->program.count - start + 2}));
        int32_t jump = state->program.count;
        TRY(append(state, (instruction){JUMP}));
        TRY(parse_sequence(state, depth));
        state->program.code[jump].offset = state->program.count - jump;
    }
    return CLIKA_OK;
}

clika_status regex_compile(arena *memory, const char *pattern, const regex **compiled, clika_error *error)
{
    instruction *draft = arena_alloc_buffer(memory, MAX_INSTRUCTIONS * sizeof *draft);
    compiler state = {memory, pattern, pattern + strlen(pattern), {draft}, error};
    TRY(parse_choice(&state, 0));
    if (state.at != state.end)
        return malformed(&state, "an unopened group");
    state.program.code = arena_copy(memory, draft, (size_t)state.program.count, sizeof *draft);
    arena_free_buffer(memory, draft);
    *compiled = arena_copy(memory, &state.program, 1, sizeof state.program);
    return CLIKA_OK;
}

/* ---- Matching ---- */

/* The instructions that some path has reached. The one past the program's end means a match. */
typedef struct path_set {
    int32_t *list, *position_in_list;
    int32_t count;
} path_set;

size_t regex_scratch_bytes(const regex *compiled)
{
    return 4 * ((size_t)compiled->count + 1) * sizeof(int32_t);
}

static bool has_path(const path_set *paths, int32_t at)
{
    int32_t position = paths->position_in_list[at];
    return position < paths->count && paths->list[position] == at;
}

static void add_path(path_set *paths, int32_t at)
{
    if (has_path(paths, at))
        return;
    paths->position_in_list[at] = paths->count;
    paths->list[paths->count++] = at;
}

static bool accepts(const instruction *class, uint32_t character)
{
    bool found = false;
    for (const class_part *part = class->parts; !found && part < class->parts + class->part_count; part++)
        found = part->pairs ? in_pairs(part->pairs, character) != part->negated
                            : part->first <= character && character <= part->last;
    return found != class->negated;
}

static bool anchor_holds(char anchor, clika_string text, size_t at)
{
    if (anchor == '^' || anchor == '$')
        return at == (anchor == '^' ? 0 : text.size);
    bool word_before = at > 0 && in_pairs(word_pairs, (uint8_t)text.data[at - 1]);
    bool word_after = at < text.size && in_pairs(word_pairs, (uint8_t)text.data[at]);
    return (word_before != word_after) == (anchor == 'b');
}

/* Adds every path that goes on from these without taking a character. */
static void spread(const regex *compiled, path_set *paths, clika_string text, size_t at)
{
    for (int32_t i = 0; i < paths->count; i++) {
        int32_t index = paths->list[i];
        const instruction *step = index < compiled->count ? &compiled->code[index] : NULL;
        if (step && (step->kind == FORK || step->kind == JUMP))
            add_path(paths, index + step->offset);
        if (step && (step->kind == FORK || (step->kind == ASSERT && anchor_holds(step->anchor, text, at))))
            add_path(paths, index + 1);
    }
}

bool regex_longest_match(const regex *compiled, clika_string text, size_t begin, void *scratch, size_t *end)
{
    int32_t *room = memset(scratch, 0, regex_scratch_bytes(compiled));
    int64_t size = compiled->count + 1;
    path_set current = {room, room + size};
    path_set next = {room + 2 * size, room + 3 * size};
    add_path(&current, 0);
    spread(compiled, &current, text, begin);
    bool found = has_path(&current, compiled->count);
    *end = begin;
    for (size_t at = begin; at < text.size && current.count > 0;) {
        const char *cursor = text.data + at;
        uint32_t character = utf8_read(&cursor, text.data + text.size);
        at = (size_t)(cursor - text.data);
        next.count = 0;
        for (int32_t i = 0; i < current.count; i++) {
            int32_t index = current.list[i];
            if (index < compiled->count && compiled->code[index].kind == TAKE &&
                accepts(&compiled->code[index], character))
                add_path(&next, index + 1);
        }
        spread(compiled, &next, text, at);
        path_set spent = current;
        current = next;
        next = spent;
        if (has_path(&current, compiled->count)) {
            found = true;
            *end = at;
        }
    }
    return found;
}

bool regex_matches(const regex *compiled, clika_string text, void *scratch)
{
    size_t end;
    return regex_longest_match(compiled, text, 0, scratch, &end) && end == text.size;
}
