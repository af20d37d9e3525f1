#include "spec/operators/token_mixing.h"

/* ---- CausalConvWithState ---- */

static void causal_conv_read(attribute_reader *reader, void *attrs)
{
    static const char *const activations[] = {"none", "silu", "swish", NULL};
    causal_conv_attrs *conv = attrs;
    conv->dilation = read_int_within(reader, "dilation", 1, 1, INT64_MAX);
    conv->applies_silu = read_choice(reader, "activation", activations) != 0;
}

static clika_status causal_conv_shape(shape_context *cx)
{
    TRY(require_rank(cx, CAUSAL_CONV_INPUT, 3, 3));
    TRY(require_rank(cx, CAUSAL_CONV_WEIGHTS, 3, 3));
    const extent *x = input_type(cx, CAUSAL_CONV_INPUT)->shape;
    extent taps = input_type(cx, CAUSAL_CONV_WEIGHTS)->shape[2];
    TRY(require(cx, extent_less(extent_of(0), taps), "the kernel has {} taps", taps, taps));
    extent state[] = {x[0], x[1],
                      extent_times(extent_plus(taps, -1), ((const causal_conv_attrs *)cx->attrs)->dilation)};
    TRY(require_shape(cx, CAUSAL_CONV_WEIGHTS, 3, (extent[]){x[1], extent_of(1), taps}));
    TRY(require_shape(cx, CAUSAL_CONV_BIAS, 1, &x[1]));
    TRY(require_shape(cx, CAUSAL_CONV_PAST, 3, state));
    TRY(set_output(cx, 1, 3, state));
    return same_shape_rule(cx);
}

/* ---- LinearAttention ---- */

static void read_heads(attribute_reader *reader, linear_attention_attrs *attrs)
{
    require_attribute(reader, "q_num_heads");
    require_attribute(reader, "kv_num_heads");
    attrs->query_heads = read_int_within(reader, "q_num_heads", 1, 1, INT32_MAX);
    attrs->key_heads = read_int_within(reader, "kv_num_heads", 1, 1, INT32_MAX);
    int64_t value_heads = read_int_within(reader, "v_num_heads", 0, 0, INT32_MAX);
    attrs->value_heads = value_heads ? value_heads : attrs->key_heads;
    attrs->output_heads = value_heads ? value_heads : attrs->query_heads;
    if (attrs->output_heads % attrs->key_heads)
        reject_attributes(reader, CLIKA_INVALID_MODEL, "%s is not a multiple of kv_num_heads",
                          value_heads ? "v_num_heads" : "q_num_heads");
    if (value_heads && attrs->query_heads != attrs->key_heads)
        reject_attributes(reader, CLIKA_INVALID_MODEL, "with v_num_heads, q_num_heads must equal kv_num_heads");
}

static void linear_attention_read(attribute_reader *reader, void *attrs)
{
    enum { GATED_DELTA, GATED, DELTA };
    static const char *const rules[] = {"gated_delta", "gated", "delta", "linear", NULL};
    linear_attention_attrs *attention = attrs;
    read_heads(reader, attention);
    attention->scale = read_float(reader, "scale", 0);
    int rule = read_choice(reader, "update_rule", rules);
    attention->decays = rule == GATED_DELTA || rule == GATED;
    attention->corrects = rule == GATED_DELTA || rule == DELTA;
}

static clika_dtype state_dtype(const void *attrs, const clika_dtype *inputs, int32_t output)
{
    (void)attrs, (void)output;
    return inputs[LINEAR_PAST] ? inputs[LINEAR_PAST] : inputs[LINEAR_QUERY];
}

/* Checks that an input has the query's batch and tokens, and one of two sizes for each. */
static clika_status require_per_token(shape_context *cx, int32_t input, extent size, extent other_size)
{
    const extent *query = input_type(cx, LINEAR_QUERY)->shape;
    TRY(require_rank(cx, input, 3, 3));
    extent given = input_type(cx, input)->shape[2];
    TRY(require_shape(cx, input, 3, (extent[]){query[0], query[1], given}));
    return require(cx, extent_or(extent_equal(given, size), extent_equal(given, other_size)),
                   "an input has {} numbers for each token, where {} would fit", given, size);
}

static clika_status find_head_size(shape_context *cx, int32_t input, int64_t heads, extent *size)
{
    TRY(require_rank(cx, input, 3, 3));
    extent width = input_type(cx, input)->shape[2];
    *size = extent_floor_div(width, extent_of(heads));
    extent splits = extent_and(extent_less(extent_of(0), width), extent_equal(width, extent_times(*size, heads)));
    return require(cx, splits, "{} numbers do not make {} heads", width, extent_of(heads));
}

static clika_status check_gates(shape_context *cx, extent key_size)
{
    const linear_attention_attrs *attrs = cx->attrs;
    extent heads = extent_of(attrs->value_heads);
    if (attrs->decays != (input_type(cx, LINEAR_DECAY) != NULL))
        return shape_error(cx, "its update_rule %s decay", attrs->decays ? "needs" : "takes no");
    if (attrs->corrects != (input_type(cx, LINEAR_BETA) != NULL))
        return shape_error(cx, "its update_rule %s beta", attrs->corrects ? "needs" : "takes no");
    if (attrs->decays)
        TRY(require_per_token(cx, LINEAR_DECAY, heads, extent_mul(heads, key_size)));
    return attrs->corrects ? require_per_token(cx, LINEAR_BETA, heads, extent_of(1)) : CLIKA_OK;
}

static clika_status linear_attention_shape(shape_context *cx)
{
    const linear_attention_attrs *attrs = cx->attrs;
    extent key_size;
    extent value_size;
    TRY(find_head_size(cx, LINEAR_QUERY, attrs->query_heads, &key_size));
    TRY(find_head_size(cx, LINEAR_VALUE, attrs->value_heads, &value_size));
    const extent *query = input_type(cx, LINEAR_QUERY)->shape;
    extent batch = query[0];
    extent tokens = query[1];
    TRY(require_shape(cx, LINEAR_KEY, 3, (extent[]){batch, tokens, extent_times(key_size, attrs->key_heads)}));
    TRY(require_shape(cx, LINEAR_VALUE, 3, (extent[]){batch, tokens, input_type(cx, LINEAR_VALUE)->shape[2]}));
    TRY(check_gates(cx, key_size));
    extent state[] = {batch, extent_of(attrs->value_heads), key_size, value_size};
    TRY(require_shape(cx, LINEAR_PAST, 4, state));
    TRY(set_output(cx, LINEAR_PRESENT, 4, state));
    if (cx->output_count > LINEAR_STATES)
        TRY(set_output(cx, LINEAR_STATES, 5, (extent[]){batch, tokens, state[1], key_size, value_size}));
    return set_output(cx, LINEAR_OUTPUT, 3, (extent[]){batch, tokens, extent_times(value_size, attrs->output_heads)});
}

#define TYPES_MIXED (TYPE(F32) | TYPES_HALF)

const op_schema token_mixing_schemas[] = {
    {"CausalConvWithState", "T, T, T?, T? -> T, T", TYPES_MIXED, ATTRS(causal_conv_attrs, causal_conv_read),
     .shape = causal_conv_shape, .widen = WIDEN_HALVES},
    {"LinearAttention", "T, T, T, U?, T?, T? -> T, *, *?", TYPES_MIXED, TYPES_MIXED, .output_dtype = state_dtype,
     ATTRS(linear_attention_attrs, linear_attention_read), .shape = linear_attention_shape, .widen = WIDEN_HALVES},
    {0},
};
