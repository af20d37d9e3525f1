#include <math.h>

#include "tests/support/windows.h"

typedef enum reduction { LARGEST, MEAN, MEAN_WITH_PADDING, ROOT_OF_CUBES, REDUCTION_COUNT } reduction;

/* Taps on the input or its padding. In ceil mode, the last window may reach beyond both. */
static double taps_within_padding(const plain_window *sliding, int64_t position)
{
    plain_window unpadded = *sliding;
    int64_t padded[MAX_SPATIAL_AXES];
    for (int32_t axis = 0; axis < sliding->rank; axis++) {
        padded[axis] = sliding->before[axis] + sliding->input[axis] + sliding->after[axis];
        unpadded.before[axis] = 0;
    }
    double count = 0;
    for (int64_t tap = 0; tap < shape_product(sliding->kernel, 0, sliding->rank); tap++)
        count += index_under(&unpadded, position, tap, padded) >= 0;
    return count;
}

static double pool_position(const plain_window *sliding, reduction kind, const float *plane, int64_t position)
{
    double largest = -INFINITY;
    double sum = 0;
    double count = 0;
    for (int64_t tap = 0; tap < shape_product(sliding->kernel, 0, sliding->rank); tap++) {
        int64_t index = index_under(sliding, position, tap, sliding->input);
        if (index < 0)
            continue;
        largest = fmax(largest, plane[index]);
        sum += kind == ROOT_OF_CUBES ? pow(fabsf(plane[index]), 3) : plane[index];
        count++;
    }
    if (kind == LARGEST || kind == ROOT_OF_CUBES)
        return kind == LARGEST ? largest : cbrt(sum);
    return sum / (kind == MEAN ? count : taps_within_padding(sliding, position));
}

static void check_pool(const plain_window *sliding, reduction kind, int channels)
{
    static const char *const openings[] = {"MaxPool<", "AveragePool<", "AveragePool<count_include_pad=1, ",
                                           "LpPool<p=3, "};
    const char *shape = text("f32[2, %d, %s]", channels, list_text(sliding->rank, sliding->input));
    const char *input = text("%s{random}", shape);
    const float *x = tensor_from_text(input)->data;
    const clika_tensor *y =
        tensor_from_text(text("f32[2, %d, %s]{0}", channels, list_text(sliding->rank, sliding->output)));
    float *result = (float *)y->data;
    for (int plane = 0; plane < 2 * channels; plane++, x += shape_product(sliding->input, 0, sliding->rank)) {
        for (int64_t position = 0; position < shape_product(sliding->output, 0, sliding->rank); position++)
            *result++ = (float)pool_position(sliding, kind, x, position);
    }
    const char *pool = text("%s%s>", openings[kind], window_attributes(sliding));
    assert_computes_tensors(text("input x: %s; y = %s(x); output y", shape, pool), input, y, 1e-5);
    /* After a convolution, which here changes nothing, the channels are last. */
    const char *ones = text("f32[%d, 1, 1%s]{1}", channels, sliding->rank == 2 ? ", 1" : "");
    if (sliding->rank <= 2)
        assert_computes_tensors(
            text("input x: %s; y = %s(Conv<group=%d>(x, %s)); output y", shape, pool, channels, ones), input, y, 1e-5);
}

static void random_windows_follow_the_definition(void **state)
{
    static const int channels[] = {1, 4, 16, 21, 70};
    unsigned seed = 1;
    for (int i = 0; i < 60; i++) {
        plain_window sliding = random_window(1 + i % 3, false, &seed);
        sliding.ceil_mode = !sliding.auto_pad && i / 4 % 2;
        settle_window(&sliding);
        check_pool(&sliding, (reduction)(i % REDUCTION_COUNT), channels[i % 5]);
    }
}

static void ceil_mode_drops_a_window_that_starts_in_the_padding(void **state)
{
    const char *model = "input x: f32[1,1,n]; y = MaxPool<kernel_shape=[2], strides=[2], ceil_mode=1, %s>(x); output y";
    assert_computes(text(model, "pads=[0, 0]"), "f32[1,1,3]{-1, -2, -3}", "f32[1,1,2]{-1, -3}");
    assert_computes(text(model, "pads=[1, 1]"), "f32[1,1,3]{-1, -2, -3}", "f32[1,1,2]{-1, -2}");
}

static void indices_count_through_the_batch_and_take_the_first_of_equals(void **state)
{
    const char *model =
        "input x: f32[1,2,2,2]; y, at = MaxPool<kernel_shape=[2, 2], storage_order=%d>(x); output y, at";
    const char *x = "f32[1,2,2,2]{1, 5, 2, 5, 0, 0, 7, 0}";
    assert_computes(text(model, 0), x, "f32[1,2,1,1]{5, 7}; i64[1,2,1,1]{1, 6}");
    assert_computes(text(model, 1), x, "f32[1,2,1,1]{5, 7}; i64[1,2,1,1]{2, 5}");
}

static void bytes_and_doubles_pool_too(void **state)
{
    assert_computes("input x: i8[1,1,2]; y = MaxPool<kernel_shape=[2], pads=[1, 1]>(x); output y",
                    "i8[1,1,2]{-128, -5}", "i8[1,1,3]{-128, -5, -5}");
    assert_computes("input x: f64[1,1,3]; y = AveragePool<kernel_shape=[2]>(x); output y", "f64[1,1,3]{1, 2, 4}",
                    "f64[1,1,2]{1.5, 3}");
}

