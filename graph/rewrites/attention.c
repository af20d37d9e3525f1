/* Recognises spelled-out attention. What surrounds it is absorbed afterwards, in attention_operands.c. */
#include "spec/operators/attention.h"

#include <math.h>

#include "graph/rewriter/rewrite.h"
#include "graph/rewrites/attention.h"
#include "graph/rewrites/products.h"
#include "spec/operators/movement.h"
#include "spec/operators/normalization.h"
#include "spec/operators/products.h"

/* The most nodes between the product of queries and keys and the softmax. */
enum { MAX_SCORE_STEPS = 10 };

/* Adding any score to a number this low gives the number, so a mask that selects it can be one that adds it. */
#define ABSORBING_FILL (-1e30)

/* A value as softcap(scale * product) + mask. */
typedef struct scores {
    const node *product;
    double scale, softcap;
    value *mask;
    value *hidden;             /* where a Where replaces the score, so that the mask is all that is left of it */
    bool hiding_flag;          /* the element of hidden that says so */
    const tensor_type *masked; /* the shape to which those two broadcast */
} scores;

static bool same_matrices(const tensor_type *a, const tensor_type *b)
{
    return a->rank >= 2 && b->rank >= 2 && extent_same(a->shape[a->rank - 1], b->shape[b->rank - 1]) &&
           extent_same(a->shape[a->rank - 2], b->shape[b->rank - 2]);
}

/* Whether the node only gives a stack of matrices other leading axes. */
static bool restacks(const node *op)
{
    return op && op->schema->flags & OP_VIEW && same_matrices(&op->inputs[0]->type, &op->outputs[0]->type);
}

static value *build_shape(builder *b, const match *m, const tensor_type *type)
{
    value *shape = build_extents(b, type->shape, type->rank);
    if (!shape)
        return decline(m, "the stack of matrices is known only during the run");
    return shape;
}

static value *reshaped(builder *b, const match *m, value *x, const tensor_type *wanted)
{
    for (value *source = x;; source = source->producer->inputs[0]) {
        if (type_same_shape(&source->type, wanted))
            return source;
        if (!restacks(source->producer))
            break;
    }
    return build_reshape(b, x, build_shape(b, m, wanted));
}

static bool is_absorbing(const match *m, const value *fill)
{
    double number;
    if (!constant_scalar(fill, &number))
        return decline(m, "masked scores are not set to a single number");
    if (!(number <= ABSORBING_FILL))
        return decline(m, "masked scores are not set low enough");
    return true;
}

/* ---- From the product to the softmax ---- */

static bool apply_factor(const match *m, const node *op, int32_t from, scores *found)
{
    double factor;
    if (!constant_scalar(op->inputs[1 - from], &factor))
        return decline(m, "the scores are not scaled by a single number");
    if (!isnormal(factor))
        return decline(m, "the scores are scaled by 0, or by no finite number");
    if (found->mask)
        return decline(m, "the scores are scaled after a mask");
    factor = node_is(op, "Div") ? 1 / factor : factor;
    found->scale *= factor;
    found->softcap *= factor;
    return true;
}

static bool apply_cap(const match *m, scores *found)
{
    if (found->mask)
        return decline(m, "the scores are capped after a mask");
    if (found->softcap != 0)
        return decline(m, "the scores are capped twice");
    found->softcap = 1;
    return true;
}

static value *mask_with_floor(builder *b, const match *m, value *mask, value *floor)
{
    if (!mask)
        return decline(m, "the scores are raised to a floor without a mask");
    return is_absorbing(m, floor) ? BUILD(b, "Max", mask, floor) : NULL;
}

/* The mask after a node that adds to the scores or replaces some. */
static value *mask_after(builder *b, const match *m, const node *op, int32_t from, value *mask)
{
    if (node_is(op, "Add"))
        return mask ? BUILD(b, "Add", mask, op->inputs[1 - from]) : op->inputs[1 - from];
    if (node_is(op, "Max"))
        return mask_with_floor(b, m, mask, op->inputs[1 - from]);
    if (!node_is(op, "Where"))
        return decline(m, "a step before the softmax is no scale, cap or mask");
    if (!is_absorbing(m, op->inputs[3 - from]))
        return NULL;
    value *inputs[] = {op->inputs[0], op->inputs[1], op->inputs[2]};
    inputs[from] = mask ? mask : build_scalar(b, CLIKA_F32, 0);
    return build_like(b, op, inputs);
}

