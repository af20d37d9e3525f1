#include "spec/operators/features.h"

static void binarizer_read(attribute_reader *reader, void *attrs)
{
    ((binarizer_attrs *)attrs)->threshold = read_float(reader, "threshold", 0);
}

static void vectorizer_read(attribute_reader *reader, void *attrs)
{
    const tensor *widths = read_list(reader, "inputdimensions", ATTRIBUTE_INTS);
    require_length(reader, widths, "inputdimensions", reader->input_count);
    for (int64_t i = 0; i < list_length(widths); i++) {
        if (tensor_integer(widths, i) < 0)
            reject_attributes(reader, CLIKA_INVALID_MODEL, "attribute \"inputdimensions\" has a negative width");
    }
    ((feature_vectorizer_attrs *)attrs)->widths = widths;
}

static void imputer_read(attribute_reader *reader, void *attrs)
{
    static const int64_t zero;
    imputer_attrs *imputer = attrs;
    const tensor *floats = read_list(reader, "imputed_value_floats", ATTRIBUTE_FLOATS);
    const tensor *ints = read_list(reader, "imputed_value_int64s", ATTRIBUTE_INTS);
    const attribute *missing_float = find_attribute(reader, "replaced_value_float", ATTRIBUTE_FLOAT);
    const attribute *missing_int = find_attribute(reader, "replaced_value_int64", ATTRIBUTE_INT);
    if (!list_length(floats) == !list_length(ints))
        reject_attributes(reader, CLIKA_INVALID_MODEL,
                          "it needs either \"imputed_value_floats\" or \"imputed_value_int64s\"");
    imputer->fills = list_length(floats) ? floats : ints;
    const attribute *missing = list_length(floats) ? missing_float : missing_int;
    imputer->missing = missing ? missing->value : (tensor){imputer->fills->dtype, .data = (void *)&zero};
}

static void normalizer_read(attribute_reader *reader, void *attrs)
{
    static const char *const norms[] = {"MAX", "L1", "L2", NULL};
    ((normalizer_attrs *)attrs)->norm = (row_norm)read_choice(reader, "norm", norms);
}

static clika_status normalizer_shape(shape_context *cx)
{
    TRY(require_rank(cx, 0, 1, 2));
    return same_shape_rule(cx);
}

static void scaler_read(attribute_reader *reader, void *attrs)
{
    *(scaler_attrs *)attrs =
        (scaler_attrs){read_list(reader, "offset", ATTRIBUTE_FLOATS), read_list(reader, "scale", ATTRIBUTE_FLOATS)};
}

const op_schema feature_schemas[] = {
    {"ai.onnx.ml.ArrayFeatureExtractor", "T, i64 -> T", TYPES_FEATURE | TYPE(STRING)},
    {"ai.onnx.ml.Binarizer", "T -> T", TYPES_FEATURE, ATTRS(binarizer_attrs, binarizer_read)},
    {"ai.onnx.ml.FeatureVectorizer", "T... -> f32", TYPES_FEATURE, ATTRS(feature_vectorizer_attrs, vectorizer_read)},
    {"ai.onnx.ml.Imputer", "T -> T", TYPES_FEATURE, ATTRS(imputer_attrs, imputer_read)},
    {"ai.onnx.ml.Normalizer", "T -> f32", TYPES_FEATURE, ATTRS(normalizer_attrs, normalizer_read),
     .shape = normalizer_shape},
    {"ai.onnx.ml.Scaler", "T -> f32", TYPES_FEATURE, ATTRS(scaler_attrs, scaler_read)},
    {0},
};
