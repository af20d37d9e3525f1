#include "graph/expansions/any_rank.h"

#include "spec/operators/movement.h"
#include "spec/operators/views.h"

value *build_joined(builder *b, value *first, value *second)
{
    return BUILD_WITH(b, "Concat", &(concat_attrs){0}, first, second);
}

value *build_shape_part(builder *b, value *x, int64_t start, int64_t end)
{
    return BUILD_WITH(b, "Shape", (&(shape_attrs){start, end}), x);
}

value *build_rank(builder *b, value *x)
{
    return BUILD(b, "Shape", BUILD(b, "Shape", x));
}

value *build_ones(builder *b, value *count)
{
    return BUILD(b, "Expand", BUILD_INTS(b, 1), BUILD(b, "Max", count, BUILD_INTS(b, 0)));
}

value *build_with_rank(builder *b, value *x, int32_t rank)
{
    if (x->type.rank != RANK_UNKNOWN)
        return x;
    return BUILD_WITH(b, "clika.WithRank", &(with_rank_attrs){rank}, x);
}

value *build_split_axis(builder *b, value *x, int32_t axis, value *shape)
{
    value *front = build_joined(b, build_shape_part(b, x, 0, axis), shape);
    return build_reshape(b, x, build_joined(b, front, build_shape_part(b, x, axis + 1, INT64_MAX)));
}

value *build_trailing_axes(builder *b, value *x, value *count)
{
    return build_reshape(b, x, build_joined(b, BUILD(b, "Shape", x), build_ones(b, count)));
}
