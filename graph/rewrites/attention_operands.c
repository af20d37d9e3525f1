/* Absorbs into clika.Attention the nodes around it that only scale, move, select, repeat or decode heads. */
#include <math.h>

#include "graph/rewriter/rewrite.h"
#include "graph/rewrites/attention.h"
#include "graph/rewrites/last_axis.h"
#include "spec/operators/attention.h"
#include "spec/operators/movement.h"

/* A node in the making. */
typedef struct attention_draft {
    attention_attrs attrs;
    value *inputs[ATTENTION_INPUT_COUNT];
} attention_draft;

static attention_draft draft_of(const node *attention)
{
    attention_draft draft = {.attrs = *(const attention_attrs *)attention->attrs};
    for (int32_t input = 0; input < ATTENTION_INPUT_COUNT; input++)
        draft.inputs[input] = attention->inputs[input];
    return draft;
}

static value *build_draft(builder *b, const attention_draft *draft)
{
    return build_value(b, "clika.Attention", &draft->attrs, draft->inputs, ATTENTION_INPUT_COUNT);
}

static bool keeps_heads_innermost(const match *m, const node *transpose)
{
    if (transpose->inputs[0]->type.rank != HEADS_RANK)
        return decline(m, "the rank of the transposed heads is unknown");
    if (transpose_source_axis(transpose->attrs, HEADS_RANK, HEAD_SIZE_AXIS) != HEAD_SIZE_AXIS)
        return decline(m, "the Transpose moves the elements of a head");
    return true;
}

/* source as heads of this shape. */
static value *build_heads(builder *b, const match *m, value *source, const extent *shape)
{
    value *target = build_extents(b, shape, HEADS_RANK);
    if (!target)
        return decline(m, "the shape of the heads is known only during the run");
    return build_reshape(b, source, target);
}

static bool takes_all_heads(const match *m, const head_layout *layout)
{
    if (layout->head_count)
        return decline(m, "the operand is only some heads already");
    return true;
}

static bool absorb_transpose(const match *m, attention_draft *draft, int32_t input)
{
    const node *transpose = produced_by(draft->inputs[input], "Transpose");
    if (!transpose || !keeps_heads_innermost(m, transpose))
        return false;
    head_layout *layout = &draft->attrs.operands[input];
    for (int role = 0; role < ROLE_COUNT; role++)
        layout->axis[role] = transpose_source_axis(transpose->attrs, HEADS_RANK, layout->axis[role]);
    draft->inputs[input] = transpose->inputs[0];
    return true;
}

static bool absorb_factor(builder *b, const match *m, attention_draft *draft, int32_t input)
{
    const node *reshape = produced_by(draft->inputs[input], "Reshape");
    const value *scaled = reshape ? reshape->inputs[0] : draft->inputs[input];
    const node *op = scaled->producer;
    const bool divides = node_is(op, "Div");
    if (!divides && !node_is(op, "Mul"))
        return false;
    const int32_t from = !divides && is_constant(op->inputs[0]);
    double factor;
    if (!constant_scalar(op->inputs[1 - from], &factor))
        return decline(m, "the operand is not scaled by a single number");
    if (!type_same_shape(&op->inputs[from]->type, &scaled->type))
        return decline(m, "the factor may change the operand's shape");
    if (draft->attrs.default_scale)
        return decline(m, "the attention's own scale is known only during the run");
    float scale = (float)(divides ? draft->attrs.scale / factor : draft->attrs.scale * factor);
    if (!isnormal(scale))
        return decline(m, "the attention's scale would be beyond the range of f32");
    draft->attrs.scale = scale;
    draft->inputs[input] =
        reshape ? build_like(b, reshape, (value *[]){op->inputs[from], reshape->inputs[1]}) : op->inputs[from];
    return true;
}

/* Whether the columns are a run of whole heads among others, which are just the operand's. */
static bool are_whole_heads(const match *m, part columns, const value *operand)
{
    const int64_t size = last_extent(operand);
    const int64_t width = last_extent(columns.whole);
    if (columns.step != 1)
        return decline(m, "the columns are not neighbours");
    if (columns.count <= 0)
        return decline(m, "the columns are none, or not fixed");
    if (size <= 0)
        return decline(m, "the heads are empty, or their size is not fixed");
    if (width <= 0 || width > INT32_MAX)
        return decline(m, "the projection's width is not fixed, or too large");
    if (columns.first % size != 0)
        return decline(m, "the columns start within a head");
    if (width % size != 0)
        return decline(m, "the projection is not made of whole heads");
    if (!extent_same(extent_times(operand->type.shape[2], size), extent_of(columns.count)))
        return decline(m, "the heads of a token are not just its columns");
    return true;
}

