#include <string.h>

#include "spec/base/integers.h"
#include "spec/types/coordinates.h"
#include "tests/support/testing.h"

/* Checks y = expression, on inputs a and b that are declared as their literals begin. */
static void assert_binary(const char *expression, const char *a, const char *b, const char *expected)
{
    const char *source = text("input a: %.*s; input b: %.*s; y = %s; output y", (int)strcspn(a, "{"), a,
                              (int)strcspn(b, "{"), b, expression);
    assert_computes(source, text("%s; %s", a, b), expected);
}

static void assert_unary(const char *expression, const char *a, const char *expected)
{
    assert_computes(text("input a: %.*s; y = %s; output y", (int)strcspn(a, "{"), a, expression), a, expected);
}

/* ---- Broadcasting ---- */

static double broadcast_element(const tensor *input, const clika_coordinates *position)
{
    int64_t index = 0;
    for (int32_t axis = 0; axis < input->rank; axis++) {
        int64_t at = position->at[position->size - input->rank + axis];
        index = index * input->shape[axis] + at % input->shape[axis];
    }
    return tensor_number(input, index);
}

static void assert_subtracts(const char *dtype, const char *a_shape, const char *b_shape, const char *y_shape)
{
    const char *a_text = text("%s[%s]{random}", dtype, a_shape);
    const char *b_text = text("%s[%s]{random 2 9}", dtype, b_shape);
    tensor a = tensor_from_public(tensor_from_text(a_text));
    tensor b = tensor_from_public(tensor_from_text(b_text));
    const clika_tensor *expected = tensor_from_text(text("f64[%s]{random}", y_shape));
    tensor y = tensor_from_public(expected);
    for (int64_t i = 0; i < tensor_count(&y); i++) {
        clika_coordinates position = coordinates_at(y.rank, y.shape, i);
        ((double *)y.data)[i] = broadcast_element(&a, &position) - broadcast_element(&b, &position);
    }
    const char *source =
        text("input a: %s[%s]; input b: %s[%s]; y = Cast<to=f64>(Sub(a, b)); output y", dtype, a_shape, dtype, b_shape);
    assert_computes_tensors(source, text("%s; %s", a_text, b_text), expected, 1e-7);
}

static void operands_broadcast_along_any_axes(void **state)
{
    static const char *const shapes[][3] = {
        {"", "", ""},
        {"", "37", "37"},
        {"300", "1,1", "1,300"},
        {"1,61,47,24", "1,1,1,24", "1,61,47,24"},
        {"2,19,41,43", "19,1,1", "2,19,41,43"},
        {"211,1", "1,301", "211,301"},
        {"3,1,5,1,7", "4,1,6,7", "3,4,5,6,7"},
        {"2,1,2,1,2,1,2,1,2,1,2,1", "2,1,2,1,2,1,2,1,2,1,2", "2,2,2,2,2,2,2,2,2,2,2,2"},
        {"0,3", "1,3", "0,3"},
    };
    for (size_t i = 0; i < COUNT_OF(shapes); i++) {
        assert_subtracts("f32", shapes[i][0], shapes[i][1], shapes[i][2]);
        assert_subtracts("i32", shapes[i][0], shapes[i][1], shapes[i][2]);
    }
}

static void shapes_that_do_not_broadcast_are_refused(void **state)
{
    assert_refuses("input a: f32[n]; input b: f32[m]; y = Add(a, b); output y", "f32[2]{1, 2}; f32[3]{1, 2, 3}",
                   CLIKA_INVALID_INPUT, "broadcast");
}

static void opset_6_broadcasts_from_an_axis(void **state)
{
    assert_computes("opset 6; input a: f32[2,2]; y = Add<broadcast=1, axis=0>(a, f32[2]{10, 20}); output y",
                    "f32[2,2]{1, 2, 3, 4}", "f32[2,2]{11, 12, 23, 24}");
    assert_computes("opset 6; input a: f32[1,2,2]; y = PRelu(a, f32[2]{10, 20}); output y", "f32[1,2,2]{-1, -2, -3, 4}",
                    "f32[1,2,2]{-10, -20, -60, 4}");
}

static void where_broadcasts_all_three_inputs(void **state)
{
    assert_binary("Where(a, b, i16[]{7})", "bool[2,1]{1, 0}", "i16[3]{1, 2, 3}", "i16[2,3]{1, 2, 3, 7, 7, 7}");
    assert_binary("Where(a, b, string[]{\"no\"})", "bool[2]{0, 1}", "string[]{\"yes\"}", "string[2]{\"no\", \"yes\"}");
}

