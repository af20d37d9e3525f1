/* The attention and rotary embedding operators, of the default domain and of com.microsoft. */
#include <math.h>

#include "graph/builder/builder.h"
#include "graph/builder/expansion.h"
#include "graph/expansions/heads.h"
#include "spec/operators/movement.h"

enum { HIDDEN_RANK = 3, PACKED_RANK = 5 };
enum { OUTPUT_RESULT, OUTPUT_KEYS, OUTPUT_VALUES, OUTPUT_SCORES };

static value **wanted_scores(const expansion_call *call)
{
    return call->output_count > OUTPUT_SCORES ? &call->outputs[OUTPUT_SCORES] : NULL;
}

/* Either may be NULL. */
static value *joined(builder *b, const char *op, value *first, value *second)
{
    if (first && second)
        return BUILD(b, op, first, second);
    return first ? first : second;
}

static value *gather(builder *b, value *data, int64_t axis, value *indices)
{
    return BUILD_WITH(b, "Gather", &(gather_attrs){.axis = axis}, data, indices);
}

static value *pick(builder *b, value *data, int64_t axis, int index)
{
    return gather(b, data, axis, build_scalar(b, CLIKA_I64, index));
}

static value *as_heads(builder *b, value *x, int64_t head_count)
{
    if (x->type.rank == HEADS_RANK)
        return x;
    if (head_count == 0)
        builder_fail(b, CLIKA_INVALID_MODEL, "inputs of rank 3 need the number of heads as an attribute");
    return build_split_heads(b, x, head_count);
}

static bool expect_both_or_neither(builder *b, const value *first, const value *second, const char *names)
{
    if (!first != !second)
        builder_fail(b, CLIKA_INVALID_MODEL, "%s must be given together", names);
    return b->status == CLIKA_OK;
}

/* ---- Attention ---- */

/* The mask as numbers to add, with one for every key. */
static value *additive_mask(builder *b, value *mask, value *keys, bool pads)
{
    const clika_dtype dtype = dtype_at_least_f32(keys->type.dtype);
    value *hidden = build_scalar(b, dtype, -INFINITY);
    if (mask->type.dtype == CLIKA_BOOL)
        mask = BUILD(b, "Where", mask, build_scalar(b, dtype, 0), hidden);
    if (mask->type.rank > 0 && extent_same(mask->type.shape[mask->type.rank - 1], keys->type.shape[ROLE_TOKEN]))
        return mask;
    value *length = build_dimension(b, keys, ROLE_TOKEN);
    if (!pads || mask->type.rank == 0)
        return BUILD(b, "Expand", mask, length);
    value *missing = BUILD(b, "Max", BUILD(b, "Sub", length, build_dimension(b, mask, -1)), BUILD_INTS(b, 0));
    value *padding = BUILD_WITH(b, "Concat", &(concat_attrs){0}, BUILD_INTS(b, 0), missing);
    return BUILD(b, "Pad", build_cast(b, mask, dtype), padding, hidden, BUILD_INTS(b, -1));
}

static void expand_attention(builder *b, const expansion_call *call)
{
    enum { QUERY, KEY, VALUE, MASK, PAST_KEY, PAST_VALUE, KEY_COUNTS };
    const multi_head_attrs *attrs = call->attrs;
    value *const *inputs = call->inputs;
    const int32_t rank = inputs[QUERY]->type.rank;
    if (!expect_rank(b, inputs[QUERY], "Q", HIDDEN_RANK, HEADS_RANK) || !expect_rank(b, inputs[KEY], "K", rank, rank) ||
        !expect_rank(b, inputs[VALUE], "V", rank, rank) || !expect_rank(b, inputs[MASK], "attn_mask", 0, HEADS_RANK) ||
        !expect_rank(b, inputs[PAST_KEY], "past_key", HEADS_RANK, HEADS_RANK) ||
        !expect_rank(b, inputs[KEY_COUNTS], "nonpad_kv_seqlen", 1, 1) ||
        !expect_both_or_neither(b, inputs[PAST_KEY], inputs[PAST_VALUE], "past_key and past_value"))
        return;

    attention_request request = {.attrs = attrs, .caps_masked_scores = true, .scores = wanted_scores(call)};
    request.queries = as_heads(b, inputs[QUERY], attrs->heads);
    request.keys = build_appended(b, inputs[PAST_KEY], as_heads(b, inputs[KEY], attrs->key_heads));
    request.values = build_appended(b, inputs[PAST_VALUE], as_heads(b, inputs[VALUE], attrs->key_heads));
    if (inputs[MASK])
        request.mask = additive_mask(b, inputs[MASK], request.keys, attrs->pads_mask);
    if (attrs->causal)
        request.ends = build_causal_ends(b, request.queries, inputs[PAST_KEY]);
    if (inputs[KEY_COUNTS])
        request.ends = joined(b, "Min", request.ends, BUILD(b, "Unsqueeze", inputs[KEY_COUNTS], BUILD_INTS(b, 1)));

    value *result = build_attention(b, &request);
    call->outputs[OUTPUT_RESULT] = rank == HIDDEN_RANK ? build_merge_heads(b, result) : result;
    call->outputs[OUTPUT_KEYS] = request.keys;
    call->outputs[OUTPUT_VALUES] = request.values;
}

