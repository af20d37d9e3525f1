/* Weight decay leaves the weights of dead channels subnormal, and Intel's cores take hundreds of times as long over
 * those. Added to the bias first, each of their products is rounded away as long as it is below 2^-25 of that bias. So
 * for inputs up to a limit, leaving them out is no more than another order of the sum. */
#include <float.h>
#include <math.h>

#include "graph/rewriter/rewrite.h"
#include "spec/operators/products.h"

/* A sample, since reading every weight again would slow the compile, and a few such weights cost little. */
static bool has_many_subnormals(const value *packed)
{
    enum { PRIME_STEP = 1021, ONE_IN = 256 };
    const float *weights = packed->type.data;
    int64_t count = type_count(&packed->type).constant;
    int64_t found = 0;
    for (int64_t i = 0; i < count; i += PRIME_STEP)
        found += fpclassify(weights[i]) == FP_SUBNORMAL;
    return found * PRIME_STEP * ONE_IN > count;
}

static value *flush_weights(builder *b, const match *m)
{
    const node *dense = match_root(m);
    value *weights = matched(m, "w");
    if (((const dense_attrs *)dense->attrs)->format != WEIGHTS_F32)
        return decline(m, "the weights are not packed as f32");
    if (!has_many_subnormals(weights))
        return decline(m, "few weights are subnormal");
    value *inputs[FLUSHED_INPUT_COUNT] = {0};
    for (int32_t i = 0; i < PRODUCT_INPUT_COUNT; i++)
        inputs[i] = dense->inputs[i];
    value *subnormal = BUILD(b, "Less", BUILD(b, "Abs", weights), build_scalar(b, CLIKA_F32, FLT_MIN));
    inputs[FLUSHED_WEIGHTS] = BUILD(b, "Where", subnormal, build_scalar(b, CLIKA_F32, 0), weights);
    value *least_bias = BUILD(b, "ReduceMin", BUILD(b, "Abs", matched(m, "bias")));
    value *limit = BUILD(b, "Mul", least_bias, build_scalar(b, CLIKA_F32, 0x1p100));
    inputs[FLUSHED_LIMIT] = BUILD(b, "Min", limit, build_scalar(b, CLIKA_F32, FLT_MAX));
    return build_value(b, "clika.FlushedDense", dense->attrs, inputs, FLUSHED_INPUT_COUNT);
}

const rewrite_rule subnormal_rules[] = {
    {"subnormal-weights", "clika.Dense(_, #w, #bias, ...)", .build = flush_weights},
    {0},
};
