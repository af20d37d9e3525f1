/* Regular expressions in RE2's syntax, less its flags and Unicode classes. Matching takes linear time. */
#pragma once

#include "spec/base/arena.h"

typedef struct regex regex;

/* memory is guarded. A malformed pattern is an invalid model, and one beyond the limits unsupported. */
clika_status regex_compile(arena *memory, const char *pattern, const regex **compiled, clika_error *error);

size_t regex_scratch_bytes(const regex *compiled);
/* Whether a match begins at this byte, and if so where the longest one ends. */
bool regex_longest_match(const regex *compiled, clika_string text, size_t begin, void *scratch, size_t *end);
/* Whether all of the text matches. */
bool regex_matches(const regex *compiled, clika_string text, void *scratch);
