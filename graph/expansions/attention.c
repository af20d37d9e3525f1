/* ONNX's own attention operators. */
#include "graph/builder/control_flow.h"
#include "graph/expansions/ranks.h"
#include "graph/expansions/scores.h"

enum { QUERY, KEY, VALUE, MASK, PAST_KEY, PAST_VALUE, KEY_COUNTS };

/* ---- Attention ---- */

/* Which key is each query's own, as [batch or 1, queries]. past and key_counts, which is [batch, 1], may be NULL. */
static value *query_positions(builder *b, value *queries, value *past, value *key_counts)
{
    value *count = build_dimension(b, queries, ROLE_TOKEN);
    value *positions = BUILD(b, "Unsqueeze", build_positions(b, count), BUILD_INTS(b, 0));
    if (past)
        return BUILD(b, "Add", positions, build_dimension(b, past, ROLE_TOKEN));
    return key_counts ? BUILD(b, "Add", positions, BUILD(b, "Sub", key_counts, count)) : positions;
}

static void limit_keys(builder *b, const expansion_call *call, value *past, attention_request *request)
{
    const standard_attention_attrs *attrs = call->attrs;
    value *key_counts = build_ranked(b, call->inputs[KEY_COUNTS], "nonpad_kv_seqlen", 1, 1);
    if (key_counts)
        request->ends = key_counts = BUILD(b, "Unsqueeze", key_counts, BUILD_INTS(b, 1));
    if (attrs->left_window == NO_WINDOW && attrs->right_window == NO_WINDOW)
        return;
    value *positions = query_positions(b, request->queries, past, key_counts);
    if (attrs->left_window != NO_WINDOW)
        request->begins = BUILD(b, "Sub", positions, BUILD_INTS(b, attrs->left_window));
    if (attrs->right_window != NO_WINDOW)
        request->ends =
            build_combined(b, "Min", BUILD(b, "Add", positions, BUILD_INTS(b, attrs->right_window + 1)), key_counts);
}

/* The result has the form that the queries came in. */
static value *in_form_of(builder *b, value *queries, const void *heads)
{
    return queries->type.rank == HIDDEN_RANK ? build_merge_heads(b, (value *)heads) : (value *)heads;
}

static bool expect_one_rank(builder *b, value *const *inputs)
{
    const int32_t rank = inputs[QUERY]->type.rank;
    for (int32_t i = KEY; i <= VALUE && rank != RANK_UNKNOWN; i++) {
        if (inputs[i]->type.rank != RANK_UNKNOWN && inputs[i]->type.rank != rank)
            builder_fail(b, CLIKA_INVALID_INPUT, "Q, K and V must have the same rank");
    }
    return b->status == CLIKA_OK;
}

static void expand_attention(builder *b, const expansion_call *call)
{
    const standard_attention_attrs *attrs = call->attrs;
    value *const *inputs = call->inputs;
    if (!expect_one_rank(b, inputs) ||
        !expect_both_or_neither(b, inputs[PAST_KEY], inputs[PAST_VALUE], "past_key and past_value"))
        return;

    value *past_keys = build_ranked(b, inputs[PAST_KEY], "past_key", HEADS_RANK, HEADS_RANK);
    value *past_values = build_ranked(b, inputs[PAST_VALUE], "past_value", HEADS_RANK, HEADS_RANK);
    attention_request request = {&attrs->scores, .scores = wanted_scores(call)};
    request.queries = build_as_heads(b, inputs[QUERY], "Q", attrs->heads);
    request.keys = build_appended(b, past_keys, build_as_heads(b, inputs[KEY], "K", attrs->key_heads));
    request.values = build_appended(b, past_values, build_as_heads(b, inputs[VALUE], "V", attrs->key_heads));
    value *mask = build_ranked(b, inputs[MASK], "attn_mask", 0, HEADS_RANK);
    if (mask)
        request.mask = build_additive_mask(b, mask, request.keys, attrs->pads_mask);
    limit_keys(b, call, past_keys, &request);

    value *result = build_attention(b, &request);
    if (attrs->heads)
        result = build_by_rank(b, inputs[QUERY], "Q", HIDDEN_RANK, HEADS_RANK, in_form_of, result);
    call->outputs[OUTPUT_RESULT] = result;
    call->outputs[OUTPUT_KEYS] = request.keys;
    call->outputs[OUTPUT_VALUES] = request.values;
}

/* ---- ai.onnx.preview.FlexAttention ---- */

/* Inlines the modifier, which may be NULL, so that a mask or a softcap in it fuses like any other. */
static value *modified(builder *b, const body *modifier, value *x, const char *name)
{
    if (modifier && (modifier->input_count != 1 || modifier->output_count != 1))
        builder_fail(b, CLIKA_INVALID_MODEL, "%s must have one input and one output", name);
    if (!modifier || b->status != CLIKA_OK)
        return x;
    value *result;
    modifier->build(modifier, b, &x, &result);
    if (result->type.dtype != x->type.dtype)
        builder_fail(b, CLIKA_INVALID_MODEL, "%s must keep the type of its input", name);
    result = build_ranked(b, result, name, HEADS_RANK, HEADS_RANK);
    for (int32_t axis = 0; b->status == CLIKA_OK && axis < x->type.rank; axis++) {
        const extent given = result->type.shape[axis];
        builder_require(b, extent_equal(given, x->type.shape[axis]), "a modifier changes an extent of {} to {}",
                        x->type.shape[axis], given);
    }
    return result;
}

static value *attend_with_modifiers(builder *b, const flex_attention_attrs *attrs, attention_request request)
{
    const clika_dtype dtype = request.queries->type.dtype;
    const clika_dtype wide = dtype_at_least_f32(dtype);
    request.queries = build_cast(b, request.queries, wide);
    request.keys = build_cast(b, request.keys, wide);
    value *scores = build_cast(b, build_scaled_scores(b, &request), attrs->precision ? attrs->precision : wide);
    value *weights = BUILD(b, "Softmax", modified(b, attrs->modifiers[MODIFY_SCORES], scores, "score_mod"));
    weights = build_cast(b, modified(b, attrs->modifiers[MODIFY_WEIGHTS], weights, "prob_mod"), wide);
    return build_cast(b, build_grouped_product(b, weights, build_cast(b, request.values, wide)), dtype);
}

static void expand_flex_attention(builder *b, const expansion_call *call)
{
    const flex_attention_attrs *attrs = call->attrs;
    attention_request request = {&attrs->scores};
    request.queries = build_ranked(b, call->inputs[QUERY], "Q", HEADS_RANK, HEADS_RANK);
    request.keys = build_ranked(b, call->inputs[KEY], "K", HEADS_RANK, HEADS_RANK);
    request.values = build_ranked(b, call->inputs[VALUE], "V", HEADS_RANK, HEADS_RANK);
    const bool modifies = attrs->modifiers[MODIFY_SCORES] || attrs->modifiers[MODIFY_WEIGHTS];
    call->outputs[0] = modifies ? attend_with_modifiers(b, attrs, request) : build_attention(b, &request);
}

const expansion attention_expansions[] = {
    {"Attention", expand_attention},
    {"ai.onnx.preview.FlexAttention", expand_flex_attention},
    {0},
};
