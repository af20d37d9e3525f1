/* Assertions about rewrite rules. Models are text, as in testing.h; bindings may be NULL. */
#pragma once

#include "tests/support/testing.h"

/* Checks that the rule of this name fires, with the default kernels. */
void assert_fires(const char *source, const char *bindings, const char *rule);

/* Checks a near miss: the rule gives exactly this reason, and the outputs are those of the unoptimized graph, or both
 * refuse. Inputs are random, and have the opt shapes, with 3 for what is free. */
void assert_declines(const char *source, const char *bindings, const char *rule, const char *reason);
/* The same for a guard that needs other kernels or another precision. */
void assert_declines_with(const char *source, const char *bindings, const clika_options *options, const char *rule,
                          const char *reason);
