#include "graph/expansions/scores.h"

#include <math.h>

#include "spec/base/integers.h"
#include "spec/operators/movement.h"
#include "spec/operators/reductions.h"

value **wanted_scores(const expansion_call *call)
{
    return call->output_count > OUTPUT_SCORES ? &call->outputs[OUTPUT_SCORES] : NULL;
}

value *build_additive_mask(builder *b, value *mask, value *keys, bool pads)
{
    const clika_dtype dtype = dtype_at_least_f32(keys->type.dtype);
    value *hidden = build_scalar(b, dtype, -INFINITY);
    if (mask->type.dtype == CLIKA_BOOL)
        mask = BUILD(b, "Where", mask, build_scalar(b, dtype, 0), hidden);
    if (same_extent(mask, -1, keys, ROLE_TOKEN))
        return mask;
    value *length = build_dimension(b, keys, ROLE_TOKEN);
    if (!pads || mask->type.rank == 0)
        return BUILD(b, "Expand", mask, length);
    value *missing = BUILD(b, "Max", BUILD(b, "Sub", length, build_dimension(b, mask, -1)), BUILD_INTS(b, 0));
    value *padding = BUILD_WITH(b, "Concat", &(concat_attrs){0}, BUILD_INTS(b, 0), missing);
    return BUILD(b, "Pad", build_cast(b, mask, dtype), padding, hidden, BUILD_INTS(b, -1));
}

/* ---- Spelled out ---- */

value *build_grouped_product(builder *b, value *x, value *matrices)
{
    value *batch = build_dimension(b, x, ROLE_BATCH);
    value *heads = build_dimension(b, x, ROLE_HEAD);
    value *tokens = build_dimension(b, x, ROLE_TOKEN);
    value *groups = build_dimension(b, matrices, ROLE_HEAD);
    value *rows = BUILD(b, "Mul", BUILD(b, "Div", heads, groups), tokens);
    value *grouped = RESHAPE_TO(b, x, batch, groups, rows, build_dimension(b, x, HEAD_SIZE_AXIS));
    return RESHAPE_TO(b, BUILD(b, "MatMul", grouped, matrices), batch, heads, tokens, build_dimension(b, matrices, -1));
}

value *build_scaled_scores(builder *b, const attention_request *request)
{
    static const transpose_attrs swap_last = {{HEADS_RANK, {0, 1, 3, 2}}};
    value *scores = build_grouped_product(b, request->queries, BUILD_WITH(b, "Transpose", &swap_last, request->keys));
    if (!request->attrs->default_scale)
        return BUILD(b, "Mul", scores, build_scalar_like(b, scores, request->attrs->scale));
    value *size = build_cast(b, build_dimension(b, request->queries, HEAD_SIZE_AXIS), scores->type.dtype);
    return BUILD(b, "Div", scores, BUILD(b, "Sqrt", size));
}

static value *capped(builder *b, value *scores, float softcap)
{
    if (softcap == 0)
        return scores;
    value *cap = build_scalar_like(b, scores, softcap);
    return BUILD(b, "Mul", BUILD(b, "Tanh", BUILD(b, "Div", scores, cap)), cap);
}

/* Whether each key is in each query's range, as [batch, 1, queries, keys]; NULL if all are. */
static value *visible_keys(builder *b, const attention_request *request)
{
    if (!request->begins && !request->ends)
        return NULL;
    value *keys = build_positions(b, build_dimension(b, request->keys, ROLE_TOKEN));
    value *axes = BUILD_INTS(b, 1, 3);
    value *below_end = request->ends ? BUILD(b, "Less", keys, BUILD(b, "Unsqueeze", request->ends, axes)) : NULL;
    if (!request->begins)
        return below_end;
    value *from_begin = BUILD(b, "GreaterOrEqual", keys, BUILD(b, "Unsqueeze", request->begins, axes));
    return build_combined(b, "And", below_end, from_begin);
}

/* visible may be NULL. */
static value *where_visible(builder *b, value *visible, value *x, double otherwise)
{
    return visible ? BUILD(b, "Where", visible, x, build_scalar_like(b, x, otherwise)) : x;
}