static void note_hidden(builder *b, value *condition, bool hiding_flag, scores *found)
{
    if (!found->hidden) {
        found->hidden = condition;
        found->hiding_flag = hiding_flag;
        return;
    }
    if (hiding_flag != found->hiding_flag)
        condition = BUILD(b, "Not", condition);
    found->hidden = BUILD(b, found->hiding_flag ? "Or" : "And", found->hidden, condition);
}

/* Writes the mask out in full, so that it can take other leading axes. Windowed attention needs this. */
static bool restack_mask(builder *b, const match *m, scores *found, const tensor_type *wanted)
{
    value *full_shape = build_shape(b, m, found->masked);
    found->mask = full_shape ? reshaped(b, m, BUILD(b, "Expand", found->mask, full_shape), wanted) : NULL;
    if (found->mask && found->hidden)
        found->hidden = reshaped(b, m, BUILD(b, "Expand", found->hidden, full_shape), wanted);
    found->masked = wanted;
    return found->mask != NULL;
}

/* Takes found, which describes one of the node's inputs, to its output. */
static bool apply_step(builder *b, const match *m, const node *op, int32_t from, scores *found)
{
    const tensor_type *result = &op->outputs[0]->type;
    if (restacks(op))
        return true;
    if (!type_same_shape(&op->inputs[from]->type, result))
        return decline(m, "a step may enlarge the scores");
    if (node_is(op, "Mul") || (node_is(op, "Div") && from == 0))
        return apply_factor(m, op, from, found);
    if (node_is(op, "Tanh"))
        return apply_cap(m, found);
    if (found->masked && !type_same_shape(found->masked, result) && !restack_mask(b, m, found, result))
        return false;
    found->mask = mask_after(b, m, op, from, found->mask);
    found->masked = result;
    if (found->mask && node_is(op, "Where"))
        note_hidden(b, op->inputs[0], from == 2, found);
    return found->mask != NULL;
}

static bool start_at_product(const match *m, const node *product, scores *found)
{
    if (product->outputs[0]->type.dtype != CLIKA_F32)
        return decline(m, "the scores are not f32");
    if (product_attrs(product).transpose_a)
        return decline(m, "the queries are transposed");
    *found = (scores){.product = product, .scale = product_attrs(product).alpha};
    return true;
}

static bool trace_scores(builder *b, const match *m, const value *result, int32_t steps_left, scores *found)
{
    const node *op = result->producer;
    bool traced = (node_is(op, "MatMul") || node_is(op, "clika.MatMul")) && start_at_product(m, op, found);
    bool may_be_step = op && steps_left > 0 && op->schema->flags & (OP_ELEMENTWISE | OP_VIEW);
    for (int32_t from = 0; may_be_step && !traced && from < op->input_count; from++) {
        traced = op->inputs[from] && trace_scores(b, m, op->inputs[from], steps_left - 1, found) &&
                 apply_step(b, m, op, from, found);
    }
    if (traced && result->uses != 1)
        return decline(m, "the scores have other users");
    return traced;
}

/* ---- From the softmax to the product with the values ---- */

/* Whether a Where only replaces the NaNs of its last input by 0. */
static bool zeroes_nans(const match *m, const node *where)
{
    const node *test = produced_by(where->inputs[0], "IsNaN");
    double fill;
    if (!test || test->inputs[0] != where->inputs[2])
        return decline(m, "the weights are selected by more than their own NaNs");
    if (test->outputs[0]->uses != 1)
        return decline(m, "the test for NaN weights has other users");
    if (!constant_scalar(where->inputs[1], &fill) || fill != 0)
        return decline(m, "NaN weights are not replaced by 0");
    return true;
}

