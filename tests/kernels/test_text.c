#include "tests/support/testing.h"

static void concat_broadcasts(void **state)
{
    assert_computes("input a: string[2,1], b: string[n]; y = StringConcat(a, b); output y",
                    "string[2,1]{\"é\", \"\"}; string[2]{\"x\", \"\"}", "string[2,2]{\"éx\", \"é\", \"x\", \"\"}");
}

static void a_pattern_must_match_all_of_a_string(void **state)
{
    assert_computes("input x: string[n]; y = RegexFullMatch<pattern=\"[a-z]+[0-9]?\">(x); output y",
                    "string[4]{\"ab1\", \"ab12\", \"\", \"c\"}", "bool[4]{1, 0, 0, 1}");
    assert_refuses("input x: string[1]; y = RegexFullMatch<pattern=\"(\">(x); output y", "string[1]{\"\"}",
                   CLIKA_INVALID_MODEL, "unclosed group");
}

static void a_delimiter_keeps_empty_parts(void **state)
{
    const char *model = "input x: string[n]; y, counts = StringSplit<delimiter=\"--\"%s>(x); output y, counts";
    const char *x = "string[2]{\"a----b\", \"c-\"}";
    assert_computes(text(model, ""), x, "string[2,3]{\"a\", \"\", \"b\", \"c-\", \"\", \"\"}; i64[2]{3, 1}");
    assert_computes(text(model, ", maxsplit=1"), x, "string[2,2]{\"a\", \"--b\", \"c-\", \"\"}; i64[2]{2, 1}");
    assert_computes(text(model, ""), "string[0]{}", "string[0,0]{}; i64[0]{}");
}

static void without_a_delimiter_runs_of_spaces_split(void **state)
{
    assert_computes("input x: string[2]; y, counts = StringSplit(x); output y, counts",
                    "string[2]{\"  a   b \", \" \"}", "string[2,2]{\"a\", \"b\", \"\", \"\"}; i64[2]{2, 0}");
}

static void the_normalizer_drops_stop_words_and_changes_case(void **state)
{
    const char *model = "input x: string[1,n]; y = StringNormalizer<stopwords=[\"über\"], %s>(x); output y";
    const char *x = "string[1,3]{\"Über\", \"über\", \"Été\"}";
    assert_computes(text(model, "case_change_action=\"UPPER\""), x, "string[1,1]{\"ÉTÉ\"}");
    assert_computes(text(model, "case_change_action=\"LOWER\", is_case_sensitive=1"), x,
                    "string[1,2]{\"über\", \"été\"}");
    assert_computes(text(model, "is_case_sensitive=0"), "string[1,2]{\"über\", \"ÜBER\"}", "string[1,1]{\"\"}");
}

static void grams_are_counted_by_row_with_skips_and_weights(void **state)
{
    /* The pool is (1), (2), (1 2) and (2 2). */
    const char *model = "input x: i64[2,4]; y = TfIdfVectorizer<pool_int64s=[1, 2, 1, 2, 2, 2], ngram_counts=[0, 2], "
                        "ngram_indexes=[0, 1, 2, 3], weights=[0.5, 1.0, 2.0, 4.0], max_gram_length=2, "
                        "min_gram_length=%d, max_skip_count=%d, mode=\"%s\">(x); output y";
    const char *x = "i64[2,4]{1, 2, 2, 1, 2, 9, 2, 9}";
    assert_computes(text(model, 1, 0, "TF"), x, "f32[2,4]{2, 2, 1, 1, 0, 2, 0, 0}");
    assert_computes(text(model, 2, 1, "TF"), x, "f32[2,4]{0, 0, 2, 1, 0, 0, 0, 1}");
    assert_computes(text(model, 1, 1, "TFIDF"), x, "f32[2,4]{1, 2, 4, 4, 0, 2, 0, 4}");
    assert_computes(text(model, 1, 1, "IDF"), x, "f32[2,4]{0.5, 1, 2, 4, 0, 1, 0, 4}");
}

static void grams_of_strings_go_to_their_columns(void **state)
{
    assert_computes("input x: string[n]; y = TfIdfVectorizer<pool_strings=[\"a\", \"b\"], ngram_counts=[0], "
                    "ngram_indexes=[2, 0], min_gram_length=1, max_gram_length=1, max_skip_count=0, mode=\"TF\">(x)\n"
                    "output y",
                    "string[4]{\"a\", \"ab\", \"a\", \"b\"}", "f32[3]{1, 0, 2}");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(concat_broadcasts),
        cmocka_unit_test(a_pattern_must_match_all_of_a_string),
        cmocka_unit_test(a_delimiter_keeps_empty_parts),
        cmocka_unit_test(without_a_delimiter_runs_of_spaces_split),
        cmocka_unit_test(the_normalizer_drops_stop_words_and_changes_case),
        cmocka_unit_test(grams_are_counted_by_row_with_skips_and_weights),
        cmocka_unit_test(grams_of_strings_go_to_their_columns),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
