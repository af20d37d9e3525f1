#include "spec/operators/transformer.h"

#include <float.h>
#include <math.h>

#include "spec/base/integers.h"
#include "spec/operators/normalization.h"

static int64_t read_count(attribute_reader *reader, const char *name)
{
    return read_int_within(reader, name, 0, 0, INT32_MAX);
}

static int64_t read_required_count(attribute_reader *reader, const char *name)
{
    require_attribute(reader, name);
    return read_int_within(reader, name, 1, 1, INT32_MAX);
}

static float read_softcap(attribute_reader *reader)
{
    float softcap = read_float(reader, "softcap", 0);
    return softcap > 0 ? softcap : 0;
}

/* ---- ONNX's attention operators ---- */

static score_attrs read_standard_scores(attribute_reader *reader)
{
    return (score_attrs){.scale = read_float(reader, "scale", 0),
                         .unseen_score = -INFINITY,
                         .default_scale = !has_attribute(reader, "scale")};
}

/* 0 when absent. */
static clika_dtype read_softmax_precision(attribute_reader *reader)
{
    clika_dtype precision = read_dtype(reader, "softmax_precision", 0);
    if (precision && !dtype_in(precision, TYPES_FLOAT))
        reject_value(reader, "softmax_precision cannot be %s", clika_dtype_name(precision));
    return precision;
}

/* No tensor has more keys than the limit, and positions can be added to it without overflow. */
static int64_t limited_window(int64_t size)
{
    return clamp_i64(size, NO_WINDOW, MAX_TENSOR_BYTES);
}

static int64_t read_window(attribute_reader *reader, const char *name)
{
    if (reader->opset < 25)
        return NO_WINDOW;
    return limited_window(read_int_within(reader, name, NO_WINDOW, NO_WINDOW, INT64_MAX));
}

static void attention_read(attribute_reader *reader, void *attrs)
{
    standard_attention_attrs *attention = attrs;
    attention->scores = read_standard_scores(reader);
    attention->scores.softcap = read_softcap(reader);
    attention->scores.shown =
        (score_stage)read_mode(reader, "qk_matmul_output_mode", SCORES_SCALED, SCORES_SCALED, SCORES_NORMALIZED);
    attention->heads = read_count(reader, "q_num_heads");
    attention->key_heads = read_count(reader, "kv_num_heads");
    attention->left_window = read_window(reader, "left_window_size");
    attention->right_window = read_window(reader, "right_window_size");
    if (read_flag(reader, "is_causal", false))
        attention->right_window = 0;
    attention->pads_mask = reader->opset >= 24;
    /* The softmax has the precision of the inputs and at least f32, which shows only in rounding. */
    read_softmax_precision(reader);
}

static void flex_attention_read(attribute_reader *reader, void *attrs)
{
    static const char *const names[MODIFIER_COUNT] = {"score_mod", "prob_mod"};
    flex_attention_attrs *flex = attrs;
    flex->scores = read_standard_scores(reader);
    flex->precision = read_softmax_precision(reader);
    for (int i = 0; i < MODIFIER_COUNT; i++) {
        const attribute *modifier = find_attribute(reader, names[i], ATTRIBUTE_GRAPH);
        flex->graphs[i] = modifier ? modifier->graph : NULL;
    }
}

/* ---- Those of com.microsoft ---- */

static score_attrs read_microsoft_scores(attribute_reader *reader, float unseen_score)
{
    float scale = read_float(reader, "scale", 0);
    return (score_attrs){
        .scale = scale, .unseen_score = unseen_score, .shown = SCORES_MASKED, .default_scale = scale == 0};
}

static void multi_head_read(attribute_reader *reader, void *attrs)
{
    multi_head_attrs *attention = attrs;
    attention->scores = read_microsoft_scores(reader, -FLT_MAX);
    attention->heads = read_required_count(reader, "num_heads");
    attention->masked_score = read_float(reader, "mask_filter_value", -10000);
    attention->causal = read_flag(reader, "unidirectional", false);
}

