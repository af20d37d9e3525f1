#include "graph/expansions/heads.h"

#include <math.h>

#include "spec/base/integers.h"
#include "spec/operators/movement.h"
#include "spec/operators/reductions.h"

static const concat_attrs along_last_axis = {.axis = -1};

/* ---- Shapes ---- */

bool expect_rank(builder *b, const value *x, const char *name, int32_t low, int32_t high)
{
    if (x && x->type.rank == RANK_UNKNOWN)
        builder_fail(b, CLIKA_UNSUPPORTED, "the rank of %s must be known before the run", name);
    else if (x && (x->type.rank < low || x->type.rank > high))
        builder_fail(b, CLIKA_INVALID_INPUT, "%s cannot have rank %d", name, x->type.rank);
    return b->status == CLIKA_OK;
}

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

value *build_causal_ends(builder *b, value *queries, value *past)
{
    value *first = past ? BUILD(b, "Add", build_dimension(b, past, -2), BUILD_INTS(b, 1)) : BUILD_INTS(b, 1);
    value *ends = BUILD(b, "Add", build_positions(b, build_dimension(b, queries, ROLE_TOKEN)), first);
    return BUILD(b, "Unsqueeze", ends, BUILD_INTS(b, 0));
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
        wide = BUILD_WITH(b, "Gather", &(gather_attrs){.axis = -1}, table, pairs);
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

/* ---- Attention, spelled out ---- */

/* The product of each head of x with the head of matrices that its group shares. */
static value *grouped_product(builder *b, value *x, value *matrices)
{
    value *batch = build_dimension(b, x, ROLE_BATCH);
    value *heads = build_dimension(b, x, ROLE_HEAD);
    value *tokens = build_dimension(b, x, ROLE_TOKEN);
    value *groups = build_dimension(b, matrices, ROLE_HEAD);
    value *rows = BUILD(b, "Mul", BUILD(b, "Div", heads, groups), tokens);
    value *grouped = RESHAPE_TO(b, x, batch, groups, rows, build_dimension(b, x, HEAD_SIZE_AXIS));
    return RESHAPE_TO(b, BUILD(b, "MatMul", grouped, matrices), batch, heads, tokens, build_dimension(b, matrices, -1));
}

static value *scaled_scores(builder *b, const attention_request *request)
{
    static const transpose_attrs swap_last = {{HEADS_RANK, {0, 1, 3, 2}}};
    value *scores = grouped_product(b, request->queries, BUILD_WITH(b, "Transpose", &swap_last, request->keys));
    if (request->attrs->scale != 0)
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

static value *masked(builder *b, value *scores, const attention_request *request)
{
    if (request->mask)
        scores = BUILD(b, "Add", scores, request->mask);
    if (!request->ends)
        return scores;
    value *keys = build_positions(b, build_dimension(b, request->keys, ROLE_TOKEN));
    value *ends = BUILD(b, "Unsqueeze", request->ends, BUILD_INTS(b, 1, 3));
    value *visible = BUILD(b, "Less", keys, ends);
    if (request->attrs->window) {
        value *begins = BUILD(b, "Sub", ends, BUILD_INTS(b, request->attrs->window));
        visible = BUILD(b, "And", visible, BUILD(b, "GreaterOrEqual", keys, begins));
    }
    return BUILD(b, "Where", visible, scores, build_scalar_like(b, scores, -INFINITY));
}

static value *normalized(builder *b, value *scores, value *sinks)
{
    value *largest = BUILD_WITH(b, "ReduceMax", &(reduce_attrs){.keep_dims = true}, scores, BUILD_INTS(b, -1));
    value *weights;
    if (sinks) {
        value *column =
            BUILD(b, "Expand", BUILD(b, "Unsqueeze", sinks, BUILD_INTS(b, 1, 2)), BUILD(b, "Shape", largest));
        weights = BUILD(b, "Softmax", BUILD_WITH(b, "Concat", &along_last_axis, scores, column));
        weights = build_columns(b, weights, BUILD_INTS(b, 0), build_dimension(b, scores, -1));
    } else {
        weights = BUILD(b, "Softmax", scores);
    }
    value *sees_nothing = BUILD(b, "Equal", largest, build_scalar_like(b, scores, -INFINITY));
    return BUILD(b, "Where", sees_nothing, build_scalar_like(b, scores, 0), weights);
}

static value *spell_out(builder *b, const attention_request *request, value *stages[SCORES_NORMALIZED + 1])
{
    const float early_cap = request->caps_masked_scores ? 0 : request->attrs->softcap;
    const float late_cap = request->caps_masked_scores ? request->attrs->softcap : 0;
    stages[SCORES_SCALED] = scaled_scores(b, request);
    stages[SCORES_MASKED] = masked(b, capped(b, stages[SCORES_SCALED], early_cap), request);
    stages[SCORES_CAPPED] = capped(b, stages[SCORES_MASKED], late_cap);
    stages[SCORES_NORMALIZED] = normalized(b, stages[SCORES_CAPPED], request->sinks);
    return grouped_product(b, stages[SCORES_NORMALIZED], request->values);
}

/* ---- Attention ---- */

static bool kernel_serves(const builder *b, const attention_request *request)
{
    bool caps_late = request->caps_masked_scores && request->attrs->softcap != 0 && (request->mask || request->ends);
    return b->graph->target.tuned && request->queries->type.dtype == CLIKA_F32 && !request->scores && !caps_late;
}

value *build_attention(builder *b, const attention_request *request)
{
    const clika_dtype dtype = request->queries->type.dtype;
    attention_request wide = *request;
    value **floats[] = {&wide.queries, &wide.keys, &wide.values, &wide.mask, &wide.sinks};
    for (size_t i = 0; i < COUNT_OF(floats); i++) {
        if (*floats[i])
            *floats[i] = build_cast(b, *floats[i], dtype_at_least_f32(dtype));
    }
    if (!kernel_serves(b, &wide)) {
        value *stages[SCORES_NORMALIZED + 1];
        value *result = spell_out(b, &wide, stages);
        if (request->scores)
            *request->scores = build_cast(b, stages[request->attrs->shown_scores], dtype);
        return build_cast(b, result, dtype);
    }
    attention_attrs attrs = {.operands = {HEADS_FIRST, HEADS_FIRST, HEADS_FIRST},
                             .output = HEADS_FIRST,
                             .window = request->attrs->window,
                             .scale = request->attrs->scale,
                             .softcap = request->attrs->softcap,
                             .default_scale = request->attrs->scale == 0,
                             .zeroed = ZERO_MASKED_ROWS};
    value *result = BUILD_WITH(b, "clika.Attention", &attrs, wide.queries, wide.keys, wide.values, wide.mask, wide.ends,
                               wide.sinks);
    return build_cast(b, result, dtype);
}
