/* com.microsoft.GroupQueryAttention. */
#include "graph/expansions/coded_caches.h"
#include "graph/expansions/ranks.h"
#include "graph/expansions/scores.h"
#include "spec/operators/movement.h"
#include "spec/operators/normalization.h"

enum {
    QUERY,
    KEY,
    VALUE,
    PAST_KEY,
    PAST_VALUE,
    LAST_POSITIONS,
    TOTAL,
    COSINES,
    SINES,
    POSITIONS,
    BIAS,
    SINKS,
    KEY_SCALE,
    VALUE_SCALE,
    QUERY_NORM,
    KEY_NORM,
    QUERY_COUNTS
};

/* Where the new queries, or the new keys and values, stand in their sequences. */
typedef struct span {
    value *starts;    /* [batch] */
    value *positions; /* [batch, tokens] */
    value *is_first;  /* whether they are a first prompt; NULL if that plays no part */
} span;

typedef struct grouped {
    builder *b;
    const group_query_attrs *attrs;
    value *const *inputs;
    value *operands[3];  /* [batch, tokens, heads, size] */
    value *pasts[2];     /* NULL: none */
    value *query_counts; /* [batch]; NULL: no tokens are padding, except in a first prompt */
    value *total;        /* [1] */
    value *lengths;      /* [batch]: of each sequence after this step */
    span spans[2];       /* of queries and keys */
} grouped;

static value *as_column(builder *b, value *x)
{
    return BUILD(b, "Unsqueeze", x, BUILD_INTS(b, 1));
}

/* ---- Queries, keys and values ---- */

static void find_operands(grouped *job)
{
    builder *b = job->b;
    const int64_t counts[] = {job->attrs->heads, job->attrs->key_heads, job->attrs->key_heads};
    for (int32_t i = QUERY; i <= VALUE; i++)
        job->operands[i] = build_ranked(b, job->inputs[i], "query, key or value", HIDDEN_RANK, HIDDEN_RANK);
    if (!job->inputs[KEY]) {
        value *packed = job->operands[QUERY];
        value *size = BUILD(b, "Div", build_dimension(b, packed, -1), BUILD_INTS(b, counts[0] + counts[1] + counts[2]));
        value *widths = BUILD(b, "Mul", build_ints(b, counts, 3), size);
        build_node(b, "Split", &(split_attrs){.axis = -1}, VALUE_LIST(packed, widths), job->operands, 3);
    }
    for (int32_t i = QUERY; i <= VALUE; i++)
        job->operands[i] = build_head_columns(b, job->operands[i], BUILD_INTS(b, counts[i]));
    for (int32_t i = 0; i < 2; i++)
        job->pasts[i] = build_ranked(b, job->inputs[PAST_KEY + i], "past_key or past_value", HEADS_RANK, HEADS_RANK);
}

/* Tokens end each sequence, unless they are padded on the right: as counted, or as a first prompt is. */
static span find_span(const grouped *job, int32_t operand)
{
    builder *b = job->b;
    value *tokens = build_dimension(b, job->operands[operand], 1);
    span found = {BUILD(b, "Sub", job->lengths, job->query_counts ? job->query_counts : tokens)};
    if (!job->query_counts) {
        found.is_first = BUILD(b, "Equal", tokens, job->total);
        found.starts = BUILD(b, "Where", found.is_first, BUILD_INTS(b, 0), found.starts);
    }
    found.positions = BUILD(b, "Add", as_column(b, found.starts), build_positions(b, tokens));
    /* Padding may reach past the rotary caches. */
    if (job->query_counts)
        found.positions =
            BUILD(b, "Min", found.positions, BUILD(b, "Sub", as_column(b, job->lengths), BUILD_INTS(b, 1)));
    return found;
}

/* A layer that shares another's cache brings no keys of its own. */
static void find_spans(grouped *job)
{
    builder *b = job->b;
    value *batch = build_dimension(b, job->operands[QUERY], 0);
    value *last_positions = RESHAPE_TO(b, build_cast(b, job->inputs[LAST_POSITIONS], CLIKA_I64), batch);
    job->lengths = BUILD(b, "Add", build_ranked(b, last_positions, "seqlens_k", 1, 1), BUILD_INTS(b, 1));
    value *total = RESHAPE_TO(b, build_cast(b, job->inputs[TOTAL], CLIKA_I64), BUILD_INTS(b, 1));
    job->total = build_ranked(b, total, "total_sequence_length", 1, 1);
    if (job->query_counts)
        job->query_counts = build_cast(b, build_ranked(b, job->query_counts, "query_seqlens", 1, 1), CLIKA_I64);
    job->spans[QUERY] = find_span(job, QUERY);
    const bool in_step = same_extent(job->operands[QUERY], 1, job->operands[KEY], 1);
    job->spans[KEY] = in_step ? job->spans[QUERY] : find_span(job, KEY);
}

