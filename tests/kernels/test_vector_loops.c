/* The elementwise loops beside f32 arithmetic, on rows long enough for whole vectors and a rest. */
#include <float.h>
#include <math.h>

#include "kernels/kernel_set.h"
#include "kernels/routines/elementwise_routines.h"
#include "tests/support/dice.h"
#include "tests/support/testing.h"

enum { ROWS = 2, COLUMNS = 139, COUNT = ROWS * COLUMNS };

/* An operand runs along the rows, or is broadcast along them. */
static const char *operand(const char *dtype, bool runs, const char *limits, int seed)
{
    return text("%s[%d,%d]{random %s seed %d}", dtype, ROWS, runs ? COLUMNS : 1, limits, seed);
}

static double number_at(const clika_tensor *x, int64_t i)
{
    return element_as_number(x->dtype, x->data, x->shape[1] == 1 ? i / COLUMNS : i);
}

static const char *port(const char *literal)
{
    const clika_tensor *x = tensor_from_text(literal);
    return text("%s[%d,%d]", clika_dtype_name(x->dtype), ROWS, (int)x->shape[1]);
}

static const clika_tensor *zeros(const char *dtype)
{
    return tensor_from_text(text("%s[%d,%d]{0}", dtype, ROWS, COLUMNS));
}

static const char *const comparisons[] = {"Equal",          "Less", "LessOrEqual", "Greater",
                                          "GreaterOrEqual", "And",  "Or",          "Xor"};
static const char *const arithmetic[] = {"Add", "Sub", "Mul", "Min", "Max", "Div"};

static void check_operators(const char *dtype, const char *limits, const char *const *names, size_t first, size_t end)
{
    for (int broadcast = 0; broadcast < 3; broadcast++) {
        const char *literals[] = {operand(dtype, broadcast != 1, limits, 1), operand(dtype, broadcast != 2, limits, 2)};
        const clika_tensor *left = tensor_from_text(literals[0]);
        const clika_tensor *right = tensor_from_text(literals[1]);
        bool is_whole = !dtype_in(left->dtype, TYPES_FLOAT);
        const char *model = text("input a: %s, b: %s", port(literals[0]), port(literals[1]));
        const char *outputs = "";
        clika_tensor expected[COUNT_OF(comparisons)];
        for (size_t k = first; k < end; k++) {
            clika_tensor *y = &expected[k - first];
            *y = *zeros(names == arithmetic ? dtype : "bool");
            for (int64_t i = 0; i < COUNT; i++) {
                double a = number_at(left, i);
                double b = number_at(right, i);
                const bool truths[] = {a == b, a<b, a <= b, a> b, a >= b, a && b, a || b, a != b};
                const double numbers[] = {a + b,      a - b,      a * b,
                                          fmin(a, b), fmax(a, b), !is_whole ? a / b : b ? trunc(a / b) : 0};
                element_set_number(y->dtype, (void *)y->data, i, names == arithmetic ? numbers[k] : truths[k]);
            }
            model = text("%s; y%zu = %s(a, b)", model, k, names[k]);
            outputs = text("%s%s y%zu", outputs, k > first ? "," : "", k);
        }
        assert_computes_tensors(text("%s; output %s", model, outputs), text("%s; %s", literals[0], literals[1]),
                                expected, 0);
    }
}

static void comparisons_logic_and_arithmetic_follow_c(void **state)
{
    const char *const dtypes[] = {"f64", "i32", "i64", "i8", "f32", "f16"};
    for (size_t i = 0; i < COUNT_OF(dtypes); i++)
        check_operators(dtypes[i], "-3 3", comparisons, 0, 5);
    check_operators("u32", "0 3", comparisons, 0, 5);
    check_operators("u64", "0 3", comparisons, 0, 5);
    check_operators("bool", "", comparisons, 5, COUNT_OF(comparisons));
    for (size_t i = 0; i < 3; i++)
        check_operators(dtypes[i], "-20 20", arithmetic, 0, COUNT_OF(arithmetic));
}

