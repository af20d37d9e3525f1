#include "graph/expansions/predictions.h"

#include <math.h>

#include "spec/operators/movement.h"
#include "spec/operators/normalization.h"
#include "spec/operators/reductions.h"
#include "spec/operators/views.h"

value *build_list(builder *b, const tensor *list)
{
    return constant_borrow(b->graph, list);
}

value *build_matrix(builder *b, const tensor *list, int64_t rows)
{
    return constant_borrow(b->graph, &(tensor){list->dtype, 2, {rows, list_length(list) / rows}, list->data});
}

value *build_rows(builder *b, value *x, clika_dtype dtype)
{
    if (x->type.rank == 0 || x->type.rank > 2)
        builder_fail(b, CLIKA_INVALID_INPUT, "it takes a row or a matrix of features, not a tensor of rank %d",
                     x->type.rank);
    return build_cast(b, x->type.rank == 2 ? x : BUILD_WITH(b, "Flatten", &(flatten_attrs){-1}, x), dtype);
}

/* ---- Transforms ---- */

static value *build_softmax(builder *b, value *scores)
{
    return BUILD_WITH(b, "Softmax", &(softmax_attrs){.axis = 1}, scores);
}

static value *build_softmax_of_nonzero(builder *b, value *scores)
{
    value *is_zero = BUILD(b, "LessOrEqual", BUILD(b, "Abs", scores), build_scalar_like(b, scores, 1e-7));
    return build_softmax(b, BUILD(b, "Where", is_zero, build_scalar_like(b, scores, -INFINITY), scores));
}

/* sqrt(2) erfinv(2 p - 1), by Winitzki's approximation, which both ONNX's reference and ONNX Runtime take. */
static value *build_probit(builder *b, value *p)
{
    const double a = 0.147;
    value *one = build_scalar_like(b, p, 1);
    value *x = BUILD(b, "Sub", BUILD(b, "Add", p, p), one);
    value *logarithm = BUILD(b, "Log", BUILD(b, "Mul", BUILD(b, "Sub", one, x), BUILD(b, "Add", one, x)));
    value *middle = BUILD(b, "Add", BUILD(b, "Mul", logarithm, build_scalar_like(b, p, 0.5)),
                          build_scalar_like(b, p, 2 / (M_PI * a)));
    value *radicand =
        BUILD(b, "Sub", BUILD(b, "Mul", middle, middle), BUILD(b, "Div", logarithm, build_scalar_like(b, p, a)));
    value *square = BUILD(b, "Sub", BUILD(b, "Sqrt", radicand), middle);
    return BUILD(b, "Mul", BUILD(b, "Sign", x), BUILD(b, "Sqrt", BUILD(b, "Add", square, square)));
}

value *build_transformed(builder *b, value *scores, score_transform transform)
{
    switch (transform) {
    case SCORES_SOFTMAX:
        return build_softmax(b, scores);
    case SCORES_LOGISTIC:
        return BUILD(b, "Sigmoid", scores);
    case SCORES_SOFTMAX_ZERO:
        return build_softmax_of_nonzero(b, scores);
    case SCORES_PROBIT:
        return build_probit(b, scores);
    default:
        return scores;
    }
}

/* ---- Classes ---- */

value *build_best_label(builder *b, value *scores, const tensor *labels)
{
    return BUILD(b, "Gather", build_list(b, labels), BUILD_WITH(b, "ArgMax", &(arg_attrs){.axis = 1}, scores));
}

value *build_binary_scores(builder *b, value *score, bool is_probability, score_transform transform)
{
    value *other = is_probability ? BUILD(b, "Sub", build_scalar_like(b, score, 1), score) : BUILD(b, "Neg", score);
    return build_transformed(b, BUILD_WITH(b, "Concat", &(concat_attrs){1}, other, score), transform);
}

value *build_binary_label(builder *b, value *score, bool is_probability, const tensor *labels)
{
    value *scores = BUILD(b, "Reshape", score, BUILD_INTS(b, -1));
    value *is_second = BUILD(b, "Greater", scores, build_scalar_like(b, score, is_probability ? 0.5 : 0));
    return BUILD(b, "Gather", build_list(b, labels), build_cast(b, is_second, CLIKA_I64));
}
