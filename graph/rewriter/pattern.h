/* The pattern language of graph/rewriter/rewrite.h: parsing, and matching against nodes. */
#pragma once

#include "graph/builder/builder.h"
#include "graph/rewriter/match.h"
#include "graph/rewriter/traits.h"

typedef struct pattern {
    enum { PATTERN_VALUE, PATTERN_NUMBER, PATTERN_OPERATOR } kind;
    const char *name; /* NULL: none */
    bool constant;    /* # */
    bool optional;    /* ? and _ */
    double number;

    const op_schema **schemas; /* none: any operator with the trait */
    size_t schema_count;
    schema_trait *trait; /* @; NULL: none */
    struct pattern **operands;
    size_t operand_count;
    bool shared; /* & */
    bool open;   /* ... */
} pattern;

/* Patterns are part of the library, so a malformed one is a bug: it gives NULL. */
const pattern *pattern_parse(arena *memory, const char *text);

/* Whether the outermost operator fits: a quick test that rules out most nodes. */
bool pattern_may_match(const pattern *wanted, const node *op);
/* Calls accept for each way that the pattern matches at m's root, until that returns true. m has no names yet. */
bool pattern_match(const pattern *wanted, match *m, bool (*accept)(const match *m, void *context), void *context);

/* Builds what a pattern describes, on the values of a match. */
value *pattern_build(builder *b, const pattern *described, const match *m);
