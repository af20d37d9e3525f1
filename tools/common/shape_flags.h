/* The values of the flags that give shapes. Every arena here is guarded. */
#pragma once

#include "tools/common/ports.h"

typedef struct named_shape {
    const char *name; /* may hold one '*' */
    int32_t rank;
    int64_t shape[CLIKA_MAX_RANK];
} named_shape;

typedef struct shape_list {
    named_shape *items;
    size_t count;
} shape_list;

/* N or MIN:OPT:MAX. */
clika_status parse_range(const char *text, clika_range *range, clika_error *error);
/* NAME=N or NAME=MIN:OPT:MAX. */
clika_status parse_binding(arena *memory, const char *text, clika_binding *binding, clika_error *error);
/* Appends the shapes in "a:1x3x8,'in:0':1x8,b:scalar". */
clika_status parse_shapes(arena *memory, const char *text, shape_list *shapes, clika_error *error);

/* Replaces each wildcard with the inputs that it matches and that no shape names in full. Each name comes out once. */
clika_status expand_wildcards(arena *memory, const shape_list *given, const port_list *inputs, shape_list *expanded,
                              clika_error *error);
/* NULL when absent. */
const named_shape *find_shape(const shape_list *shapes, const char *name);
