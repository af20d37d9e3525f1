#include "tests/support/rules.h"

#define LOWEST "-3e38"
#define SCORES "s = Add(p, m)"

static rule_example attention(void)
{
    need_tuned_kernels();
    return example_of("attention", "input q: f32[2,2,4,4], k: f32[2,2,4,4], v: f32[2,2,4,4], m: f32[4,4];"
                                   "p = MatMul(q, k); " SCORES "; w = Softmax(s); y = MatMul(w, v); output y");
}

static void products_must_be_plain(void **state)
{
    rule_example plain = attention();
    assert_miss_untuned(plain, "these kernels have no fused attention");
    assert_miss(plain, "the scores are not f32", "f32", "f64");
    assert_miss(plain, "the product with the values is scaled", "y = MatMul(w, v)",
                "y = com.microsoft.FusedMatMul<alpha=2.0>(w, v)", "v: f32[2,2,4,4]", "v: f32");
    assert_miss(plain, "the scores do not lead back to a product of queries and keys", "MatMul(q, k)", "Mul(q, k)");
}

/* Products take in their Transposes after attention has had its look. It looks again in a specialized graph, which a
 * Reshape to a computed shape brings about. */
static void products_that_transpose_an_operand_stay(void **state)
{
    need_tuned_kernels();
    rule_example later = example_of("attention", "input q: f32[4,4], k: f32[4,n], v: f32[n,4], flat: f32[t];"
                                                 "m = Reshape(flat, Shape<start=1>(k));"
                                                 "w = Softmax(Add(MatMul(q, k), m)); y = MatMul(w, v); output y");
    assert_miss(later, "the queries are transposed", "MatMul(q", "MatMul(Transpose(q)");
    assert_miss(later, "the weights are transposed", "MatMul(w", "MatMul(Transpose(w)", "v: f32[n,", "v: f32[4,");
    assert_miss(later, "the values are transposed", "w, v)", "w, Transpose(v))", "v: f32[n,4]", "v: f32[4,n]");
}

static void each_operand_must_have_its_own_matrices(void **state)
{
    rule_example plain = attention();
    assert_miss(plain, "the queries are broadcast", "q: f32[2,", "q: f32[1,");
    assert_miss(plain, "the keys are broadcast", "k: f32[2,", "k: f32[1,");
    assert_miss(plain, "the values are broadcast", "v: f32[2,", "v: f32[1,");
    assert_miss(plain, "the weights are broadcast", "q: f32[2,", "q: f32[1,", "k: f32[2,", "k: f32[1,");
    assert_miss(plain, "the scores have fewer than two axes or more than four", "[2,2,", "[2,2,2,", SCORES,
                "s = Mul(p, 2.0)");
    assert_miss(plain, "the stack of matrices is known only during the run", "q: f32[2,2,4,4]",
                "all: f32[2,4,4], keep: bool[2]", "p = MatMul(q, k)",
                "q = Compress<axis=0>(all, keep); p = MatMul(q, Neg(q))", "(w, v)", "(w, q)");
}

static void scores_may_be_scaled_then_capped_then_masked(void **state)
{
    static const char *const misses[][2] = {
        {"Mul(p, m)", "the scores are not scaled by a single number"},
        {"Mul(p, 0.0)", "the scores are scaled by 0, or by no finite number"},
        {"Mul(Mul(p, 1e-30), 1e-30)", "the factors of the scores multiply beyond the range of f32"},
        {"Mul(Add(p, m), 2.0)", "the scores are scaled after a mask"},
        {"Tanh(Add(p, m))", "the scores are capped after a mask"},
        {"Tanh(Tanh(p))", "the scores are capped twice"},
        {"Sub(m, p)", "a step before the softmax is no scale, cap or mask"},
        {"Div(2.0, p)", "a step before the softmax is no scale, cap or mask"},
        {"Max(p, " LOWEST ")", "the scores are raised to a floor without a mask"},
        {"Max(Add(p, m), -1.0)", "masked scores are not set low enough"},
        {"Where(Less(m, 0.0), p, -1.0)", "masked scores are not set low enough"},
        {"Where(Less(m, 0.0), p, m)", "masked scores are not set to a single number"},
        {"Add(p, f32[4,1]{random})", "the mask may broadcast along the keys"},
        {"Add(p, f32[3,1,1,1,4]{random})", "a step may enlarge the scores"},
    };
    rule_example plain = attention();
    for (size_t i = 0; i < COUNT_OF(misses); i++)
        assert_miss(plain, misses[i][1], "Add(p, m)", misses[i][0]);
    assert_miss(plain, "the scores have other users", "output y", "output y, p");
    assert_miss(plain, "the scores have other users", "output y", "output y, s");
}

static void weights_must_be_a_softmax_over_the_keys(void **state)
{
    rule_example plain = attention();
    assert_miss(plain, "the weights have other users", "output y", "output y, w");
    assert_miss(plain, "the softmax is not over the keys", "Softmax", "Softmax<axis=2>");
    assert_miss(plain, "the weights are not known to be matrices", "q: f32[2,2,4,4]", "q: f32[4]", "k: f32[2,2,4,4]",
                "k: f32[4,4]", "m: f32[4,4]", "m: f32[4]");

    rule_example guarded = example_of("attention", "input q: f32[4,4], k: f32[4,4], v: f32[4,4];"
                                                   "w = Softmax(MatMul(q, k)); bad = IsNaN(w);"
                                                   "y = MatMul(Where(bad, 0.0, w), v); output y");
    assert_miss(guarded, "the weights are selected by more than their own NaNs", "IsNaN(w)", "Less(w, 0.25)");
    assert_miss(guarded, "the weights are selected by more than their own NaNs", "IsNaN(w)", "IsNaN(Log(q))");
    assert_miss(guarded, "the test for NaN weights has other users", "output y", "output y, bad");
    assert_miss(guarded, "NaN weights are not replaced by 0", "0.0", "1.0");
    assert_miss(guarded, "the weights have other users", "output y", "output y, w");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(products_must_be_plain),
        cmocka_unit_test(products_that_transpose_an_operand_stay),
        cmocka_unit_test(each_operand_must_have_its_own_matrices),
        cmocka_unit_test(scores_may_be_scaled_then_capped_then_masked),
        cmocka_unit_test(weights_must_be_a_softmax_over_the_keys),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
