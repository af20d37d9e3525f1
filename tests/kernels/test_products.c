#include "tests/support/testing.h"

static void matmul_broadcasts_batches_both_ways(void **state)
{
    assert_computes("input a: f32[n,1,1,2]; input b: f32[m,2,1]; y = MatMul(a, b); output y",
                    "f32[2,1,1,2]{1, 2, 3, 4}; f32[3,2,1]{1, 0, 0, 1, 10, 100}", "f32[2,3,1,1]{1, 2, 210, 3, 4, 430}");
}

static void matmul_drops_the_axis_that_it_gave_a_vector(void **state)
{
    const char *model = "input a: f32; input b: f32; y = MatMul(a, b); output y";
    assert_computes(model, "f32[2]{1, 2}; f32[2]{3, 4}", "f32[]{11}");
    assert_computes(model, "f32[2]{1, 10}; f32[2,2,2]{1, 2, 3, 4, 5, 6, 7, 8}", "f32[2,2]{31, 42, 75, 86}");
    assert_computes(model, "f32[2,2,2]{1, 2, 3, 4, 5, 6, 7, 8}; f32[2]{1, 10}", "f32[2,2]{21, 43, 65, 87}");
}

static void an_empty_sum_is_zero(void **state)
{
    assert_computes("input a: f32[n,k]; input b: f32[k,m]; y = MatMul(a, b); output y", "f32[1,0]{}; f32[0,2]{}",
                    "f32[1,2]{0, 0}");
    assert_computes("input a: f64[1,0]; y = Gemm<beta=2.0>(a, f64[0,2]{}, f64[2]{1, 2}); output y", "f64[1,0]{}",
                    "f64[1,2]{2, 4}");
    assert_computes("input a: f32[n,2]; y = MatMul(a, f32[2,3]{random}); output y", "f32[0,2]{}", "f32[0,3]{}");
}

static void integer_products_are_exact_and_wrap_around(void **state)
{
    assert_computes("input a: i64[1,2]; y = MatMul(a, i64[2,1]{1, 1}); output y", "i64[1,2]{9007199254740992, 1}",
                    "i64[1,1]{9007199254740993}");
    assert_computes("input a: i32[2]; y = MatMul(a, i32[2]{1, 1}); output y", "i32[2]{2147483647, 1}",
                    "i32[]{-2147483648}");
    assert_computes("input a: i32[1,1]; y = Gemm<alpha=0.5, beta=2.0>(a, i32[1,2]{3, -3}, i32[]{1}); output y",
                    "i32[1,1]{3}", "i32[1,2]{6, -2}");
}

static void halves_are_summed_in_f32(void **state)
{
    assert_computes("input a: f16[3]; y = MatMul(a, f16[3,2]{1, 1, 1, 1, 1, 1}); output y", "f16[3]{2048, 1, 1}",
                    "f16[2]{2050, 2050}");
}