static void quotients_are_exact_at_any_size(void **state)
{
    assert_computes("input a: i32[n], b: i32[n]; y = Div(a, b); output y",
                    "i32[4]{2147483647, -2147483648, 2147483646, -2147483648}; i32[4]{1, -1, 2147483647, 3}",
                    "i32[4]{2147483647, -2147483648, 0, -715827882}");
    assert_computes("input a: i64[n], b: i64[n]; y = Div(a, b); z = Mod(a, b); output y, z",
                    "i64[3]{4503599627370495, 9007199254740995, -7}; i64[3]{4503599627370496, 1, 2}",
                    "i64[3]{0, 9007199254740995, -3}; i64[3]{4503599627370495, 0, 1}");
}

static void where_takes_each_operand_running_or_broadcast(void **state)
{
    const char *const dtypes[] = {"u8", "i16", "f32", "i64"};
    for (size_t form = 0; form < 7 * COUNT_OF(dtypes); form++) {
        const char *dtype = dtypes[form / 7];
        size_t runs = form % 7 + 1;
        const char *c = operand("bool", runs & 1, "", (int)form + 1);
        const char *a = operand(dtype, runs & 2, "0 99", 2);
        const char *b = operand(dtype, runs & 4, "0 99", 3);
        const clika_tensor *given[] = {tensor_from_text(c), tensor_from_text(a), tensor_from_text(b)};
        const clika_tensor *y = zeros(dtype);
        for (int64_t i = 0; i < COUNT; i++)
            element_set_number(y->dtype, (void *)y->data, i, number_at(given[number_at(given[0], i) ? 1 : 2], i));
        assert_computes_tensors(
            text("input c: %s, a: %s, b: %s; y = Where(c, a, b); output y", port(c), port(a), port(b)),
            text("%s; %s; %s", c, a, b), y, 0);
    }
}

static void the_common_types_convert_to_each_other(void **state)
{
    const char *const dtypes[] = {"bool", "u8", "i8", "i16", "i32", "i64", "f32", "f64"};
    for (size_t from = 0; from < COUNT_OF(dtypes); from++) {
        const char *literal = operand(dtypes[from], true, from < 2 ? "" : "-100 100", 1);
        const clika_tensor *x = tensor_from_text(literal);
        const char *model = text("input x: %s", port(literal));
        clika_tensor expected[COUNT_OF(dtypes)];
        for (size_t to = 0; to < COUNT_OF(dtypes); to++) {
            clika_tensor *y = &expected[to];
            *y = *zeros(dtypes[to]);
            for (int64_t i = 0; i < COUNT; i++) {
                double number = number_at(x, i);
                if (y->dtype == CLIKA_BOOL || dtype_size(y->dtype) == 1)
                    ((uint8_t *)y->data)[i] = y->dtype == CLIKA_BOOL ? number != 0 : (uint8_t)(int)number;
                else
                    element_set_number(y->dtype, (void *)y->data, i,
                                       dtype_in(y->dtype, TYPES_FLOAT) ? number : trunc(number));
            }
            model = text("%s; y%zu = Cast<to=%s>(x)", model, to, dtypes[to]);
        }
        assert_computes_tensors(text("%s; output y0, y1, y2, y3, y4, y5, y6, y7", model), literal, expected, 0);
    }
}

static void a_float_out_of_range_late_in_a_tensor_still_saturates(void **state)
{
    assert_computes("input x: f32[5000], z: f32[2]; t = Cast<to=i32>(Concat<axis=0>(x, z))\n"
                    "y = Gather(t, [0, 4999, 5000, 5001]); output y",
                    "f32[5000]{-2.5}; f32[2]{3e9, nan}", "i32[4]{-2, -2, 2147483647, 0}");
}

static void an_i64_just_outside_i32_keeps_its_value_as_a_float(void **state)
{
    const char *const numbers[] = {"2147483648", "-2147483649", "4294967296", "-2147483648"};
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        assert_computes(
            "input x: i64[1], z: i64[99]; y = Gather(Cast<to=f32>(Concat<axis=0>(x, z)), [0, 99]); output y",
            text("i64[1]{%s}; i64[99]{-7}", numbers[i]), text("f32[2]{%s, -7}", numbers[i]));
}

