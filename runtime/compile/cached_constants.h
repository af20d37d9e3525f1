/* Constants that compile made and no kernel packed, such as a table that was cast or had to be aligned. */
#pragma once

#include "runtime/cache/weight_cache.h"
#include "runtime/compile/draft.h"

/* Has the programs read the large ones from the cache, under their contents, and frees the graph's own copies. */
void move_constants_to_cache(const drafts *work, weight_cache *cache);