static value *normalized(const grouped *job, int32_t operand)
{
    const layer_norm_attrs norm = {.axis = -1, .epsilon = job->attrs->norm_epsilons[operand]};
    value *weights = build_ranked(job->b, job->inputs[QUERY_NORM + operand], "q_norm_weight or k_norm_weight", 1, 1);
    return BUILD_WITH(job->b, "RMSNormalization", &norm, job->operands[operand], weights);
}

/* A first prompt counts on from the first of the given positions, and ignores the others. */
static value *rotary_positions(const grouped *job, int32_t operand)
{
    builder *b = job->b;
    const span *own = &job->spans[operand];
    value *given = build_ranked(b, job->inputs[POSITIONS], "position_ids", 2, 2);
    if (!given)
        return own->positions;
    value *first = build_pick(b, build_pick(b, given, 0, 0), 0, 0);
    if (!same_extent(given, 1, job->operands[operand], 1))
        given = build_columns(b, given, BUILD_INTS(b, 0), build_dimension(b, job->operands[operand], 1));
    return own->is_first ? BUILD(b, "Where", own->is_first, BUILD(b, "Add", own->positions, first), given) : given;
}

static value *rotated(const grouped *job, int32_t operand)
{
    builder *b = job->b;
    value *positions = rotary_positions(job, operand);
    value *cosines = build_gather(b, build_ranked(b, job->inputs[COSINES], "cos_cache", 2, 2), 0, positions);
    value *sines = build_gather(b, build_ranked(b, job->inputs[SINES], "sin_cache", 2, 2), 0, positions);
    return build_rotation(b, job->operands[operand], cosines, sines, -2, job->attrs->interleaved);
}

/* ---- Caches ---- */

static cache_code code_of(const grouped *job, int32_t cache)
{
    const group_query_attrs *attrs = job->attrs;
    value *scale = attrs->codings[cache] == CACHE_PLAIN ? NULL : job->inputs[KEY_SCALE + cache];
    return (cache_code){attrs->codings[cache], attrs->cache_bits, attrs->key_heads, scale};
}

/* The past and the new tokens, in a cache whose first row holds each sequence's position origins, or 0 for NULL. */
static value *written_cache(const grouped *job, int32_t cache, value *origins, value *length)
{
    builder *b = job->b;
    const cache_code code = code_of(job, cache);
    value *ends = job->lengths;
    /* The padding of a first prompt is stored too. */
    if (!job->query_counts)
        ends =
            BUILD(b, "Max", ends, BUILD(b, "Add", job->spans[KEY].starts, build_dimension(b, job->operands[KEY], 1)));
    return BUILD(b, "clika.WriteCache", job->pasts[cache], build_cache_codes(b, &code, job->operands[KEY + cache]),
                 build_combined(b, "Sub", job->spans[KEY].starts, origins), length,
                 build_combined(b, "Sub", ends, origins));
}

/* Attention reads a shared cache where it lies. Looking the lengths up refuses any that the cache does not reach. */
static void share_caches(grouped *job, value *attended[2])
{
    builder *b = job->b;
    value *held = build_dimension(b, job->pasts[0], ROLE_TOKEN);
    value *possible = build_positions(b, BUILD(b, "Add", held, BUILD_INTS(b, 1)));
    job->lengths = build_gather(b, possible, 0, BUILD(b, "Max", job->lengths, BUILD_INTS(b, 0)));
    attended[0] = job->pasts[0];
    attended[1] = job->pasts[1];
}

