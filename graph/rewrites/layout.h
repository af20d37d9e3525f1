/* For rules that run an operator channels last. They put it between these two Transposes, and the rules of
 * graph/rewrites/layout.c carry the second one forward until it meets another's first. */
#pragma once

#include "graph/builder.h"

/* For ranks 3 and 4. */
value *build_channels_last(builder *b, value *channels_first);
value *build_channels_first(builder *b, value *channels_last);
