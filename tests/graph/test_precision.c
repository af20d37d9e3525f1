/* CLIKA_PRECISION_INT8 and CLIKA_PRECISION_INT4, and weights that a file holds as codes. */
#include <math.h>
#include <string.h>

#include "tests/support/rules.h"
#include "tests/support/sessions.h"

static size_t weight_bytes(const char *source, clika_precision precision)
{
    clika_graph *compiled = NULL;
    assert_ok(clika_compile(model_from_text(source), NULL, OPTIONS(.precision = precision), &compiled, &last_error));
    size_t bytes = clika_graph_memory(compiled)->weight_bytes;
    clika_graph_destroy(compiled);
    return bytes;
}

/* Allows for a few small constants besides. */
static void assert_bits_per_weight(const char *source, clika_precision precision, int count, double bits)
{
    size_t expected = (size_t)(count * bits / 8);
    assert_in_range(weight_bytes(source, precision), expected, expected + 256);
}

/* The first output's error, against the unoptimized graph, lies between these on every tuned set. */
static void assert_error_between(const char *source, tensor_list inputs, clika_precision precision, double least,
                                 double most)
{
    tensor expected = tensor_from_public(run_model(source, NULL, OPTIONS(.flags = CLIKA_NO_OPTIMIZE), inputs));
    for (size_t set = 0; strcmp(kernel_set_name(set), "openblas") != 0; set++) {
        clika_options options = *OPTIONS(.threads = 1, .precision = precision, .kernels = kernel_set_name(set));
        const clika_tensor *alone = run_model(source, NULL, &options, inputs);
        options.threads = 3;
        assert_tensors_close(run_model(source, NULL, &options, inputs), alone, 0);
        tensor got = tensor_from_public(alone);
        assert_true(tensor_same_shape(&got, &expected) && got.dtype == expected.dtype);
        double errors = 0;
        double squares = 0;
        for (int64_t i = 0; i < tensor_count(&got); i++) {
            errors += pow(tensor_number(&got, i) - tensor_number(&expected, i), 2);
            squares += pow(tensor_number(&expected, i), 2);
        }
        double error = sqrt(errors / squares);
        if (!(error >= least && error <= most))
            fail_test("%s: the error is %g\n  model: %s", options.kernels, error, source);
    }
}

static void products_round_and_keep_their_other_steps(void **state)
{
    need_tuned_kernels();
    const char *gemm = "input x: f32[130,7], z: f32[7,70]\n"
                       "y = Add(Relu(Gemm<transA=1, transB=1, alpha=2.0, beta=3.0>(x, f32[70,130]{random}, "
                       "f32[70]{random})), z); output y";
    const char *inputs = "f32[130,7]{random}; f32[7,70]{random}";
    assert_error_between(gemm, inputs, CLIKA_PRECISION_INT8, 1e-3, 0.016);
    assert_error_between(gemm, inputs, CLIKA_PRECISION_INT4, 0.016, 0.07);
    const char *halves = "input x: f16[2,3,128]; y = MatMul(x, f16[128,64]{random}); output y";
    assert_error_between(halves, "f16[2,3,128]{random}", CLIKA_PRECISION_INT8, 1e-3, 0.016);
    assert_bits_per_weight(halves, CLIKA_PRECISION_INT8, 128 * 64, 8.5);
    assert_bits_per_weight(halves, CLIKA_PRECISION_INT4, 128 * 64, 4.5);
}

static void tables_round_and_check_their_indices(void **state)
{
    need_tuned_kernels();
    const char *model = "input i: %s[2,3]; y = Gather(%s[1001,100]{random}, i); output y";
    assert_error_between(text(model, "i64", "f32"), "i64[2,3]{0, 17, 999, 1000, -1, -1001}", CLIKA_PRECISION_INT8, 1e-3,
                         0.011);
    assert_error_between(text(model, "i32", "f16"), "i32[2,3]{random 0 1000}", CLIKA_PRECISION_INT4, 1e-3, 0.011);
    clika_session *session =
        open_session(compile_text(text(model, "i64", "f32"), NULL, OPTIONS(.precision = CLIKA_PRECISION_INT8)));
    assert_fails(run_with(session, "i=i64[2,3]{1001}"), CLIKA_INVALID_INPUT, "index 1001 is out of range");
    assert_fails(run_with(session, "i=i64[2,3]{-1002}"), CLIKA_INVALID_INPUT, "index -1002 is out of range");
    close_sessions(state);
}

