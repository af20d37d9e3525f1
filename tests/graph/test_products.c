#include "tests/support/testing.h"

#include <math.h>
#include <string.h>

#include "kernels/kernel_set.h"

static const char *const inputs = "f32[2,7,24]{random}; f32[2,7,20]{random}";

static const char *model_with(const char *body)
{
    return text("input x: f32[batch,length,24]; input r: f32[batch,length,20]\n"
                "const w = f32[24,20]{random}; const b = f32[20]{random}; const s = f32[1,1,20]{random}\n"
                "%s\noutput y",
                body);
}

static void assert_becomes(const char *body, const char *operators)
{
    const char *bindings = "batch=1:2:4, length=1:7:16";
    assert_matches_unoptimized(model_with(body), bindings, inputs, 1e-5);
    if (has_tuned_kernels())
        assert_operators(model_with(body), bindings, operators);
}

static void constant_weights_are_packed(void **state)
{
    assert_becomes("y = MatMul(x, w)", "clika.Dense");
}

static void batched_weights_and_vectors_stay_as_they_are(void **state)
{
    assert_becomes("y = MatMul(x, f32[2,24,20]{random})", "MatMul");
    assert_becomes("y = MatMul(r, b)", "MatMul");
}

static void bias_scale_and_residual_fold_in_either_operand_order(void **state)
{
    assert_becomes("y = Add(Mul(Add(MatMul(x, w), b), s), r)", "clika.Dense");
    assert_becomes("y = Add(r, Mul(0.5, Add(s, MatMul(x, w))))", "clika.Dense");
}

static void a_constant_that_varies_by_row_or_adds_an_axis_is_no_bias(void **state)
{
    assert_becomes("y = Add(MatMul(x, w), f32[2,1,1]{random})", "Add, clika.Dense");
    assert_becomes("y = Add(MatMul(x, w), f32[1,1,1,20]{random})", "Add, clika.Dense");
}

static void steps_fold_only_in_the_order_that_the_kernel_has(void **state)
{
    assert_becomes("y = Relu(Add(MatMul(x, w), r))", "clika.Dense");
    assert_becomes("y = Add(Gelu(Add(MatMul(x, w), b)), r)", "clika.Dense");
    assert_becomes("y = Add(Relu(MatMul(x, w)), b)", "Add, clika.Dense");
    assert_becomes("y = Add(Mul(MatMul(x, w), s), b)", "Add, clika.Dense");
    assert_becomes("y = Relu(Mul(MatMul(x, w), r))", "Relu, clika.Dense");
    assert_becomes("y = Tanh(Relu(MatMul(x, w)))", "Tanh, clika.Dense");
}

static void a_gated_layer_is_two_products(void **state)
{
    assert_becomes("g = MatMul(x, w); y = Mul(Mul(g, Sigmoid(g)), MatMul(x, f32[24,20]{random 0 1}))", "clika.Dense*2");
}

static void a_product_with_another_user_keeps_its_result(void **state)
{
    assert_becomes("p = MatMul(x, w); y = Sub(Relu(p), p)", "Relu, Sub, clika.Dense");
}

static void a_residual_that_may_broadcast_stays_apart(void **state)
{
    const char *model = "input x: f32[n,4]; input r: f32[m,5]; y = Add(MatMul(x, f32[4,5]{random}), r); output y";
    assert_matches_unoptimized(model, NULL, "f32[3,4]{random}; f32[1,5]{random}", 1e-5);
    assert_matches_unoptimized(model, NULL, "f32[1,4]{random}; f32[3,5]{random}", 1e-5);
}

static void steps_fold_through_the_reshape_after_a_gemm(void **state)
{
    assert_becomes("p = Gemm<transB=1>(Reshape(x, [-1, 24]), f32[20,24]{random}, b)\n"
                   "y = Add(Relu(Reshape(p, Shape(r))), r)",
                   "clika.Dense");
}

static void a_transpose_of_the_last_two_axes_folds_into_matmul(void **state)
{
    assert_becomes("y = MatMul(Transpose<perm=[0,2,1]>(x), r)", "clika.MatMul");
    assert_becomes("y = MatMul(x, Transpose<perm=[0,2,1]>(x))", "clika.MatMul");
    assert_becomes("y = MatMul(Transpose<perm=[1,0,2]>(r), b)", "MatMul, Transpose");
}

/* The largest difference that bf16 precision makes, relative to the largest result. */
static double bf16_difference(const char *model, tensor_list values)
{
    clika_options options = {.size = sizeof options};
    tensor full = tensor_from_public(run_model(model, NULL, &options, values));
    options.precision = CLIKA_PRECISION_BF16;
    tensor narrow = tensor_from_public(run_model(model, NULL, &options, values));
    double difference = 0;
    double largest = 0;
    for (int64_t i = 0; i < tensor_count(&full); i++) {
        difference = fmax(difference, fabs(tensor_number(&full, i) - tensor_number(&narrow, i)));
        largest = fmax(largest, fabs(tensor_number(&full, i)));
    }
    return difference / largest;
}

