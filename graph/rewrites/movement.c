/* Drops data movement that changes nothing, and joins what is left. Every rule leaves fewer nodes on some path or a
 * cheaper one, so they cannot loop. A deferred node stays, since it checks its operands during the run. */
#include "spec/operators/movement.h"

#include "graph/rewriter/rewrite.h"

static const tensor_type *root_type(const match *m)
{
    return &match_root(m)->outputs[0]->type;
}

static bool is_planned(const match *m)
{
    if (match_root(m)->deferred)
        return decline(m, "the node checks its operands during the run");
    return true;
}

static bool keeps_shape(const builder *b, const match *m)
{
    (void)b;
    if (!is_planned(m))
        return false;
    if (!type_same_shape(root_type(m), &matched(m, "x")->type))
        return decline(m, "the shape may change");
    return true;
}

/* x under the shape of the root's output. */
static value *reshape_like_root(builder *b, const match *m)
{
    const tensor_type *result = root_type(m);
    value *x = matched(m, "x");
    if (!is_planned(m))
        return NULL;
    if (type_same_shape(result, &x->type))
        return x;
    return build_reshape(b, x, build_extents(b, result->shape, result->rank));
}

static bool inner_view_is_planned(const builder *b, const match *m)
{
    (void)b;
    if (matched_node(m, "view")->deferred)
        return decline(m, "the inner view checks its operands during the run");
    return true;
}

/* For views that only put an elementwise node in another shape and back. */
static value *skip_views_around(builder *b, const match *m)
{
    return build_like(b, matched_node(m, "inner"), (value *[]){matched(m, "x")});
}

/* ---- Slice, Pad, Split and Concat ---- */

static bool all_within(const value *list, int64_t low, int64_t high)
{
    int_list numbers;
    bool within = constant_ints(list, &numbers);
    for (int64_t i = 0; within && i < numbers.count; i++)
        within = numbers.at[i] >= low && numbers.at[i] <= high;
    return within;
}

static bool slices_nothing(const builder *b, const match *m)
{
    const value *steps = match_root(m)->inputs[4];
    if (steps && !all_within(steps, 1, INT64_MAX))
        return decline(m, "a step may be negative");
    return keeps_shape(b, m);
}

static bool pads_nothing(const builder *b, const match *m)
{
    if (!all_within(matched(m, "pads"), 0, 0))
        return decline(m, "a pad is not 0");
    return keeps_shape(b, m);
}

static bool splits_nothing(const builder *b, const match *m)
{
    if (match_root(m)->output_count > 1)
        return decline(m, "there are several parts");
    return keeps_shape(b, m);
}

static value *drop_empty_parts(builder *b, const match *m)
{
    const node *concat = match_root(m);
    if (!is_planned(m))
        return NULL;
    int32_t axis = wrap_axis(((const concat_attrs *)concat->attrs)->axis, root_type(m)->rank);
    int32_t kept = 0;
    for (int32_t i = 0; i < concat->input_count; i++)
        kept += !extent_is(concat->inputs[i]->type.shape[axis], 0);
    if (kept == 0)
        return concat->inputs[0];
    if (kept == concat->input_count && kept > 1)
        return decline(m, "no part is sure to be empty");

    value **parts = ARENA_ARRAY(b->graph->memory, value *, (size_t)kept);
    for (int32_t i = 0, next = 0; i < concat->input_count; i++) {
        if (!extent_is(concat->inputs[i]->type.shape[axis], 0))
            parts[next++] = concat->inputs[i];
    }
    return kept == 1 ? parts[0] : build_value(b, "Concat", concat->attrs, parts, kept);
}

/* ---- Transpose ---- */

static value *join_transposes(builder *b, const match *m)
{
    value *x = matched(m, "x");
    int32_t rank = x->type.rank;
    if (rank == RANK_UNKNOWN)
        return decline(m, "the rank of what is transposed is unknown");
    transpose_attrs joined = {.perm.count = rank};
    bool moves = false;
    for (int32_t axis = 0; axis < rank; axis++) {
        int32_t between = transpose_source_axis(match_root(m)->attrs, rank, axis);
        joined.perm.at[axis] = transpose_source_axis(matched_node(m, "first")->attrs, rank, between);
        moves |= joined.perm.at[axis] != axis;
    }
    return moves ? BUILD_WITH(b, "Transpose", &joined, x) : x;
}

