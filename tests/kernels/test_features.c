#include "tests/support/testing.h"

static const char *model(const char *type, const char *op)
{
    return text("opset ai.onnx.ml 4; input x: %s; y = ai.onnx.ml.%s(x); output y", type, op);
}

static void a_scaler_has_a_value_for_each_feature_or_one_for_all(void **state)
{
    const char *scaler = "Scaler<offset=[1.0,2.0], scale=[0.5]>";
    assert_computes(model("i32[n,m]", scaler), "i32[2,2]{1, 4, 5, 0}", "f32[2,2]{0, 1, 2, -1}");
    assert_computes(model("f64", scaler), "f64[2]{3, 3}", "f32[2]{1, 0.5}");
    assert_refuses(model("f32[n,m]", scaler), "f32[1,1]{0}", CLIKA_INVALID_INPUT,
                   "it takes 2 features, and a row has 1");
    assert_refuses(model("f32", scaler), "f32[1,1]{0}", CLIKA_INVALID_INPUT, "Scaler");
}

static void a_row_without_a_norm_stays(void **state)
{
    const char *x = "i64[2,2]{-4, 3, 0, 0}";
    assert_computes(model("i64[n,2]", "Normalizer<norm=\"L1\">"), x, "f32[2,2]{-0.5714286, 0.4285714, 0, 0}");
    assert_computes(model("i64[n,2]", "Normalizer<norm=\"L2\">"), x, "f32[2,2]{-0.8, 0.6, 0, 0}");
    assert_computes(model("i64[n,2]", "Normalizer"), x, "f32[2,2]{-1.3333333, 1, 0, 0}");
}

static void missing_values_are_filled(void **state)
{
    assert_computes(model("f32[n,2]", "Imputer<imputed_value_floats=[7.0,8.0]>"), "f32[2,2]{0, 1, nan, 0}",
                    "f32[2,2]{7, 1, nan, 8}");
    assert_computes(model("i64[n]", "Imputer<imputed_value_int64s=[7], replaced_value_int64=-1>"), "i64[2]{0, -1}",
                    "i64[2]{0, 7}");
    assert_computes(model("f64[n]", "Imputer<imputed_value_floats=[7.0], replaced_value_float=nan>"), "f64[2]{0, nan}",
                    "f64[2]{0, 7}");
}

static void a_threshold_keeps_its_fraction_for_integers(void **state)
{
    assert_computes(model("i32[n]", "Binarizer<threshold=-0.5>"), "i32[3]{-1, 0, 1}", "i32[3]{0, 1, 1}");
}

static void features_are_chosen_and_joined(void **state)
{
    const char *chosen = "input x: %s; y = ai.onnx.ml.ArrayFeatureExtractor(x, i64[2,1]{2, 0}); output y";
    assert_computes(text(chosen, "string[3]"), "string[3]{\"a\", \"b\", \"c\"}", "string[1,2]{\"c\", \"a\"}");
    assert_computes(text(chosen, "f32[n,3]"), "f32[2,3]{1, 2, 3, 4, 5, 6}", "f32[2,2]{3, 1, 6, 4}");
    assert_computes("input a: i64[n,m], b: i64[n,2]; "
                    "y = ai.onnx.ml.FeatureVectorizer<inputdimensions=[2,1,2]>(a, b, b); output y",
                    "i64[1,1]{1}; i64[1,2]{2, 3}", "f32[1,5]{1, 0, 2, 2, 3}");
}

static void an_unknown_category_is_zeros_or_an_error(void **state)
{
    assert_computes(model("f32[n,1]", "OneHotEncoder<cats_int64s=[3,0]>"), "f32[3,1]{3.5, nan, 0}",
                    "f32[3,1,2]{1, 0, 0, 0, 0, 1}");
    const char *strict = model("string[n]", "OneHotEncoder<cats_strings=[\"a\",\"\"], zeros=0>");
    assert_computes(strict, "string[2]{\"\", \"a\"}", "f32[2,2]{0, 1, 1, 0}");
    assert_refuses(strict, "string[1]{\"b\"}", CLIKA_INVALID_INPUT, "\"b\" is not a known category");
}

static void labels_are_translated(void **state)
{
    assert_computes(model("f32[n]", "LabelEncoder<keys_tensor=f32[4]{1, nan, 0, 1}, values_int64s=[1,2,3,4]>"),
                    "f32[4]{1, -nan, -0.0, 9}", "i64[4]{4, 2, 3, -1}");
    assert_computes(model("i64[n]", "LabelEncoder<keys_int64s=[1], values_tensor=i16[1]{5}, default_tensor=i16[1]{9}>"),
                    "i64[2]{1, 2}", "i16[2]{5, 9}");
    const char *mapper = "CategoryMapper<cats_strings=[\"a\",\"b\"], cats_int64s=[4,5], default_int64=0>";
    assert_computes(model("string[n]", mapper), "string[2]{\"b\", \"c\"}", "i64[2]{5, 0}");
    assert_computes(model("i64[n]", mapper), "i64[2]{4, 0}", "string[2]{\"a\", \"_Unused\"}");
    assert_computes(
        "input x: i64[n]; y = ai.onnx.ml.LabelEncoder<classes_strings=[\"a\",\"b\"], default_string=\"?\">(x);"
        "output y",
        "i64[2]{1, 2}", "string[2]{\"b\", \"?\"}");
    assert_refuses(model("i64[n]", "LabelEncoder<keys_int64s=[1,2], values_int64s=[1]>"), "i64[1]{1}",
                   CLIKA_INVALID_MODEL, "differ in number");
    assert_refuses(model("string[n]", "LabelEncoder<keys_int64s=[1], values_int64s=[1]>"), "string[1]{\"\"}",
                   CLIKA_UNSUPPORTED, "types");
}

static void texts_become_padded_rows_of_tokens(void **state)
{
    const char *tokenizer = "input x: string[n]; y = com.microsoft.Tokenizer<pad_value=\"#\", %s>(x); output y";
    assert_computes(text(tokenizer, "tokenexp=\"a|[a-zé]+\", mincharnum=2"), "string[2]{\"abc é, de\", \"\"}",
                    "string[2,2]{\"abc\", \"de\", \"#\", \"#\"}");
    assert_computes(text(tokenizer, "separators=[\" \", \",+\"]"), "string[1]{\" a,,b c\"}",
                    "string[1,3]{\"a\", \"b\", \"c\"}");
    assert_computes(text(tokenizer, "tokenexp=\".\", mark=1"), "string[2]{\"é\", \"\"}",
                    "string[2,3]{\"\x02\", \"é\", \"\x03\", \"\x02\", \"\x03\", \"#\"}");
    assert_computes(text(tokenizer, "tokenexp=\"a\", mark=1"), "string[1]{\"b\"}", "string[1,0]{}");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_scaler_has_a_value_for_each_feature_or_one_for_all),
        cmocka_unit_test(a_row_without_a_norm_stays),
        cmocka_unit_test(missing_values_are_filled),
        cmocka_unit_test(a_threshold_keeps_its_fraction_for_integers),
        cmocka_unit_test(features_are_chosen_and_joined),
        cmocka_unit_test(an_unknown_category_is_zeros_or_an_error),
        cmocka_unit_test(labels_are_translated),
        cmocka_unit_test(texts_become_padded_rows_of_tokens),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
