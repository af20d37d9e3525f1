/* The names that a file's graph, subgraph or function has defined so far. */
#pragma once

#include "graph/builder/state.h"

typedef struct scope {
    map names;
    const struct scope *outer; /* whose names are visible too; a function's body has none */
    int depth;

    /* In a function's body: what its attribute references stand for. */
    const model_function *function;
    const attribute *arguments;
    size_t argument_count;

    int forks; /* that it lies in: see graph/builder/forks.h */
} scope;

/* An empty scope that sees the names of this one. */
scope scope_inside(const scope *outer);
void scope_define(scope *names, const char *name, value *defined);
/* NULL for "", and for an optional input of a function that the call left out. */
value *scope_look_up(builder *b, const scope *names, const char *name);