/* A past that is longer than the total is a buffer with room to spare, and keeps its length. */
static void grow_caches(grouped *job, value *attended[2], value *presents[2])
{
    builder *b = job->b;
    for (int32_t i = 0; i < 2; i++) {
        value *held = job->pasts[i] ? build_dimension(b, job->pasts[i], ROLE_TOKEN) : NULL;
        attended[i] = presents[i] = written_cache(job, i, NULL, build_combined(b, "Max", job->total, held));
    }
    const tensor_type *keys = &job->operands[KEY]->type;
    if (job->pasts[0] && keys->rank == HEADS_RANK && extent_is(keys->shape[1], 0))
        share_caches(job, attended);
}

/* ---- Caches that hold only a window ---- */

/* How many of a sequence's first tokens have left a cache. They leave in groups, the largest that keep the window. */
static value *evicted_count(const grouped *job, value *length, value *capacity)
{
    builder *b = job->b;
    value *spare = BUILD(b, "Sub", capacity, BUILD_INTS(b, job->attrs->window));
    value *group = BUILD(b, "Add", spare, BUILD_INTS(b, 1));
    value *excess = BUILD(b, "Max", BUILD(b, "Sub", length, capacity), BUILD_INTS(b, 0));
    return BUILD(b, "Mul", BUILD(b, "Div", BUILD(b, "Add", excess, spare), group), group);
}

/* [batch, count]: each sequence's numbers from its first on, which stop short of the limit. */
static value *counting_from(builder *b, value *firsts, value *count, value *limit)
{
    value *numbers = BUILD(b, "Add", as_column(b, firsts), build_positions(b, count));
    return BUILD(b, "Min", numbers, BUILD(b, "Sub", limit, BUILD_INTS(b, 1)));
}

/* Attention reads a cache with room for the past, the new tokens and a row of zeros, and the presents are cut from it.
 * Returns the position of each sequence's first row there. */
static value *slide_caches(const grouped *job, value *attended[2], value *presents[2])
{
    builder *b = job->b;
    const extent held = job->pasts[0]->type.shape[ROLE_TOKEN];
    const extent window = extent_of(job->attrs->window);
    builder_require(b, extent_less_equal(window, held), "a window of {} does not fit a cache of {}", window, held);
    value *capacity = build_dimension(b, job->pasts[0], ROLE_TOKEN);
    value *room =
        BUILD(b, "Add", BUILD(b, "Add", capacity, build_dimension(b, job->operands[KEY], 1)), BUILD_INTS(b, 1));
    value *origins = evicted_count(job, job->spans[KEY].starts, capacity);
    value *dropped = BUILD(b, "Sub", evicted_count(job, job->lengths, capacity), origins);
    value *rows = BUILD(b, "Unsqueeze", counting_from(b, dropped, capacity, room), BUILD_INTS(b, 1, 3));
    rows = BUILD(b, "Expand", rows, BUILD_INTS(b, job->attrs->key_heads, 1, 1));
    for (int32_t i = 0; i < 2; i++) {
        attended[i] = written_cache(job, i, origins, room);
        presents[i] = BUILD_WITH(b, "GatherND", &(gather_nd_attrs){.batch_dims = 2}, attended[i], rows);
    }
    return origins;
}

/* The bias has a column for every position, and the keys begin at origins. */
static value *resident_columns(builder *b, value *bias, value *origins, value *keys)
{
    value *columns = counting_from(b, origins, build_dimension(b, keys, ROLE_TOKEN), build_dimension(b, bias, -1));
    value *rows =
        BUILD_WITH(b, "Concat", &(concat_attrs){0}, build_dimension(b, keys, ROLE_BATCH),
                   build_dimension(b, bias, ROLE_HEAD), build_dimension(b, bias, ROLE_TOKEN), BUILD_INTS(b, 1));
    return BUILD_WITH(b, "GatherElements", &(gather_attrs){.axis = -1}, BUILD(b, "Expand", bias, rows),
                      BUILD(b, "Expand", BUILD(b, "Unsqueeze", columns, BUILD_INTS(b, 1, 2)), rows));
}

/* ---- The operator ---- */

