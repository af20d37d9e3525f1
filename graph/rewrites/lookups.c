/* Turns a product of one-hot rows and weights into a lookup, which is how JAX and Keras write some embeddings. */
#include <math.h>

#include "graph/ir/constants.h"
#include "graph/rewriter/rewrite.h"

static bool counts_along_last_axis(const tensor_type *keys, int64_t count)
{
    if (!dtype_in(keys->dtype, TYPES_INDEX) || keys->rank < 1 || !extent_is(keys->shape[keys->rank - 1], count) ||
        !extent_is(type_count(keys), count))
        return false;
    for (int64_t i = 0; i < count; i++) {
        if (element_as_integer(keys->dtype, keys->data, i) != i)
            return false;
    }
    return true;
}

static bool is_finite_matrix(const tensor_type *weights)
{
    if (weights->dtype != CLIKA_F32 || weights->rank != 2)
        return false;
    int64_t count = type_count(weights).constant;
    for (int64_t i = 0; i < count; i++) {
        if (!isfinite(element_as_number(CLIKA_F32, weights->data, i)))
            return false;
    }
    return true;
}

static value *look_up(builder *b, const match *m)
{
    value *x = matched(m, "x");
    value *weights = matched(m, "weights");
    const tensor_type *keys = &matched(m, "keys")->type;
    if (x->type.rank < keys->rank || x->type.rank < 1 || !extent_is(x->type.shape[x->type.rank - 1], 1))
        return decline(m, "a row is not one number compared with every key");
    if (!is_finite_matrix(&weights->type))
        return decline(m, "the weights are no matrix of finite f32");
    int64_t count = fixed_extent(weights, 0);
    if (!counts_along_last_axis(keys, count))
        return decline(m, "the keys do not count the rows of the weights");

    /* A number that is no key finds an added row of zeros. */
    value *ids = BUILD(b, "Squeeze", x, BUILD_INTS(b, -1));
    value *no_key = build_scalar_like(b, x, (double)count);
    ids = BUILD(b, "Where", BUILD(b, "Less", ids, build_scalar_like(b, x, 0)), no_key, BUILD(b, "Min", ids, no_key));
    return BUILD(b, "Gather", BUILD(b, "Pad", weights, BUILD_INTS(b, 0, 0, 1, 0)), ids);
}

const rewrite_rule lookup_rules[] = {
    {"one-hot-product", "MatMul(Cast(Equal(x, #keys)), #weights)", .build = look_up},
    {0},
};