static void a_tied_table_is_stored_once(void **state)
{
    need_tuned_kernels();
    const char *model = "input i: i64[3]; const table = %s[1024,64]{random}; x = Gather(table, i); y = %s; output y";
    const char *tied[] = {text(model, "f32", "MatMul(x, Transpose(table))"),
                          text(model, "f16", "Gemm<transB=1>(x, table)")};
    for (size_t i = 0; i < COUNT_OF(tied); i++) {
        assert_bits_per_weight(tied[i], CLIKA_PRECISION_INT8, 1024 * 64, 8.5);
        assert_bits_per_weight(tied[i], CLIKA_PRECISION_INT4, 1024 * 64, 8.5);
        assert_error_between(tied[i], "i64[3]{0, 500, 1023}", CLIKA_PRECISION_INT4, 1e-3, 0.02);
    }
    const char *last_differs =
        text(model, "f32", "MatMul(x, ScatterND(Transpose(table), i64[1,2]{63, 1023}, f32[1]{0}))");
    assert_bits_per_weight(last_differs, CLIKA_PRECISION_INT8, 2 * 1024 * 64, 8.5);
}

static void attended_values_keep_8_bits(void **state)
{
    need_tuned_kernels();
    const char *model =
        "input x: f32[1,n,128]; const wq = f32[128,128]{random}; const wk = f32[128,128]{random}\n"
        "const wv = f32[128,128]{random}\n"
        "y = Attention<q_num_heads=2, kv_num_heads=2>(MatMul(x, wq), MatMul(x, wk), MatMul(x, wv)); output y";
    assert_bits_per_weight(model, CLIKA_PRECISION_INT4, 128 * 128, 4.5 + 4.5 + 8.5);
    const char *spelled = "input x: f32[n,128], scores: f32[n,n]; const wv = f32[128,128]{random}\n"
                          "y = MatMul(%s(scores), MatMul(x, wv)); output y";
    assert_bits_per_weight(text(spelled, "Softmax"), CLIKA_PRECISION_INT4, 128 * 128, 8.5);
    assert_bits_per_weight(text(spelled, "Relu"), CLIKA_PRECISION_INT4, 128 * 128, 4.5);
}

static const char *low_bit_product(int bits, int level, const char *zeros)
{
    return text("input x: f32[n,160]; const w = u8[83,3,%d]{random}\n"
                "y = com.microsoft.MatMulNBits<K=160, N=83, bits=%d, block_size=64, accuracy_level=%d>(x, w, "
                "f32[83,3]{random}, %s); output y",
                8 * bits, bits, level, zeros);
}

static void accuracy_level_4_rounds_the_rows(void **state)
{
    need_tuned_kernels();
    const char *x = "f32[7,160]{random}";
    assert_error_between(low_bit_product(4, 4, "_"), x, CLIKA_PRECISION_FULL, 1e-3, 5e-3);
    assert_error_between(low_bit_product(4, 4, "u8[83,2]{random}"), x, CLIKA_PRECISION_FULL, 1e-3, 5e-3);
    assert_error_between(low_bit_product(4, 0, "_"), x, CLIKA_PRECISION_INT8, 1e-3, 5e-3);
    assert_error_between(low_bit_product(4, 3, "_"), x, CLIKA_PRECISION_FULL, 0, 1e-6);
    assert_error_between(low_bit_product(8, 0, "u8[83,3]{random}"), x, CLIKA_PRECISION_FULL, 0, 1e-6);
    assert_bits_per_weight(low_bit_product(8, 0, "_"), CLIKA_PRECISION_FULL, 160 * 96, 9);
}

static void dequantized_weights_stay_packed(void **state)
{
    static const struct {
        const char *product;
        double bits;
    } cases[] = {
        {"MatMul(x, DequantizeLinear<axis=0, block_size=64>(i4[160,112]{random}, f32[3,112]{random}))", 5},
        {"MatMul(x, DequantizeLinear<axis=0, block_size=32>(u4[160,112]{random}, f32[5,112]{random}, "
         "u4[5,112]{random}))",
         6},
        {"MatMul(x, DequantizeLinear(i8[160,112]{random}, f32[112]{random}, i8[112]{0}))", 9},
        {"MatMul(x, DequantizeLinear(u8[160,112]{random}, 0.5))", 10},
        {"Gemm<transB=1>(x, DequantizeLinear<axis=0>(i8[112,160]{random}, f32[112]{random}, i8[112]{random}))", 10},
        {"MatMul(x, Transpose(DequantizeLinear<block_size=32>(i4[112,160]{random}, f32[112,5]{random}, "
         "i4[112,5]{random})))",
         6},
    };
    need_tuned_kernels();
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const char *model = text("input x: f32[n,160]; y = %s; output y", cases[i].product);
        assert_bits_per_weight(model, CLIKA_PRECISION_FULL, 160 * 112, cases[i].bits);
        assert_error_between(model, i % 2 ? "f32[3,160]{random}" : "f32[7,160]{random}", CLIKA_PRECISION_FULL, 0, 1e-6);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(products_round_and_keep_their_other_steps),
        cmocka_unit_test(tables_round_and_check_their_indices),
        cmocka_unit_test(a_tied_table_is_stored_once),
        cmocka_unit_test(attended_values_keep_8_bits),
        cmocka_unit_test(accuracy_level_4_rounds_the_rows),
        cmocka_unit_test(dequantized_weights_stay_packed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
