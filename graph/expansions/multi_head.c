/* com.microsoft.Attention and MultiHeadAttention. */
#include "graph/expansions/ranks.h"
#include "graph/expansions/scores.h"
#include "spec/operators/movement.h"

enum { PACKED_RANK = 5 };

/* ---- Padding masks ---- */

/* [batch, keys], from the end of each sequence's keys. In a list of 2 * batch their starts follow. In one of
 * 3 * batch + 2, what follows says where the sequences would lie without padding, and is not needed. */
static value *keys_within_limits(builder *b, value *limits, value *keys)
{
    if (keys->type.rank == HEADS_RANK) {
        const extent given = limits->type.shape[0];
        const extent batch = keys->type.shape[ROLE_BATCH];
        extent fits = extent_or(extent_equal(given, batch), extent_equal(given, extent_times(batch, 2)));
        fits = extent_or(fits, extent_equal(given, extent_plus(extent_times(batch, 3), 2)));
        builder_require(b, fits, "a padding mask of {} elements does not fit a batch of {}", given, batch);
    }
    value *batch = build_dimension(b, keys, ROLE_BATCH);
    value *given = build_dimension(b, limits, 0);
    value *column = BUILD(b, "Unsqueeze", build_cast(b, limits, CLIKA_I64), BUILD_INTS(b, 1));
    value *sequences = build_positions(b, batch);
    value *ends = build_gather(b, column, 0, sequences);
    value *last_ones = build_gather(b, column, 0, BUILD(b, "Sub", sequences, batch));
    value *has_starts = BUILD(b, "Equal", given, BUILD(b, "Add", batch, batch));
    value *starts = BUILD(b, "Where", has_starts, last_ones, BUILD_INTS(b, 0));
    value *positions = build_positions(b, build_dimension(b, keys, ROLE_TOKEN));
    return BUILD(b, "And", BUILD(b, "Less", positions, ends), BUILD(b, "GreaterOrEqual", positions, starts));
}

/* [batch, keys], from flags. A single column stands for all keys alike, so it masks nothing. */
static value *flagged_keys(builder *b, value *flags, value *keys)
{
    value *kept = BUILD(b, "Greater", flags, build_scalar(b, CLIKA_I32, 0));
    if (same_extent(flags, -1, keys, ROLE_TOKEN))
        return kept;
    value *is_single = BUILD(b, "Equal", build_dimension(b, flags, -1), BUILD_INTS(b, 1));
    value *width = BUILD(b, "Where", is_single, build_dimension(b, keys, ROLE_TOKEN), BUILD_INTS(b, 1));
    return BUILD(b, "Expand", BUILD(b, "Or", kept, is_single), width);
}

/* [batch, 1, queries or 1, keys] */
static value *kept_keys(builder *b, value *padding, const void *context)
{
    value *keys = (value *)context;
    if (padding->type.rank == 3)
        return BUILD(b, "Unsqueeze", BUILD(b, "Greater", padding, build_scalar(b, CLIKA_I32, 0)), BUILD_INTS(b, 1));
    value *kept = padding->type.rank == 1 ? keys_within_limits(b, padding, keys) : flagged_keys(b, padding, keys);
    return BUILD(b, "Unsqueeze", kept, BUILD_INTS(b, 1, 2));
}

static value *padding_mask(builder *b, const multi_head_attrs *attrs, value *padding, value *keys)
{
    if (padding->type.rank == HEADS_RANK)
        builder_fail(b, CLIKA_UNSUPPORTED, "a mask_index of rank 4 is not supported");
    value *kept = build_by_rank(b, padding, "the padding mask", 1, 3, kept_keys, keys);
    const clika_dtype dtype = keys->type.dtype;
    return BUILD(b, "Where", kept, build_scalar(b, dtype, 0), build_scalar(b, dtype, attrs->masked_score));
}

/* ---- What both do with their heads ---- */

typedef struct padded_attention {
    const multi_head_attrs *attrs;
    attention_request request;
    value *padding, *bias;
    value *past_length; /* how many keys come before the new ones, as a vector of one */
    value *total;       /* how many keys count, if they are a buffer with room to spare; else NULL */
} padded_attention;

/* The past, which may be NULL, with the added tokens after it or, if it has room, written into it. */
static value *extended(builder *b, const padded_attention *job, value *past, value *added)
{
    if (!job->total)
        return build_appended(b, past, added);
    return BUILD(b, "TensorScatter", past, added, BUILD(b, "Expand", job->past_length, build_dimension(b, past, 0)));
}