static value *largest_along(builder *b, value *x, int64_t axis)
{
    return BUILD_WITH(b, "ReduceMax", &(reduce_attrs){.keep_dims = true}, x, BUILD_INTS(b, axis));
}

/* Padding may hold anything, and a weight of 0 would not keep its NaNs out. */
static value *reachable_values(builder *b, value *values, value *visible)
{
    static const transpose_attrs as_column = {{HEADS_RANK, {0, 1, 3, 2}}};
    if (!visible)
        return values;
    return where_visible(b, BUILD_WITH(b, "Transpose", &as_column, largest_along(b, visible, -2)), values, 0);
}

static value *is_minus_infinity(builder *b, value *x)
{
    return BUILD(b, "Equal", x, build_scalar_like(b, x, -INFINITY));
}

static value *normalized(builder *b, const attention_request *request, value *scores, value *visible)
{
    value *largest = largest_along(b, scores, -1);
    value *weights;
    if (request->sinks) {
        value *sinks = BUILD(b, "Unsqueeze", request->sinks, BUILD_INTS(b, 1, 2));
        value *column = BUILD(b, "Expand", sinks, BUILD(b, "Shape", largest));
        weights = BUILD(b, "Softmax", BUILD_WITH(b, "Concat", &(concat_attrs){.axis = -1}, scores, column));
        weights = build_columns(b, weights, BUILD_INTS(b, 0), build_dimension(b, scores, -1));
    } else {
        weights = BUILD(b, "Softmax", scores);
    }
    value *sees_nothing = is_minus_infinity(b, largest);
    /* The mask decides this even for scores that are NaN. */
    if (request->mask) {
        value *highest_mask = largest_along(b, where_visible(b, visible, request->mask, -INFINITY), -1);
        sees_nothing = BUILD(b, "Or", sees_nothing, is_minus_infinity(b, highest_mask));
    }
    return BUILD(b, "Where", sees_nothing, build_scalar_like(b, scores, 0), weights);
}

static value *spell_out(builder *b, const attention_request *request, value *stages[SCORES_NORMALIZED + 1])
{
    value *visible = visible_keys(b, request);
    stages[SCORES_SCALED] = build_scaled_scores(b, request);
    stages[SCORES_CAPPED] = capped(b, stages[SCORES_SCALED], request->attrs->softcap);
    value *biased = build_combined(b, "Add", stages[SCORES_CAPPED], request->mask);
    stages[SCORES_NORMALIZED] = normalized(b, request, where_visible(b, visible, biased, -INFINITY), visible);
    if (request->scores)
        stages[SCORES_MASKED] = where_visible(b, visible, biased, request->attrs->unseen_score);
    return build_grouped_product(b, stages[SCORES_NORMALIZED], reachable_values(b, request->values, visible));
}

/* ---- Attention ---- */

value *build_attention(builder *b, const attention_request *request)
{
    const clika_dtype dtype = request->queries->type.dtype;
    attention_request wide = *request;
    value **floats[] = {&wide.queries, &wide.keys, &wide.values, &wide.mask, &wide.sinks};
    for (size_t i = 0; i < COUNT_OF(floats); i++) {
        if (*floats[i])
            *floats[i] = build_cast(b, *floats[i], dtype_at_least_f32(dtype));
    }
    if (!b->graph->target.tuned || dtype == CLIKA_F64 || request->scores) {
        value *stages[SCORES_NORMALIZED + 1];
        value *result = spell_out(b, &wide, stages);
        if (request->scores)
            *request->scores = build_cast(b, stages[request->attrs->shown], dtype);
        return build_cast(b, result, dtype);
    }
    attention_attrs attrs = {.operands = {HEADS_FIRST, HEADS_FIRST, HEADS_FIRST},
                             .output = HEADS_FIRST,
                             .scale = request->attrs->scale,
                             .softcap = request->attrs->softcap,
                             .default_scale = request->attrs->default_scale,
                             .zeroed = ZERO_MASKED_ROWS};
    value *result = BUILD_WITH(b, "clika.Attention", &attrs, wide.queries, wide.keys, wide.values, wide.mask, wide.ends,
                               wide.sinks, wide.begins);
    return build_cast(b, result, dtype);
}