/* ---- com.microsoft.Attention and MultiHeadAttention ---- */

/* [batch, keys], from the end of each sequence's keys, which may be followed by the start of each. */
static value *keys_within_limits(builder *b, value *limits, value *keys)
{
    value *batch = build_dimension(b, keys, ROLE_BATCH);
    value *given = BUILD(b, "Div", build_dimension(b, limits, 0), BUILD(b, "Max", batch, BUILD_INTS(b, 1)));
    value *rows = RESHAPE_TO(b, build_cast(b, limits, CLIKA_I64),
                             BUILD(b, "Clip", given, build_scalar(b, CLIKA_I64, 1), build_scalar(b, CLIKA_I64, 2)),
                             batch, BUILD_INTS(b, 1));
    value *starts = BUILD(b, "Mul", pick(b, rows, 0, -1), BUILD(b, "Sub", given, BUILD_INTS(b, 1)));
    value *positions = build_positions(b, build_dimension(b, keys, ROLE_TOKEN));
    return BUILD(b, "And", BUILD(b, "Less", positions, pick(b, rows, 0, 0)),
                 BUILD(b, "GreaterOrEqual", positions, starts));
}

static value *padding_mask(builder *b, const multi_head_attrs *attrs, value *padding, value *keys)
{
    if (!padding || !expect_rank(b, padding, "the padding mask", 1, 3))
        return NULL;
    value *kept = padding->type.rank == 1 ? keys_within_limits(b, padding, keys)
                                          : BUILD(b, "Greater", padding, build_scalar(b, CLIKA_I32, 0));
    kept = BUILD(b, "Unsqueeze", kept, padding->type.rank == 3 ? BUILD_INTS(b, 1) : BUILD_INTS(b, 1, 2));
    const clika_dtype dtype = keys->type.dtype;
    return BUILD(b, "Where", kept, build_scalar(b, dtype, 0), build_scalar(b, dtype, attrs->masked_score));
}

static value *attend_with_padding(builder *b, attention_request *request, value *padding, value *bias, value *past)
{
    request->mask = joined(b, "Add", padding_mask(b, request->attrs, padding, request->keys), bias);
    if (request->attrs->causal)
        request->ends = build_causal_ends(b, request->queries, past);
    return build_merge_heads(b, build_attention(b, request));
}

static void expand_projected_attention(builder *b, const expansion_call *call)
{
    enum { INPUT, WEIGHTS, BIAS, PADDING, PAST, SCORE_BIAS };
    const multi_head_attrs *attrs = call->attrs;
    value *const *inputs = call->inputs;
    if (!expect_rank(b, inputs[INPUT], "input", HIDDEN_RANK, HIDDEN_RANK) ||
        !expect_rank(b, inputs[WEIGHTS], "weights", 2, 2) || !expect_rank(b, inputs[BIAS], "bias", 1, 1))
        return;

    value *projected = joined(b, "Add", BUILD(b, "MatMul", inputs[INPUT], inputs[WEIGHTS]), inputs[BIAS]);
    value *parts[3];
    if (attrs->hidden_sizes[0] == 0)
        build_node(b, "Split", &(split_attrs){.axis = -1}, VALUE_LIST(projected), parts, 3);
    else
        build_node(b, "Split", &(split_attrs){.axis = -1}, VALUE_LIST(projected, build_ints(b, attrs->hidden_sizes, 3)),
                   parts, 3);
    attention_request request = {attrs, build_split_heads(b, parts[0], attrs->heads),
                                 build_split_heads(b, parts[1], attrs->heads),
                                 build_split_heads(b, parts[2], attrs->heads)};
    if (inputs[PAST] || call->output_count > 1) {
        value *added =
            BUILD_WITH(b, "Concat", &(concat_attrs){0}, BUILD(b, "Unsqueeze", request.keys, BUILD_INTS(b, 0)),
                       BUILD(b, "Unsqueeze", request.values, BUILD_INTS(b, 0)));
        call->outputs[1] = build_appended(b, inputs[PAST], added);
    }
    if (inputs[PAST]) {
        request.keys = pick(b, call->outputs[1], 0, 0);
        request.values = pick(b, call->outputs[1], 0, 1);
    }
    call->outputs[0] = attend_with_padding(b, &request, inputs[PADDING], inputs[SCORE_BIAS], inputs[PAST]);
}

