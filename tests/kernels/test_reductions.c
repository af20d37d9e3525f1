#include <math.h>
#include <stdlib.h>

#include "spec/types/coordinates.h"
#include "tests/support/testing.h"

enum { RANK = 4 };

typedef struct plain_reducer {
    const char *op;
    double start;
    double (*take)(double total, double term);
} plain_reducer;

static double add(double total, double term)
{
    return total + term;
}

static double add_magnitude(double total, double term)
{
    return total + fabs(term);
}

static double add_square(double total, double term)
{
    return total + term * term;
}

static double multiply(double total, double term)
{
    return total * term;
}

static void check_reduction(const plain_reducer *reducer, const char *shape, const char *limits, uint32_t axes)
{
    const char *literal = text("f32[%s]{random %s}", shape, limits);
    const clika_tensor *x = tensor_from_text(literal);
    clika_tensor expected = *x;
    const char *listed = "";
    for (int32_t axis = 0; axis < RANK; axis++) {
        if (axes >> axis & 1) {
            expected.shape[axis] = 1;
            listed = text("%s%s%d", listed, *listed ? ", " : "", axis);
        }
    }
    size_t count = (size_t)shape_product(expected.shape, 0, RANK);
    double *totals = calloc(count, sizeof(double));
    float *results = calloc(count, sizeof(float));
    for (size_t i = 0; i < count; i++)
        totals[i] = reducer->start;

    clika_coordinates position = {.size = RANK};
    const float *term = x->data;
    do {
        int64_t result = 0;
        for (int32_t axis = 0; axis < RANK; axis++)
            result = result * expected.shape[axis] + position.at[axis] % expected.shape[axis];
        totals[result] = reducer->take(totals[result], *term++);
    } while (coordinates_next(&position, x->shape));
    for (size_t i = 0; i < count; i++)
        results[i] = (float)totals[i];

    expected.data = results;
    expected.bytes = count * sizeof(float);
    assert_computes_tensors(text("input x: f32[?,?,?,?]; y = %s(x, [%s]); output y", reducer->op, listed), literal,
                            &expected, 2e-5);
    free(totals);
    free(results);
}

static void every_set_of_axes_matches_a_plain_loop(void **state)
{
    static const plain_reducer reducers[] = {
        {"ReduceSum", 0, add},          {"ReduceL1", 0, add_magnitude}, {"ReduceSumSquare", 0, add_square},
        {"ReduceMax", -INFINITY, fmax}, {"ReduceMin", INFINITY, fmin},
    };
    for (uint32_t axes = 1; axes < 1 << RANK; axes++) {
        for (size_t i = 0; i < COUNT_OF(reducers); i++)
            check_reduction(&reducers[i], "3,5,2,83", "-1 2", axes);
        check_reduction(&(plain_reducer){"ReduceProd", 1, multiply}, "2,1,2,69", "0.9 1.1", axes);
        check_reduction(&reducers[0], "2,300,1,70", "0 1", axes);
    }
}

static void a_long_sum_keeps_its_precision(void **state)
{
    const char *model = "input x: f32[]; y = ReduceMean<keepdims=0>(Expand(x, [%s]), [0]); output y";
    assert_computes(text(model, "1000000"), "f32[]{0.1}", "f32[]{0.1}");
    assert_computes(text(model, "500000, 2"), "f32[]{0.1}", "f32[2]{0.1, 0.1}");
}

static void assert_reduces(const char *op, const char *type, const char *values, const char *expected)
{
    assert_computes(text("input x: %s; y = %s<keepdims=0>(x, [-1]); output y", type, op), text("%s{%s}", type, values),
                    expected);
}

static void an_empty_set_gives_the_identity(void **state)
{
    assert_reduces("ReduceSum", "f32[2,0]", "", "f32[2]{0, 0}");
    assert_reduces("ReduceProd", "i32[1,0]", "", "i32[1]{1}");
    assert_reduces("ReduceMax", "f32[1,0]", "", "f32[1]{-inf}");
    assert_reduces("ReduceMax", "i8[1,0]", "", "i8[1]{-128}");
    assert_reduces("ReduceMin", "u8[1,0]", "", "u8[1]{255}");
    assert_reduces("ReduceMin", "bool[1,0]", "", "bool[1]{1}");
    assert_reduces("ReduceMean", "i32[1,0]", "", "i32[1]{0}");
    assert_reduces("ReduceLogSumExp", "f32[1,0]", "", "f32[1]{-inf}");
    assert_reduces("ReduceSum", "f32[0,3]", "", "f32[0]{}");
}

static void a_nan_comes_through_max_and_min(void **state)
{
    assert_reduces("ReduceMax", "f32[3,3]", "nan, 1, 2, 1, 2, nan, -inf, inf, 0", "f32[3]{nan, nan, inf}");
    assert_reduces("ReduceMin", "f64[2,2]", "nan, 1, 1, nan", "f64[2]{nan, nan}");
    assert_computes("input x: f32[2,3]; y = ReduceMin(x, [0]); output y", "f32[2,3]{nan, 1, 2, 1, nan, 3}",
                    "f32[1,3]{nan, nan, 2}");
}

