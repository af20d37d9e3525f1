/* MatMulInteger and ConvInteger: clika.IntegerProduct for constant weights, and otherwise floats that hold every sum
 * exactly. */
#include "graph/expansions/integer_products.h"

#include "graph/builder/builder.h"
#include "graph/builder/channels_last.h"
#include "graph/builder/expansion.h"
#include "spec/operators/integer_products.h"

enum { FACTOR_X, FACTOR_WEIGHTS, FACTOR_X_ZERO, FACTOR_WEIGHT_ZEROS };

static bool is_single(const value *candidate)
{
    return candidate->type.rank != RANK_UNKNOWN && extent_is(type_count(&candidate->type), 1);
}

value *build_along_axis(builder *b, value *vector, int32_t axes_after)
{
    int64_t shape[CLIKA_MAX_RANK];
    for (int32_t axis = 0; axis <= axes_after; axis++)
        shape[axis] = axis == 0 ? -1 : 1;
    return BUILD(b, "Reshape", vector, build_ints(b, shape, is_single(vector) ? 0 : axes_after + 1));
}

/* ---- In floats ---- */

static clika_dtype exact_float(extent terms)
{
    enum { MAX_F32_TERMS = (1 << 24) / (UINT8_MAX * UINT8_MAX) };
    return extent_range(terms).max <= MAX_F32_TERMS ? CLIKA_F32 : CLIKA_F64;
}

static value *build_centred(builder *b, value *codes, value *zero, clika_dtype dtype)
{
    value *numbers = build_cast(b, codes, dtype);
    return zero ? BUILD(b, "Sub", numbers, build_cast(b, zero, dtype)) : numbers;
}

/* ---- In bytes ---- */

static bool can_pack(const builder *b, const value *weights)
{
    return b->graph->target.tuned && b->graph->optimize && is_constant(weights) &&
           !extent_is(type_count(&weights->type), 0);
}

bool has_integer_matmul(const builder *b, const value *x, const value *weights)
{
    return can_pack(b, weights) && x->type.rank >= 1 && weights->type.rank == 2;
}

static int64_t taps_of(const value *weights)
{
    return type_count(&weights->type).constant / fixed_extent(weights, 0) / fixed_extent(weights, 1);
}

static bool is_depthwise(int64_t groups, const value *weights)
{
    return groups > 1 && fixed_extent(weights, 0) == groups && fixed_extent(weights, 1) == 1 &&
           taps_of(weights) <= MAX_DEPTHWISE_TAPS;
}

/* How many neighbouring groups act as one, so that their channels are whole quads and their columns fill a vector.
 * 0 if too many would have to. */
static int64_t groups_to_join(int64_t groups, const value *weights)
{
    enum { MAX_JOINED = 16 };
    int64_t outputs = fixed_extent(weights, 0) / groups;
    int64_t best = 0;
    for (int64_t joined = 1; joined <= MAX_JOINED && best * outputs < PANEL_ALIGNMENT; joined++) {
        if (joined == groups || (groups % joined == 0 && joined * fixed_extent(weights, 1) % QUAD == 0))
            best = joined;
    }
    return best;
}

bool has_integer_conv(const builder *b, const conv_attrs *attrs, const value *x, const value *weights)
{
    int32_t rank = weights->type.rank;
    return can_pack(b, weights) && rank >= 3 && rank <= 4 && x->type.rank == rank && taps_of(weights) <= MAX_TAPS &&
           fixed_extent(weights, 0) % attrs->groups == 0 &&
           (is_depthwise(attrs->groups, weights) || groups_to_join(attrs->groups, weights) > 0);
}

static bool zeros_fit(value *const *factors, int64_t columns)
{
    const value *zeros = factors[FACTOR_WEIGHT_ZEROS];
    return (!factors[FACTOR_X_ZERO] || is_single(factors[FACTOR_X_ZERO])) &&
           (!zeros || is_single(zeros) || (zeros->type.rank == 1 && extent_is(zeros->type.shape[0], columns)));
}

/* Moving codes and their zero point alike changes no difference. */
static void give_type(builder *b, value **codes, value **zero, clika_dtype dtype)
{
    clika_dtype own = (*codes)->type.dtype;
    if (own == dtype)
        return;
    *codes = BUILD(b, "clika.FlipSign", *codes);
    *zero = BUILD(b, "clika.FlipSign", *zero ? *zero : build_scalar(b, own, 0));
}

static bool is_all_zero(const value *candidate)
{
    bool zero = is_constant(candidate);
    for (int64_t i = 0; zero && i < type_count(&candidate->type).constant; i++)
        zero = ((const int8_t *)candidate->type.data)[i] == 0;
    return zero;
}