/* One of the operands in [batch, tokens, heads, operands, size], as hidden states. */
static value *unpack(builder *b, value *packed, int index)
{
    value *width = BUILD(b, "Mul", build_dimension(b, packed, 2), build_dimension(b, packed, 4));
    return RESHAPE_TO(b, pick(b, packed, 3, index), build_dimension(b, packed, 0), build_dimension(b, packed, 1),
                      width);
}

/* Fills in queries, keys and values. The last two may be heads already, and then have had their bias. */
static bool find_operands(builder *b, value *const *inputs, value *operands[3])
{
    const int32_t packed_input = inputs[1] ? 1 : 0;
    for (int32_t i = 0; i < 3; i++) {
        operands[i] = inputs[i];
        if (!inputs[2] && i >= packed_input) {
            expect_rank(b, inputs[packed_input], "a packed input", PACKED_RANK, PACKED_RANK);
            operands[i] = unpack(b, inputs[packed_input], i - packed_input);
        }
        if (!operands[i])
            builder_fail(b, CLIKA_INVALID_MODEL, "value is given without key");
        expect_rank(b, operands[i], "query, key or value", HIDDEN_RANK, i == 0 ? HIDDEN_RANK : HEADS_RANK);
    }
    return b->status == CLIKA_OK;
}

static void expand_multi_head_attention(builder *b, const expansion_call *call)
{
    enum { BIAS = 3, PADDING, SCORE_BIAS, PAST_KEY, PAST_VALUE, PAST_LENGTH, INDIRECTION };
    const multi_head_attrs *attrs = call->attrs;
    value *const *inputs = call->inputs;
    if (inputs[PAST_LENGTH] || inputs[INDIRECTION])
        builder_fail(b, CLIKA_UNSUPPORTED, "past_sequence_length and cache_indirection are not supported");
    value *operands[3];
    if (!find_operands(b, inputs, operands) || !expect_rank(b, inputs[BIAS], "bias", 1, 1) ||
        !expect_both_or_neither(b, inputs[PAST_KEY], inputs[PAST_VALUE], "past_key and past_value"))
        return;

    value *begin = BUILD_INTS(b, 0);
    for (int32_t i = 0; i < 3; i++) {
        if (inputs[BIAS] && operands[i]->type.rank == HIDDEN_RANK) {
            value *end = BUILD(b, "Add", begin, build_dimension(b, operands[i], -1));
            operands[i] = BUILD(b, "Add", operands[i], build_columns(b, inputs[BIAS], begin, end));
            begin = end;
        }
        operands[i] = as_heads(b, operands[i], attrs->heads);
    }
    attention_request request = {attrs, operands[0], build_appended(b, inputs[PAST_KEY], operands[1]),
                                 build_appended(b, inputs[PAST_VALUE], operands[2]), .scores = wanted_scores(call)};
    call->outputs[OUTPUT_RESULT] =
        attend_with_padding(b, &request, inputs[PADDING], inputs[SCORE_BIAS], inputs[PAST_KEY]);
    call->outputs[OUTPUT_KEYS] = request.keys;
    call->outputs[OUTPUT_VALUES] = request.values;
}

/* ---- com.microsoft.GroupQueryAttention ---- */

enum {
    GROUPED_QUERY,
    GROUPED_KEY,
    GROUPED_VALUE,
    GROUPED_PAST_KEY,
    GROUPED_PAST_VALUE,
    GROUPED_LAST_POSITIONS,
    GROUPED_TOTAL,
    GROUPED_COSINES,
    GROUPED_SINES,
    GROUPED_POSITIONS,
    GROUPED_BIAS,
    GROUPED_SINKS
};

