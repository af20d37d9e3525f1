/* Carries the Transpose from channels last to channels first past the operators that do not care. */
#include "graph/builder/channels_last.h"
#include "graph/rewriter/rewrite.h"
#include "spec/base/integers.h"
#include "spec/operators/movement.h"
#include "spec/operators/pooling.h"
#include "spec/operators/reductions.h"
#include "spec/operators/resize.h"

/* The root's first input as channels last, if it was that and the root's axes are known to be valid. */
static value *sinking_input(const match *m)
{
    const node *root = match_root(m);
    value *source = channels_last_source(root->inputs[0]);
    if (!source)
        return decline(m, "the Transpose is not from channels last");
    if (root->outputs[0]->type.rank == RANK_UNKNOWN)
        return decline(m, "the result's rank is unknown");
    return source;
}

/* ---- Operators with several tensors ---- */

/* Whether moving the channels of an operand, broadcast to this rank, moves no element. */
static bool is_thin(const tensor_type *type, int32_t rank)
{
    int32_t channel_axis = type->rank - rank + 1;
    if (channel_axis < 0 || extent_is(type->shape[channel_axis], 1))
        return true;
    for (int32_t axis = channel_axis + 1; axis < type->rank; axis++) {
        if (!extent_is(type->shape[axis], 1))
            return false;
    }
    return true;
}

static bool was_channels_last(const value *operand, int32_t rank)
{
    return operand && operand->type.rank == rank && channels_last_source(operand);
}

static value *build_operand(builder *b, value *operand, int32_t rank)
{
    if (!operand || operand->type.rank == 0)
        return operand;
    if (was_channels_last(operand, rank))
        return channels_last_source(operand);
    static const int64_t first_axes[] = {0, 1, 2};
    if (operand->type.rank < rank)
        operand = BUILD(b, "Unsqueeze", operand, build_ints(b, first_axes, rank - operand->type.rank));
    return build_channels_last(b, operand);
}

static bool has_channels_last_input(const node *op)
{
    for (int32_t i = 0; i < op->input_count; i++) {
        if (was_channels_last(op->inputs[i], op->outputs[0]->type.rank))
            return true;
    }
    return false;
}

/* The root's inputs as channels last, if some were that and the others cost nothing to move; otherwise NULL. */
static value **build_operands(builder *b, const match *m)
{
    const node *root = match_root(m);
    int32_t rank = root->outputs[0]->type.rank;
    if (!has_channels_last_input(root))
        return NULL;
    for (int32_t i = 0; i < root->input_count; i++) {
        const value *operand = root->inputs[i];
        if (!operand || was_channels_last(operand, rank))
            continue;
        if (!is_constant(operand) && !is_thin(&operand->type, rank))
            return decline(m, "another operand would have to be transposed");
    }
    value **operands = value_array(b, root->input_count);
    for (int32_t i = 0; i < root->input_count; i++)
        operands[i] = build_operand(b, root->inputs[i], rank);
    return operands;
}

static value *sink_elementwise(builder *b, const match *m)
{
    const node *root = match_root(m);
    value **operands = build_operands(b, m);
    return operands ? build_channels_first(b, build_like(b, root, operands)) : NULL;
}

static value *sink_concat(builder *b, const match *m)
{
    const node *root = match_root(m);
    value **parts = build_operands(b, m);
    if (!parts)
        return NULL;
    concat_attrs attrs = {moved_axis(((const concat_attrs *)root->attrs)->axis, root->outputs[0]->type.rank)};
    return build_channels_first(b, build_value(b, "Concat", &attrs, parts, root->input_count));
}

static bool sink_split(builder *b, const match *m, value **parts)
{
    const node *root = match_root(m);
    value *inputs[] = {sinking_input(m), root->inputs[1]};
    if (!inputs[0])
        return false;
    split_attrs attrs = {moved_axis(((const split_attrs *)root->attrs)->axis, inputs[0]->type.rank)};
    build_node(b, "Split", &attrs, inputs, 2, parts, root->output_count);
    for (int32_t i = 0; i < root->output_count; i++)
        parts[i] = build_channels_first(b, parts[i]);
    return true;
}

/* ---- Operators that name axes ---- */

/* Moves a list of axes, which if absent is the first count. NULL unless they are constant. */
static value *build_moved_axes(builder *b, const match *m, const value *axes, extent count, int32_t rank,
                               uint32_t *mask)
{
    int_list list = {count.constant, {0, 1, 2, 3}};
    if (axes && !constant_ints(axes, &list))
        return decline(m, "the axes are not constant");
    if (!axes && !extent_is_constant(count))
        return decline(m, "the number of axes is not fixed");
    for (int64_t i = 0; i < list.count; i++) {
        *mask |= 1U << wrap_axis(list.at[i], rank);
        list.at[i] = moved_axis(list.at[i], rank);
    }
    return build_cast(b, build_ints(b, list.at, (int32_t)list.count), axes ? axes->type.dtype : CLIKA_I64);
}