static bool moves_only_ones(const builder *b, const match *m)
{
    (void)b;
    const tensor_type *data = &matched(m, "x")->type;
    int32_t previous = -1;
    for (int32_t axis = 0; axis < data->rank; axis++) {
        int32_t source = transpose_source_axis(match_root(m)->attrs, data->rank, axis);
        if (extent_is(data->shape[source], 1))
            continue;
        if (source < previous)
            return decline(m, "the Transpose moves elements");
        previous = source;
    }
    return true;
}

/* ---- Expand ---- */

static bool adds_only_ones(const builder *b, const match *m)
{
    (void)b;
    const tensor_type *data = &matched(m, "x")->type;
    const tensor_type *result = root_type(m);
    int32_t added = result->rank - data->rank;
    for (int32_t axis = 0; data->rank != RANK_UNKNOWN && axis < result->rank; axis++) {
        if (!extent_same(result->shape[axis], axis < added ? extent_of(1) : data->shape[axis - added]))
            return decline(m, "the Expand may repeat elements");
    }
    return true;
}

static bool broadcast_gives(value *const *operands, int32_t count, const tensor_type *result)
{
    for (int32_t from_end = 1; from_end <= result->rank; from_end++) {
        extent size = extent_of(1);
        bool reached = false;
        for (int32_t i = 0; i < count; i++) {
            const tensor_type *operand = operands[i] ? &operands[i]->type : NULL;
            if (operand && operand->rank >= from_end) {
                size = extent_broadcast(size, operand->shape[operand->rank - from_end]);
                reached = true;
            }
        }
        if (!reached || !extent_same(size, result->shape[result->rank - from_end]))
            return false;
    }
    return true;
}

static value *without_expand(builder *b, const match *m, int32_t input)
{
    const node *root = match_root(m);
    const node *expand = root->inputs[input]->producer;
    if (!is_planned(m))
        return NULL;
    if (expand->deferred)
        return decline(m, "the Expand checks its operands during the run");
    value **operands = value_array(b, root->input_count);
    for (int32_t i = 0; i < root->input_count; i++)
        operands[i] = i == input ? expand->inputs[0] : root->inputs[i];
    if (!broadcast_gives(operands, root->input_count, root_type(m)))
        return decline(m, "no other operand brings the expanded shape");
    return build_like(b, root, operands);
}

static value *broadcast_without_expand(builder *b, const match *m)
{
    const node *root = match_root(m);
    value *result = NULL;
    for (int32_t i = 0; !result && i < root->input_count; i++) {
        if (produced_by(root->inputs[i], "Expand"))
            result = without_expand(b, m, i);
    }
    return result;
}

const rewrite_rule movement_rules[] = {
    {"identity", "Identity(x)", .becomes = "x"},
    {"same-shape", "@view(x, ...)", .becomes = "x", .applies = keeps_shape},
    {"single-tile", "Tile(x, _)", .becomes = "x", .applies = keeps_shape},
    {"whole-slice", "Slice(x, ...)", .becomes = "x", .applies = slices_nothing},
    {"zero-pad", "Pad(x, #pads, ...)", .becomes = "x", .applies = pads_nothing},
    {"single-split", "Split(x, ...)", .becomes = "x", .applies = splits_nothing},
    {"empty-parts", "Concat(...)", .build = drop_empty_parts},
    {"view-of-view", "@view(view:&@view(x, ...), ...)", .build = reshape_like_root, .applies = inner_view_is_planned},
    {"views-around", "@view(inner:@elementwise(&@view(x, ...)), ...)", .build = skip_views_around,
     .applies = keeps_shape},
    {"transpose-of-transpose", "Transpose(first:&Transpose(x))", .build = join_transposes},
    {"transpose-of-ones", "Transpose(x)", .build = reshape_like_root, .applies = moves_only_ones},
    {"expand-by-ones", "Expand(x, _)", .build = reshape_like_root, .applies = adds_only_ones},
    {"expand-into-broadcast", "@elementwise(...)", .build = broadcast_without_expand},
    {0},
};
