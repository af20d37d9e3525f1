/* Putting what a loop stacked on axis 0 into other forms. */
#pragma once

#include "graph/builder/builder.h"

value *build_reversed_stack(builder *b, value *stack);
/* With the items along this axis of the result, which is negative from the end. */
value *build_stack_along(builder *b, value *stack, int64_t axis);
/* What a Concat of the items on this axis of theirs gives. The stack's rank is known, and the axis is not negative. */
value *build_joined_stack(builder *b, value *stack, int32_t axis);
/* Has a stack of no items take the rank and the fixed extents that the body declares, where only a trip would show
 * them. */
value *build_declared_stack(builder *b, value *stack, const clika_port *declared_item);
