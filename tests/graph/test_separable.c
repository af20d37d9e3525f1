#include "spec/base/integers.h"
#include "tests/support/testing.h"

static const char *block(const char *window, const char *middle)
{
    return text("input image: f32[batch,8,height,width]\n"
                "x = MaxPool<kernel_shape=[1,2]>(Conv(image, f32[8,8,1,1]{random}))\n"
                "wide = Clip(Conv(x, f32[70,8,1,1]{random}, f32[70]{random}), 0.0, 6.0)\n"
                "filtered = Relu(Conv<group=70, %s>(wide, f32[70,1,3,3]{random}, f32[70]{random}))\n"
                "narrow = Conv(filtered, f32[8,70,1,1]{random}, f32[8]{random}); %s",
                window, middle);
}

static const char *const large = "batch=1:1:3, height=3:64:64, width=4:64:64";

static void three_convolutions_become_one_node(void **state)
{
    static const char *const windows[] = {"pads=[1,1,1,1]", "strides=[2,2], pads=[0,1,1,0]", "strides=[4,1]",
                                          "dilations=[1,2], pads=[4,1,0,3]"};
    for (size_t i = 0; i < COUNT_OF(windows); i++) {
        const char *model = block(windows[i], "output narrow");
        assert_operators(model, large, "Transpose*2, clika.Dense, clika.Pool, clika.Separable");
        assert_matches_unoptimized(model, large, "f32[3,8,13,10]{random}", 1e-5);
        assert_matches_unoptimized(model, large, "f32[1,8,3,4]{random}", 1e-5);
    }
}

static void the_projection_keeps_its_residual(void **state)
{
    const char *model = block("pads=[1,1,1,1]", "y = Add(narrow, x); output y");
    assert_operators(model, large, "Transpose*2, clika.Dense, clika.Pool, clika.Separable");
    assert_matches_unoptimized(model, large, "f32[2,8,30,9]{random}", 1e-5);
}

static void a_tensor_that_is_needed_stays(void **state)
{
    const char *model = block("pads=[1,1,1,1]", "output narrow, wide");
    assert_operators(model, "batch=1, height=64, width=64", "Transpose*3, clika.Dense*2, clika.Pool, clika.Separable");
    assert_matches_unoptimized(model, large, "f32[2,8,9,9]{random}", 1e-5);
}

static void rows_that_skip_or_fit_the_cache_stay_apart(void **state)
{
    const char *apart = "Transpose*2, clika.Conv, clika.Dense*3, clika.Pool";
    assert_operators(block("dilations=[2,1]", "output narrow"), "batch=1, height=64, width=64", apart);
    assert_operators(block("strides=[1,1]", "output narrow"), "batch=1, height=8, width=8", apart);
}

static void quantized_rows_are_decoded_on_the_way(void **state)
{
    const char *model = "input x: u8[2,20,9,11]; const w = i8[20,1,3,3]{random}\n"
                        "a = DequantizeLinear(MaxPool<kernel_shape=[1,2]>(x), 0.5, u8[]{100})\n"
                        "b = Conv<group=20, pads=[1,1,1,1], strides=[2,1]>(a, Mul(Cast<to=f32>(w), 0.25))\n"
                        "y = QuantizeLinear(b, 32.0, u8[]{128}); output y";
    assert_operators(model, NULL, "Transpose*2, clika.Pool, clika.Separable");
    assert_matches_unoptimized(model, NULL, "u8[2,20,9,11]{random}", 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(three_convolutions_become_one_node),
        cmocka_unit_test(the_projection_keeps_its_residual),
        cmocka_unit_test(a_tensor_that_is_needed_stays),
        cmocka_unit_test(rows_that_skip_or_fit_the_cache_stay_apart),
        cmocka_unit_test(quantized_rows_are_decoded_on_the_way),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
