#include "spec/operators/transformer.h"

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

static void refuse_flag(attribute_reader *reader, const char *name)
{
    if (read_int(reader, name, 0) != 0)
        reject_attributes(reader, CLIKA_UNSUPPORTED, "the attribute %s is not supported", name);
}

static void attention_read(attribute_reader *reader, void *attrs)
{
    multi_head_attrs *attention = attrs;
    attention->heads = read_count(reader, "q_num_heads");
    attention->key_heads = read_count(reader, "kv_num_heads");
    attention->scale = read_float(reader, "scale", 0);
    attention->softcap = read_softcap(reader);
    attention->causal = read_flag(reader, "is_causal", false);
    attention->pads_mask = reader->opset >= 24;
    attention->shown_scores =
        (score_stage)read_int_within(reader, "qk_matmul_output_mode", SCORES_SCALED, SCORES_SCALED, SCORES_NORMALIZED);
}

static void multi_head_read(attribute_reader *reader, void *attrs)
{
    multi_head_attrs *attention = attrs;
    attention->heads = attention->key_heads = read_required_count(reader, "num_heads");
    attention->scale = read_float(reader, "scale", 0);
    attention->masked_score = read_float(reader, "mask_filter_value", -10000);
    attention->causal = read_flag(reader, "unidirectional", false);
    attention->shown_scores = SCORES_MASKED;
}

static void projected_attention_read(attribute_reader *reader, void *attrs)
{
    multi_head_attrs *attention = attrs;
    multi_head_read(reader, attrs);
    refuse_flag(reader, "do_rotary");
    refuse_flag(reader, "past_present_share_buffer");
    int_list sizes = read_ints(reader, "qkv_hidden_sizes");
    for (int64_t i = 0; i < sizes.count; i++) {
        if (sizes.count != 3 || sizes.at[i] <= 0 || sizes.at[i] > INT32_MAX) {
            reject_attributes(reader, CLIKA_INVALID_MODEL, "qkv_hidden_sizes must be three positive sizes");
            return;
        }
        attention->hidden_sizes[i] = sizes.at[i];
    }
}

static void group_query_read(attribute_reader *reader, void *attrs)
{
    multi_head_attrs *attention = attrs;
    attention->heads = read_required_count(reader, "num_heads");
    attention->key_heads = read_required_count(reader, "kv_num_heads");
    attention->scale = read_float(reader, "scale", 0);
    attention->softcap = read_softcap(reader);
    int64_t window = read_int(reader, "local_window_size", -1);
    attention->window = window > 0 ? window : 0;
    attention->smooth_softmax = read_int(reader, "smooth_softmax", 0) == 1;
    attention->rotates = read_flag(reader, "do_rotary", false);
    attention->interleaved = read_flag(reader, "rotary_interleaved", false);
    attention->shown_scores = read_int(reader, "qk_output", 0) == 2 ? SCORES_NORMALIZED : SCORES_MASKED;
}

static void rotary_embedding_read(attribute_reader *reader, void *attrs)
{
    rotary_embedding_attrs *rotary = attrs;
    rotary->heads = read_count(reader, "num_heads");
    rotary->rotated_size = read_count(reader, "rotary_embedding_dim");
    rotary->interleaved = read_flag(reader, "interleaved", false);
}

static void fused_norm_read(attribute_reader *reader, void *attrs)
{
    *(layer_norm_attrs *)attrs = (layer_norm_attrs){.axis = -1, .epsilon = read_float(reader, "epsilon", 1e-12F)};
}

#define UP_TO_F32 .t = (TYPE(F32) | TYPES_HALF)

const op_schema transformer_schemas[] = {
    {"Attention", "T, T, V, U?, T?, V?, i64? -> T, T?, V?, T?", .t = TYPES_FLOAT, .u = TYPES_NUMBER | TYPE(BOOL),
     .v = TYPES_FLOAT, ATTRS(multi_head_attrs, attention_read)},
    {"RotaryEmbedding", "T, T, T, i64? -> T", UP_TO_F32, ATTRS(rotary_embedding_attrs, rotary_embedding_read)},
    {"com.microsoft.Attention", "T, T, T?, i32?, T?, T?, i32? -> T, T?", UP_TO_F32,
     ATTRS(multi_head_attrs, projected_attention_read)},
    {"com.microsoft.EmbedLayerNormalization", "i32, i32?, T, T, T?, T, T, i32?, i32? -> T, i32?, T?", UP_TO_F32,
     ATTRS(layer_norm_attrs, fused_norm_read)},
    {"com.microsoft.GroupQueryAttention", "T, T?, T?, T?, T?, i32, i32, T?, T?, i64?, T?, T? -> T, T?, T?, T?",
     UP_TO_F32, ATTRS(multi_head_attrs, group_query_read)},
    {"com.microsoft.MultiHeadAttention", "T, T?, T?, T?, i32?, T?, T?, T?, i32?, i32? -> T, T?, T?, T?", UP_TO_F32,
     ATTRS(multi_head_attrs, multi_head_read)},
    {"com.microsoft.QAttention", "U, V, T, T, T, i32?, U?, V?, T? -> T, T?", TYPE(F32), TYPE(U8) | TYPE(I8),
     TYPE(U8) | TYPE(I8), ATTRS(multi_head_attrs, projected_attention_read)},
    {"com.microsoft.RotaryEmbedding", "T, i64, T, T -> T", UP_TO_F32,
     ATTRS(rotary_embedding_attrs, rotary_embedding_read)},
    {"com.microsoft.SkipLayerNormalization", "T, T, T, T?, T? -> T, f32?, f32?, T?", .t = TYPES_FLOAT,
     ATTRS(layer_norm_attrs, fused_norm_read)},
    {"com.microsoft.SkipSimplifiedLayerNormalization", "T, T, T, T? -> T, f32?, f32?, T?", .t = TYPES_FLOAT,
     ATTRS(layer_norm_attrs, fused_norm_read)},
    {0},
};
