#include "spec/operators/attention.h"

/* ---- clika.Attention ---- */

/* The extents of an operand, as [batch, heads, tokens, size]. */
static clika_status operand_extents(shape_context *cx, int32_t input, extent extents[HEADS_RANK])
{
    const attention_attrs *attrs = cx->attrs;
    const head_layout *layout = &attrs->operands[input];
    const tensor_type *operand = input_type(cx, input);
    TRY(require_rank(cx, input, HEADS_RANK, HEADS_RANK));
    for (int role = 0; role < ROLE_COUNT; role++)
        extents[role] = operand->shape[layout->axis[role]];
    extents[HEAD_SIZE_AXIS] = extent_plus(operand->shape[HEAD_SIZE_AXIS], -head_trailer(operand->dtype));
    if (layout->head_count == 0)
        return CLIKA_OK;
    extent end = extent_of((int64_t)layout->first_head + layout->head_count);
    TRY(require(cx, extent_less_equal(end, extents[ROLE_HEAD]), "{} heads are needed, but there are {}", end,
                extents[ROLE_HEAD]));
    extents[ROLE_HEAD] = extent_of(layout->head_count);
    return CLIKA_OK;
}

static clika_status check_score_inputs(shape_context *cx, const extent *query, extent keys)
{
    const tensor_type *mask = input_type(cx, ATTENTION_MASK);
    const extent scores[] = {query[ROLE_BATCH], query[ROLE_HEAD], query[ROLE_TOKEN], keys};
    const extent rows[] = {query[ROLE_BATCH], query[ROLE_TOKEN]};
    if (mask) {
        TRY(require_rank(cx, ATTENTION_MASK, 1, HEADS_RANK));
        TRY(require_equal(cx, mask->shape[mask->rank - 1], keys, "the lengths of the mask and the keys"));
        TRY(require_broadcasts_to(cx, ATTENTION_MASK, HEADS_RANK, scores));
    }
    TRY(require_broadcasts_to(cx, ATTENTION_HIDDEN, HEADS_RANK, scores));
    TRY(require_broadcasts_to(cx, ATTENTION_BEGINS, 2, rows));
    TRY(require_broadcasts_to(cx, ATTENTION_ENDS, 2, rows));
    return require_shape(cx, ATTENTION_SINKS, 1, &query[ROLE_HEAD]);
}

static clika_status attention_shape(shape_context *cx)
{
    const attention_attrs *attrs = cx->attrs;
    extent query[HEADS_RANK];
    extent key[HEADS_RANK];
    extent value[HEADS_RANK];
    TRY(operand_extents(cx, ATTENTION_QUERY, query));
    TRY(operand_extents(cx, ATTENTION_KEY, key));
    TRY(operand_extents(cx, ATTENTION_VALUE, value));
    TRY(require_equal(cx, query[ROLE_BATCH], key[ROLE_BATCH], "the batches of queries and keys"));
    TRY(require_equal(cx, key[ROLE_BATCH], value[ROLE_BATCH], "the batches of keys and values"));
    TRY(require_equal(cx, key[ROLE_HEAD], value[ROLE_HEAD], "the heads of keys and values"));
    TRY(require_equal(cx, key[ROLE_TOKEN], value[ROLE_TOKEN], "the lengths of keys and values"));
    TRY(require_equal(cx, query[HEAD_SIZE_AXIS], key[HEAD_SIZE_AXIS], "the head sizes of queries and keys"));
    if (!extent_same(query[ROLE_HEAD], key[ROLE_HEAD])) {
        extent grouped = extent_mul(extent_floor_div(query[ROLE_HEAD], key[ROLE_HEAD]), key[ROLE_HEAD]);
        TRY(require(cx, extent_equal(grouped, query[ROLE_HEAD]), "{} query heads do not divide among {} key heads",
                    query[ROLE_HEAD], key[ROLE_HEAD]));
    }
    if (!input_type(cx, ATTENTION_STARTS))
        TRY(check_score_inputs(cx, query, key[ROLE_TOKEN]));

    extent shape[HEADS_RANK];
    for (int role = 0; role < ROLE_COUNT; role++)
        shape[attrs->output.axis[role]] = query[role];
    shape[HEAD_SIZE_AXIS] = value[HEAD_SIZE_AXIS];
    return set_output(cx, 0, HEADS_RANK, shape);
}

/* For an input that broadcasts to a shape of this rank. */
static bool follow_score_input(shape_context *cx, int32_t axis, int32_t input, int32_t rank, int32_t score_axis,
                               int32_t *followed)
{
    const tensor_type *type = input_type(cx, input);
    return !type || follow_input_axis(cx, axis, input, score_axis + type->rank - rank, followed);
}

