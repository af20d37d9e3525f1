/* Attributes of the operators that work on each element by itself.
 * Those of Relu, Gelu, Swish and the other activations, but not of Clip and PRelu, are an `activation`. */
#pragma once

#include "spec/lowering/activation.h"
#include "spec/schema.h"

/* Before opset 7, the second operand lines up with the first from an axis, and not at the end.
 * Expansion removes that, so it is false in every node. */
typedef struct binary_attrs {
    bool from_axis;
    int32_t axis;
} binary_attrs;

typedef struct mod_attrs {
    bool truncates; /* fmod: the result has the dividend's sign, and not the divisor's */
} mod_attrs;

typedef struct bit_shift_attrs {
    bool left;
} bit_shift_attrs;

typedef struct is_inf_attrs {
    bool negative, positive;
} is_inf_attrs;

typedef struct dropout_attrs {
    bool float_mask; /* before opset 10, the mask has the data's type */
} dropout_attrs;

void binary_read(attribute_reader *reader, void *attrs);
/* The rule of an operator whose output has the shape that all its inputs broadcast to. */
clika_status broadcast_rule(shape_context *cx);