/* given_length is NULL unless the past is a buffer. */
static void measure_past(builder *b, padded_attention *job, value *past, value *given_length)
{
    job->past_length = past ? build_dimension(b, past, -2) : BUILD_INTS(b, 0);
    if (!past || !given_length)
        return;
    job->past_length = RESHAPE_TO(b, build_cast(b, given_length, CLIKA_I64), BUILD_INTS(b, 1));
    job->total = BUILD(b, "Add", job->past_length, build_dimension(b, job->request.keys, ROLE_TOKEN));
}

/* Each query sees the past and the new keys up to its own. The last sees them all, even if they outnumber the
 * queries. */
static value *causal_ends(builder *b, const padded_attention *job)
{
    value *count = build_dimension(b, job->request.queries, ROLE_TOKEN);
    value *seen = BUILD(b, "Add", build_positions(b, count), BUILD_INTS(b, 1));
    value *ends = BUILD(b, "Where", BUILD(b, "Equal", seen, count), build_dimension(b, job->request.keys, ROLE_TOKEN),
                        BUILD(b, "Add", seen, job->past_length));
    return BUILD(b, "Unsqueeze", ends, BUILD_INTS(b, 0));
}

/* For a mask that covers the keys that count. */
static value *for_all_keys(builder *b, const padded_attention *job, value *mask)
{
    return mask && job->total ? build_additive_mask(b, mask, job->request.keys, true) : mask;
}

static value *attend_with_padding(builder *b, padded_attention *job)
{
    attention_request *request = &job->request;
    value *padding = job->padding ? padding_mask(b, job->attrs, job->padding, request->keys) : NULL;
    value *bias = build_ranked(b, job->bias, "attention_bias", 1, HEADS_RANK);
    request->mask = build_combined(b, "Add", for_all_keys(b, job, padding), for_all_keys(b, job, bias));
    if (job->attrs->causal)
        request->ends = causal_ends(b, job);
    if (job->total)
        request->ends = build_combined(b, "Min", request->ends, BUILD(b, "Unsqueeze", job->total, BUILD_INTS(b, 0)));
    value *result = build_attention(b, request);
    if (job->total && request->scores)
        *request->scores = build_columns(b, *request->scores, BUILD_INTS(b, 0), job->total);
    return build_merge_heads(b, result);
}

/* ---- Attention ---- */

enum { INPUT, WEIGHTS, INPUT_BIAS, MASK_INDEX, PAST, INPUT_SCORE_BIAS, STACKED_PAST_LENGTH };

static attention_request project(builder *b, const multi_head_attrs *attrs, value *const *inputs)
{
    value *input = build_ranked(b, inputs[INPUT], "input", HIDDEN_RANK, HIDDEN_RANK);
    value *product = BUILD(b, "MatMul", input, build_ranked(b, inputs[WEIGHTS], "weights", 2, 2));
    value *projected = build_combined(b, "Add", product, build_ranked(b, inputs[INPUT_BIAS], "bias", 1, 1));
    value *sizes = attrs->hidden_sizes[0] ? build_ints(b, attrs->hidden_sizes, 3) : NULL;
    value *parts[3];
    build_node(b, "Split", &(split_attrs){.axis = -1}, VALUE_LIST(projected, sizes), parts, 3);
    for (int32_t i = 0; i < 3; i++)
        parts[i] = build_split_heads(b, parts[i], attrs->heads);
    return (attention_request){&attrs->scores, parts[0], parts[1], parts[2]};
}

static void expand_projected_attention(builder *b, const expansion_call *call)
{
    const multi_head_attrs *attrs = call->attrs;
    value *const *inputs = call->inputs;
    if (attrs->past_has_room && inputs[PAST] && !inputs[STACKED_PAST_LENGTH])
        builder_fail(b, CLIKA_UNSUPPORTED, "past_present_share_buffer needs the input past_sequence_length");
    padded_attention job = {attrs, project(b, attrs, inputs), inputs[MASK_INDEX], inputs[INPUT_SCORE_BIAS]};
    attention_request *request = &job.request;
    value *past = build_ranked(b, inputs[PAST], "past", PACKED_RANK, PACKED_RANK);
    measure_past(b, &job, past, attrs->past_has_room ? inputs[STACKED_PAST_LENGTH] : NULL);
    if (past || call->output_count > 1) {
        value *added =
            BUILD_WITH(b, "Concat", &(concat_attrs){0}, BUILD(b, "Unsqueeze", request->keys, BUILD_INTS(b, 0)),
                       BUILD(b, "Unsqueeze", request->values, BUILD_INTS(b, 0)));
        call->outputs[1] = extended(b, &job, past, added);
    }
    if (past) {
        request->keys = build_pick(b, call->outputs[1], 0, 0);
        request->values = build_pick(b, call->outputs[1], 0, 1);
    }
    call->outputs[0] = attend_with_padding(b, &job);
}

