/* NaN, infinity and huge numbers reach the same outputs through fused attention as through the plain operators. */
#include "tests/support/testing.h"

#define LOWEST "-3.4028234663852886e38"
#define BINDINGS "n=1:20:200, t=1:20:300"

static void a_key_hidden_by_where_does_not_leak(void **state)
{
    static const char *const extremes[] = {"nan", "inf", "-inf", "1e35"};
    for (size_t i = 0; i < COUNT_OF(extremes); i++)
        assert_computes(
            "input k: f32[3,1]; input seen: bool[1,3]; input q: f32[1,1];"
            "y = MatMul(Softmax(Where(seen, MatMul(q, Transpose(k)), -1e30)), f32[3,1]{1, 50, 3}); output y",
            text("f32[3,1]{0, %s, 0}; bool[1,3]{1, 0, 1}; f32[1,1]{1}", extremes[i]), "f32[1,1]{2}");
}

/* One element of the operand, in its second head, is the extreme. Query i sees keys up to t - n + i - 2, so with as
 * many of each the first two see none. The last five keys are padding. */
static const char *with_extreme(const char *weights, char operand, const char *extreme)
{
    return text(
        "input q0: f32[1,2,n,5]; input k0: f32[1,2,t,5]; input v0: f32[1,2,t,5]; input at: i64[1];"
        "place = Reshape(Concat<axis=0>([0, 1], at, [4]), [1, 4]); spoilt = ScatterND(%c0, place, f32[1]{%s});"
        "q = Identity(%s); k = Identity(%s); v = Identity(%s);"
        "n = Gather(Shape(q0), 2); t = Gather(Shape(k0), 2); keys = Range(0, t, 1);"
        "seen = Less(keys, Unsqueeze(Add(Range(-1, Sub(n, 1), 1), Sub(t, n)), [1])); pad = Greater(keys, Sub(t, 6));"
        "s = MatMul(q, Transpose<perm=[0, 1, 3, 2]>(k)); %s; y = MatMul(w, v); output y",
        operand, extreme, operand == 'q' ? "spoilt" : "q0", operand == 'k' ? "spoilt" : "k0",
        operand == 'v' ? "spoilt" : "v0", weights);
}

static void assert_extremes_spread_alike(const char *weights)
{
    static const struct {
        char operand;
        const char *extreme;
        int queries, keys, at;
    } cases[] = {
        {'k', "nan", 70, 70, 40}, {'k', "nan", 70, 70, 69}, {'k', "inf", 70, 70, 0},  {'k', "nan", 1, 200, 197},
        {'k', "inf", 2, 200, 90}, {'v', "nan", 70, 70, 66}, {'v', "inf", 70, 70, 30}, {'v', "nan", 1, 200, 199},
        {'v', "-inf", 3, 9, 1},   {'q', "nan", 70, 70, 0},  {'q', "inf", 70, 70, 2},  {'q', "nan", 1, 200, 0},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const char *keys = text("f32[1,2,%d,5]{random}", cases[i].keys);
        assert_matches_unoptimized(
            with_extreme(weights, cases[i].operand, cases[i].extreme), BINDINGS,
            text("f32[1,2,%d,5]{random}; %s; %s; i64[1]{%d}", cases[i].queries, keys, keys, cases[i].at), 1e-5);
    }
}

static void masks_that_select(void **state)
{
    assert_extremes_spread_alike("w = Softmax(Where(seen, s, " LOWEST "))");
    assert_extremes_spread_alike("w = Softmax(Where(pad, f32[]{-inf}, Where(seen, s, f32[]{-inf})))");
}

static void masks_that_add(void **state)
{
    assert_extremes_spread_alike("w = Softmax(Add(s, Where(seen, 0.0, " LOWEST ")))");
    assert_extremes_spread_alike("w = Softmax(Add(Where(seen, s, -1e30), Where(pad, -1e30, 0.0)))");
}

static void guards_against_nan_weights(void **state)
{
    assert_extremes_spread_alike("p = Softmax(Add(s, Where(seen, 0.0, f32[]{-inf}))); w = Where(IsNaN(p), 0.0, p)");
    assert_extremes_spread_alike("p = Softmax(Where(seen, s, f32[]{-inf})); w = Where(IsNaN(p), 0.0, p)");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_key_hidden_by_where_does_not_leak),
        cmocka_unit_test(masks_that_select),
        cmocka_unit_test(masks_that_add),
        cmocka_unit_test(guards_against_nan_weights),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
