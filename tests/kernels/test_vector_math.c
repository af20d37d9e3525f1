/* The vector functions of every kernel set, against the C library in f64. */
#include <float.h>
#include <math.h>
#include <string.h>

#include "kernels/kernel_set.h"
#include "kernels/routines/elementwise_routines.h"
#include "spec/types/halves.h"
#include "tests/support/testing.h"

static double sigmoid(double x)
{
    return 1 / (1 + exp(-x));
}

static double silu(double x)
{
    return x * sigmoid(x);
}

static double gelu(double x)
{
    return x / 2 * erfc(-x / sqrt(2));
}

static double gelu_tanh(double x)
{
    return x / 2 * (1 + tanh(sqrt(2 / M_PI) * (x + 0.044715 * pow(x, 3))));
}

static double softplus(double x)
{
    return x > 40 ? x : log1p(exp(x));
}

static double mish(double x)
{
    return x * tanh(softplus(x));
}

static double elu(double x)
{
    return x < 0 ? expm1(x) : x;
}

typedef struct function {
    const char *name;
    double (*exact)(double x);
    double floor; /* the error is relative to the result, or to this if that is smaller */
    activation_kind activation;
    unary_kind unary;
} function;

static const function functions[] = {
    {"sigmoid", sigmoid, 0.25, ACTIVATION_SIGMOID},
    {"tanh", tanh, FLT_MIN, ACTIVATION_TANH},
    {"silu", silu, 0.5, ACTIVATION_SILU},
    {"gelu", gelu, 0.5, ACTIVATION_GELU},
    {"gelu_tanh", gelu_tanh, 0.5, ACTIVATION_GELU_TANH},
    {"erf", erf, FLT_MIN, .unary = UNARY_ERF},
    {"exp", exp, FLT_MIN, .unary = UNARY_EXP},
    {"log", log, FLT_MIN, .unary = UNARY_LOG},
    {"sin", sin, 1e-4, .unary = UNARY_SIN},
    {"cos", cos, 1e-4, .unary = UNARY_COS},
    {"softplus", softplus, 1e-30, ACTIVATION_SOFTPLUS},
    {"mish", mish, 1e-2, ACTIVATION_MISH},
    {"elu", elu, FLT_MIN, ACTIVATION_ELU},
    {"atan", atan, FLT_MIN, .unary = UNARY_ATAN},
    {"round", rint, 1, .unary = UNARY_ROUND},
    {"floor", floor, 1, .unary = UNARY_FLOOR},
    {"ceil", ceil, 1, .unary = UNARY_CEIL},
};

/* NULL past the last set. */
static const elementwise_routines *routines_at(size_t index)
{
    const kernel_set *kernels = kernel_set_at(index);
    return kernels ? kernels->elementwise : NULL;
}

static void apply(const elementwise_routines *routines, const function *f, const float *x, float *y, int64_t count)
{
    if (f->unary != UNARY_NONE)
        routines->unary(f->unary, x, y, count);
    else
        routines->activate(&(activation){f->activation, 1, 1}, x, y, count);
}

static void assert_accurate(const function *f, float x, float got)
{
    double exact = f->exact(x);
    if (got == (float)exact || (isnan(got) && isnan(exact)))
        return;
    double error = fabs(got - exact) / fmax(fabs(exact), f->floor);
    if (!(error <= 4e-7))
        fail_msg("%s(%.9g) is %.9g, and not %.9g", f->name, x, got, exact);
}

enum { MAX_SAMPLES = 1 << 15 };

static void assert_all_accurate(const float *x, int64_t count)
{
    static float y[MAX_SAMPLES];
    for (size_t set = 0; routines_at(set); set++) {
        for (size_t f = 0; f < COUNT_OF(functions); f++) {
            apply(routines_at(set), &functions[f], x, y, count);
            for (int64_t i = 0; i < count; i++)
                assert_accurate(&functions[f], x[i], y[i]);
        }
    }
}

