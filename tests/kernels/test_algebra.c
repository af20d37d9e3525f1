#include "tests/support/testing.h"

static const char *einsum(const char *equation, const char *inputs)
{
    return text("input a: %s; input b: %s; y = Einsum<equation=\"%s\">(a, b); output y", inputs, inputs, equation);
}

static void einsum_contracts_transposes_and_multiplies(void **state)
{
    const char *inputs = "i32[2,2]{1, 2, 3, 4}; i32[2,2]{5, 6, 7, 8}";
    assert_computes(einsum("ij,jk", "i32[?, ?]"), inputs, "i32[2,2]{19, 22, 43, 50}");
    assert_computes(einsum("kj, jI", "i32[?, ?]"), inputs, "i32[2,2]{19, 43, 22, 50}");
    assert_computes(einsum("ij,ji->ij", "i32"), inputs, "i32[2,2]{5, 14, 18, 32}");
    assert_computes(einsum("ii,jk->k", "i32[?, ?]"), inputs, "i32[2]{60, 70}");
    assert_computes(einsum("ij,ij->", "i32[2, 2]"), inputs, "i32[]{70}");
}

static void einsum_broadcasts_and_takes_empty_axes(void **state)
{
    assert_computes(einsum("...i,...i->...", "f32[?, ?]"), "f32[1,2]{1, 2}; f32[2,2]{1, 1, 2, 0}", "f32[2]{3, 2}");
    assert_computes(einsum("ij,jk->ik", "f32[?, ?]"), "f32[2,0]{}; f32[0,1]{}", "f32[2,1]{0, 0}");
    assert_computes("input a: f32[1]; input b: f32[3]; y = Einsum<equation=\"i,i,i->\">(a, b, b); output y",
                    "f32[1]{2}; f32[3]{1, 2, 3}", "f32[]{28}");
}

static void einsum_refuses_what_does_not_fit(void **state)
{
    const char *inputs = "f32[2,3]{1}; f32[3,2]{1}";
    assert_refuses(einsum("ij,ij->", "f32[?, ?]"), inputs, CLIKA_INVALID_INPUT, "extents 2 and 3");
    assert_refuses(einsum("ij,j->i", "f32[?, ?]"), inputs, CLIKA_INVALID_MODEL, "rank 2");
    assert_refuses(einsum("ij->i", "f32[?, ?]"), inputs, CLIKA_INVALID_MODEL, "one term for each input");
    assert_refuses(einsum("ij,jk->z", "f32[?, ?]"), inputs, CLIKA_INVALID_MODEL, "no input has");
    assert_refuses(einsum("i.,jk", "f32[?, ?]"), inputs, CLIKA_INVALID_MODEL, "stray dot");
    assert_refuses(einsum("i,i->i", "f32"), "f32[1,2]{1}; f32[1,2]{1}", CLIKA_INVALID_INPUT, "node \"y\"");
    assert_refuses(einsum("ij,ij->", "f32"), inputs, CLIKA_INVALID_INPUT, "node \"y\"");
}

static void determinants_pivot(void **state)
{
    const char *model = "input x: f32[?, ?, ?]; y = Det(x); output y";
    assert_computes(model, "f32[3,2,2]{0, 2, 3, 1, 1, 2, 2, 4, 0, 1, 0, 1}", "f32[3]{-6, 0, 0}");
    assert_computes(model, "f32[1,0,0]{}", "f32[1]{1}");
    assert_refuses(model, "f32[1,2,3]{1}", CLIKA_INVALID_INPUT, "rows and columns");
}

static void an_ignored_class_counts_for_nothing(void **state)
{
    const char *model = "input x: f32[3, 2]; input classes: i32[3];"
                        "y = NegativeLogLikelihoodLoss<ignore_index=-100>(x, classes, f32[2]{1, 3}); output y";
    assert_computes(model, "f32[3,2]{-1, -2, -inf, -4, -5, -6}; i32[3]{0, -100, 1}", "f32[]{4.75}");
    assert_refuses(model, "f32[3,2]{0}; i32[3]{0, 2, 1}", CLIKA_INVALID_INPUT, "NegativeLogLikelihoodLoss");
}

static void cross_entropy_gives_its_logarithms(void **state)
{
    assert_computes("input x: f32[1, 2]; y, logarithms = SoftmaxCrossEntropyLoss(x, [1]); output y, logarithms",
                    "f32[1,2]{900, 900}", "f32[]{0.693147}; f32[1,2]{-0.693147}");
}

static void a_summed_axis_broadcasts_when_the_run_finds_one_element(void **state)
{
    const char *const types[] = {"f32[?, ?]", "f32"};
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        const char *product = einsum("ij,jk->ik", types[i]);
        assert_computes(product, "f32[2,1]{1, 2}; f32[3,2]{1, 2, 3, 4, 5, 6}", "f32[2,2]{9, 12, 18, 24}");
        assert_computes(product, "f32[1,2]{1, 2}; f32[1,2]{3, 4}", "f32[1,2]{9, 12}");
        assert_computes(product, "f32[1,1]{1}; f32[0,2]{}", "f32[1,2]{0, 0}");
        assert_computes(einsum("ij,ij->", types[i]), "f32[2,1]{1, 2}; f32[1,2]{3, 4}", "f32[]{21}");
    }
}

static void an_ellipsis_takes_any_rank(void **state)
{
    assert_computes(einsum("...j,jk", "f32"), "f32[2]{1, 2}; f32[2,1]{3, 4}", "f32[1]{11}");
    assert_computes(einsum("...j,jk->k...", "f32"), "f32[2,1,2]{1, 2, 0, 1}; f32[2,1]{3, 4}", "f32[1,2,1]{11, 4}");
    assert_computes(einsum("i...,i...->...", "f32"), "f32[2,2,1]{1, 2, 3, 4}; f32[2,3]{1, 0, 1, 0, 1, 1}",
                    "f32[2,3]{1, 3, 4, 2, 4, 6}");
    assert_computes(einsum("...i,...i->...", "f32"), "f32[0,2]{}; f32[2]{1}", "f32[0]{}");
    assert_refuses(einsum("...ij,jk", "f32"), "f32[2]{1}; f32[2,1]{1}", CLIKA_INVALID_INPUT, "node \"y\"");
}

static void einsum_follows_an_if_that_changes_the_rank(void **state)
{
    const char *model = "input x: f32[n, 2]\n"
                        "one = Equal(Gather(Shape(x), 0), 1)\n"
                        "u = If<then_branch={t = Squeeze(x, [0]); output t}, else_branch={output x}>(one)\n"
                        "y = Einsum<equation=\"...i,...ij->...j\">(u, f32[2,1]{3, 4}); output y";
    assert_computes(model, "f32[1,2]{1, 2}", "f32[1]{11}");
    assert_computes(model, "f32[2,2]{1, 2, 0, 1}", "f32[2,1]{11, 4}");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(einsum_contracts_transposes_and_multiplies),
        cmocka_unit_test(einsum_broadcasts_and_takes_empty_axes),
        cmocka_unit_test(einsum_refuses_what_does_not_fit),
        cmocka_unit_test(determinants_pivot),
        cmocka_unit_test(an_ignored_class_counts_for_nothing),
        cmocka_unit_test(cross_entropy_gives_its_logarithms),
        cmocka_unit_test(a_summed_axis_broadcasts_when_the_run_finds_one_element),
        cmocka_unit_test(an_ellipsis_takes_any_rank),
        cmocka_unit_test(einsum_follows_an_if_that_changes_the_rank),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
