/* Rotary embedding from its spelled-out forms. */
#include "graph/rewriter/rewrite.h"
#include "graph/rewrites/last_axis.h"
#include "spec/operators/attention.h"
#include "spec/operators/movement.h"

/* The tensor of which these are the first and the second elements of each pair, or NULL. */
static value *paired_whole(const value *firsts, const value *seconds, bool interleaved)
{
    part first = find_part(firsts);
    part second = find_part(seconds);
    if (!first.whole || first.whole != second.whole || first.whole->type.dtype != CLIKA_F32)
        return NULL;
    int64_t size = last_extent(first.whole);
    int64_t step = interleaved ? 2 : 1;
    bool halves = size > 0 && size % 2 == 0 && first.count == size / 2 && second.count == size / 2;
    bool placed = first.first == 0 && second.first == (interleaved ? 1 : size / 2);
    return halves && placed && first.step == step && second.step == step ? first.whole : NULL;
}

static bool joins_last_axis(const value *joined)
{
    return is_last_axis(((const concat_attrs *)joined->producer->attrs)->axis, joined);
}

/* Whether the tables are alike and of this width, and broadcasting them leaves x's shape as it is. */
static bool tables_fit(const match *m, const value *x, int64_t width)
{
    const value *cosines = matched(m, "cos");
    return type_same_shape(&cosines->type, &matched(m, "sin")->type) && last_extent(cosines) == width &&
           type_same_shape(&match_root(m)->outputs[0]->type, &x->type);
}

static value *build_rotation(builder *b, const match *m, const value *whole, bool interleaved)
{
    value *x = matched(m, "x");
    if (whole != x || !joins_last_axis(matched(m, "joined")) || !tables_fit(m, x, last_extent(x)))
        return NULL;
    return BUILD_WITH(b, "clika.Rotary", &(rotary_attrs){interleaved}, x, matched(m, "cos"), matched(m, "sin"));
}

static value *fuse_halves(builder *b, const match *m)
{
    return build_rotation(b, m, paired_whole(matched(m, "first"), matched(m, "second"), false), false);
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
    const value *first = matched(m, "first");
    const value *second = matched(m, "second");
    if (!is_column_of(stack->inputs[0], second) || !is_column_of(stack->inputs[1], first) ||
        !type_same_shape(&matched(m, "turned")->type, &matched(m, "x")->type))
        return NULL;
    return build_rotation(b, m, paired_whole(first, second, true), true);
}

static value *fuse_half_tables(builder *b, const match *m)
{
    value *x = paired_whole(matched(m, "first"), matched(m, "second"), false);
    if (!x || !joins_last_axis(match_root(m)->outputs[0]) || !tables_fit(m, x, last_extent(x) / 2))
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
    if (rank != HEADS_RANK || transpose_source_axis(transpose->attrs, rank, rank - 1) != rank - 1 ||
        cosines->type.rank == RANK_UNKNOWN || sines->type.rank == RANK_UNKNOWN)
        return NULL;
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