/* Copies the inputs, as u8 times i8. */
static void take_factors(builder *b, const expansion_call *call, value **factors)
{
    for (int32_t i = 0; i <= FACTOR_WEIGHT_ZEROS; i++)
        factors[i] = call->inputs[i];
    give_type(b, &factors[FACTOR_X], &factors[FACTOR_X_ZERO], CLIKA_U8);
    give_type(b, &factors[FACTOR_WEIGHTS], &factors[FACTOR_WEIGHT_ZEROS], CLIKA_I8);
    if (is_all_zero(factors[FACTOR_WEIGHT_ZEROS]))
        factors[FACTOR_WEIGHT_ZEROS] = NULL;
}

static value *build_padded(builder *b, value *source, int64_t axis, int64_t after, value *fill)
{
    if (after == 0)
        return source;
    fill = fill ? build_along_axis(b, fill, 0) : NULL;
    return BUILD(b, "Pad", source, BUILD_INTS(b, 0, after), fill, BUILD_INTS(b, axis));
}

static void require_channels(builder *b, const value *x, int32_t axis, int64_t taken)
{
    extent given = x->type.shape[axis];
    builder_require(b, extent_equal(given, extent_of(taken)), "the input has {} channels, and the weights take {}",
                    given, extent_of(taken));
}

/* Makes whole quads of the axis that is summed. x gains its zero point, which adds nothing. */
static int64_t pad_to_quads(builder *b, value **factors, int32_t x_axis, int32_t weight_axis)
{
    int64_t depth = fixed_extent(factors[FACTOR_WEIGHTS], weight_axis);
    int64_t missing = round_up(depth, QUAD) - depth;
    factors[FACTOR_X] = build_padded(b, factors[FACTOR_X], x_axis, missing, factors[FACTOR_X_ZERO]);
    factors[FACTOR_WEIGHTS] = build_padded(b, factors[FACTOR_WEIGHTS], weight_axis, missing, NULL);
    return depth + missing;
}

static value *build_product(builder *b, const integer_product_attrs *attrs, value *const *factors, bool transposed)
{
    value *packed =
        BUILD_WITH(b, "clika.PackBytes", (&(pack_bytes_attrs){attrs->groups, transposed}), factors[FACTOR_WEIGHTS]);
    return BUILD_WITH(b, "clika.IntegerProduct", attrs, factors[FACTOR_X], packed, NULL, NULL, NULL,
                      factors[FACTOR_X_ZERO], factors[FACTOR_WEIGHT_ZEROS]);
}

/* ---- The operators ---- */

static void expand_matmul_integer(builder *b, const expansion_call *call)
{
    value *x = call->inputs[FACTOR_X];
    value *weights = call->inputs[FACTOR_WEIGHTS];
    if (has_integer_matmul(b, x, weights) && zeros_fit(call->inputs, fixed_extent(weights, 1))) {
        value *factors[FACTOR_WEIGHT_ZEROS + 1];
        take_factors(b, call, factors);
        require_channels(b, x, x->type.rank - 1, fixed_extent(weights, 0));
        integer_product_attrs attrs = {pad_to_quads(b, factors, x->type.rank - 1, 0), fixed_extent(weights, 1),
                                       .groups = 1, .output = CLIKA_I32};
        call->outputs[0] = build_product(b, &attrs, factors, false);
        return;
    }
    clika_dtype dtype = x->type.rank >= 1 ? exact_float(x->type.shape[x->type.rank - 1]) : CLIKA_F64;
    value *x_zero = call->inputs[FACTOR_X_ZERO];
    if (x_zero && x_zero->type.rank == 1)
        x_zero = build_along_axis(b, x_zero, 1);
    value *sums = BUILD(b, "MatMul", build_centred(b, x, x_zero, dtype),
                        build_centred(b, weights, call->inputs[FACTOR_WEIGHT_ZEROS], dtype));
    call->outputs[0] = build_cast(b, sums, CLIKA_I32);
}

/* Between the joined groups, each column has its zero point. */
static value *build_joined_groups(builder *b, value *const *factors, int64_t groups, int64_t joined)
{
    value *weights = factors[FACTOR_WEIGHTS];
    int64_t columns = fixed_extent(weights, 0);
    value *by_group = BUILD_INTS(b, groups / joined, joined, columns / groups, 1, -1);
    value *zeros = factors[FACTOR_WEIGHT_ZEROS] ? factors[FACTOR_WEIGHT_ZEROS] : build_scalar(b, CLIKA_I8, 0);
    zeros = BUILD(b, "Expand", BUILD(b, "Reshape", zeros, BUILD_INTS(b, -1)), BUILD_INTS(b, columns));
    value *square = BUILD(b, "Expand", build_scalar(b, CLIKA_I64, 0), BUILD_INTS(b, joined, joined));
    value *diagonal = build_cast(b, BUILD(b, "EyeLike", square), CLIKA_BOOL);
    value *blocks = BUILD(b, "Where", BUILD(b, "Reshape", diagonal, BUILD_INTS(b, joined, 1, joined, 1)),
                          BUILD(b, "Reshape", weights, by_group), BUILD(b, "Reshape", zeros, by_group));
    int64_t shape[CLIKA_MAX_RANK];
    for (int32_t axis = 0; axis < weights->type.rank; axis++)
        shape[axis] = fixed_extent(weights, axis) * (axis == 1 ? joined : 1);
    return BUILD(b, "Reshape", blocks, build_ints(b, shape, weights->type.rank));
}