/* Each item stands alone, and so does each query, which needs all keys and values. */
static bool attention_follows(shape_context *cx, int32_t axis, int32_t *followed)
{
    const attention_attrs *attrs = cx->attrs;
    head_role role = axis == attrs->output.axis[ROLE_BATCH] ? ROLE_BATCH : ROLE_TOKEN;
    if (axis != attrs->output.axis[role])
        return false;
    int32_t last = role == ROLE_BATCH ? ATTENTION_VALUE : ATTENTION_QUERY;
    for (int32_t input = ATTENTION_QUERY; input <= last; input++)
        followed[input] = attrs->operands[input].axis[role];
    return follow_score_input(cx, axis, ATTENTION_MASK, HEADS_RANK, (int32_t)role, followed) &&
           follow_score_input(cx, axis, ATTENTION_HIDDEN, HEADS_RANK, (int32_t)role, followed) &&
           follow_score_input(cx, axis, ATTENTION_BEGINS, 2, role == ROLE_TOKEN, followed) &&
           follow_score_input(cx, axis, ATTENTION_ENDS, 2, role == ROLE_TOKEN, followed);
}

/* ---- clika.WriteCache ---- */

static clika_status write_cache_shape(shape_context *cx)
{
    TRY(require_rank(cx, CACHE_ADDED, HEADS_RANK, HEADS_RANK));
    TRY(require_scalar(cx, CACHE_LENGTH));
    const extent *added = input_type(cx, CACHE_ADDED)->shape;
    const head_layout layout = cache_layout(cx->attrs);
    extent shape[HEADS_RANK];
    shape[layout.axis[ROLE_BATCH]] = added[0];
    shape[layout.axis[ROLE_HEAD]] = added[2];
    shape[HEAD_SIZE_AXIS] = added[HEAD_SIZE_AXIS];
    TRY(require_shape(cx, CACHE_STARTS, 1, added));
    TRY(require_shape(cx, CACHE_ENDS, 1, added));
    if (input_type(cx, CACHE_PAST)) {
        TRY(require_rank(cx, CACHE_PAST, HEADS_RANK, HEADS_RANK));
        shape[layout.axis[ROLE_TOKEN]] = input_type(cx, CACHE_PAST)->shape[layout.axis[ROLE_TOKEN]];
        TRY(require_shape(cx, CACHE_PAST, HEADS_RANK, shape));
    }
    shape[layout.axis[ROLE_TOKEN]] = input_element(cx, CACHE_LENGTH, 0);
    return set_output(cx, 0, HEADS_RANK, shape);
}

/* ---- clika.EncodeHeads and clika.DecodeHeads ---- */

static clika_dtype coded_dtype(const void *attrs, const clika_dtype *inputs, int32_t output)
{
    (void)inputs;
    (void)output;
    return ((const head_coding_attrs *)attrs)->to;
}

static clika_status head_coding_shape(shape_context *cx)
{
    TRY(require_rank(cx, 0, 1, CLIKA_MAX_RANK));
    tensor_type result = *input_type(cx, 0);
    extent *size = &result.shape[result.rank - 1];
    *size = extent_plus(*size, head_trailer(cx->outputs[0].dtype) - head_trailer(result.dtype));
    return set_output(cx, 0, result.rank, result.shape);
}

/* ---- clika.Rotary ---- */

static clika_status rotary_shape(shape_context *cx)
{
    TRY(require_rank(cx, 0, 1, CLIKA_MAX_RANK));
    TRY(require_rank(cx, 1, 1, CLIKA_MAX_RANK));
    tensor_type turned = *input_type(cx, 0);
    const tensor_type *cosines = input_type(cx, 1);
    extent size = turned.shape[turned.rank - 1];
    extent width = cosines->shape[cosines->rank - 1];
    TRY(require(cx, extent_less_equal(width, size), "cannot rotate {} elements of a head of {}", width, size));
    TRY(require(cx, extent_equal(extent_mod(width, extent_of(2)), extent_of(0)), "cannot pair up {} elements", width,
                width));
    turned.shape[turned.rank - 1] = width;
    TRY(require_broadcasts_to(cx, 1, turned.rank, turned.shape));
    TRY(require_shape(cx, 2, cosines->rank, cosines->shape));
    return output_like_input(cx, 0, 0);
}

static bool rotary_follows(shape_context *cx, int32_t axis, int32_t *followed)
{
    return axis < cx->outputs[0].rank - 1 && follows_every_axis(cx, axis, followed);
}

#define TYPES_STORED (TYPE(F32) | TYPES_HALF | TYPE(I8))
#define HEAD_CODING .output_dtype = coded_dtype, .attrs_size = sizeof(head_coding_attrs), .shape = head_coding_shape

const op_schema attention_schemas[] = {
    {"clika.Attention", "f32, T, U, f32?, i64?, f32?, i64?, bool?, i64? -> f32", TYPES_STORED, TYPES_STORED,
     .attrs_size = sizeof(attention_attrs), .shape = attention_shape, .follows = attention_follows},
    {"clika.DecodeHeads", "T -> *", TYPES_STORED, HEAD_CODING},
    {"clika.EncodeHeads", "T -> *", TYPE(F32) | TYPES_HALF, HEAD_CODING},
    {"clika.Rotary", "T, T, T -> T", .t = TYPE(F32) | TYPES_HALF, .attrs_size = sizeof(rotary_attrs),
     .shape = rotary_shape, .follows = rotary_follows, .widen = WIDEN_HALVES},
    {"clika.WriteCache", "T?, T, i64, i64, i64 -> T", .t = TYPES_FLOAT | TYPE(I8) | TYPE(U8),
     .attrs_size = sizeof(write_cache_attrs), .shape = write_cache_shape, .flags = OP_APPENDS},
    {0},
};