static value *sink_slice_or_pad(builder *b, const match *m)
{
    enum { AXES = 3 };
    const node *root = match_root(m);
    value *inputs[] = {sinking_input(m), root->inputs[1], root->inputs[2], NULL, root->inputs[4]};
    if (!inputs[0])
        return NULL;
    int32_t rank = inputs[0]->type.rank;
    extent count = node_is(root, "Pad") ? extent_of(rank) : type_count(&inputs[1]->type);
    uint32_t mask = 0;
    inputs[AXES] = build_moved_axes(b, m, root->inputs[AXES], count, rank, &mask);
    if (!inputs[AXES])
        return NULL;
    inputs[AXES] = build_cast(b, inputs[AXES], inputs[1]->type.dtype);
    return build_channels_first(b, build_value(b, root->schema->name, root->attrs, inputs, COUNT_OF(inputs)));
}

static value *sink_reduction(builder *b, const match *m)
{
    const node *root = match_root(m);
    value *x = sinking_input(m);
    uint32_t mask = 0;
    value *axes = x ? build_moved_axes(b, m, matched(m, "axes"), extent_of(0), x->type.rank, &mask) : NULL;
    if (!axes)
        return NULL;
    if (mask == 0)
        return decline(m, "the reduction lists no axis");
    value *reduced = build_like(b, root, (value *[]){x, axes});
    if (((const reduce_attrs *)root->attrs)->keep_dims)
        return build_channels_first(b, reduced);
    /* What is left is in the same order either way, if the channels go or nothing else stays after them. */
    uint32_t spatial = (1U << x->type.rank) - 4;
    if (!(mask & 2) && (mask & spatial) != spatial)
        return decline(m, "the axes that are left would be in another order");
    return reduced;
}

static value *sink_resize(builder *b, const match *m)
{
    const node *root = match_root(m);
    value *x = sinking_input(m);
    if (!x)
        return NULL;
    resize_attrs attrs = *(const resize_attrs *)root->attrs;
    attrs.axes.count = resized_axis_count(root->attrs, x->type.rank);
    for (int32_t i = 0; i < attrs.axes.count; i++)
        attrs.axes.at[i] = moved_axis(resized_axis(root->attrs, i), x->type.rank);
    return build_channels_first(b, BUILD_WITH(b, "Resize", &attrs, x, root->inputs[RESIZE_ROI],
                                              root->inputs[RESIZE_SCALES], root->inputs[RESIZE_SIZES]));
}

/* A view that regroups only the positions, as when a picture becomes a sequence of tokens. */
static value *sink_view(builder *b, const match *m)
{
    const tensor_type *result = &match_root(m)->outputs[0]->type;
    value *x = sinking_input(m);
    if (!x)
        return NULL;
    if (match_root(m)->deferred)
        return decline(m, "the view's shape is known only during the run");
    if (result->rank < 3 || result->rank > 4)
        return decline(m, "the view has neither one nor two axes of positions");
    if (!extent_same(result->shape[0], x->type.shape[0]))
        return decline(m, "the view regroups the items");
    if (!extent_same(result->shape[1], x->type.shape[x->type.rank - 1]))
        return decline(m, "the view regroups the channels");
    extent moved[CLIKA_MAX_RANK];
    for (int32_t axis = 0; axis < result->rank; axis++)
        moved[moved_axis(axis, result->rank)] = result->shape[axis];
    return build_channels_first(b, build_reshape(b, x, build_extents(b, moved, result->rank)));
}

/* ---- Pools ---- */

static value *lower_pool(builder *b, const match *m)
{
    enum { MIN_CHANNELS = 4 };
    value *x = matched(m, "x");
    if (!b->graph->target.tuned)
        return decline(m, "these kernels have no channels-last pool");
    if (!dtype_in(x->type.dtype, TYPE(F32) | TYPE(U8)))
        return decline(m, "the pool is of neither f32 nor u8");
    if (x->type.rank < 3 || x->type.rank > 4)
        return decline(m, "the pool is over neither one nor two axes");
    if (x->type.dtype == CLIKA_F32 && !channels_last_source(x))
        return decline(m, "f32 pools as fast with the channels first, where they are");
    if (extent_typical(x->type.shape[1]) < MIN_CHANNELS && !channels_last_source(x))
        return decline(m, "too few channels to pay for two Transposes");
    pool_attrs attrs = *(const pool_attrs *)match_root(m)->attrs;
    attrs.window.channels_last = true;
    return build_channels_first(b, BUILD_WITH(b, "clika.Pool", &attrs, build_channels_last(b, x)));
}

const rewrite_rule layout_rules[] = {
    {"channels-last-pool", "MaxPool|AveragePool(x)", .build = lower_pool},
    {"sink-elementwise", "@elementwise(...)", .build = sink_elementwise},
    {"sink-concat", "Concat(...)", .build = sink_concat},
    {"sink-split", "Split(&Transpose(_), ...)", .build_all = sink_split},
    {"sink-slice-or-pad", "Slice|Pad(&Transpose(_), ...)", .build = sink_slice_or_pad},
    {"sink-view", "@view(&Transpose(_), ...)", .build = sink_view},
    {"sink-resize", "Resize(&Transpose(_), ...)", .build = sink_resize},
    {"sink-reduction", "@reduction(&Transpose(_), #axes)", .build = sink_reduction},
    {0},
};
