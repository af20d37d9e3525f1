/* Along which axes an operator's rows are independent: the trait `follows` of a schema row.
 *
 * An axis of the first output follows an axis of some inputs when selecting positions commutes with the operator: to
 * select them from those inputs, and leave the other inputs whole, gives just those positions of the output. A
 * selection is one or more distinct positions, in any order. Further outputs have the axis in the same place.
 */
#pragma once

#include "spec/shape_rule.h"

/* In place of an input's axis. */
enum {
    FOLLOWS_NOTHING = -1, /* the input is needed whole, or is absent */
    FOLLOWS_SHAPE = -2,   /* the input spells the output's shape, so it must be written anew */
};

/* Whether rows are provably independent along axis, which is not negative. If so, it has set `followed` for the inputs
 * that follow; all start as FOLLOWS_NOTHING. cx is that of a node whose shapes a plan can work out, outputs included.
 */
typedef bool axis_rule(shape_context *cx, int32_t axis, int32_t *followed);

/* ---- Whole rules ---- */

/* Every input broadcasts to the output. OP_ELEMENTWISE implies it. */
axis_rule follows_every_axis;
/* The operator acts on the last axis of its first input. */
axis_rule follows_leading_axes;
/* The operator treats the items of its first input separately. */
axis_rule follows_first_axis;

/* ---- What other rules are written with ---- */

/* Follows an input's axis, or nothing if that broadcasts or is negative. False if only a plan can tell which. */
bool follow_input_axis(shape_context *cx, int32_t axis, int32_t input, int32_t input_axis, int32_t *followed);
/* The same for an input, perhaps absent, whose last axis lines up with the output's. */
bool follow_aligned_input(shape_context *cx, int32_t axis, int32_t input, int32_t *followed);