static void integers_are_exact(void **state)
{
    assert_reduces("ReduceSum", "i64[2]", "9007199254740993, 2", "i64[]{9007199254740995}");
    assert_reduces("ReduceMax", "u64[2]", "18446744073709551615, 1", "u64[]{18446744073709551615}");
    assert_reduces("ReduceMean", "i32[2]", "-3, -4", "i32[]{-3}");
    assert_reduces("ReduceL1", "i32[2]", "-3, 4", "i32[]{7}");
    assert_reduces("ReduceL2", "i32[2]", "-300000, 400000", "i32[]{500000}");
}

static void log_sum_exp_does_not_overflow(void **state)
{
    assert_reduces("ReduceLogSumExp", "f32[3,2]", "1000, 1000, -inf, -inf, inf, 0", "f32[3]{1000.693147, -inf, inf}");
}

static void no_axes_mean_all_or_none(void **state)
{
    const char *model =
        "input x: f32[2]; input a: i64[?]; y = ReduceSumSquare<noop_with_empty_axes=%d>(x, a); output y";
    assert_computes(text(model, 0), "f32[2]{2, 3}; i64[0]{}", "f32[1]{13}");
    assert_computes(text(model, 1), "f32[2]{2, 3}; i64[0]{}", "f32[2]{4, 9}");
    assert_computes("input x: f32[]; y = ReduceL1(x); output y", "f32[]{-2}", "f32[]{2}");
    assert_refuses(text(model, 0), "f32[2]{2, 3}; i64[1]{1}", CLIKA_INVALID_INPUT, "axis");
}

static void reductions_of_shapes_leave_no_node(void **state)
{
    const char *model = "input x: f32[n, 3]; y = Reshape(Neg(x), ReduceProd(Shape(x))); output y";
    assert_operators(model, "n=1:2:4", "Neg, Reshape");
    assert_computes(model, "f32[1,3]{1, 2, 3}", "f32[3]{-1, -2, -3}");
}

static void arg_max_and_min_choose_among_equals(void **state)
{
    const char *model = "input x: %s[2,3]; y = %s<axis=%d, keepdims=0, select_last_index=%d>(x); output y";
    assert_computes(text(model, "f32", "ArgMax", 1, 0), "f32[2,3]{5, 1, 5, -inf, -inf, -inf}", "i64[2]{0, 0}");
    assert_computes(text(model, "f32", "ArgMax", 1, 1), "f32[2,3]{5, 1, 5, 7, nan, 0}", "i64[2]{2, 1}");
    assert_computes(text(model, "f32", "ArgMin", 0, 0), "f32[2,3]{5, nan, 5, 5, nan, -1}", "i64[3]{0, 0, 1}");
    assert_computes(text(model, "f32", "ArgMax", 0, 0), "f32[2,3]{5, nan, -inf, nan, 9, -inf}", "i64[3]{1, 0, 0}");
    assert_computes(text(model, "i8", "ArgMin", 0, 1), "i8[2,3]{-1, 1, 5, 1, -128, 5}", "i64[3]{0, 1, 1}");
    assert_computes(text(model, "u64", "ArgMax", 1, 0), "u64[2,3]{1, 18446744073709551615, 2, 0, 0, 0}",
                    "i64[2]{1, 0}");
    assert_refuses("input x: f32[?]; y = ArgMax(x); output y", "f32[0]{}", CLIKA_INVALID_INPUT, "empty");
}

static void running_totals_go_either_way(void **state)
{
    const char *model = "input x: %s[3,2]; input a: i32[]; y = %s(x, a); output y";
    assert_computes(text(model, "i32", "CumSum"), "i32[3,2]{1, 2, 3, 4, 5, 6}; i32[]{0}",
                    "i32[3,2]{1, 2, 4, 6, 9, 12}");
    assert_computes(text(model, "f32", "CumSum<exclusive=1, reverse=1>"), "f32[3,2]{1, 2, 3, 4, 5, 6}; i32[]{0}",
                    "f32[3,2]{8, 10, 5, 6, 0, 0}");
    assert_computes(text(model, "f64", "CumProd<reverse=1>"), "f64[3,2]{1, 2, 3, 4, 5, 6}; i32[]{-1}",
                    "f64[3,2]{2, 2, 12, 4, 30, 6}");
    assert_refuses(text(model, "f32", "CumSum"), "f32[3,2]{random}; i32[]{2}", CLIKA_INVALID_INPUT, "axis 2");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_set_of_axes_matches_a_plain_loop),
        cmocka_unit_test(a_long_sum_keeps_its_precision),
        cmocka_unit_test(an_empty_set_gives_the_identity),
        cmocka_unit_test(a_nan_comes_through_max_and_min),
        cmocka_unit_test(integers_are_exact),
        cmocka_unit_test(log_sum_exp_does_not_overflow),
        cmocka_unit_test(no_axes_mean_all_or_none),
        cmocka_unit_test(reductions_of_shapes_leave_no_node),
        cmocka_unit_test(arg_max_and_min_choose_among_equals),
        cmocka_unit_test(running_totals_go_either_way),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