static void projected_attention_read(attribute_reader *reader, void *attrs)
{
    multi_head_attrs *attention = attrs;
    multi_head_read(reader, attrs);
    if (read_int(reader, "do_rotary", 0) != 0)
        reject_attributes(reader, CLIKA_UNSUPPORTED, "the attribute do_rotary is not supported");
    read_count(reader, "rotary_embedding_dim"); /* means nothing without do_rotary */
    attention->past_has_room = read_flag(reader, "past_present_share_buffer", false);
    int_list sizes = read_ints(reader, "qkv_hidden_sizes");
    for (int64_t i = 0; i < sizes.count; i++) {
        if (sizes.count != 3 || sizes.at[i] <= 0 || sizes.at[i] > INT32_MAX) {
            reject_attributes(reader, CLIKA_INVALID_MODEL, "qkv_hidden_sizes must be three positive sizes");
            return;
        }
        attention->hidden_sizes[i] = sizes.at[i];
    }
}

static void read_cache_codings(attribute_reader *reader, group_query_attrs *attention)
{
    static const char *const codings[] = {"NONE", "PER_TENSOR", "PER_CHANNEL", NULL};
    attention->codings[0] = (cache_coding)read_choice(reader, "k_quant_type", codings);
    attention->codings[1] = (cache_coding)read_choice(reader, "v_quant_type", codings);
    attention->cache_bits = read_int(reader, "kv_cache_bit_width", 0);
    if ((attention->codings[0] == CACHE_PLAIN) != (attention->codings[1] == CACHE_PLAIN))
        reject_attributes(reader, CLIKA_UNSUPPORTED, "k_quant_type and v_quant_type must both be NONE, or neither");
    if (attention->codings[0] != CACHE_PLAIN && attention->cache_bits != 4 && attention->cache_bits != 8)
        reject_value(reader, "kv_cache_bit_width must be 4 or 8 for a quantized cache");
}

static void group_query_read(attribute_reader *reader, void *attrs)
{
    group_query_attrs *attention = attrs;
    attention->scores = read_microsoft_scores(reader, 0);
    attention->scores.softcap = read_softcap(reader);
    if (read_mode(reader, "qk_output", 0, 0, 2) == 2)
        attention->scores.shown = SCORES_NORMALIZED;
    attention->heads = read_required_count(reader, "num_heads");
    attention->key_heads = read_required_count(reader, "kv_num_heads");
    attention->window = limited_window(read_int(reader, "local_window_size", NO_WINDOW));
    attention->causal = read_flag(reader, "causal", true);
    attention->evicts = read_flag(reader, "sliding_window_cache", false);
    attention->smooth_softmax = read_int(reader, "smooth_softmax", 0) == 1;
    attention->rotates = read_flag(reader, "do_rotary", false);
    attention->interleaved = read_flag(reader, "rotary_interleaved", false);
    float epsilon = read_float(reader, "qk_norm_epsilon", 1e-6F);
    attention->norm_epsilons[0] = read_float(reader, "q_norm_epsilon", epsilon);
    attention->norm_epsilons[1] = read_float(reader, "k_norm_epsilon", epsilon);
    read_cache_codings(reader, attention);
    if (!attention->causal && attention->window != NO_WINDOW)
        reject_attributes(reader, CLIKA_INVALID_MODEL, "local_window_size must be -1 when causal is 0");
    if (attention->evicts && attention->window <= 0)
        reject_attributes(reader, CLIKA_INVALID_MODEL, "sliding_window_cache needs a positive local_window_size");
}

/* The type of the caches, or 0 if the past has another. */
static clika_dtype group_cache_dtype(const void *attrs, const clika_dtype *inputs, int32_t output)
{
    enum { QUERY, PAST_KEY = 3 };
    (void)output;
    const group_query_attrs *attention = attrs;
    clika_dtype dtype = inputs[QUERY];
    if (attention->codings[0] != CACHE_PLAIN)
        dtype = attention->cache_bits == 8 ? CLIKA_I8 : CLIKA_U8;
    return !inputs[PAST_KEY] || inputs[PAST_KEY] == dtype ? dtype : 0;
}

