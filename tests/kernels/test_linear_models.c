#include "tests/support/testing.h"

static const char *classifier(const char *op, const char *attributes)
{
    return text("input x: f32[n,m]; label, scores = ai.onnx.ml.%s<%s>(x); output label, scores", op, attributes);
}

static const char *regressor(const char *op, const char *attributes)
{
    return text("input x: f32[n,m]; y = ai.onnx.ml.%s<%s>(x); output y", op, attributes);
}

static void scores_are_transformed(void **state)
{
    const char *const cases[][2] = {
        {"NONE", "0, 0.25, 0.5"},
        {"LOGISTIC", "0.5, 0.5621765, 0.6224593"},
        {"SOFTMAX", "0.2542752, 0.3264958, 0.4192290"},
        {"SOFTMAX_ZERO", "0, 0.4378235, 0.5621765"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_computes(regressor("LinearRegressor",
                                  text("targets=3, coefficients=[0.0,1.0,2.0], post_transform=\"%s\"", cases[i][0])),
                        "f32[1,1]{0.25}", text("f32[1,3]{%s}", cases[i][1]));
    /* The normal distribution's quantiles, which the approximation comes this close to. */
    assert_computes_tensors(regressor("LinearRegressor", "coefficients=[1.0], post_transform=\"PROBIT\""),
                            "f32[3,1]{0.2, 0.5, 0.7}", tensor_from_text("f32[3,1]{-0.841621, 0, 0.524401}"), 1e-3);
}

static void a_linear_classifier_takes_the_best_score(void **state)
{
    const char *model =
        classifier("LinearClassifier", "classlabels_strings=[\"a\",\"b\",\"c\"], multi_class=1, "
                                       "coefficients=[1.0,0.0,0.0,1.0,1.0,1.0], intercepts=[0.0,0.0,-2.0]");
    assert_computes(model, "f32[2,2]{1, 1, 3, 4}", "string[2]{\"a\", \"c\"}; f32[2,3]{1, 1, 0, 3, 4, 5}");
    assert_refuses(model, "f32[1,3]{1}", CLIKA_INVALID_INPUT, "differ");
    assert_computes(classifier("LinearClassifier", "classlabels_ints=[5,7], coefficients=[1.0], intercepts=[0.0], "
                                                   "post_transform=\"LOGISTIC\""),
                    "f32[2,1]{0.2, 0}", "i64[2]{7, 5}; f32[2,2]{0.450166, 0.549834, 0.5, 0.5}");
}

static void each_kernel_function_weighs_the_vectors(void **state)
{
    /* The products are 1 and 4, and the squared distances 4 and 1. */
    const char *const cases[][2] = {{"LINEAR", "-1.5"}, {"POLY", "-4"}, {"RBF", "0.1641399"}, {"SIGMOID", "1.3152417"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_computes(
            regressor("SVMRegressor", text("kernel_type=\"%s\", kernel_params=[0.5,1.0,2.0], n_supports=2, rho=[0.5], "
                                           "support_vectors=[1.0,0.0,0.0,2.0], coefficients=[2.0,-1.0]",
                                           cases[i][0])),
            "f32[1,2]{1, 2}", text("f32[1,1]{%s}", cases[i][1]));
    assert_computes(regressor("SVMRegressor", "coefficients=[2.0], rho=[-2.0], one_class=1"), "f32[2,1]{1, 2}",
                    "f32[2,1]{-1, 1}");
}

#define THREE_CLASSES                                                                      \
    "classlabels_ints=[4,5,6], vectors_per_class=[1,1,1], support_vectors=[1.0,2.0,3.0], " \
    "coefficients=[1.0,-1.0,-1.0,1.0,1.0,-1.0], rho=[1.5,5.0,3.5]"

static void pairs_of_classes_vote(void **state)
{
    assert_computes(classifier("SVMClassifier", THREE_CLASSES), "f32[3,1]{1, 2, 4}",
                    "i64[3]{4, 5, 6}; f32[3,3]{0.5, 3, 2.5, -0.5, 1, 1.5, -2.5, -3, -0.5}");
    assert_computes(classifier("SVMClassifier", "classlabels_ints=[4,5], vectors_per_class=[1,1], rho=[1.5], "
                                                "support_vectors=[1.0,2.0], coefficients=[1.0,-1.0]"),
                    "f32[2,1]{1, 2}", "i64[2]{4, 5}; f32[2,2]{-0.5, 0.5, 0.5, -0.5}");
    assert_computes(classifier("SVMClassifier", "classlabels_ints=[4,5], coefficients=[1.0,2.0], rho=[1.0]"),
                    "f32[2,1]{1, -1}", "i64[2]{5, 4}; f32[2,2]{2, 3, 0, -1}");
}

static void consistent_pairs_give_back_their_probabilities(void **state)
{
    /* Each shift is log(p[b] / p[a]), for 0.5, 0.3 and 0.2. */
    const char *model =
        classifier("SVMClassifier", THREE_CLASSES ", prob_a=[0.0,0.0,0.0], prob_b=[-0.5108256,-0.9162907,-0.4054651]");
    assert_tensors_close(&run_model(model, NULL, NULL, "f32[1,1]{1}")[1], tensor_from_text("f32[1,3]{0.5, 0.3, 0.2}"),
                         1e-2);
}

static void lists_must_fit_together(void **state)
{
    const char *const cases[][3] = {
        {"LinearClassifier", "classlabels_ints=[1,2,3], coefficients=[1.0,2.0]", "do not make 3 rows"},
        {"LinearClassifier", "coefficients=[1.0]", "classlabels_ints"},
        {"LinearClassifier", "classlabels_ints=[1], coefficients=[1.0], intercepts=[1.0,2.0]", "intercepts"},
        {"SVMClassifier", THREE_CLASSES ", prob_a=[1.0], prob_b=[1.0]", "prob_a"},
        {"SVMClassifier", "classlabels_ints=[1,2], vectors_per_class=[2,-1]", "negative"},
        {"SVMClassifier",
         "classlabels_ints=[1,2], vectors_per_class=[1,1], support_vectors=[1.0,2.0], coefficients=[1.0]",
         "coefficients"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_refuses(classifier(cases[i][0], cases[i][1]), "f32[1,1]{0}", CLIKA_INVALID_MODEL, cases[i][2]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(scores_are_transformed),
        cmocka_unit_test(a_linear_classifier_takes_the_best_score),
        cmocka_unit_test(each_kernel_function_weighs_the_vectors),
        cmocka_unit_test(pairs_of_classes_vote),
        cmocka_unit_test(consistent_pairs_give_back_their_probabilities),
        cmocka_unit_test(lists_must_fit_together),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
