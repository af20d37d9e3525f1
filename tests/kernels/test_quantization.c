#include <stdlib.h>

#include "spec/base/integers.h"
#include "tests/support/testing.h"

static void quantizing_rounds_to_even_and_saturates(void **state)
{
    const char *x = "f32[7]{1, 3, 5, -1, -3, 1000, -1000}";
    assert_computes("input x: f32[7]; y = QuantizeLinear(x, 2.0, u8[]{10}); output y", x,
                    "u8[7]{10, 12, 12, 10, 8, 255, 0}");
    assert_computes("input x: f32[7]; y = QuantizeLinear(x, 2.0, i8[]{-10}); output y", x,
                    "i8[7]{-10, -8, -8, -10, -12, 127, -128}");
    assert_computes("input x: f32[7]; y = QuantizeLinear(x, 2.0, i4[]{1}); output y", x,
                    "i4[7]{1, 3, 3, 1, -1, 7, -8}");
}

static void scales_follow_an_axis_or_blocks(void **state)
{
    assert_computes("input x: i8[2,2]; y = DequantizeLinear<axis=0>(x, f32[2]{1, 10}, i8[2]{1, -1}); output y",
                    "i8[2,2]{1, 2, 3, 4}", "f32[2,2]{0, 1, 40, 50}");
    assert_computes("input x: u8[1,3]; y = DequantizeLinear<axis=1, block_size=2>(x, f32[1,2]{1, 10}); output y",
                    "u8[1,3]{1, 2, 3}", "f32[1,3]{1, 2, 30}");
    assert_refuses("input x: u8[2,3]; y = DequantizeLinear(x, f32[2]{1}); output y", "u8[2,3]{1}", CLIKA_INVALID_MODEL,
                   "2 scales");
}

static void a_dynamic_range_includes_zero(void **state)
{
    const char *model = "input x: f32[3]; y, scale, zero = DynamicQuantizeLinear(x); output y, scale, zero";
    assert_computes(model, "f32[3]{-110, 0, 400}", "u8[3]{0, 55, 255}; f32[]{2}; u8[]{55}");
    assert_computes(model, "f32[3]{510, 2, 4}", "u8[3]{255, 1, 2}; f32[]{2}; u8[]{0}");
    assert_computes(model, "f32[3]{0}", "u8[3]{0}; f32[]{1}; u8[]{0}");
}

static int64_t element(const clika_tensor *source, int64_t index)
{
    return element_as_integer(source->dtype, source->data, index);
}

static void check_matmul_integer(const char *x_type, const char *w_type, int rows, int depth, int columns)
{
    const char *x_text = text("%s[%d,%d]{random}", x_type, rows, depth);
    const char *w_text = text("%s[%d,%d]{random seed 1}", w_type, depth, columns);
    const char *zeros_text = text("%s[%d]{random seed 2}", w_type, columns);
    const clika_tensor *x = tensor_from_text(x_text);
    const clika_tensor *w = tensor_from_text(w_text);
    const clika_tensor *zeros = tensor_from_text(zeros_text);
    clika_tensor expected = *tensor_from_text(text("i32[%d,%d]{0}", rows, columns));
    int32_t *sums = calloc(1, expected.bytes);
    for (int at = 0; at < rows * columns; at++) {
        for (int k = 0; k < depth; k++)
            sums[at] += (element(x, at / columns * depth + k) - 7) *
                        (element(w, k * columns + at % columns) - element(zeros, at % columns));
    }
    expected.data = sums;
    assert_computes_tensors(text("input x: %s[%d,%d]; const w = %s; y = MatMulInteger(x, w, %s[]{7}, %s); output y",
                                 x_type, rows, depth, w_text, x_type, zeros_text),
                            x_text, &expected, 0);
    free(sums);
}

static void integer_sums_are_exact(void **state)
{
    static const int sizes[][3] = {{1, 1, 1}, {2, 7, 17}, {5, 64, 48}, {9, 300, 64}, {101, 33, 150}};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        check_matmul_integer("u8", "i8", sizes[i][0], sizes[i][1], sizes[i][2]);
        check_matmul_integer("i8", "u8", sizes[i][0], sizes[i][1], sizes[i][2]);
    }
}