static void bf16_precision_rounds_small_products_only_where_that_is_faster(void **state)
{
    double difference = bf16_difference(model_with("y = Add(MatMul(x, w), b)"), inputs);
    assert_true(difference < 0x1p-7);
    assert_int_equal(difference > 0, kernel_set_at(0)->traits.fast_bf16);
}

static size_t weight_bytes(const char *source, const clika_options *options)
{
    clika_graph *compiled = NULL;
    assert_int_equal(clika_compile(model_from_text(source), NULL, options, &compiled, NULL), CLIKA_OK);
    size_t bytes = clika_graph_memory(compiled)->weight_bytes;
    clika_graph_destroy(compiled);
    return bytes;
}

/* 128 by 128 weights of a 16-bit type, whose last element is replaced. */
static const char *widened_weights(const char *type, const char *last)
{
    return text("input x: f32[n,128]; const narrow = %s[16383]{random}\n"
                "w = Reshape(Concat<axis=0>(Cast<to=f32>(narrow), f32[1]{%s}), [128, 128])\n"
                "y = MatMul(x, w); output y",
                type, last);
}

static void weights_are_kept_in_16_bits_only_when_that_loses_nothing(void **state)
{
    static const struct {
        const char *type, *last;
        bool fits;
    } cases[] = {
        {"f16", "65504", true},   {"f16", "5.9604644775390625e-8", true},   {"bf16", "65536", true},
        {"f16", "65536", false},  {"f16", "2.98023223876953125e-8", false}, {"f16", "2049", false},
        {"bf16", "65537", false},
    };
    if (!has_tuned_kernels())
        skip();
    size_t full = weight_bytes(widened_weights("f32", "1"), NULL);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        size_t saved = full - weight_bytes(widened_weights(cases[i].type, cases[i].last), NULL);
        assert_int_equal(saved, cases[i].fits ? 128 * 128 * 2 : 0);
    }
}

static void weights_kept_in_16_bits_give_the_same_results(void **state)
{
    const char *model = "input x: f32[n,160]; y = MatMul(x, Cast<to=f32>(%s[160,130]{random})); output y";
    assert_matches_unoptimized(text(model, "f16"), NULL, "f32[3,160]{random}", 1e-6);
    assert_matches_unoptimized(text(model, "bf16"), NULL, "f32[40,160]{random}", 1e-6);
}

static void bf16_precision_halves_large_weights_on_every_tuned_set(void **state)
{
    const char *model = "input x: f32[n,128]; y = MatMul(x, f32[128,128]{random}); output y";
    for (size_t set = 0; strcmp(kernel_set_name(set), "openblas") != 0; set++) {
        clika_options options = {.size = sizeof options, .kernels = kernel_set_name(set)};
        size_t full = weight_bytes(model, &options);
        options.precision = CLIKA_PRECISION_BF16;
        assert_int_equal(full - weight_bytes(model, &options), 128 * 128 * 2);
    }
}

static void bf16_precision_leaves_an_outer_product_of_angles_alone(void **state)
{
    const char *model = "input position: f32[n,1]; y = MatMul(position, f32[1,32]{random}); output y";
    assert_true(bf16_difference(model, "f32[2,1]{1001, 1003}") == 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(constant_weights_are_packed),
        cmocka_unit_test(batched_weights_and_vectors_stay_as_they_are),
        cmocka_unit_test(bias_scale_and_residual_fold_in_either_operand_order),
        cmocka_unit_test(a_constant_that_varies_by_row_or_adds_an_axis_is_no_bias),
        cmocka_unit_test(steps_fold_only_in_the_order_that_the_kernel_has),
        cmocka_unit_test(a_gated_layer_is_two_products),
        cmocka_unit_test(a_product_with_another_user_keeps_its_result),
        cmocka_unit_test(a_residual_that_may_broadcast_stays_apart),
        cmocka_unit_test(steps_fold_through_the_reshape_after_a_gemm),
        cmocka_unit_test(a_transpose_of_the_last_two_axes_folds_into_matmul),
        cmocka_unit_test(bf16_precision_rounds_small_products_only_where_that_is_faster),
        cmocka_unit_test(weights_are_kept_in_16_bits_only_when_that_loses_nothing),
        cmocka_unit_test(weights_kept_in_16_bits_give_the_same_results),
        cmocka_unit_test(bf16_precision_halves_large_weights_on_every_tuned_set),
        cmocka_unit_test(bf16_precision_leaves_an_outer_product_of_angles_alone),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