static void variadic_operators_broadcast(void **state)
{
    assert_binary("Max(a, b, 2.5)", "f32[2,1]{1, 4}", "f32[2]{2, 3}", "f32[2,2]{2.5, 3, 4, 4}");
    assert_binary("Mean(a, b, a)", "f16[1]{60000}", "f16[]{60000}", "f16[1]{60000}");
}

/* ---- Integers ---- */

static void integers_wrap(void **state)
{
    assert_binary("Add(a, b)", "i8[2]{127, -128}", "i8[2]{1, -1}", "i8[2]{-128, 127}");
    assert_binary("Mul(a, b)", "i64[1]{4611686018427387904}", "i64[1]{4}", "i64[1]{0}");
    assert_unary("Abs(a)", "i32[2]{-2147483648, -3}", "i32[2]{-2147483648, 3}");
}

static void integer_division_never_traps(void **state)
{
    const char *a = "i64[3]{7, -9223372036854775808, -7}";
    const char *b = "i64[3]{0, -1, 2}";
    assert_binary("Div(a, b)", a, b, "i64[3]{0, -9223372036854775808, -3}");
    assert_binary("Mod(a, b)", a, b, "i64[3]{0, 0, 1}");
    assert_binary("Mod<fmod=1>(a, b)", a, b, "i64[3]{0, 0, -1}");
    assert_binary("Div(a, b)", "u8[2]{200, 200}", "u8[2]{0, 3}", "u8[2]{0, 66}");
}

static void large_u64_values_are_not_negative(void **state)
{
    const char *large = "u64[1]{18446744073709551614}";
    assert_binary("Greater(a, b)", large, "u64[1]{1}", "bool[1]{1}");
    assert_binary("Div(a, b)", large, "u64[1]{2}", "u64[1]{9223372036854775807}");
    assert_binary("Max(a, b)", large, "u64[1]{2}", large);
    assert_unary("Sign(a)", large, "u64[1]{1}");
}

static void long_integers_stay_exact(void **state)
{
    assert_binary("Equal(a, b)", "i64[1]{9007199254740993}", "i64[1]{9007199254740992}", "bool[1]{0}");
    assert_binary("Pow(a, b)", "i64[3]{3, 2, -1}", "i32[3]{39, -1, -3}", "i64[3]{4052555153018976267, 0, -1}");
    assert_unary("Relu(a)", "i64[2]{9007199254740993, -1}", "i64[2]{9007199254740993, 0}");
}

static void shifting_by_the_whole_width_gives_zero(void **state)
{
    assert_binary("BitShift<direction=\"LEFT\">(a, b)", "u8[]{255}", "u8[3]{1, 8, 200}", "u8[3]{254, 0, 0}");
    assert_binary("BitShift<direction=\"RIGHT\">(a, b)", "u64[]{8}", "u64[2]{2, 64}", "u64[2]{2, 0}");
}

/* ---- Floats ---- */

static void nan_comes_through(void **state)
{
    assert_binary("Min(a, b)", "f32[2]{nan, 1}", "f32[2]{1, nan}", "f32[2]{nan, nan}");
    assert_binary("Max(a, b)", "f64[2]{nan, 1}", "f64[2]{1, nan}", "f64[2]{nan, nan}");
    assert_binary("LessOrEqual(a, b)", "f32[2]{nan, 1}", "f32[]{1}", "bool[2]{0, 1}");
    assert_unary("Relu(a)", "f32[2]{nan, -1}", "f32[2]{nan, 0}");
    assert_unary("Clip(a, 0.0, 6.0)", "f32[2]{nan, 7}", "f32[2]{nan, 6}");
}

static void activations_agree_between_f32_and_f64(void **state)
{
    static const char *const operators[] = {
        "Elu<alpha=2.0>", "Selu",    "Gelu", "Gelu<approximate=\"tanh\">", "HardSigmoid", "HardSwish", "LeakyRelu",
        "Mish",           "Sigmoid", "Tanh", "Swish<alpha=1.5>",           "Softplus"};
    const char *input = "f32[99]{random -6 6}";
    for (size_t i = 0; i < COUNT_OF(operators); i++) {
        const char *wide = text("input a: f32[99]; y = Cast<to=f32>(%s(Cast<to=f64>(a))); output y", operators[i]);
        assert_computes_tensors(text("input a: f32[99]; y = %s(a); output y", operators[i]), input,
                                run_model(wide, NULL, NULL, input), 1e-6);
    }
}