static void pairs_of_large_bytes_do_not_saturate(void **state)
{
    assert_computes("input x: u8[1,1000]; const w = i8[1000,2]{-128}; y = MatMulInteger(x, w); output y",
                    "u8[1,1000]{255}", "i32[1,2]{-32640000}");
}

static void convolutions_pad_with_the_zero_point(void **state)
{
    assert_computes("input x: u8[1,1,2,2]; y = ConvInteger<pads=[1,1,0,0]>(x, u8[1,1,2,2]{2}, u8[]{10}, u8[]{1})\n"
                    "output y",
                    "u8[1,1,2,2]{11, 12, 13, 14}", "i32[1,1,2,2]{1, 3, 4, 10}");
    static const char *const forms[] = {"pads=[1,1,1,1]", "strides=[2,2], pads=[0,1,2,0]", "dilations=[2,1]",
                                        "auto_pad=\"SAME_LOWER\", strides=[1,2]"};
    for (size_t i = 0; i < COUNT_OF(forms); i++) {
        for (int channels = 3; channels < 100; channels += 65)
            assert_matches_unoptimized(text("input x: u8[2,%d,9,8]; const w = u8[20,%d,3,3]{random}\n"
                                            "y = ConvInteger<%s>(x, w, u8[]{99}, u8[20]{random}); output y",
                                            channels, channels, forms[i]),
                                       NULL, text("u8[2,%d,9,8]{random}", channels), 0);
    }
}

static void tiles_of_3x3_windows_give_the_plain_sums(void **state)
{
    static const int sizes[][4] = {
        {32, 64, 12, 12}, {37, 21, 13, 18}, {100, 90, 15, 9}, {232, 33, 14, 14}, {36, 7, 30, 41}};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        const char *x = text("u8[%zu,%d,%d,%d]", 1 + i % 2, sizes[i][0], sizes[i][2], sizes[i][3]);
        assert_matches_unoptimized(
            text("input x: %s; y = ConvInteger<pads=[1,%zu,1,2]>(x, i8[%d,%d,3,3]{random}, u8[]{%zu})\n"
                 "output y",
                 x, i % 3, sizes[i][1], sizes[i][0], 60 * i),
            NULL, text("%s{random}", x), 0);
    }
}

static void tiles_hold_the_largest_sums(void **state)
{
    static const int depths[] = {224, 228, 452};
    for (size_t i = 0; i < COUNT_OF(depths); i++) {
        const char *x = text("u8[1,%d,10,10]", depths[i]);
        const char *model =
            text("input x: %s; y = ConvInteger(x, i8[2,%d,3,3]{-128}, u8[]{1}); output y", x, depths[i]);
        assert_computes(model, text("%s{0}", x), text("i32[1,2,8,8]{%d}", 9 * 128 * depths[i]));
        assert_computes(model, text("%s{255}", x), text("i32[1,2,8,8]{%d}", -254 * 9 * 128 * depths[i]));
    }
}

static void low_bit_weights_decode_as_specified(void **state)
{
    /* 0x9a holds 10 and then 9; 0x76 holds the zero points 6 and 7. */
    const char *model =
        "input x: f32[1,64]; const w = u8[1,2,16]{154}\n"
        "y = com.microsoft.MatMulNBits<K=64, N=1, bits=4, block_size=32>(x, w, f32[2]{1, 10}%s); output y";
    assert_computes(text(model, ""), "f32[1,64]{1}", "f32[1,1]{528}");
    assert_computes(text(model, ", u8[1]{118}"), "f32[1,64]{1}", "f32[1,1]{912}");
    assert_computes(
        "input i: i64[1]; const table = u8[2,8]{0, 0, 0, 0, 0, 0, 0, 0, 154, 8, 8, 8, 8, 8, 8, 8}\n"
        "y = Slice(com.microsoft.GatherBlockQuantized<block_size=16>(table, i, f32[2,1]{1, 2}), [0], [4], [1])\n"
        "output y",
        "i64[1]{1}", "f32[1,4]{4, 2, 0, -16}");
}