/* The input of the softmax over the last axis that gives these weights, or NULL. */
static const value *softmax_input(const match *m, const value *weights, zeroed_rows *zeroed)
{
    bool shared = weights->uses != 1;
    while (restacks(weights->producer)) {
        weights = weights->producer->inputs[0];
        shared |= weights->uses != 1;
    }
    const node *where = produced_by(weights, "Where");
    if (where) {
        weights = where->inputs[2];
        shared |= weights->uses > 2;
        *zeroed = ZERO_NAN_ROWS;
    }
    const node *softmax = produced_by(weights, "Softmax");
    if (!softmax || (where && !zeroes_nans(m, where)))
        return NULL;
    const int32_t rank = weights->type.rank;
    if (shared)
        return decline(m, "the weights have other users");
    if (rank < 2)
        return decline(m, "the weights are not known to be matrices");
    if (wrap_axis(((const softmax_attrs *)softmax->attrs)->axis, rank) != rank - 1)
        return decline(m, "the softmax is not over the keys");
    return softmax->inputs[0];
}

/* ---- Operands ---- */

/* Whether an operand has a matrix of its own for each one of the product. */
static bool fills_stack(const value *operand, const tensor_type *product)
{
    if (operand->type.rank != product->rank || product->rank < 2)
        return false;
    for (int32_t axis = 0; axis < product->rank - 2; axis++) {
        if (!extent_same(operand->type.shape[axis], product->shape[axis]))
            return false;
    }
    return true;
}

/* Whether all heads of the scores share the operand's one. */
static bool has_one_head(const value *operand, const tensor_type *product, const extent *stack)
{
    const tensor_type *type = &operand->type;
    return type->rank == HEADS_RANK && product->rank == HEADS_RANK && extent_is(type->shape[ROLE_HEAD], 1) &&
           extent_same(type->shape[ROLE_BATCH], stack[ROLE_BATCH]) &&
           extent_same(product->shape[ROLE_BATCH], stack[ROLE_BATCH]) &&
           extent_same(product->shape[ROLE_HEAD], stack[ROLE_HEAD]);
}

/* The same matrices as [batch, heads, rows, columns], or NULL. */
static value *stacked(builder *b, const match *m, value *x, const extent *stack, bool one_head)
{
    const extent *matrix = x->type.shape + x->type.rank - 2;
    tensor_type wanted = {.rank = HEADS_RANK,
                          .shape = {stack[0], one_head ? extent_of(1) : stack[1], matrix[0], matrix[1]}};
    return reshaped(b, m, x, &wanted);
}

/* Takes the keys back from the right operand of their product, and moves a factor on them into scale. */
static value *untransposed(builder *b, value *keys, double *scale)
{
    const node *scaling = produced_by(keys, "Mul");
    double factor;
    for (int32_t from = 0; scaling && from < 2; from++) {
        if (constant_scalar(scaling->inputs[1 - from], &factor) && isnormal(factor) &&
            type_same_shape(&scaling->inputs[from]->type, &keys->type)) {
            *scale *= factor;
            keys = scaling->inputs[from];
            break;
        }
    }
    if (produced_by(keys, "Cast"))
        keys = stored_heads_of(keys);
    while (restacks(keys->producer))
        keys = keys->producer->inputs[0];

    const int32_t rank = keys->type.rank;
    const node *transpose = produced_by(keys, "Transpose");
    transpose_attrs order = {.perm.count = rank};
    bool moves = false;
    for (int32_t axis = 0; axis < rank; axis++) {
        int32_t swapped = axis < rank - 2 ? axis : 2 * rank - 3 - axis;
        order.perm.at[axis] = transpose ? transpose_source_axis(transpose->attrs, rank, swapped) : swapped;
        moves |= order.perm.at[axis] != axis;
    }
    keys = transpose ? transpose->inputs[0] : keys;
    return moves ? BUILD_WITH(b, "Transpose", &order, keys) : keys;
}