/* For heads that are some columns of a wider projection, as when one product makes queries, keys and values. */
static bool absorb_columns(builder *b, const match *m, attention_draft *draft, int32_t input)
{
    const value *operand = draft->inputs[input];
    const node *reshape = produced_by(operand, "Reshape");
    head_layout *layout = &draft->attrs.operands[input];
    const part columns = reshape ? find_part(reshape->inputs[0]) : (part){0};
    if (!columns.whole || !takes_all_heads(m, layout) || !are_whole_heads(m, columns, operand))
        return false;
    if (layout->axis[ROLE_HEAD] != HEAD_SIZE_AXIS - 1)
        return decline(m, "the columns are cut from another axis than the heads");
    const int64_t size = last_extent(operand);
    const extent *shape = operand->type.shape;
    const extent all_heads = extent_of(last_extent(columns.whole) / size);
    value *heads = build_heads(b, m, columns.whole, (extent[]){shape[0], shape[1], all_heads, shape[3]});
    if (!heads)
        return false;
    draft->inputs[input] = heads;
    layout->first_head = (int32_t)(columns.first / size);
    layout->head_count = (int32_t)(columns.count / size);
    return true;
}

/* The stack from whose first axis an operand was taken, and where; NULL if there is none. */
static const value *find_stack(const value *operand, int64_t *index)
{
    const node *op = operand->producer;
    int_list numbers;
    if (node_is(op, "Gather") && ((const gather_attrs *)op->attrs)->axis == 0 && op->inputs[1]->type.rank == 0 &&
        constant_ints(op->inputs[1], &numbers)) {
        *index = numbers.at[0];
        return op->inputs[0];
    }
    const node *split = op && op->schema->flags & OP_VIEW ? produced_by(op->inputs[0], "Split") : NULL;
    if (!split || ((const split_attrs *)split->attrs)->axis != 0)
        return NULL;
    for (*index = 0; split->outputs[*index]->type.rank > 0 && extent_is(split->outputs[*index]->type.shape[0], 1);
         ++*index) {
        if (split->outputs[*index] == op->inputs[0])
            return split->inputs[0];
    }
    return NULL;
}

/* The axes of one projection [batch, tokens, 3, heads, size]. */
enum { PART_AXIS = 2, HEAD_AXIS, SIZE_AXIS, PACKED_RANK };

static bool stacks_heads(const match *m, const node *transpose, const value *operand, const head_layout *layout)
{
    if (transpose->inputs[0]->type.rank != PACKED_RANK)
        return decline(m, "the stack of operands has another rank than 5");
    if (transpose_source_axis(transpose->attrs, PACKED_RANK, 0) != PART_AXIS)
        return decline(m, "the operands are not stacked just outside their heads");
    if (transpose_source_axis(transpose->attrs, PACKED_RANK, SIZE_AXIS) != SIZE_AXIS)
        return decline(m, "the stack moves the elements of a head");
    if (transpose_source_axis(transpose->attrs, PACKED_RANK, layout->axis[ROLE_HEAD] + 1) != HEAD_AXIS)
        return decline(m, "the stack has its heads on another axis");
    for (int32_t axis = 0; axis < HEADS_RANK; axis++) {
        if (!extent_same(operand->type.shape[axis], transpose->outputs[0]->type.shape[axis + 1]))
            return decline(m, "the operand is reshaped as it leaves the stack");
    }
    return true;
}

/* For such a projection whose axis of 3 is moved to the front and taken apart. */
static bool absorb_unstacking(builder *b, const match *m, attention_draft *draft, int32_t input)
{
    int64_t index = 0;
    const value *operand = draft->inputs[input];
    const node *transpose = produced_by(find_stack(operand, &index), "Transpose");
    head_layout layout = draft->attrs.operands[input];
    if (!transpose || !takes_all_heads(m, &layout) || !stacks_heads(m, transpose, operand, &layout))
        return false;
    const extent *shape = transpose->inputs[0]->type.shape;
    const extent all_heads = extent_mul(shape[PART_AXIS], shape[HEAD_AXIS]);
    if (!extent_is_constant(all_heads))
        return decline(m, "the number of the stack's heads is not fixed");
    if (all_heads.constant <= 0 || all_heads.constant > INT32_MAX)
        return decline(m, "the stack has no heads, or too many");
    if (index < 0 || index >= shape[PART_AXIS].constant)
        return decline(m, "the operand's index does not count from the start of the stack");
    value *heads = build_heads(b, m, transpose->inputs[0], (extent[]){shape[0], shape[1], all_heads, shape[SIZE_AXIS]});
    if (!heads)
        return false;

    for (int role = 0; role < ROLE_COUNT; role++)
        layout.axis[role] = transpose_source_axis(transpose->attrs, PACKED_RANK, layout.axis[role] + 1);
    layout.axis[ROLE_HEAD] = PART_AXIS;
    layout.head_count = (int32_t)shape[HEAD_AXIS].constant;
    layout.first_head = (int32_t)index * layout.head_count;
    draft->attrs.operands[input] = layout;
    draft->inputs[input] = heads;
    return true;
}

/* Whether two shapes of one rank are equal but for one axis. */
static bool same_apart_from(const tensor_type *a, const tensor_type *b, int32_t axis)
{
    tensor_type patched = *a;
    patched.shape[axis] = b->shape[axis];
    return type_same_shape(&patched, b);
}

