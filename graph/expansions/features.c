#include "spec/operators/features.h"

#include <math.h>

#include "graph/builder/expansion.h"
#include "graph/expansions/predictions.h"
#include "spec/operators/movement.h"
#include "spec/operators/views.h"

/* A list with a value for each feature of x, or one for all, in x's type. */
static value *build_per_feature(builder *b, value *x, const tensor *list)
{
    if (list_length(list) == 1)
        return build_cast(b, build_list(b, &(tensor){list->dtype, .data = list->data}), x->type.dtype);
    value *values = build_cast(b, build_list(b, list), x->type.dtype);
    if (!type_is_plannable(&x->type))
        /* This fails in the run if a lone feature would be broadcast. */
        return build_reshape(b, values, build_dimension(b, x, -1));
    extent width = x->type.rank ? x->type.shape[x->type.rank - 1] : extent_of(1);
    extent wanted = extent_of(list_length(list));
    builder_require(b, extent_equal(width, wanted), "it takes {} features, and a row has {}", wanted, width);
    return values;
}

static void expand_extractor(builder *b, const expansion_call *call)
{
    value *columns = BUILD(b, "Reshape", call->inputs[1], BUILD_INTS(b, -1));
    value *chosen = BUILD_WITH(b, "Gather", &(gather_attrs){-1}, call->inputs[0], columns);
    /* A vector gives a matrix of one row. */
    call->outputs[0] = chosen->type.rank >= 2 ? chosen : BUILD(b, "Expand", chosen, BUILD_INTS(b, 1, 1));
}

static void expand_binarizer(builder *b, const expansion_call *call)
{
    clika_dtype dtype = call->inputs[0]->type.dtype;
    value *x = build_cast(b, call->inputs[0], dtype == CLIKA_F32 ? CLIKA_F32 : CLIKA_F64);
    value *threshold = build_scalar_like(b, x, ((const binarizer_attrs *)call->attrs)->threshold);
    call->outputs[0] = build_cast(b, BUILD(b, "Greater", x, threshold), dtype);
}

static value *build_with_width(builder *b, value *x, int64_t width)
{
    value *rows = x->type.rank > 2 ? build_cast(b, BUILD_WITH(b, "Flatten", &(flatten_attrs){1}, x), CLIKA_F32)
                                   : build_rows(b, x, CLIKA_F32);
    if (rows->type.rank == 2 && extent_is(rows->type.shape[1], width))
        return rows;
    value *padded = BUILD(b, "Pad", rows, BUILD_INTS(b, 0, 0, 0, width));
    return BUILD(b, "Slice", padded, BUILD_INTS(b, 0), BUILD_INTS(b, width), BUILD_INTS(b, 1));
}

static void expand_vectorizer(builder *b, const expansion_call *call)
{
    const tensor *widths = ((const feature_vectorizer_attrs *)call->attrs)->widths;
    value **parts = value_array(b, call->input_count);
    for (int32_t i = 0; i < call->input_count; i++)
        parts[i] = build_with_width(b, call->inputs[i], tensor_integer(widths, i));
    call->outputs[0] = build_value(b, "Concat", &(concat_attrs){1}, parts, call->input_count);
}

static void expand_imputer(builder *b, const expansion_call *call)
{
    const imputer_attrs *attrs = call->attrs;
    value *x = call->inputs[0];
    if (dtype_in(x->type.dtype, TYPES_FLOAT) != (attrs->fills->dtype == CLIKA_F32))
        builder_fail(b, CLIKA_INVALID_MODEL, "its imputed values are not for %s", clika_dtype_name(x->type.dtype));
    value *is_missing = isnan(tensor_number(&attrs->missing, 0))
                            ? BUILD(b, "IsNaN", x)
                            : BUILD(b, "Equal", x, build_cast(b, build_list(b, &attrs->missing), x->type.dtype));
    call->outputs[0] = BUILD(b, "Where", is_missing, build_per_feature(b, x, attrs->fills), x);
}

static void expand_normalizer(builder *b, const expansion_call *call)
{
    if (call->inputs[0]->type.dtype != CLIKA_F32)
        call->outputs[0] =
            BUILD_WITH(b, "ai.onnx.ml.Normalizer", call->attrs, build_cast(b, call->inputs[0], CLIKA_F32));
}

static void expand_scaler(builder *b, const expansion_call *call)
{
    const scaler_attrs *attrs = call->attrs;
    value *x = build_cast(b, call->inputs[0], call->inputs[0]->type.dtype == CLIKA_F64 ? CLIKA_F64 : CLIKA_F32);
    if (list_length(attrs->offsets))
        x = BUILD(b, "Sub", x, build_per_feature(b, x, attrs->offsets));
    if (list_length(attrs->scales))
        x = BUILD(b, "Mul", x, build_per_feature(b, x, attrs->scales));
    call->outputs[0] = build_cast(b, x, CLIKA_F32);
}

const expansion feature_expansions[] = {
    {"ai.onnx.ml.ArrayFeatureExtractor", expand_extractor},
    {"ai.onnx.ml.Binarizer", expand_binarizer},
    {"ai.onnx.ml.FeatureVectorizer", expand_vectorizer},
    {"ai.onnx.ml.Imputer", expand_imputer},
    {"ai.onnx.ml.Normalizer", expand_normalizer},
    {"ai.onnx.ml.Scaler", expand_scaler},
    {0},
};
