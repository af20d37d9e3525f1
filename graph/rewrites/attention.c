/* Recognises spelled-out attention. What surrounds it is absorbed afterwards, in attention_operands.c. */
#include "spec/operators/attention.h"

#include <math.h>

#include "graph/rewriter/rewrite.h"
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

static value *reshaped(builder *b, value *x, const tensor_type *wanted)
{
    for (value *source = x;; source = source->producer->inputs[0]) {
        if (type_same_shape(&source->type, wanted))
            return source;
        if (!restacks(source->producer))
            break;
    }
    return build_reshape(b, x, build_extents(b, wanted->shape, wanted->rank));
}

static bool is_absorbing(const value *fill)
{
    double number;
    return constant_scalar(fill, &number) && number <= ABSORBING_FILL;
}

/* ---- From the product to the softmax ---- */

static bool apply_factor(const node *op, int32_t from, scores *found)
{
    double factor;
    if (!constant_scalar(op->inputs[1 - from], &factor) || !isnormal(factor) || found->mask)
        return false;
    factor = node_is(op, "Div") ? 1 / factor : factor;
    found->scale *= factor;
    found->softcap *= factor;
    return true;
}

/* The mask after a node that adds to the scores or replaces some. NULL for any other node. */
static value *mask_after(builder *b, const node *op, int32_t from, value *mask)
{
    if (node_is(op, "Add"))
        return mask ? BUILD(b, "Add", mask, op->inputs[1 - from]) : op->inputs[1 - from];
    if (node_is(op, "Max") && op->input_count == 2 && mask && is_absorbing(op->inputs[1 - from]))
        return BUILD(b, "Max", mask, op->inputs[1 - from]);
    if (!node_is(op, "Where") || from == 0 || !is_absorbing(op->inputs[3 - from]))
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
static bool restack_mask(builder *b, scores *found, const tensor_type *wanted)
{
    value *full_shape = build_extents(b, found->masked->shape, found->masked->rank);
    found->mask = full_shape ? reshaped(b, BUILD(b, "Expand", found->mask, full_shape), wanted) : NULL;
    if (found->mask && found->hidden)
        found->hidden = reshaped(b, BUILD(b, "Expand", found->hidden, full_shape), wanted);
    found->masked = wanted;
    return found->mask != NULL;
}

/* Takes found, which describes one of the node's inputs, to its output. */
static bool apply_step(builder *b, const node *op, int32_t from, scores *found)
{
    const tensor_type *result = &op->outputs[0]->type;
    if (restacks(op))
        return from == 0;
    if (!type_same_shape(&op->inputs[from]->type, result))
        return false;
    if (node_is(op, "Mul") || (node_is(op, "Div") && from == 0))
        return apply_factor(op, from, found);
    if (node_is(op, "Tanh") && !found->mask && found->softcap == 0) {
        found->softcap = 1;
        return true;
    }
    if (found->masked && !type_same_shape(found->masked, result) && !restack_mask(b, found, result))
        return false;
    found->mask = mask_after(b, op, from, found->mask);
    found->masked = result;
    if (found->mask && node_is(op, "Where"))
        note_hidden(b, op->inputs[0], from == 2, found);
    return found->mask != NULL;
}

static bool trace_scores(builder *b, const value *result, int32_t steps_left, scores *found)
{
    const node *op = result->producer;
    if (!op || result->uses != 1 || result->type.dtype != CLIKA_F32)
        return false;
    if (node_is(op, "MatMul") || node_is(op, "clika.MatMul")) {
        *found = (scores){.product = op, .scale = product_attrs(op).alpha};
        return !product_attrs(op).transpose_a;
    }
    if (steps_left == 0 || !(op->schema->flags & (OP_ELEMENTWISE | OP_VIEW)))
        return false;
    for (int32_t from = 0; from < op->input_count; from++) {
        if (op->inputs[from] && trace_scores(b, op->inputs[from], steps_left - 1, found) &&
            apply_step(b, op, from, found))
            return true;
    }
    return false;
}

/* ---- From the softmax to the product with the values ---- */

/* The input of a Where that replaces its NaNs by 0, or NULL. */
static const value *without_nan_guard(const value *weights)
{
    const node *where = produced_by(weights, "Where");
    const node *test = where ? produced_by(where->inputs[0], "IsNaN") : NULL;
    double fill;
    if (!test || test->inputs[0] != where->inputs[2] || test->outputs[0]->uses != 1 ||
        !constant_scalar(where->inputs[1], &fill) || fill != 0)
        return NULL;
    return where->inputs[2];
}

/* The input of the softmax over the last axis that gives these weights, or NULL. */
static const value *softmax_input(const value *weights, zeroed_rows *zeroed)
{
    while (weights->uses == 1 && restacks(weights->producer))
        weights = weights->producer->inputs[0];
    if (weights->uses != 1)
        return NULL;
    const value *guarded = without_nan_guard(weights);
    if (guarded && guarded->uses == 2) {
        weights = guarded;
        *zeroed = ZERO_NAN_ROWS;
    }
    const node *softmax = produced_by(weights, "Softmax");
    const int32_t rank = weights->type.rank;
    if (!softmax || rank < 2 || wrap_axis(((const softmax_attrs *)softmax->attrs)->axis, rank) != rank - 1)
        return NULL;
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
static value *stacked(builder *b, value *x, const extent *stack, bool one_head)
{
    const extent *matrix = x->type.shape + x->type.rank - 2;
    tensor_type wanted = {.rank = HEADS_RANK,
                          .shape = {stack[0], one_head ? extent_of(1) : stack[1], matrix[0], matrix[1]}};
    return reshaped(b, x, &wanted);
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
static bool find_stack(const scores *found, extent stack[2])
{
    const value *queries = found->product->inputs[0];
    if (queries->type.rank != HEADS_RANK && restacks(queries->producer) &&
        queries->producer->inputs[0]->type.rank == HEADS_RANK)
        queries = queries->producer->inputs[0];
    const tensor_type *type = found->masked ? found->masked : &queries->type;
    if (type->rank < 2 || type->rank > HEADS_RANK)
        return false;
    stack[ROLE_BATCH] = type->rank > 3 ? type->shape[0] : extent_of(1);
    stack[ROLE_HEAD] = type->rank > 2 ? type->shape[type->rank - 3] : extent_of(1);
    return true;
}

static bool covers_keys(const scores *found)
{
    const tensor_type *mask = &found->mask->type;
    return mask->rank > 0 && extent_same(mask->shape[mask->rank - 1], found->masked->shape[found->masked->rank - 1]);
}

static value *build_fused(builder *b, const node *mixing, scores *found, zeroed_rows zeroed)
{
    const tensor_type *product = &found->product->outputs[0]->type;
    const tensor_type *result = &mixing->outputs[0]->type;
    value *queries = found->product->inputs[0];
    value *keys = found->product->inputs[1];
    value *values = mixing->inputs[1];
    extent stack[2];
    if (!find_stack(found, stack) || !fills_stack(queries, product) || !fills_stack(mixing->inputs[0], result))
        return NULL;
    bool one_head = has_one_head(keys, product, stack) && has_one_head(values, result, stack);
    if (!one_head && !(fills_stack(keys, product) && fills_stack(values, result)))
        return NULL;

    if (!product_attrs(found->product).transpose_b)
        keys = untransposed(b, keys, &found->scale);
    if (b->status != CLIKA_OK || !isnormal((float)found->scale))
        return NULL;
    queries = stacked(b, queries, stack, false);
    keys = stacked(b, keys, stack, one_head);
    values = stacked(b, values, stack, one_head);
    if (!queries || !keys || !values)
        return NULL;
    attention_attrs attrs = {.operands = {HEADS_FIRST, HEADS_FIRST, HEADS_FIRST},
                             .output = HEADS_FIRST,
                             .scale = (float)found->scale,
                             .softcap = (float)found->softcap,
                             .hiding_flag = found->hiding_flag,
                             .zeroed = zeroed};
    value *inputs[ATTENTION_INPUT_COUNT] = {queries, keys, values, found->mask, [ATTENTION_HIDDEN] = found->hidden};
    return reshaped(b, build_value(b, "clika.Attention", &attrs, inputs, ATTENTION_INPUT_COUNT), result);
}

static value *fuse_attention(builder *b, const match *m)
{
    const node *mixing = match_root(m);
    const gemm_attrs attrs = product_attrs(mixing);
    if (!b->graph->target.tuned || attrs.alpha != 1 || attrs.transpose_a || attrs.transpose_b)
        return NULL;
    zeroed_rows zeroed = ZERO_NO_ROWS;
    const value *input = softmax_input(mixing->inputs[0], &zeroed);
    scores found;
    if (!input || !trace_scores(b, input, MAX_SCORE_STEPS, &found) || (found.mask && !covers_keys(&found)))
        return NULL;
    if (found.mask && found.masked->rank > HEADS_RANK && !restack_mask(b, &found, &found.product->outputs[0]->type))
        return NULL;
    return build_fused(b, mixing, &found, zeroed);
}

const rewrite_rule attention_rules[] = {
    {"attention", "MatMul|clika.MatMul(weights, values)", .build = fuse_attention},
    {0},
};