/* The heads that an operand repeats, each several times in a row, or NULL. */
static value *distinct_heads(builder *b, const match *m, const attention_draft *draft, int32_t input)
{
    const value *operand = draft->inputs[input];
    const head_layout *layout = &draft->attrs.operands[input];
    const int32_t heads = layout->axis[ROLE_HEAD];
    const node *merge = produced_by(operand, "Reshape");
    const node *expand = produced_by(merge ? merge->inputs[0] : operand, "Expand");
    const int32_t copies = merge ? heads + 1 : heads;
    if (!expand || !takes_all_heads(m, layout))
        return NULL;
    value *source = expand->inputs[0];
    const tensor_type *repeated = &expand->outputs[0]->type;
    if (source->type.rank != HEADS_RANK + (merge != NULL) || repeated->rank != source->type.rank)
        return decline(m, "the repeated heads have another rank");
    if (!extent_is(source->type.shape[copies], 1))
        return decline(m, "a head's copies are not next to it");
    if (!same_apart_from(&source->type, repeated, copies))
        return decline(m, "more than the heads is repeated");
    if (!merge)
        return source;

    value *squeezed = BUILD(b, "Squeeze", source, BUILD_INTS(b, copies));
    const node *view = source->producer;
    if (view && view->schema->flags & OP_VIEW && type_same_shape(&view->inputs[0]->type, &squeezed->type))
        squeezed = view->inputs[0];
    if (!same_apart_from(&squeezed->type, &operand->type, heads))
        return decline(m, "the copies are merged with another axis than the heads");
    return squeezed;
}

static bool absorb_repeats(builder *b, const match *m, attention_draft *draft)
{
    value *keys = distinct_heads(b, m, draft, ATTENTION_KEY);
    value *values = distinct_heads(b, m, draft, ATTENTION_VALUE);
    if (!keys && !values)
        return false;
    if (!keys || !values)
        return decline(m, "of keys and values, only one repeats its heads");
    if (!extent_same(keys->type.shape[draft->attrs.operands[ATTENTION_KEY].axis[ROLE_HEAD]],
                     values->type.shape[draft->attrs.operands[ATTENTION_VALUE].axis[ROLE_HEAD]]))
        return decline(m, "keys and values are repeated differently");
    draft->inputs[ATTENTION_KEY] = keys;
    draft->inputs[ATTENTION_VALUE] = values;
    return true;
}

/* With one head and one item, a cache's Transpose has become a Reshape. NULL if the operand is no such view. */
static value *coded_heads_behind_views(builder *b, const value *operand)
{
    const node *decoding = produced_by(behind_views(operand), "clika.DecodeHeads");
    const int64_t size = decoding ? last_extent(decoding->outputs[0]) : 0;
    if (size <= 0 || size != last_extent(operand) || operand->producer == decoding)
        return NULL;
    const extent *shape = operand->type.shape;
    const extent coded[] = {shape[0], shape[1], shape[2], extent_of(last_extent(decoding->inputs[0]))};
    return build_reshape(b, decoding->inputs[0], build_extents(b, coded, HEADS_RANK));
}

static bool absorb_decoding(builder *b, attention_draft *draft, int32_t input)
{
    value *stored = coded_heads_behind_views(b, draft->inputs[input]);
    if (!stored)
        stored = stored_heads_of(draft->inputs[input]);
    bool changed = stored != draft->inputs[input];
    draft->inputs[input] = stored;
    return changed;
}

static value *absorb_operands(builder *b, const match *m)
{
    attention_draft draft = draft_of(match_root(m));
    bool changed = absorb_repeats(b, m, &draft);
    for (int32_t input = ATTENTION_QUERY; input <= ATTENTION_VALUE; input++) {
        changed |= absorb_transpose(m, &draft, input);
        changed |= absorb_columns(b, m, &draft, input);
        changed |= absorb_unstacking(b, m, &draft, input);
        if (input != ATTENTION_VALUE)
            changed |= absorb_factor(b, m, &draft, input);
        if (input != ATTENTION_QUERY)
            changed |= absorb_decoding(b, &draft, input);
    }
    return changed ? build_draft(b, &draft) : NULL;
}

static value *absorb_output_transpose(builder *b, const match *m)
{
    const node *transpose = match_root(m);
    if (!keeps_heads_innermost(m, transpose))
        return NULL;
    attention_draft draft = draft_of(matched_node(m, "attention"));
    int32_t destination[HEADS_RANK] = {0};
    for (int32_t axis = 0; axis < HEADS_RANK; axis++)
        destination[transpose_source_axis(transpose->attrs, HEADS_RANK, axis)] = axis;
    for (int role = 0; role < ROLE_COUNT; role++)
        draft.attrs.output.axis[role] = destination[draft.attrs.output.axis[role]];
    return build_draft(b, &draft);
}

const rewrite_rule attention_operand_rules[] = {
    {"attention-operands", "clika.Attention(...)", .build = absorb_operands},
    {"attention-transpose", "Transpose(attention:clika.Attention(...))", .build = absorb_output_transpose},
    {0},
};