/* ---- Rotary embedding and norms ---- */

static void rotary_embedding_read(attribute_reader *reader, void *attrs)
{
    rotary_embedding_attrs *rotary = attrs;
    rotary->heads = read_count(reader, "num_heads");
    rotary->rotated_size = read_count(reader, "rotary_embedding_dim");
    rotary->interleaved = read_flag(reader, "interleaved", false);
}

/* ONNX Runtime never applies scale, and is_packed_batching only turns off one of its checks. */
static void microsoft_rotary_embedding_read(attribute_reader *reader, void *attrs)
{
    rotary_embedding_read(reader, attrs);
    read_float(reader, "scale", 1);
    read_flag(reader, "is_packed_batching", false);
}

static void fused_norm_read(attribute_reader *reader, void *attrs)
{
    *(layer_norm_attrs *)attrs = (layer_norm_attrs){.axis = -1, .epsilon = read_float(reader, "epsilon", 1e-12F)};
}

static void embed_norm_read(attribute_reader *reader, void *attrs)
{
    fused_norm_read(reader, attrs);
    read_mode(reader, "mask_index_type", 1, 0, 1); /* says only whether the node has that output */
}

#define UP_TO_F32 .t = (TYPE(F32) | TYPES_HALF)

const op_schema transformer_schemas[] = {
    {"Attention", "T, T, V, U?, T?, V?, i64? -> T, T?, V?, T?", .t = TYPES_FLOAT, .u = TYPES_NUMBER | TYPE(BOOL),
     .v = TYPES_FLOAT, ATTRS(standard_attention_attrs, attention_read)},
    {"RotaryEmbedding", "T, T, T, i64? -> T", UP_TO_F32, ATTRS(rotary_embedding_attrs, rotary_embedding_read)},
    {"ai.onnx.preview.FlexAttention", "T, T, T -> T", .t = TYPES_FLOAT,
     ATTRS(flex_attention_attrs, flex_attention_read)},
    {"com.microsoft.Attention", "T, T, T?, i32?, T?, T?, i32? -> T, T?", UP_TO_F32,
     ATTRS(multi_head_attrs, projected_attention_read)},
    {"com.microsoft.EmbedLayerNormalization", "i32, i32?, T, T, T?, T, T, i32?, i32? -> T, i32?, T?", UP_TO_F32,
     ATTRS(layer_norm_attrs, embed_norm_read)},
    {"com.microsoft.GroupQueryAttention",
     "T, T?, T?, U?, U?, i32, i32, T?, T?, i64?, T?, T?, f32?, f32?, T?, T?, i32? -> T, *?, *?, T?", UP_TO_F32,
     .u = TYPE(F32) | TYPES_HALF | TYPE(I8) | TYPE(U8), .output_dtype = group_cache_dtype,
     ATTRS(group_query_attrs, group_query_read)},
    {"com.microsoft.MultiHeadAttention", "T, T?, T?, T?, i32?, T?, T?, T?, i32?, i32? -> T, T?, T?, T?", UP_TO_F32,
     ATTRS(multi_head_attrs, multi_head_read)},
    {"com.microsoft.QAttention", "U, V, T, T, T, i32?, U?, V?, T? -> T, T?", TYPE(F32), TYPE(U8) | TYPE(I8),
     TYPE(U8) | TYPE(I8), ATTRS(multi_head_attrs, projected_attention_read)},
    {"com.microsoft.RotaryEmbedding", "T, i64, T, T -> T", UP_TO_F32,
     ATTRS(rotary_embedding_attrs, microsoft_rotary_embedding_read)},
    {"com.microsoft.SkipLayerNormalization", "T, T, T, T?, T? -> T, f32?, f32?, T?", .t = TYPES_FLOAT,
     ATTRS(layer_norm_attrs, fused_norm_read)},
    {"com.microsoft.SkipSimplifiedLayerNormalization", "T, T, T, T? -> T, f32?, f32?, T?", .t = TYPES_FLOAT,
     ATTRS(layer_norm_attrs, fused_norm_read)},
    {0},
};
