/* Recognising a decoder's key/value caches: by name, and their token axis from the graph. */
#pragma once

#include "graph/ir/constants.h"
#include "spec/admission/linked_state.h"

/* Pairs the caches of a graph that was just constructed. A cross-attention cache that has no output is left out, as
 * the host supplies it. Refuses with CLIKA_INVALID_SPECS unless there are caches and it recognises them all. */
clika_status find_caches(const graph *source, const admission *rules, linked_state **caches, size_t *count,
                         clika_error *error);

/* Whether an input is named as a cache is. */
bool is_past_name(const char *name);

/* The Concat or clika.WriteCache that gives present by appending to past, if that is how it is made; otherwise NULL. */
node *appending_node(const value *present, const value *past);
