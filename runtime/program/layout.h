/* Where buffers lie in a session's arena.
 *
 * Compiling settles only which buffer lies on which, like bricks in a wall whose width is time. Each plan then lets
 * them fall to their real sizes, so small shapes stay compact. A wall of smaller bricks is never higher, which makes
 * its height at every buffer's largest size a bound for all admitted shapes.
 */
#pragma once

#include "runtime/program/program.h"

/* Stacks the buffers that are placed in the arena, so that the wall is low at these sizes. */
void layout_stack(program *code, const int64_t *sizes, arena *memory, arena *temporary);

/* Fills in the offsets of the stacked buffers, and returns the height. */
int64_t layout_offsets(const program *code, const int64_t *sizes, int64_t *offsets);

/* The node during which the most bytes are live; NULL when there is none. */
const operation *layout_peak(const program *code, const int64_t *sizes, arena *temporary);