/* Leaves x channels last, and the weights with a row for each column. */
static void arrange_depthwise(builder *b, value **factors, integer_product_attrs *attrs)
{
    attrs->depthwise = true;
    attrs->depth = kernel_taps(&attrs->window);
    factors[FACTOR_X] = build_channels_last(b, factors[FACTOR_X]);
    value *rows = BUILD(b, "Reshape", factors[FACTOR_WEIGHTS], BUILD_INTS(b, attrs->columns, -1));
    factors[FACTOR_WEIGHTS] = build_padded(b, rows, 1, round_up(attrs->depth, QUAD) - attrs->depth, NULL);
}

/* The same for any other convolution. */
static void arrange_groups(builder *b, value **factors, int64_t groups, integer_product_attrs *attrs)
{
    int64_t joined = groups_to_join(groups, factors[FACTOR_WEIGHTS]);
    if (joined > 1)
        factors[FACTOR_WEIGHTS] = build_joined_groups(b, factors, groups, joined);
    attrs->groups = groups / joined;
    int64_t channels = pad_to_quads(b, factors, 1, 1);
    factors[FACTOR_X] = build_channels_last(b, factors[FACTOR_X]);
    factors[FACTOR_WEIGHTS] = build_channels_last(b, factors[FACTOR_WEIGHTS]);
    attrs->depth = channels * kernel_taps(&attrs->window);
    factors[FACTOR_WEIGHTS] = BUILD(b, "Reshape", factors[FACTOR_WEIGHTS], BUILD_INTS(b, attrs->columns, -1));
    value *fill = factors[FACTOR_X_ZERO] ? build_along_axis(b, factors[FACTOR_X_ZERO], 0) : NULL;
    if (attrs->groups == 1)
        factors[FACTOR_X] = build_joinable_taps(b, &attrs->window, factors[FACTOR_X], channels / QUAD, fill);
}

static value *build_integer_conv(builder *b, const expansion_call *call)
{
    const conv_attrs *conv = call->attrs;
    value *factors[FACTOR_WEIGHT_ZEROS + 1];
    take_factors(b, call, factors);
    const value *weights = call->inputs[FACTOR_WEIGHTS];
    integer_product_attrs attrs = {.columns = fixed_extent(weights, 0), .groups = 1, .output = CLIKA_I32};
    attrs.window = channels_last_window(&conv->window, weights);
    require_channels(b, factors[FACTOR_X], 1, fixed_extent(weights, 1) * conv->groups);
    if (b->status != CLIKA_OK)
        return factors[FACTOR_X];
    if (is_depthwise(conv->groups, weights))
        arrange_depthwise(b, factors, &attrs);
    else
        arrange_groups(b, factors, conv->groups, &attrs);
    return build_channels_first(b, build_product(b, &attrs, factors, true));
}

static void expand_conv_integer(builder *b, const expansion_call *call)
{
    const conv_attrs *attrs = call->attrs;
    value *x = call->inputs[FACTOR_X];
    value *weights = call->inputs[FACTOR_WEIGHTS];
    if (has_integer_conv(b, attrs, x, weights) && zeros_fit(call->inputs, fixed_extent(weights, 0))) {
        call->outputs[0] = build_integer_conv(b, call);
        return;
    }
    int32_t rank = weights->type.rank;
    if (rank < 3) {
        builder_fail(b, rank == RANK_UNKNOWN ? CLIKA_UNSUPPORTED : CLIKA_INVALID_MODEL,
                     "the weights need a known rank of 3 or more");
        return;
    }
    /* Without groups, f32 might go to Winograd's method, which is not exact. */
    clika_dtype dtype = attrs->groups > 1 ? exact_float(extent_product(weights->type.shape, 1, rank)) : CLIKA_F64;
    value *zeros = call->inputs[FACTOR_WEIGHT_ZEROS];
    weights = build_centred(b, weights, zeros ? build_along_axis(b, zeros, rank - 1) : NULL, dtype);
    value *sums = BUILD_WITH(b, "Conv", attrs, build_centred(b, x, call->inputs[FACTOR_X_ZERO], dtype), weights);
    call->outputs[0] = build_cast(b, sums, CLIKA_I32);
}

const expansion integer_product_expansions[] = {
    {"ConvInteger", expand_conv_integer},
    {"MatMulInteger", expand_matmul_integer},
    {0},
};