static void assert_powers(const float *x, const float *y, int64_t count)
{
    float got[COUNT];
    for (size_t set = 0; kernel_set_at(set); set++) {
        kernel_set_at(set)->elementwise->binary(BINARY_POW, &(broadcast_tile){1, count, {{x, 1}, {y, 1}}, got});
        for (int64_t i = 0; i < count; i++) {
            double exact = pow((double)x[i], (double)y[i]);
            bool same = got[i] == (float)exact && !signbit(got[i]) == !signbit(exact);
            bool near = exact != (float)exact && fabs(got[i] - exact) <= fmax(6.1e-8 * fabs(exact), FLT_TRUE_MIN);
            if (!same && !near && !(isnan(exact) && isnan(got[i])))
                fail_msg("pow(%.9g, %.9g) is %.9g, and not %.9g", x[i], y[i], got[i], exact);
        }
    }
}

static void powers_are_rounded_to_the_nearest_float(void **state)
{
    const float specials[] = {0, -0.0F,  1,     -1,     2,   -2,   3,          -3,       0.5F,     -0.5F,     10,
                              9, 1e-40F, 1e30F, -1e30F, 128, -149, 1.0000001F, 16777215, INFINITY, -INFINITY, NAN};
    float x[COUNT];
    float y[COUNT];
    for (size_t i = 0; i < COUNT_OF(specials); i++) {
        for (size_t k = 0; k < COUNT_OF(specials); k++)
            x[k] = specials[i];
        assert_powers(x, specials, COUNT_OF(specials));
    }
    dice random = {1};
    for (int round = 0; round < 40; round++) {
        for (int i = 0; i < COUNT; i++) {
            x[i] = ldexpf((float)roll(&random, 1, 1 << 23), roll(&random, -round, round) - 22);
            y[i] = (float)roll(&random, -100000, 100000) / (float)(200 * (round + 1));
        }
        assert_powers(x, y, COUNT);
    }
}

static void floats_are_classified(void **state)
{
    assert_computes(
        "input x: f32[n]; a = IsNaN(x); b = IsInf(x); c = IsInf<detect_positive=0>(x); d = Sign(x); output a, b, c, d",
        "f32[4]{nan, inf, -inf, 0}",
        "bool[4]{1, 0, 0, 0}; bool[4]{0, 1, 1, 0}; bool[4]{0, 0, 1, 0}; f32[4]{nan, 1, -1, 0}");
}

static void a_formula_gives_the_bits_of_its_steps(void **state)
{
    const char *const shapes[][2] = {
        {"3,700", "700"}, {"3,700", "3,1"}, {"400,3", "3"}, {"2,90,7", "90,1"}, {"1", "1"}};
    for (size_t i = 0; i < COUNT_OF(shapes); i++) {
        const char *model = text("input x: f32[%s], z: f32[%s]; t = Sub(z, Sin(x)); u = Clip(Mul(t, t), _, 0.9)\n"
                                 "y = Div(Max(LeakyRelu(t), u), Add(Exp(x), 2.0)); output y",
                                 shapes[i][0], shapes[i][1]);
        const char *inputs = text("f32[%s]{random}; f32[%s]{random seed 1}", shapes[i][0], shapes[i][1]);
        clika_options options = {sizeof options, .threads = 3};
        const clika_tensor *joined = run_model(model, NULL, &options, inputs);
        options.flags = CLIKA_NO_OPTIMIZE;
        assert_tensors_close(joined, run_model(model, NULL, &options, inputs), 0);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(comparisons_logic_and_arithmetic_follow_c),
        cmocka_unit_test(quotients_are_exact_at_any_size),
        cmocka_unit_test(where_takes_each_operand_running_or_broadcast),
        cmocka_unit_test(the_common_types_convert_to_each_other),
        cmocka_unit_test(a_float_out_of_range_late_in_a_tensor_still_saturates),
        cmocka_unit_test(an_i64_just_outside_i32_keeps_its_value_as_a_float),
        cmocka_unit_test(powers_are_rounded_to_the_nearest_float),
        cmocka_unit_test(floats_are_classified),
        cmocka_unit_test(a_formula_gives_the_bits_of_its_steps),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