/* Queries, keys and values as [batch, tokens, heads, size]. */
static void find_grouped_operands(builder *b, const expansion_call *call, value *operands[3])
{
    const multi_head_attrs *attrs = call->attrs;
    const int64_t counts[] = {attrs->heads, attrs->key_heads, attrs->key_heads};
    for (int32_t i = 0; i < 3; i++)
        operands[i] = call->inputs[i];
    if (!call->inputs[GROUPED_KEY]) {
        value *packed = call->inputs[GROUPED_QUERY];
        value *size = BUILD(b, "Div", build_dimension(b, packed, -1), BUILD_INTS(b, counts[0] + counts[1] + counts[2]));
        value *widths = BUILD(b, "Mul", build_ints(b, counts, 3), size);
        build_node(b, "Split", &(split_attrs){.axis = -1}, VALUE_LIST(packed, widths), operands, 3);
    }
    for (int32_t i = 0; i < 3; i++) {
        expect_rank(b, operands[i], "query, key or value", HIDDEN_RANK, HIDDEN_RANK);
        operands[i] = build_head_columns(b, operands[i], BUILD_INTS(b, counts[i]));
    }
}

/* A first prompt counts on from the first of the given positions, and ignores the others. */
static value *rotary_positions(builder *b, value *given, value *cached, value *is_first)
{
    if (!given)
        return cached;
    value *first = pick(b, pick(b, given, 0, 0), 0, 0);
    return BUILD(b, "Where", is_first, BUILD(b, "Add", cached, first), given);
}

static void rotate_grouped_operands(builder *b, const expansion_call *call, value *positions, value *operands[3])
{
    const multi_head_attrs *attrs = call->attrs;
    if (!call->inputs[GROUPED_COSINES] || !call->inputs[GROUPED_SINES]) {
        builder_fail(b, CLIKA_INVALID_MODEL, "do_rotary needs cos_cache and sin_cache");
        return;
    }
    value *cosines = gather(b, call->inputs[GROUPED_COSINES], 0, positions);
    value *sines = gather(b, call->inputs[GROUPED_SINES], 0, positions);
    for (int32_t i = GROUPED_QUERY; i <= GROUPED_KEY; i++)
        operands[i] = build_rotation(b, operands[i], cosines, sines, -2, attrs->interleaved);
}

/* A past that is longer than the total is a buffer with room to spare, and keeps its length. */
static value *write_cache(builder *b, value *past, value *added, value *starts, value *total)
{
    value *length = past ? BUILD(b, "Max", total, build_dimension(b, past, ROLE_TOKEN)) : total;
    return BUILD(b, "clika.WriteCache", past, added, starts, length);
}

static void expand_group_query_attention(builder *b, const expansion_call *call)
{
    const multi_head_attrs *attrs = call->attrs;
    value *const *inputs = call->inputs;
    if (!expect_both_or_neither(b, inputs[GROUPED_KEY], inputs[GROUPED_VALUE], "key and value") ||
        !expect_both_or_neither(b, inputs[GROUPED_PAST_KEY], inputs[GROUPED_PAST_VALUE], "past_key and past_value"))
        return;
    value *operands[3];
    find_grouped_operands(b, call, operands);

    /* A first prompt is padded on the right. Later tokens end each sequence. */
    value *tokens = build_dimension(b, operands[0], 1);
    value *total = RESHAPE_TO(b, build_cast(b, inputs[GROUPED_TOTAL], CLIKA_I64), BUILD_INTS(b, 1));
    value *last_positions =
        RESHAPE_TO(b, build_cast(b, inputs[GROUPED_LAST_POSITIONS], CLIKA_I64), build_dimension(b, operands[0], 0));
    value *lengths = BUILD(b, "Add", last_positions, BUILD_INTS(b, 1));
    value *is_first = BUILD(b, "Equal", tokens, total);
    value *starts = BUILD(b, "Where", is_first, BUILD_INTS(b, 0), BUILD(b, "Sub", lengths, tokens));
    value *positions = BUILD(b, "Add", BUILD(b, "Unsqueeze", starts, BUILD_INTS(b, 1)), build_positions(b, tokens));
    if (attrs->rotates)
        rotate_grouped_operands(b, call, rotary_positions(b, inputs[GROUPED_POSITIONS], positions, is_first), operands);

    attention_request request = {attrs, build_swap_heads_and_tokens(b, operands[0]), .scores = wanted_scores(call)};
    request.keys = write_cache(b, inputs[GROUPED_PAST_KEY], operands[1], starts, total);
    request.values = write_cache(b, inputs[GROUPED_PAST_VALUE], operands[2], starts, total);
    request.ends =
        BUILD(b, "Min", BUILD(b, "Add", positions, BUILD_INTS(b, 1)), BUILD(b, "Unsqueeze", lengths, BUILD_INTS(b, 1)));
    if (inputs[GROUPED_BIAS] && expect_rank(b, inputs[GROUPED_BIAS], "attention_bias", HEADS_RANK, HEADS_RANK))
        request.mask = additive_mask(b, inputs[GROUPED_BIAS], request.keys, true);
    request.sinks = inputs[GROUPED_SINKS];
    if (attrs->smooth_softmax && !request.sinks)
        request.sinks = BUILD(b, "Expand", build_scalar(b, CLIKA_F32, 0), BUILD_INTS(b, attrs->heads));

    call->outputs[OUTPUT_RESULT] = build_merge_heads(b, build_attention(b, &request));
    call->outputs[OUTPUT_KEYS] = request.keys;
    call->outputs[OUTPUT_VALUES] = request.values;
}

