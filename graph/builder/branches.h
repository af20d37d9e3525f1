/* Building an If: its two blocks, and what is known of their results after it. */
#pragma once

#include "graph/builder/builder.h"

/* Whether the condition is a constant, or one that a branch around the builder is taken on. */
bool condition_is_decided(const builder *b, const value *condition, bool *holds);
bool extent_is_decided(const builder *b, extent condition, bool *holds);

/* Gives a builder for a new then block, and one for a new else block. */
void open_branches(const builder *b, value *condition, builder sides[2]);

/* Whether the side is certain to fail while the other is not. Its results then do not matter. */
bool side_is_dropped(const builder sides[2], int32_t side);

/* Adds the If that gives one side's results or the other's, where one is needed. A dropped side's may be NULL. */
void join_branches(builder *b, builder sides[2], value **const results[2], int32_t count, value **outputs);
