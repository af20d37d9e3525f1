/* Computing only the rows of a padded batch that matter.
 *
 * Each run starts by finding them: the rows that are read, and every key to which one of them may give weight. The
 * region's nodes then work on those alone, packed into one item. Nothing is assumed of a mask's values, since a key
 * that might count is simply kept, so there is no second path for an item that is all padding or for a soft mask. */
#pragma once

#include "graph/ir/ir.h"

void graph_skip_padding(graph *target);
