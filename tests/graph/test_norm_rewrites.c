#include "tests/support/testing.h"

#define INPUTS "opset 13; input x: f32[n,6,6]; const w = f32[6]{random}; const b = f32[6]{random};"
#define CENTERED "d = Sub(x, ReduceMean<axes=[-1]>(x));"
#define DEVIATION(x) "Sqrt(Add(ReduceMean<axes=[-1]>(Pow(" x ", 2.0)), 0.01))"

static void assert_becomes(const char *steps, const char *operators)
{
    const char *model = text(INPUTS "%s", steps);
    assert_operators(model, "n=1:2:4", operators);
    assert_operators(model, NULL, operators);
    assert_matches_unoptimized(model, "n=1:2:4", "f32[3,6,6]{random 1 4}", 1e-5);
}

static void layer_norm_is_recognised(void **state)
{
    assert_becomes(CENTERED "y = Add(Mul(Div(d, " DEVIATION("d") "), w), b); output y", "LayerNormalization");
    assert_becomes(CENTERED "y = Div(d, " DEVIATION("d") "); output y", "LayerNormalization");
    assert_becomes("d = Sub(x, ReduceMean<axes=[2, 1]>(x)); v = ReduceMean<axes=[-2, -1]>(Mul(d, d));"
                   "y = Div(d, Sqrt(Add(1e-5, v))); output y",
                   "LayerNormalization");
}

static void a_mean_subtracted_twice_is_recognised(void **state)
{
    assert_becomes("m = ReduceMean<axes=[-1]>(x); y = Div(Sub(x, m), " DEVIATION("Sub(x, m)") "); output y",
                   "LayerNormalization");
}

static void rms_norm_is_recognised_however_it_divides(void **state)
{
    assert_becomes("y = Mul(w, Mul(x, Div(1.0, " DEVIATION("x") "))); output y", "RMSNormalization");
    assert_becomes("y = Mul(Mul(Reciprocal(" DEVIATION("x") "), x), w); output y", "RMSNormalization");
    assert_becomes("y = Mul(x, Pow(Add(ReduceMean<axes=[2]>(Mul(x, x)), 0.01), -0.5)); output y", "RMSNormalization");
}

static void a_norm_over_channels_moves_them_last(void **state)
{
    const char *steps = "p = Reshape(x, [0, 6, 2, 3]); d = Sub(p, ReduceMean<axes=[1]>(p));"
                        "t = Div(d, Sqrt(Add(ReduceMean<axes=[1]>(Pow(d, 2.0)), 0.01)));"
                        "y = Add(Mul(f32[6,1,1]{random}, t), %s{random}); output y";
    assert_becomes(text(steps, "f32[1,6,1,1]"), "LayerNormalization, Reshape, Transpose*2");
    assert_becomes(text(steps, "f32[1,2,1]"), "Add, LayerNormalization, Reshape, Transpose*2");
}

static void other_means_are_left_alone(void **state)
{
    assert_becomes("y = Div(x, Sqrt(Add(ReduceMean<axes=[0]>(Mul(x, x)), 0.01))); output y",
                   "Add, Div, Mul, ReduceMean, Sqrt");
    assert_becomes("d = Sub(x, ReduceMean<axes=[1, 2]>(x)); y = Div(d, " DEVIATION("d") "); output y",
                   "RMSNormalization, ReduceMean, Sub");
    assert_becomes("y = Div(x, " DEVIATION("Neg(x)") "); output y", "Add, Div, Mul, Neg, ReduceMean, Sqrt");
}

static void only_a_scale_along_the_normalized_axes_is_absorbed(void **state)
{
    assert_becomes("y = Mul(Div(x, " DEVIATION("x") "), f32[6,1]{random}); output y", "Mul, RMSNormalization");
    assert_becomes(CENTERED "y = Mul(Add(Div(d, " DEVIATION("d") "), b), w); output y", "LayerNormalization, Mul");
    assert_becomes(CENTERED "t = Div(d, " DEVIATION("d") "); y = Mul(t, w); output y, t", "LayerNormalization, Mul");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(layer_norm_is_recognised),
        cmocka_unit_test(a_mean_subtracted_twice_is_recognised),
        cmocka_unit_test(rms_norm_is_recognised_however_it_divides),
        cmocka_unit_test(a_norm_over_channels_moves_them_last),
        cmocka_unit_test(other_means_are_left_alone),
        cmocka_unit_test(only_a_scale_along_the_normalized_axes_is_absorbed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