static void ordinary_arguments_are_accurate(void **state)
{
    static float x[MAX_SAMPLES];
    for (int i = 0; i < MAX_SAMPLES; i++)
        x[i] = 24.0F * (float)i / MAX_SAMPLES - 12;
    assert_all_accurate(x, MAX_SAMPLES);
}

static void arguments_of_every_magnitude_are_accurate(void **state)
{
    static float x[MAX_SAMPLES];
    for (uint32_t i = 0; i < MAX_SAMPLES; i++)
        x[i] = float_from_bits(i * (UINT32_MAX / MAX_SAMPLES - 2));
    assert_all_accurate(x, MAX_SAMPLES);
}

static void edges_of_the_range_are_accurate(void **state)
{
    const float x[] = {0, -0.0F, NAN, INFINITY, FLT_MAX, -FLT_MAX, 0x1p-149F, 88.7F, 88.8F, -87.4F, -103, 0.5F, 2.5F};
    assert_all_accurate(x, COUNT_OF(x));
}

static void minus_infinity_gives_the_limit(void **state)
{
    const float x = -INFINITY;
    for (size_t set = 0; routines_at(set); set++) {
        for (size_t f = 0; f < COUNT_OF(functions); f++) {
            float y;
            apply(routines_at(set), &functions[f], &x, &y, 1);
            /* x times a gate that closes has no value there. */
            if (!isnan(functions[f].exact(x)))
                assert_accurate(&functions[f], x, y);
        }
    }
}

static void a_short_run_gives_the_same_bits_and_writes_no_further(void **state)
{
    enum { COUNT = 32 };
    float x[COUNT];
    for (int i = 0; i < COUNT; i++)
        x[i] = i == 20 ? 1e9F : 0.37F * (float)(i + 1);
    for (size_t set = 0; routines_at(set); set++) {
        for (size_t f = 0; f < COUNT_OF(functions); f++) {
            float whole[COUNT];
            apply(routines_at(set), &functions[f], x, whole, COUNT);
            for (int count = 0; count < COUNT; count++) {
                float part[COUNT] = {0};
                apply(routines_at(set), &functions[f], x, part, count);
                assert_memory_equal(part, whole, count * sizeof(float));
                assert_int_equal(float_to_bits(part[count]), 0);
            }
        }
    }
}

static void every_half_survives_widening_and_narrowing(void **state)
{
    enum { COUNT = 0x7c01 };
    static uint16_t halves[COUNT];
    static uint16_t back[COUNT];
    static float wide[COUNT];
    for (int i = 0; i < COUNT; i++)
        halves[i] = (uint16_t)(i | (i & 1) << 15);
    for (size_t set = 0; routines_at(set); set++) {
        routines_at(set)->from_f16(halves, wide, COUNT);
        assert_true(wide[1] == -0x1p-24F && wide[0x3c00] == 1 && wide[0x7bff] == -65504 && wide[0x7c00] == INFINITY);
        routines_at(set)->to_f16(wide, back, COUNT);
        assert_memory_equal(back, halves, sizeof halves);
    }
}

static void an_unknown_kernel_set_is_an_invalid_argument(void **state)
{
    const kernel_set *kernels = NULL;
    clika_error error;
    assert_int_equal(find_kernel_set("avx3", &kernels, &error), CLIKA_INVALID_ARGUMENT);
    assert_non_null(strstr(error.message, "avx3"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ordinary_arguments_are_accurate),
        cmocka_unit_test(arguments_of_every_magnitude_are_accurate),
        cmocka_unit_test(edges_of_the_range_are_accurate),
        cmocka_unit_test(minus_infinity_gives_the_limit),
        cmocka_unit_test(a_short_run_gives_the_same_bits_and_writes_no_further),
        cmocka_unit_test(every_half_survives_widening_and_narrowing),
        cmocka_unit_test(an_unknown_kernel_set_is_an_invalid_argument),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
