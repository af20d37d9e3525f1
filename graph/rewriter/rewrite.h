/* Rewrites: a rule is a short pattern and what it becomes. One driver matches, checks outside uses and mutates.
 *
 * A pattern describes the node to replace and those that feed it:
 *   Relu(x)            x names any value; a name that stands twice is the same value
 *   Relu(c:Conv(...))  c names the Conv's output; ... is any further inputs
 *   Add|Sub(x, #w)     either operator; #w must be a constant
 *   Mul(x, 0.5)        a constant with one element, equal to this: to five digits, or exactly if it is whole
 *   Conv(x, w, b?)     b may be absent          _   anything, absent too
 *   *(x, ...)          any operator
 *   @view(x, ...)      any whose schema has that trait: see graph/rewriter/traits.c
 *   Neg(&Abs(x))       the Abs may have other users, and then stays; inner nodes without & must have none
 * Operators marked OP_COMMUTATIVE match in either order. An inner node matches through its first output.
 */
#pragma once

#include "graph/builder/builder.h"
#include "graph/rewriter/match.h"

typedef struct rewrite_rule {
    const char *name;
    const char *pattern;
    /* What stands for the root's first output: a pattern over the same names, with default attributes ... */
    const char *becomes;
    /* ... or what this builds; if it declines, the next way of matching is tried. Nodes built in vain are dropped,
     * as is a result with a fault, or with another dtype or rank. Rules run until none applies. */
    value *(*build)(builder *b, const match *m);
    bool (*applies)(const builder *b, const match *m); /* optional: a further condition */
    /* In place of build, for a root whose outputs may all be in use: fills in one for each, or declines. */
    bool (*build_all)(builder *b, const match *m, value **results);
} rewrite_rule;

/* Applies tables of rules, each ending with an empty row, to every block. The list ends with NULL.
 * Also merges equal nodes and drops those that nothing uses. */
void apply_rules(graph *target, const rewrite_rule *const *tables);
