/* com.microsoft's operators on weights of a few bits, in their rarer forms. */
#include "tests/support/testing.h"

/* The values are ONNX Runtime's. */
static void each_bitsandbytes_code_has_its_number(void **state)
{
    const char *model = "input x: f32[n, 1]; y = com.microsoft.MatMulBnb4<K=1, N=16, block_size=16, quant_type=%d>"
                        "(x, u8[8]{1, 35, 69, 103, 137, 171, 205, 239}, f32[1]{1}); output y";
    assert_computes(text(model, 0), "f32[1,1]{12}",
                    "f32[1,16]{0, 0.0625, 8, 12, 4, 6, 2, 3, 0, -0.0625, -8, -12, -4, -6, -2, -3}");
    assert_computes(text(model, 1), "f32[1,1]{1}",
                    "f32[1,16]{-1, -0.6961928, -0.5250731, -0.3949175, -0.2844414, -0.1847734, -0.09105, 0, 0.0795803,"
                    "0.1609302, 0.2461123, 0.3379152, 0.4407098, 0.562617, 0.7229568, 1}");
    assert_refuses(text(model, 2), "f32[1,1]{1}", CLIKA_UNSUPPORTED, "quant_type");
}

static void bitsandbytes_blocks_run_across_rows(void **state)
{
    /* Every code stands for 1, so the last five of the 21 weights are 2. */
    const char *model =
        "input x: f32[n]; y = com.microsoft.MatMulBnb4<K=7, N=3, block_size=16, quant_type=1, transB=%d>"
        "(x, u8[11]{255}, f32[2]{1, 2}); output y";
    assert_computes(text(model, 1), "f32[7]{1}", "f32[3]{7, 7, 12}");
    assert_computes(text(model, 0), "f32[3]{1}", "f32[7]{3, 3, 4, 4, 4, 4, 4}");
}

static void empty_weights_leave_only_the_bias(void **state)
{
    const char *model =
        "input x: f32[n, 16]; y = com.microsoft.MatMulNBits<K=16, N=2, block_size=16, weight_prepacked=%d>"
        "(x, u8[0,1,8]{}, f32[0]{}, _, _, f32[2]{1, 2}); output y";
    assert_computes(text(model, 0), "f32[2,16]{1}", "f32[2,2]{1, 2, 1, 2}");
    assert_refuses(text(model, 1), "f32[2,16]{1}", CLIKA_UNSUPPORTED, "weight_prepacked");
}

static void a_quantized_gather_gives_zeros_out_of_range(void **state)
{
    assert_computes("input at: i32[n]; y = com.microsoft.GatherBlockQuantized<block_size=16>"
                    "(u8[2,1]{169, 203}, at, f32[2,1]{1, 10}); output y",
                    "i32[4]{2, -1, -3, 0}", "f32[4,2]{0, 0, 30, 40, 0, 0, 1, 2}");
}

static void float_codes_may_share_one_scale(void **state)
{
    /* The codes stand for 1, 2, 4 and 8. */
    const char *model = "input at: i64[n]; y = com.microsoft.GatherBlockQuantized<block_size=0>"
                        "(f8e4m3fn[2,2]{56, 64, 72, 80}, at, %s); output y";
    assert_computes(text(model, "f32[1,1]{3}"), "i64[2]{1, 0}", "f32[2,2]{12, 24, 3, 6}");
    assert_computes(text(model, "f32[2,1]{3, 5}"), "i64[2]{1, 0}", "f32[2,2]{20, 40, 3, 6}");
}

static void a_quantized_gemm_needs_both_parts_of_its_output_coding(void **state)
{
    assert_refuses("input x: u8[1,1]; y = com.microsoft.QGemm(x, 1.0, u8[]{0}, x, 1.0, u8[]{0}, _, 2.0); output y",
                   "u8[1,1]{1}", CLIKA_UNSUPPORTED, "y_scale");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_bitsandbytes_code_has_its_number),
        cmocka_unit_test(bitsandbytes_blocks_run_across_rows),
        cmocka_unit_test(empty_weights_leave_only_the_bias),
        cmocka_unit_test(a_quantized_gather_gives_zeros_out_of_range),
        cmocka_unit_test(float_codes_may_share_one_scale),
        cmocka_unit_test(a_quantized_gemm_needs_both_parts_of_its_output_coding),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
