/* Both operators named RotaryEmbedding. */
#include "graph/builder/expansion.h"
#include "graph/expansions/heads.h"
#include "graph/expansions/ranks.h"
#include "spec/operators/transformer.h"

typedef struct rotation {
    const rotary_embedding_attrs *attrs;
    value *head_size; /* NULL: as the number of heads implies */
    value *tables[2]; /* the cosines and sines of each token: [..., tokens, pairs] */
} rotation;

static void require_width(builder *b, const rotary_embedding_attrs *attrs, const value *heads, const value *cosines)
{
    if (heads->type.rank != HEADS_RANK || cosines->type.rank < 1)
        return;
    extent given = extent_times(cosines->type.shape[cosines->type.rank - 1], 2);
    extent wanted = attrs->rotated_size ? extent_of(attrs->rotated_size) : heads->type.shape[HEAD_SIZE_AXIS];
    builder_require(b, extent_equal(given, wanted), "the caches rotate {} elements, and not {}", given, wanted);
}

static value *rotate(builder *b, value *x, const void *context)
{
    const rotation *job = context;
    value *head_count =
        job->head_size ? BUILD(b, "Div", build_dimension(b, x, -1), job->head_size) : BUILD_INTS(b, job->attrs->heads);
    value *heads = x->type.rank == HEADS_RANK ? x : build_head_columns(b, x, head_count);
    require_width(b, job->attrs, heads, job->tables[0]);
    const int64_t head_axis = heads == x ? -3 : -2;
    value *turned = build_rotation(b, heads, job->tables[0], job->tables[1], head_axis, job->attrs->interleaved);
    return heads == x ? turned : RESHAPE_TO(b, turned, BUILD(b, "Shape", x));
}

/* Whether a table may have columns for more than the elements that rotate. */
static bool may_be_wider(const rotary_embedding_attrs *attrs, const value *table)
{
    const tensor_type *type = &table->type;
    return attrs->rotated_size && (type->rank < 1 || !extent_is(type->shape[type->rank - 1], attrs->rotated_size / 2));
}

/* ---- Of the default domain ---- */

static void expand_rotary_embedding(builder *b, const expansion_call *call)
{
    enum { X, COSINES, SINES, POSITIONS };
    const rotary_embedding_attrs *attrs = call->attrs;
    value *x = call->inputs[X];
    if (x->type.rank == HIDDEN_RANK && attrs->heads == 0)
        builder_fail(b, CLIKA_INVALID_MODEL, "an input of rank 3 needs the attribute num_heads");
    rotation job = {attrs};
    for (int32_t i = 0; i < 2; i++) {
        value *table = call->inputs[COSINES + i];
        if (call->inputs[POSITIONS])
            table = build_gather(b, table, 0, call->inputs[POSITIONS]);
        table = build_ranked(b, table, "the cosines and sines of the tokens", 2, 3);
        if (may_be_wider(attrs, table))
            table = build_gather(b, table, -1, build_positions(b, BUILD_INTS(b, attrs->rotated_size / 2)));
        job.tables[i] = table;
    }
    call->outputs[0] = build_by_rank(b, x, "X", attrs->heads ? HIDDEN_RANK : HEADS_RANK, HEADS_RANK, rotate, &job);
}

/* ---- Of com.microsoft ---- */

/* [batch or 1, tokens]. Anything of lower rank is the first token's position. */
static value *token_positions(builder *b, value *given, const void *x)
{
    if (given->type.rank == 2)
        return given;
    value *first = RESHAPE_TO(b, given, BUILD_INTS(b, 1, 1));
    return BUILD(b, "Add", first, build_positions(b, build_dimension(b, (value *)x, -2)));
}

/* ONNX Runtime, which defines the operator, steps through a cache by the rotated pairs, whatever its declared width. */
static value *as_rows_of_pairs(builder *b, const rotary_embedding_attrs *attrs, value *cache)
{
    if (!may_be_wider(attrs, cache))
        return cache;
    value *rows = build_dimension(b, cache, 0);
    value *pairs = BUILD_INTS(b, attrs->rotated_size / 2);
    value *flat = RESHAPE_TO(b, cache, BUILD_INTS(b, -1));
    return RESHAPE_TO(b, build_columns(b, flat, BUILD_INTS(b, 0), BUILD(b, "Mul", rows, pairs)), rows, pairs);
}

static void expand_microsoft_rotary_embedding(builder *b, const expansion_call *call)
{
    enum { X, POSITIONS, COSINES, SINES };
    const rotary_embedding_attrs *attrs = call->attrs;
    value *x = call->inputs[X];
    value *positions = build_by_rank(b, call->inputs[POSITIONS], "position_ids", 0, 2, token_positions, x);
    rotation job = {attrs};
    for (int32_t i = 0; i < 2; i++) {
        value *cache = build_ranked(b, call->inputs[COSINES + i], "cos_cache or sin_cache", 2, 2);
        job.tables[i] = build_gather(b, as_rows_of_pairs(b, attrs, cache), 0, positions);
        if (attrs->heads == 0 || attrs->rotated_size == 0)
            job.head_size = BUILD(b, "Mul", build_dimension(b, cache, -1), BUILD_INTS(b, 2));
    }
    call->outputs[0] = build_by_rank(b, x, "input", HIDDEN_RANK, HEADS_RANK, rotate, &job);
}

const expansion rotary_expansions[] = {
    {"RotaryEmbedding", expand_rotary_embedding},
    {"com.microsoft.RotaryEmbedding", expand_microsoft_rotary_embedding},
    {0},
};
