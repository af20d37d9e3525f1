/* Sizes are largest, by their intervals, at shapes that often cannot run: where two inputs disagree about the batch,
 * the -1 of a Reshape takes up the difference. A plan refuses such shapes, so the bound need not cover them. */
#pragma once

#include "runtime/compile/draft.h"

/* Lowers the `most` of sizes that intervals put far above what the max shapes need. */
void limit_to_runnable_shapes(const drafts *work, const draft *made);