static void nibble_kernels_match_decoded_weights(void **state)
{
    const char *model =
        "input x: f32[rows,832]; const w = u8[83,13,32]{random}; const s = f32[83,13]{random}\n"
        "y = Relu(com.microsoft.MatMulNBits<K=832, N=83, block_size=64>(x, w, s, %s, _, f32[83]{random}))\n"
        "output y";
    for (int rows = 1; rows < 9; rows += 2) {
        assert_matches_unoptimized(text(model, "_"), NULL, text("f32[%d,832]{random}", rows), 1e-5);
        assert_matches_unoptimized(text(model, "u8[83,7]{random}"), NULL, text("f32[%d,832]{random}", rows), 1e-5);
    }
    assert_operators(text(model, "_"), NULL, "clika.Dense");
}

static void a_quantized_lstm_equals_one_of_its_decoded_weights(void **state)
{
    const char *x = "f32[3,1,2]{random}";
    const clika_tensor *expected =
        run_model("input x: f32[3,1,2]; const w = f32[1,4,2]{0, 2, 0.5, 2.5, 1, 3, 1.5, -0.5}\n"
                  "y = LSTM<hidden_size=1>(x, w, f32[1,4,1]{1, 1, -0.75, 0}); output y",
                  NULL, NULL, x);
    assert_computes_tensors(
        "input x: f32[3,1,2]; const w = u8[1,2,4]{1, 2, 3, 4, 5, 6, 7, 0}\n"
        "y = com.microsoft.DynamicQuantizeLSTM<hidden_size=1>(x, w, u8[1,1,4]{1, 3, 0, 3}, _, _, _, _, _,"
        " f32[1]{0.5}, u8[1]{1}, f32[1,4]{1, 0.5, 0.375, 2}, u8[1,4]{0, 1, 2, 3}); output y",
        x, expected, 1e-6);
}

static void microsoft_forms_decode_compute_and_encode(void **state)
{
    assert_computes("input a: u8[1], b: u8[2]\n"
                    "y = com.microsoft.QLinearConcat<axis=0>(1.0, u8[]{5}, a, 2.0, u8[]{0}, b, 0.5, u8[]{4}); output y",
                    "u8[1]{3}; u8[2]{0, 8}", "u8[3]{11, 3, 7}");
    assert_computes("input x: f32[1,2]\n"
                    "y = com.microsoft.DynamicQuantizeMatMul(x, i8[2,1]{2, 4}, 0.5, i8[]{1}, f32[1]{7}); output y",
                    "f32[1,2]{255, 10}", "f32[1,1]{149.5}");
}

/* The value is ONNX Runtime's: 40 over all four taps, where AveragePool would divide by one. */
static void a_quantized_average_counts_what_ceil_mode_adds(void **state)
{
    assert_computes("input x: u8[1,1,3,3]; y = com.microsoft.QLinearAveragePool<kernel_shape=[2, 2], strides=[2, 2], "
                    "ceil_mode=1, count_include_pad=1>(x, 1.0, u8[]{0}, 1.0, u8[]{0}); output y",
                    "u8[1,1,3,3]{40}", "u8[1,1,2,2]{40, 20, 20, 10}");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_quantized_average_counts_what_ceil_mode_adds),
        cmocka_unit_test(quantizing_rounds_to_even_and_saturates),
        cmocka_unit_test(scales_follow_an_axis_or_blocks),
        cmocka_unit_test(a_dynamic_range_includes_zero),
        cmocka_unit_test(integer_sums_are_exact),
        cmocka_unit_test(pairs_of_large_bytes_do_not_saturate),
        cmocka_unit_test(convolutions_pad_with_the_zero_point),
        cmocka_unit_test(tiles_of_3x3_windows_give_the_plain_sums),
        cmocka_unit_test(tiles_hold_the_largest_sums),
        cmocka_unit_test(low_bit_weights_decode_as_specified),
        cmocka_unit_test(nibble_kernels_match_decoded_weights),
        cmocka_unit_test(a_quantized_lstm_equals_one_of_its_decoded_weights),
        cmocka_unit_test(microsoft_forms_decode_compute_and_encode),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
