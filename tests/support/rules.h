/* Assertions about rewrite rules. Models are text, as in testing.h; bindings may be NULL.
 *
 * With CLIKA_TEST_LEDGER set, each that holds adds a line to that file: "fired", or "declined", then the rule and the
 * reason, with tabs between. need_tuned_kernels may add "skipped". */
#pragma once

#include "tests/support/testing.h"

/* Checks that the rule of this name fires, with the default kernels. */
void assert_fires(const char *source, const char *bindings, const char *rule);
void assert_fires_with(const char *source, const char *bindings, const clika_options *options, const char *rule);

/* Checks a near miss: the rule gives exactly this reason, and the outputs are those of the unoptimized graph, or both
 * refuse. Inputs are random, and have the opt shapes, with 3 for what is free. */
void assert_declines(const char *source, const char *bindings, const char *rule, const char *reason);
/* The same for a guard that needs other kernels or another precision. */
void assert_declines_with(const char *source, const char *bindings, const clika_options *options, const char *rule,
                          const char *reason);

/* A model that a rule fires on, from which near misses are made. */
typedef struct rule_example {
    const char *rule, *source;
} rule_example;

/* Checks that the rule fires, and the outputs as assert_declines does. */
rule_example example_of(const char *rule, const char *source);
/* assert_declines on the example after some edits. Each is two texts: one that the model has, and what replaces it
 * wherever it stands. */
#define assert_miss(example, reason, ...) assert_edited_miss(example, reason, (const char *const[]){__VA_ARGS__, NULL})
void assert_edited_miss(rule_example example, const char *reason, const char *const *edits);
/* For a guard that asks for tuned kernels: the example itself is the near miss, on OpenBLAS. */
void assert_miss_untuned(rule_example example, const char *reason);

/* Skips the test on a CPU that has only OpenBLAS. */
void need_tuned_kernels(void);
