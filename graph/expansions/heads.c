#include "graph/expansions/heads.h"

#include "graph/expansions/ranks.h"
#include "spec/base/integers.h"
#include "spec/operators/movement.h"

static const concat_attrs along_last_axis = {.axis = -1};

/* ---- Shorthands ---- */

bool expect_both_or_neither(builder *b, const value *first, const value *second, const char *names)
{
    if (!first != !second)
        builder_fail(b, CLIKA_INVALID_MODEL, "%s must be given together", names);
    return b->status == CLIKA_OK;
}

static const extent *extent_at(const value *x, int32_t axis)
{
    const int32_t rank = x->type.rank;
    return -rank <= axis && axis < rank ? &x->type.shape[wrap_axis(axis, rank)] : NULL;
}

bool same_extent(const value *first, int32_t first_axis, const value *second, int32_t second_axis)
{
    const extent *one = extent_at(first, first_axis);
    const extent *other = extent_at(second, second_axis);
    return one && other && extent_same(*one, *other);
}

value *build_combined(builder *b, const char *op, value *first, value *second)
{
    if (first && second)
        return BUILD(b, op, first, second);
    return first ? first : second;
}

value *build_gather(builder *b, value *data, int64_t axis, value *indices)
{
    return BUILD_WITH(b, "Gather", &(gather_attrs){.axis = axis}, data, indices);
}

value *build_pick(builder *b, value *data, int64_t axis, int index)
{
    return build_gather(b, data, axis, build_scalar(b, CLIKA_I64, index));
}

/* ---- Shapes ---- */

value *build_reshape_to(builder *b, value *x, value *const *extents, int32_t count)
{
    return build_reshape(b, x, build_value(b, "Concat", &along_last_axis, extents, count));
}

value *build_positions(builder *b, value *count)
{
    return BUILD(b, "Range", build_scalar(b, CLIKA_I64, 0), BUILD(b, "Squeeze", count), build_scalar(b, CLIKA_I64, 1));
}

value *build_head_columns(builder *b, value *hidden, value *head_count)
{
    return RESHAPE_TO(b, hidden, build_dimension(b, hidden, 0), build_dimension(b, hidden, 1), head_count,
                      BUILD(b, "Div", build_dimension(b, hidden, 2), head_count));
}

value *build_swap_heads_and_tokens(builder *b, value *x)
{
    static const transpose_attrs order = {{HEADS_RANK, {0, 2, 1, 3}}};
    return BUILD_WITH(b, "Transpose", &order, x);
}

value *build_split_heads(builder *b, value *hidden, int64_t head_count)
{
    return build_swap_heads_and_tokens(b, build_head_columns(b, hidden, BUILD_INTS(b, head_count)));
}

static value *heads_of(builder *b, value *x, const void *head_count)
{
    return x->type.rank == HEADS_RANK ? x : build_split_heads(b, x, *(const int64_t *)head_count);
}

value *build_as_heads(builder *b, value *x, const char *name, int64_t head_count)
{
    if (x->type.rank == HIDDEN_RANK && head_count == 0)
        builder_fail(b, CLIKA_INVALID_MODEL, "inputs of rank 3 need the number of heads as an attribute");
    return build_by_rank(b, x, name, head_count ? HIDDEN_RANK : HEADS_RANK, HEADS_RANK, heads_of, &head_count);
}

value *build_merge_heads(builder *b, value *heads)
{
    value *width = BUILD(b, "Mul", build_dimension(b, heads, ROLE_HEAD), build_dimension(b, heads, HEAD_SIZE_AXIS));
    return RESHAPE_TO(b, build_swap_heads_and_tokens(b, heads), build_dimension(b, heads, ROLE_BATCH),
                      build_dimension(b, heads, ROLE_TOKEN), width);
}

value *build_columns(builder *b, value *x, value *begin, value *end)
{
    return BUILD(b, "Slice", x, begin, end, BUILD_INTS(b, -1));
}

value *build_appended(builder *b, value *past, value *added)
{
    return past ? BUILD_WITH(b, "Concat", &(concat_attrs){.axis = -2}, past, added) : added;
}

/* ---- Rotation ---- */

/* Gives both elements of each pair their entry. */
static value *widen_table(builder *b, value *table, int64_t head_axis, bool interleaved)
{
    value *wide;
    if (interleaved) {
        value *width = BUILD(b, "Mul", build_dimension(b, table, -1), BUILD_INTS(b, 2));
        value *pairs = BUILD(b, "Div", build_positions(b, width), BUILD_INTS(b, 2));
        wide = build_gather(b, table, -1, pairs);
    } else {
        wide = BUILD_WITH(b, "Concat", &along_last_axis, table, table);
    }
    return BUILD(b, "Unsqueeze", wide, BUILD_INTS(b, head_axis));
}

value *build_rotation(builder *b, value *x, value *cosines, value *sines, int64_t head_axis, bool interleaved)
{
    return BUILD_WITH(b, "clika.Rotary", &(rotary_attrs){interleaved}, x,
                      widen_table(b, cosines, head_axis, interleaved), widen_table(b, sines, head_axis, interleaved));
}