static void gemm_broadcasts_its_addend_along_either_axis(void **state)
{
    static const char *const cases[][2] = {
        {"f32[]{1}", "f32[2,2]{4, 8, 6, 10}"},
        {"f32[2]{1, 2}", "f32[2,2]{4, 10, 6, 12}"},
        {"f32[2,1]{1, 2}", "f32[2,2]{4, 8, 8, 12}"},
        {"f32[2,2]{1, 2, 3, 4}", "f32[2,2]{4, 10, 10, 16}"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const char *model = text("input a: f32[2,2]; const w = f32[2,2]{1, 0, 0, 1}\n"
                                 "y = Gemm<alpha=2.0, beta=2.0, transA=1, transB=1>(a, w, %s); output y",
                                 cases[i][0]);
        assert_computes(model, "f32[2,2]{1, 2, 3, 4}", cases[i][1]);
    }
}

static void gemm_takes_the_form_of_opset_6(void **state)
{
    assert_computes(
        "opset 6; input a: f32[1,2]; y = Gemm<broadcast=1>(a, f32[2,2]{1, 2, 3, 4}, f32[2]{1, 1}); output y",
        "f32[1,2]{1, 1}", "f32[1,2]{5, 7}");
}

static void products_refuse_shapes_that_do_not_fit(void **state)
{
    const char *matmul = "input a: f32; input b: f32; y = MatMul(a, b); output y";
    assert_refuses(matmul, "f32[2,3]{random}; f32[2,3]{random}", CLIKA_INVALID_INPUT, "inner dimensions differ");
    assert_refuses(matmul, "f32[]{1}; f32[1]{1}", CLIKA_INVALID_INPUT, "scalar");
    assert_refuses(matmul, "f32[2,1,1]{random}; f32[3,1,1]{random}", CLIKA_INVALID_INPUT, "broadcast");
    assert_refuses("input a: f32[2,k]; y = MatMul(a, f32[4,8]{random}); output y", "f32[2,3]{random}",
                   CLIKA_INVALID_INPUT, "inner dimensions differ");
    assert_refuses("input a: f32[n,2]; input c: f32[m,2]; y = Gemm(a, f32[2,2]{random}, c); output y",
                   "f32[1,2]{random}; f32[3,2]{random}", CLIKA_INVALID_INPUT, "broadcast");
    assert_refuses("opset 28; input a: f32; y = Gemm(a, f32[2,2]{random}); output y", "f32[1,1,2]{random}",
                   CLIKA_INVALID_INPUT, "rank");
}

static void fused_matmul_transposes_and_scales_at_known_and_unknown_ranks(void **state)
{
    const char *body = "y = com.microsoft.FusedMatMul<alpha=2.0, transA=1, transB=1>(a, b); output y";
    const char *inputs = "f32[1,2,2]{1, 2, 3, 4}; f32[1,2]{1, 10}";
    assert_computes(text("input a: f32[1,2,2]; input b: f32[1,2]; %s", body), inputs, "f32[1,2,1]{62, 84}");
    assert_computes(text("input a: f32; input b: f32; %s", body), inputs, "f32[1,2,1]{62, 84}");
}

static void fused_matmul_moves_the_first_axis_behind_the_batch(void **state)
{
    assert_computes("input a: f32[3,2,1]; input b: f32[1,2,1]\n"
                    "y = com.microsoft.FusedMatMul<transBatchA=1, transBatchB=1>(a, b); output y",
                    "f32[3,2,1]{1, 2, 3, 4, 5, 6}; f32[1,2,1]{1, 10}", "f32[2,3,1]{1, 3, 5, 20, 40, 60}");
}

static void large_products_agree_with_openblas_on_any_thread_count(void **state)
{
    assert_matches_unoptimized("input a: f32[2,n,300]; input b: f32[2,300,m]; y = MatMul(a, b); output y", NULL,
                               "f32[2,193,300]{random}; f32[2,300,70]{random}", 1e-5);
    assert_matches_unoptimized("input a: f32[n,900]; y = MatMul(a, f32[900,200]{random}); output y", NULL,
                               "f32[50,900]{random}", 1e-5);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(matmul_broadcasts_batches_both_ways),
        cmocka_unit_test(matmul_drops_the_axis_that_it_gave_a_vector),
        cmocka_unit_test(an_empty_sum_is_zero),
        cmocka_unit_test(integer_products_are_exact_and_wrap_around),
        cmocka_unit_test(halves_are_summed_in_f32),
        cmocka_unit_test(gemm_broadcasts_its_addend_along_either_axis),
        cmocka_unit_test(gemm_takes_the_form_of_opset_6),
        cmocka_unit_test(products_refuse_shapes_that_do_not_fit),
        cmocka_unit_test(fused_matmul_transposes_and_scales_at_known_and_unknown_ranks),
        cmocka_unit_test(fused_matmul_moves_the_first_axis_behind_the_batch),
        cmocka_unit_test(large_products_agree_with_openblas_on_any_thread_count),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