/* origins is as for written_cache. */
static void limit_keys(const grouped *job, value *origins, attention_request *request)
{
    builder *b = job->b;
    request->ends = as_column(b, job->lengths);
    if (job->attrs->causal)
        request->ends = BUILD(b, "Min", BUILD(b, "Add", job->spans[QUERY].positions, BUILD_INTS(b, 1)), request->ends);
    if (origins)
        request->ends = BUILD(b, "Sub", request->ends, as_column(b, origins));
    if (job->attrs->window != NO_WINDOW)
        request->begins = BUILD(b, "Sub", request->ends, BUILD_INTS(b, job->attrs->window));

    value *bias = build_ranked(b, job->inputs[BIAS], "attention_bias", HEADS_RANK, HEADS_RANK);
    if (bias)
        request->mask = origins ? resident_columns(b, bias, origins, request->keys)
                                : build_additive_mask(b, bias, request->keys, true);
}

static bool check_inputs(builder *b, const expansion_call *call)
{
    const group_query_attrs *attrs = call->attrs;
    value *const *inputs = call->inputs;
    const bool is_coded = attrs->codings[0] != CACHE_PLAIN;
    if (attrs->rotates && (!inputs[COSINES] || !inputs[SINES]))
        builder_fail(b, CLIKA_INVALID_MODEL, "do_rotary needs cos_cache and sin_cache");
    if (is_coded && (!inputs[KEY_SCALE] || !inputs[VALUE_SCALE]))
        builder_fail(b, CLIKA_INVALID_MODEL, "a quantized cache needs k_scale and v_scale");
    if (!is_coded && inputs[PAST_KEY] && inputs[PAST_KEY]->type.dtype != inputs[QUERY]->type.dtype)
        builder_fail(b, CLIKA_INVALID_MODEL, "a cache that is not quantized must have the type of the query");
    if (attrs->evicts && !inputs[PAST_KEY])
        builder_fail(b, CLIKA_INVALID_MODEL, "sliding_window_cache needs past_key and past_value");
    if (attrs->evicts && wanted_scores(call))
        builder_fail(b, CLIKA_UNSUPPORTED, "the output output_qk is not supported with sliding_window_cache");
    return expect_both_or_neither(b, inputs[KEY], inputs[VALUE], "key and value") &&
           expect_both_or_neither(b, inputs[PAST_KEY], inputs[PAST_VALUE], "past_key and past_value") &&
           expect_both_or_neither(b, inputs[QUERY_NORM], inputs[KEY_NORM], "q_norm_weight and k_norm_weight");
}

static value *attend(const grouped *job, value *caches[2], value *origins, value **scores)
{
    builder *b = job->b;
    const cache_code codes[] = {code_of(job, 0), code_of(job, 1)};
    attention_request request = {&job->attrs->scores, .scores = scores};
    request.queries = build_swap_heads_and_tokens(b, job->operands[QUERY]);
    request.keys = build_cache_numbers(b, &codes[0], caches[0]);
    request.values = build_cache_numbers(b, &codes[1], caches[1]);
    limit_keys(job, origins, &request);
    request.sinks = build_ranked(b, job->inputs[SINKS], "head_sink", 1, 1);
    if (job->attrs->smooth_softmax && !request.sinks)
        request.sinks = BUILD(b, "Expand", build_scalar(b, CLIKA_F32, 0), BUILD_INTS(b, job->attrs->heads));
    value *result = build_attention(b, &request);
    if (scores)
        *scores = build_columns(b, *scores, BUILD_INTS(b, 0), job->total);
    return build_merge_heads(b, result);
}

static void expand_group_query_attention(builder *b, const expansion_call *call)
{
    if (!check_inputs(b, call))
        return;
    grouped job = {b, call->attrs, call->inputs};
    job.query_counts = call->input_count > QUERY_COUNTS ? call->inputs[QUERY_COUNTS] : NULL;
    find_operands(&job);
    find_spans(&job);
    for (int32_t i = QUERY; i <= KEY; i++) {
        if (call->inputs[QUERY_NORM])
            job.operands[i] = normalized(&job, i);
        if (job.attrs->rotates)
            job.operands[i] = rotated(&job, i);
    }
    if (b->status != CLIKA_OK)
        return;

    value *caches[2];
    value *origins = NULL;
    if (job.attrs->evicts)
        origins = slide_caches(&job, caches, &call->outputs[OUTPUT_KEYS]);
    else
        grow_caches(&job, caches, &call->outputs[OUTPUT_KEYS]);
    call->outputs[OUTPUT_RESULT] = attend(&job, caches, origins, wanted_scores(call));
}

const expansion group_query_expansions[] = {
    {"com.microsoft.GroupQueryAttention", expand_group_query_attention},
    {0},
};
