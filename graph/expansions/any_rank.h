/* Pieces for expansions whose input may have a rank that only the run knows. Shapes and counts are i64 vectors. */
#pragma once

#include "graph/builder/builder.h"

value *build_joined(builder *b, value *first, value *second);
/* The extents of axes start to end - 1. Both may count from the end, and INT64_MAX is past the last. */
value *build_shape_part(builder *b, value *x, int64_t start, int64_t end);
value *build_rank(builder *b, value *x);
/* A shape of that many ones, and of none for a negative count. */
value *build_ones(builder *b, value *count);

/* x. If its rank is not known, the run refuses any but this one. */
value *build_with_rank(builder *b, value *x, int32_t rank);
/* x with this shape in place of one axis, which does not count from the end. */
value *build_split_axis(builder *b, value *x, int32_t axis, value *shape);
/* x with axes of extent 1 added at its end. */
value *build_trailing_axes(builder *b, value *x, value *count);