/* ---- MultiHeadAttention ---- */

enum { QUERY, KEY, VALUE, BIAS, PADDING, SCORE_BIAS, PAST_KEY, PAST_VALUE, PAST_LENGTH, INDIRECTION };

/* Queries, keys or values as hidden states, from an input [batch, tokens, heads, operands, size] if they are packed.
 * Keys and values may be heads already. */
static value *find_operand(builder *b, value *const *inputs, int32_t operand)
{
    const int32_t packed_input = inputs[KEY] ? KEY : QUERY;
    if (inputs[VALUE] || operand < packed_input)
        return operand == QUERY ? build_ranked(b, inputs[QUERY], "query", HIDDEN_RANK, HIDDEN_RANK) : inputs[operand];
    value *packed = build_ranked(b, inputs[packed_input], "a packed input", PACKED_RANK, PACKED_RANK);
    value *width = BUILD(b, "Mul", build_dimension(b, packed, 2), build_dimension(b, packed, 4));
    return RESHAPE_TO(b, build_pick(b, packed, 3, operand - packed_input), build_dimension(b, packed, 0),
                      build_dimension(b, packed, 1), width);
}

typedef struct operand_bias {
    value *all;   /* of queries, keys and values in turn; NULL: none */
    value *begin; /* of this operand's */
    int64_t heads;
} operand_bias;

/* What is heads already has had its bias. */
static value *biased_heads(builder *b, value *x, const void *context)
{
    const operand_bias *bias = context;
    if (x->type.rank == HEADS_RANK)
        return x;
    if (bias->all) {
        value *end = BUILD(b, "Add", bias->begin, build_dimension(b, x, -1));
        x = BUILD(b, "Add", x, build_columns(b, bias->all, bias->begin, end));
    }
    return build_split_heads(b, x, bias->heads);
}

static attention_request find_heads(builder *b, const multi_head_attrs *attrs, value *const *inputs)
{
    operand_bias bias = {build_ranked(b, inputs[BIAS], "bias", 1, 1), BUILD_INTS(b, 0), attrs->heads};
    value *heads[3];
    for (int32_t i = QUERY; i <= VALUE; i++) {
        value *operand = find_operand(b, inputs, i);
        heads[i] = build_by_rank(b, operand, "key or value", HIDDEN_RANK, HEADS_RANK, biased_heads, &bias);
        value *width = BUILD(b, "Mul", build_dimension(b, heads[i], HEAD_SIZE_AXIS), BUILD_INTS(b, attrs->heads));
        bias.begin = BUILD(b, "Add", bias.begin, width);
    }
    return (attention_request){&attrs->scores, heads[QUERY], heads[KEY], heads[VALUE]};
}

static void expand_multi_head_attention(builder *b, const expansion_call *call)
{
    const multi_head_attrs *attrs = call->attrs;
    value *const *inputs = call->inputs;
    if (inputs[INDIRECTION])
        builder_fail(b, CLIKA_UNSUPPORTED, "the input cache_indirection is not supported");
    if (inputs[VALUE] && !inputs[KEY])
        builder_fail(b, CLIKA_INVALID_MODEL, "value is given without key");
    if (!expect_both_or_neither(b, inputs[PAST_KEY], inputs[PAST_VALUE], "past_key and past_value"))
        return;

    padded_attention job = {attrs, find_heads(b, attrs, inputs), inputs[PADDING], inputs[SCORE_BIAS]};
    attention_request *request = &job.request;
    value *past_keys = build_ranked(b, inputs[PAST_KEY], "past_key", HEADS_RANK, HEADS_RANK);
    value *past_values = build_ranked(b, inputs[PAST_VALUE], "past_value", HEADS_RANK, HEADS_RANK);
    measure_past(b, &job, past_keys, inputs[PAST_LENGTH]);
    call->outputs[OUTPUT_KEYS] = request->keys = extended(b, &job, past_keys, request->keys);
    call->outputs[OUTPUT_VALUES] = request->values = extended(b, &job, past_values, request->values);
    request->scores = wanted_scores(call);
    call->outputs[OUTPUT_RESULT] = attend_with_padding(b, &job);
}

const expansion multi_head_expansions[] = {
    {"com.microsoft.Attention", expand_projected_attention},
    {"com.microsoft.MultiHeadAttention", expand_multi_head_attention},
    {0},
};