/* How the matrices divide into batches and heads: as the mask sees them, or else as the queries came. */
static bool find_stack(const match *m, const scores *found, extent stack[2])
{
    const value *queries = found->product->inputs[0];
    if (queries->type.rank != HEADS_RANK && restacks(queries->producer) &&
        queries->producer->inputs[0]->type.rank == HEADS_RANK)
        queries = queries->producer->inputs[0];
    const tensor_type *type = found->masked ? found->masked : &queries->type;
    if (type->rank < 2 || type->rank > HEADS_RANK)
        return decline(m, "the scores have fewer than two axes or more than four");
    stack[ROLE_BATCH] = type->rank > 3 ? type->shape[0] : extent_of(1);
    stack[ROLE_HEAD] = type->rank > 2 ? type->shape[type->rank - 3] : extent_of(1);
    return true;
}

static bool covers_keys(const scores *found)
{
    const tensor_type *mask = &found->mask->type;
    return mask->rank > 0 && extent_same(mask->shape[mask->rank - 1], found->masked->shape[found->masked->rank - 1]);
}

static value *build_fused(builder *b, const match *m, scores *found, zeroed_rows zeroed)
{
    const node *mixing = match_root(m);
    const tensor_type *product = &found->product->outputs[0]->type;
    const tensor_type *result = &mixing->outputs[0]->type;
    value *queries = found->product->inputs[0];
    value *keys = found->product->inputs[1];
    value *values = mixing->inputs[1];
    extent stack[2];
    if (!find_stack(m, found, stack))
        return NULL;
    if (!fills_stack(queries, product))
        return decline(m, "the queries are broadcast");
    if (!fills_stack(mixing->inputs[0], result))
        return decline(m, "the weights are broadcast");
    bool one_head = has_one_head(keys, product, stack) && has_one_head(values, result, stack);
    if (!one_head && !fills_stack(keys, product))
        return decline(m, "the keys are broadcast");
    if (!one_head && !fills_stack(values, result))
        return decline(m, "the values are broadcast");

    if (!product_attrs(found->product).transpose_b)
        keys = untransposed(b, keys, &found->scale);
    if (!isnormal((float)found->scale))
        return decline(m, "the factors of the scores multiply beyond the range of f32");
    queries = stacked(b, m, queries, stack, false);
    keys = stacked(b, m, keys, stack, one_head);
    values = stacked(b, m, values, stack, one_head);
    if (!queries || !keys || !values)
        return NULL;
    attention_attrs attrs = {.operands = {HEADS_FIRST, HEADS_FIRST, HEADS_FIRST},
                             .output = HEADS_FIRST,
                             .scale = (float)found->scale,
                             .softcap = (float)found->softcap,
                             .hiding_flag = found->hiding_flag,
                             .zeroed = zeroed};
    value *inputs[ATTENTION_INPUT_COUNT] = {queries, keys, values, found->mask, [ATTENTION_HIDDEN] = found->hidden};
    return reshaped(b, m, build_value(b, "clika.Attention", &attrs, inputs, ATTENTION_INPUT_COUNT), result);
}

static value *fuse_attention(builder *b, const match *m)
{
    const node *mixing = match_root(m);
    const gemm_attrs attrs = product_attrs(mixing);
    zeroed_rows zeroed = ZERO_NO_ROWS;
    const value *input = softmax_input(m, mixing->inputs[0], &zeroed);
    if (!input)
        return NULL;
    if (!b->graph->target.tuned)
        return decline(m, "these kernels have no fused attention");
    if (attrs.alpha != 1)
        return decline(m, "the product with the values is scaled");
    if (attrs.transpose_a)
        return decline(m, "the weights are transposed");
    if (attrs.transpose_b)
        return decline(m, "the values are transposed");
    scores found;
    if (!trace_scores(b, m, input, MAX_SCORE_STEPS, &found))
        return decline(m, "the scores do not lead back to a product of queries and keys");
    if (found.mask && !covers_keys(&found))
        return decline(m, "the mask may broadcast along the keys");
    if (found.mask && found.masked->rank > HEADS_RANK && !restack_mask(b, m, &found, &found.product->outputs[0]->type))
        return NULL;
    return build_fused(b, m, &found, zeroed);
}

const rewrite_rule attention_rules[] = {
    {"attention", "MatMul|clika.MatMul(weights, values)", .build = fuse_attention},
    {0},
};