static void microsoft_gelus_match_their_formulas(void **state)
{
    assert_unary("com.microsoft.Gelu(a)", "f32[2]{1, -1}", "f32[2]{0.8413447, -0.1586553}");
    assert_unary("com.microsoft.BiasGelu(a, f32[2]{1, -1})", "f32[2]{0, 0}", "f32[2]{0.8413447, -0.1586553}");
    assert_unary("com.microsoft.FastGelu(a)", "f32[2]{1, -1}", "f32[2]{0.8411920, -0.1588080}");
    assert_unary("com.microsoft.QuickGelu(a)", "f32[2]{1, -1}", "f32[2]{0.8457958, -0.1542042}");
}

static void clip_takes_every_form_of_bound(void **state)
{
    assert_computes("opset 6; input a: f64[3]; y = Clip<min=-1.0, max=1.0>(a); output y", "f64[3]{-2, 0.5, 2}",
                    "f64[3]{-1, 0.5, 1}");
    assert_binary("Clip(a, _, b)", "f32[]{3}", "f32[1]{2}", "f32[]{2}");
    assert_binary("Clip(a, b)", "i32[2]{-3, 3}", "i32[]{0}", "i32[2]{0, 3}");
    assert_unary("Clip(a, 2.0, 1.0)", "f32[2]{0, 3}", "f32[2]{1, 1}");
}

static void dropout_keeps_everything(void **state)
{
    assert_computes("opset 7; input a: f32[n]; y, mask = Dropout(a); output y, mask", "f32[2]{3, 4}",
                    "f32[2]{3, 4}; f32[2]{1, 1}");
    assert_computes("input a: f32[n]; input t: bool[]; y, mask = Dropout(a, 0.5, t); output y, mask",
                    "f32[2]{3, 4}; bool[]{0}", "f32[2]{3, 4}; bool[2]{1, 1}");
}

static void dropout_refuses_to_train(void **state)
{
    assert_refuses("input a: f32[2]; y = Dropout(a, 0.5, bool[]{1}); output y", "f32[2]{3, 4}", CLIKA_UNSUPPORTED,
                   "training");
}

/* ---- Shape arithmetic ---- */

static void arithmetic_on_extents_matches_the_kernels(void **state)
{
    static const char *const cases[][2] = {
        {"Div(Neg(n), 2)", "-3"},
        {"Mod(Neg(n), 4)", "1"},
        {"Mod<fmod=1>(Neg(n), 4)", "-3"},
        {"Add(Div(n, Sub(n, 7)), Mod(n, Sub(n, 7)))", "0"},
        {"Clip(Abs(Sub(2, n)), 1, 4)", "4"},
        {"Where(Xor(Greater(n, 3), Not(LessOrEqual(n, 7))), Mul(n, n), 0)", "49"},
        {"Cast<to=i64>(Cast<to=bool>(n))", "1"},
        {"Cast<to=i64>(Cast<to=i32>(Mul(n, 1073741824)))", "-1073741824"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_computes(text("input a: f32[n]; n = Shape(a); y = %s; output y", cases[i][0]), "f32[7]{random}",
                        text("i64[1]{%s}", cases[i][1]));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(operands_broadcast_along_any_axes),
        cmocka_unit_test(shapes_that_do_not_broadcast_are_refused),
        cmocka_unit_test(opset_6_broadcasts_from_an_axis),
        cmocka_unit_test(where_broadcasts_all_three_inputs),
        cmocka_unit_test(variadic_operators_broadcast),
        cmocka_unit_test(integers_wrap),
        cmocka_unit_test(integer_division_never_traps),
        cmocka_unit_test(large_u64_values_are_not_negative),
        cmocka_unit_test(long_integers_stay_exact),
        cmocka_unit_test(shifting_by_the_whole_width_gives_zero),
        cmocka_unit_test(nan_comes_through),
        cmocka_unit_test(activations_agree_between_f32_and_f64),
        cmocka_unit_test(microsoft_gelus_match_their_formulas),
        cmocka_unit_test(clip_takes_every_form_of_bound),
        cmocka_unit_test(dropout_keeps_everything),
        cmocka_unit_test(dropout_refuses_to_train),
        cmocka_unit_test(arithmetic_on_extents_matches_the_kernels),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
