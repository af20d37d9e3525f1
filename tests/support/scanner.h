/* The tokens of the text that testing.h describes, and what the rest of the support code shares. */
#pragma once

#include "spec/base/arena.h"
#include "tests/support/testing.h"

/* Never cleared, and always reachable. */
arena *test_memory(void);

typedef struct scanner {
    const char *at;
} scanner;

typedef struct scanned_number {
    bool is_float;
    int64_t integer;
    double real;
} scanned_number;

_Noreturn void fail_expecting(const scanner *in, const char *what);

/* The next character that is not a space. */
char peek_char(scanner *in);
bool accept_mark(scanner *in, const char *mark);
void expect_mark(scanner *in, const char *mark);
bool accept_word(scanner *in, const char *word);
/* Steps through a list whose opening mark has been read: false once close has been read too. */
bool list_continues(scanner *in, const char *close, size_t items_read);

/* A word, which may hold dots, or anything in quotes. */
char *scan_name(scanner *in);
clika_string scan_string(scanner *in);
bool at_number(scanner *in);
scanned_number scan_number(scanner *in);
int64_t scan_integer(scanner *in);
/* 0, and nothing read, when no dtype's name is next. */
clika_dtype accept_dtype(scanner *in);

bool at_tensor_literal(scanner *in);
/* name, which may be NULL, seeds random values. */
clika_tensor scan_tensor(scanner *in, const char *name);
/* With vary, random literals that read the same get different values. */
const clika_tensor *scan_tensor_list(tensor_list list, bool vary, size_t *count);
