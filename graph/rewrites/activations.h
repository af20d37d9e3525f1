/* For rules that fold an activation into the kernel before it. */
#pragma once

#include "graph/ir/ir.h"
#include "spec/lowering/activation.h"

/* Whether the node is an f32 activation of its first input, with constant parameters. op may be NULL. */
bool activation_of(const node *op, activation *function);
