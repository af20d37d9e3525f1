/* Rotary embedding from its spelled-out forms. */
#include "graph/rewriter/rewrite.h"
#include "graph/rewrites/last_axis.h"
#include "spec/operators/attention.h"
#include "spec/operators/movement.h"

/* The tensor of which "first" and "second" are those elements of each pair, or NULL. */
static value *paired_whole(const match *m, bool interleaved)
{
    part first = find_part(matched(m, "first"));
    part second = find_part(matched(m, "second"));
    if (!first.whole || first.whole != second.whole)
        return decline(m, "the pairs are not cut from one tensor's last axis");
    if (first.whole->type.dtype != CLIKA_F32)
        return decline(m, "the rotation is not of f32");
    int64_t size = last_extent(first.whole);
    int64_t step = interleaved ? 2 : 1;
    if (size <= 0)
        return decline(m, "the rotated axis is empty or not fixed");
    if (2 * first.count != size || 2 * second.count != size)
        return decline(m, "a part is not half of the axis");
    if (first.step != step || second.step != step)
        return decline(m, "a part has another step");
    if (first.first != 0 || second.first != (interleaved ? 1 : size / 2))
        return decline(m, "a part starts elsewhere");
    return first.whole;
}

static bool joins_last_axis(const match *m, const value *joined)
{
    if (!is_last_axis(((const concat_attrs *)joined->producer->attrs)->axis, joined))
        return decline(m, "the parts are joined along another axis");
    return true;
}

/* Whether the tables are alike and of this width, and broadcasting them leaves x's shape as it is. */
static bool tables_fit(const match *m, const value *x, int64_t width)
{
    const value *cosines = matched(m, "cos");
    if (!type_same_shape(&cosines->type, &matched(m, "sin")->type))
        return decline(m, "the tables differ in shape");
    if (last_extent(cosines) != width)
        return decline(m, "the tables have another width");
    if (!type_same_shape(&match_root(m)->outputs[0]->type, &x->type))
        return decline(m, "the tables may enlarge what is rotated");
    return true;
}

static value *build_rotation(builder *b, const match *m, bool interleaved)
{
    value *x = matched(m, "x");
    const value *whole = paired_whole(m, interleaved);
    if (!whole)
        return NULL;
    if (whole != x)
        return decline(m, "what is turned is not what the cosines multiply");
    if (!joins_last_axis(m, matched(m, "joined")) || !tables_fit(m, x, last_extent(x)))
        return NULL;
    return BUILD_WITH(b, "clika.Rotary", &(rotary_attrs){interleaved}, x, matched(m, "cos"), matched(m, "sin"));
}

static value *fuse_halves(builder *b, const match *m)
{
    return build_rotation(b, m, false);
}

/* Whether column is flat with an axis of 1 appended. */
static bool is_column_of(const value *column, const value *flat)
{
    tensor_type leading = column->type;
    leading.rank--;
    return last_extent(column) == 1 && type_same_shape(&leading, &flat->type);
}

static value *fuse_interleaved(builder *b, const match *m)
{
    const node *stack = matched_node(m, "joined");
    if (!is_column_of(stack->inputs[0], matched(m, "second")) || !is_column_of(stack->inputs[1], matched(m, "first")))
        return decline(m, "the parts are not stacked as columns");
    if (!type_same_shape(&matched(m, "turned")->type, &matched(m, "x")->type))
        return decline(m, "the stacked pairs take another shape");
    return build_rotation(b, m, true);
}

static value *fuse_half_tables(builder *b, const match *m)
{
    value *x = paired_whole(m, false);
    if (!x || !joins_last_axis(m, match_root(m)->outputs[0]) || !tables_fit(m, x, last_extent(x) / 2))
        return NULL;
    const concat_attrs last = {.axis = -1};
    value *cosines = matched(m, "cos");
    value *sines = matched(m, "sin");
    return BUILD_WITH(b, "clika.Rotary", &(rotary_attrs){0}, x, BUILD_WITH(b, "Concat", &last, cosines, cosines),
                      BUILD_WITH(b, "Concat", &last, sines, sines));
}

static value *transpose_table(builder *b, value *table, const transpose_attrs *order)
{
    static const int64_t first_axes[CLIKA_MAX_RANK] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11};
    int32_t missing = (int32_t)order->perm.count - table->type.rank;
    if (missing > 0)
        table = BUILD(b, "Unsqueeze", table, build_ints(b, first_axes, missing));
    return BUILD_WITH(b, "Transpose", order, table);
}

/* Attention can absorb the Transpose once it follows the rotation, and all layers share the transposed tables. */
static value *rotate_before_transposing(builder *b, const match *m)
{
    const node *transpose = matched_node(m, "moved");
    value *x = matched(m, "x");
    value *cosines = matched(m, "cos");
    value *sines = matched(m, "sin");
    const int32_t rank = x->type.rank;
    if (rank != HEADS_RANK)
        return decline(m, "what is rotated is not a tensor of heads");
    if (transpose_source_axis(transpose->attrs, rank, rank - 1) != rank - 1)
        return decline(m, "the Transpose moves the rotated axis");
    transpose_attrs inverse = {.perm.count = rank};
    for (int32_t axis = 0; axis < rank; axis++)
        inverse.perm.at[transpose_source_axis(transpose->attrs, rank, axis)] = axis;
    value *rotated = BUILD_WITH(b, "clika.Rotary", match_root(m)->attrs, x, transpose_table(b, cosines, &inverse),
                                transpose_table(b, sines, &inverse));
    return build_like(b, transpose, &rotated);
}

const rewrite_rule rotary_rules[] = {
    {"rotary-halves", "Add(Mul(x, cos), Mul(joined:Concat(Neg(second), first), sin))", .build = fuse_halves},
    {"rotary-interleaved",
     "Add(Mul(x, cos), Mul(turned:Reshape(joined:Concat(Unsqueeze|Reshape(Neg(second), _), "
     "Unsqueeze|Reshape(first, _)), _), sin))",
     .build = fuse_interleaved},
    {"rotary-half-tables", "Concat(Sub(Mul(first, cos), Mul(second, sin)), Add(Mul(second, cos), Mul(first, sin)))",
     .build = fuse_half_tables},
    {"rotary-transpose", "clika.Rotary(moved:Transpose(x), cos, sin)", .build = rotate_before_transposing},
    {0},
};