static void global_pools_keep_their_axes(void **state)
{
    assert_computes("input x: f32[1,2,h,w]; a = GlobalAveragePool(x); b = GlobalMaxPool(x); c = GlobalLpPool(x)\n"
                    "output a, b, c",
                    "f32[1,2,2,1]{3, 4, -5, -12}", "f32[1,2,1,1]{3.5, -8.5}; f32[1,2,1,1]{4, -5}; f32[1,2,1,1]{5, 13}");
}

static void unpooling_puts_each_maximum_back(void **state)
{
    assert_computes("input x: f32[1,2,4]; y, at = MaxPool<kernel_shape=[2], strides=[2]>(x)\n"
                    "z = MaxUnpool<kernel_shape=[2], strides=[2]>(y, at); output z",
                    "f32[1,2,4]{1, 2, 4, 3, 6, 5, 7, 8}", "f32[1,2,4]{0, 2, 4, 0, 6, 0, 0, 8}");
    assert_refuses("input at: i64[1,1,1]; y = MaxUnpool<kernel_shape=[2]>(f32[1,1,1]{1}, at); output y",
                   "i64[1,1,1]{2}", CLIKA_INVALID_INPUT, "index 2 is outside");
}

static void an_empty_batch_runs_and_a_window_far_too_large_does_not(void **state)
{
    const char *model = "input x: f32[n,8,w]; y = AveragePool<kernel_shape=[3]>(x); output y";
    assert_computes(model, "f32[0,8,4]{}", "f32[0,8,2]{}");
    assert_computes(model, "f32[1,8,2]{1}", "f32[1,8,0]{}");
    assert_refuses(model, "f32[1,8,1]{1}", CLIKA_INVALID_INPUT, "a window of 3 does not fit");
}

/* The values are ONNX Runtime's. Four channels reach the tuned kernels. */
static void a_window_may_be_larger_than_its_input(void **state)
{
    const struct {
        int opset;
        const char *pool, *result;
    } cases[] = {
        {12, "MaxPool<kernel_shape=[3], strides=[3]>", "1]{2}"},
        {12, "MaxPool<kernel_shape=[3], strides=[2], auto_pad=\"VALID\">", "1]{2}"},
        {12, "MaxPool<kernel_shape=[4], strides=[2]>", "0]{}"},
        {12, "MaxPool<kernel_shape=[5], strides=[2]>", "0]{}"},
        {12, "MaxPool<kernel_shape=[5], strides=[2], ceil_mode=1>", "0]{}"},
        {12, "AveragePool<kernel_shape=[3], strides=[3]>", "1]{1.5}"},
        {12, "AveragePool<kernel_shape=[5], strides=[2], pads=[1, 1], count_include_pad=1>", "1]{0.6}"},
        {19, "AveragePool<kernel_shape=[5], strides=[2], pads=[1, 1], count_include_pad=1>", "1]{0.75}"},
        {18, "LpPool<kernel_shape=[3], strides=[3]>", "1]{2.236068}"},
    };
    const char *const widths[] = {"2", "w"};
    for (size_t i = 0; i < COUNT_OF(cases) * COUNT_OF(widths); i++) {
        const char *model = text("opset %d; input x: f32[1, 4, %s]; y = %s(x); output y", cases[i / 2].opset,
                                 widths[i % 2], cases[i / 2].pool);
        assert_computes(model, "f32[1,4,2]{1, 2, 1, 2, 1, 2, 1, 2}", text("f32[1,4,%s", cases[i / 2].result));
    }
    assert_computes("input x: u8[1, 4, h, 2]; y = MaxPool<kernel_shape=[3, 2], strides=[3, 2]>(x); output y",
                    "u8[1,4,1,2]{1, 2, 4, 3, 5, 6, 8, 7}", "u8[1,4,1,1]{2, 4, 6, 8}");
    assert_computes("input x: f32[1, 2, w]; y, at = MaxPool<kernel_shape=[3], strides=[3]>(x); output at",
                    "f32[1,2,2]{1, 2, 4, 3}", "i64[1,2,1]{1, 2}");
}

static void unpooling_counts_through_the_output_shape(void **state)
{
    assert_computes("input x: f32[1,1,3,3]; y, at = MaxPool<kernel_shape=[2, 2], strides=[2, 2]>(x)\n"
                    "z = MaxUnpool<kernel_shape=[2, 2], strides=[2, 2]>(y, at, Shape(x)); output z",
                    "f32[1,1,3,3]{1, 2, 3, 4, 5, 6, 7, 8, 9}", "f32[1,1,3,3]{0, 0, 0, 0, 5, 0, 0, 0, 0}");
}

static void the_first_lp_pools_take_a_float_power(void **state)
{
    assert_computes("opset 1; input x: f32[1,1,2]; y = LpPool<kernel_shape=[2], p=0.5>(x); z = GlobalLpPool<p=1.0>(x)\n"
                    "output y, z",
                    "f32[1,1,2]{4, 9}", "f32[1,1,1]{25}; f32[1,1,1]{13}");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_windows_follow_the_definition),
        cmocka_unit_test(ceil_mode_drops_a_window_that_starts_in_the_padding),
        cmocka_unit_test(indices_count_through_the_batch_and_take_the_first_of_equals),
        cmocka_unit_test(bytes_and_doubles_pool_too),
        cmocka_unit_test(global_pools_keep_their_axes),
        cmocka_unit_test(unpooling_puts_each_maximum_back),
        cmocka_unit_test(an_empty_batch_runs_and_a_window_far_too_large_does_not),
        cmocka_unit_test(a_window_may_be_larger_than_its_input),
        cmocka_unit_test(unpooling_counts_through_the_output_shape),
        cmocka_unit_test(the_first_lp_pools_take_a_float_power),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