/* ---- RotaryEmbedding ---- */

static value *rotate_heads(builder *b, const rotary_embedding_attrs *attrs, value *x, value *head_count, value *cosines,
                           value *sines)
{
    value *heads = x->type.rank == HEADS_RANK ? x : build_head_columns(b, x, head_count);
    if (!expect_rank(b, cosines, "the cosines of the tokens", 2, 3))
        return x;
    extent given = extent_times(cosines->type.shape[cosines->type.rank - 1], 2);
    extent wanted = attrs->rotated_size ? extent_of(attrs->rotated_size) : heads->type.shape[HEAD_SIZE_AXIS];
    builder_require(b, extent_equal(given, wanted), "the caches rotate {} elements, and not {}", given, wanted);
    if (heads == x)
        return build_rotation(b, x, cosines, sines, -3, attrs->interleaved);
    return RESHAPE_TO(b, build_rotation(b, heads, cosines, sines, -2, attrs->interleaved), BUILD(b, "Shape", x));
}

static void expand_rotary_embedding(builder *b, const expansion_call *call)
{
    const rotary_embedding_attrs *attrs = call->attrs;
    value *x = call->inputs[0];
    value *positions = call->inputs[3];
    if (x->type.rank == HIDDEN_RANK && attrs->heads == 0)
        builder_fail(b, CLIKA_INVALID_MODEL, "an input of rank 3 needs the attribute num_heads");
    if (!expect_rank(b, x, "X", HIDDEN_RANK, HEADS_RANK))
        return;
    value *cosines = positions ? gather(b, call->inputs[1], 0, positions) : call->inputs[1];
    value *sines = positions ? gather(b, call->inputs[2], 0, positions) : call->inputs[2];
    call->outputs[0] = rotate_heads(b, attrs, x, BUILD_INTS(b, attrs->heads), cosines, sines);
}

static void expand_microsoft_rotary_embedding(builder *b, const expansion_call *call)
{
    const rotary_embedding_attrs *attrs = call->attrs;
    value *x = call->inputs[0];
    value *positions = call->inputs[1];
    if (!expect_rank(b, x, "input", HIDDEN_RANK, HEADS_RANK) || !expect_rank(b, positions, "position_ids", 0, 2))
        return;
    if (positions->type.rank < 2) {
        value *first = RESHAPE_TO(b, positions, BUILD_INTS(b, 1));
        positions = BUILD(b, "Add", first, build_positions(b, build_dimension(b, x, -2)));
    }
    value *head_count = BUILD_INTS(b, attrs->heads);
    if (attrs->heads == 0 || attrs->rotated_size == 0) {
        value *size = BUILD(b, "Mul", build_dimension(b, call->inputs[2], -1), BUILD_INTS(b, 2));
        head_count = BUILD(b, "Div", build_dimension(b, x, -1), size);
    }
    call->outputs[0] = rotate_heads(b, attrs, x, head_count, gather(b, call->inputs[2], 0, positions),
                                    gather(b, call->inputs[3], 0, positions));
}

const expansion attention_expansions[] = {
    {"Attention", expand_attention},
    {"RotaryEmbedding", expand_rotary_embedding},
    {"com.microsoft.Attention", expand_projected_attention},
    {"com.microsoft.GroupQueryAttention", expand_group_query_attention},
    {"com.microsoft.MultiHeadAttention", expand_multi_head_attention},
    {"com.microsoft.RotaryEmbedding", expand_microsoft_rotary_embedding},
    {0},
};
