/* Conv and ConvTranspose against their definition. Each case runs on OpenBLAS as written, and on the tuned kernels. */
#include <stdlib.h>

#include "spec/base/integers.h"
#include "tests/support/scanner.h"
#include "tests/support/windows.h"

typedef struct convolution {
    int batch, groups, inputs, outputs; /* the channels are those of one group */
    plain_window sliding;
} convolution;

/* Adds what one input channel gives to one output channel. */
static void add_channel(const plain_window *sliding, const int64_t *under, const float *x, const float *w, float *y)
{
    int64_t taps = shape_product(sliding->kernel, 0, sliding->rank);
    int64_t positions = shape_product(sliding->transposed ? sliding->input : sliding->output, 0, sliding->rank);
    for (int64_t position = 0; position < positions; position++) {
        for (int64_t tap = 0; tap < taps; tap++, under++) {
            if (*under >= 0 && sliding->transposed)
                y[*under] += x[position] * w[tap];
            else if (*under >= 0)
                y[position] += x[*under] * w[tap];
        }
    }
}

static void convolve(const convolution *conv, const float *x, const float *w, const float *bias, float *y)
{
    const plain_window *sliding = &conv->sliding;
    int64_t taps = shape_product(sliding->kernel, 0, sliding->rank);
    int64_t x_plane = shape_product(sliding->input, 0, sliding->rank);
    int64_t y_plane = shape_product(sliding->output, 0, sliding->rank);
    int64_t pairs = (sliding->transposed ? x_plane : y_plane) * taps;
    int64_t *under = ARENA_ARRAY(test_memory(), int64_t, (size_t)pairs);
    for (int64_t i = 0; i < pairs; i++)
        under[i] = index_under(sliding, i / taps, i % taps, sliding->transposed ? sliding->output : sliding->input);

    for (int block = 0; block < conv->batch * conv->groups; block++) {
        int group = block % conv->groups;
        for (int output = 0; output < conv->outputs; output++, y += y_plane) {
            for (int64_t i = 0; i < y_plane; i++)
                y[i] = bias[group * conv->outputs + output];
            for (int input = 0; input < conv->inputs; input++) {
                int within = sliding->transposed ? input * conv->outputs + output : output * conv->inputs + input;
                const float *filter = w + (group * conv->inputs * conv->outputs + within) * taps;
                add_channel(sliding, under, x + (block * conv->inputs + input) * x_plane, filter, y);
            }
        }
    }
}

static void check_convolution(convolution conv, double tolerance)
{
    const plain_window *sliding = &conv.sliding;
    settle_window(&conv.sliding);
    int inputs = conv.groups * conv.inputs;
    int outputs = conv.groups * conv.outputs;
    const char *shape = text("f32[%d, %d, %s]", conv.batch, inputs, list_text(sliding->rank, sliding->input));
    const char *x = text("%s{random}", shape);
    const char *w = text("f32[%d, %d, %s]{random seed 1}", sliding->transposed ? inputs : outputs,
                         sliding->transposed ? conv.outputs : conv.inputs, list_text(sliding->rank, sliding->kernel));
    const char *bias = text("f32[%d]{random seed 2}", outputs);
    const clika_tensor *y =
        tensor_from_text(text("f32[%d, %d, %s]{0}", conv.batch, outputs, list_text(sliding->rank, sliding->output)));
    convolve(&conv, tensor_from_text(x)->data, tensor_from_text(w)->data, tensor_from_text(bias)->data,
             (float *)y->data);

    const char *model =
        text("input x: %s; y = %s<group=%d, %s>(x, %s, %s); output y", shape,
             sliding->transposed ? "ConvTranspose" : "Conv", conv.groups, window_attributes(sliding), w, bias);
    assert_computes_tensors(model, x, y, tolerance);
}

static void check_random_cases(bool transposed, int count)
{
    static const int channels[] = {1, 2, 3, 8, 17, 33};
    unsigned seed = 1;
    for (int i = 0; i < count; i++) {
        convolution conv = {1 + i % 2, i % 5 < 3 ? 1 : 2 + i % 2};
        conv.sliding = random_window(i % 8 == 0 ? 3 : 1 + (i % 3 > 0), transposed, &seed);
        conv.inputs = channels[(size_t)rand_r(&seed) % COUNT_OF(channels)];
        conv.outputs = channels[(size_t)rand_r(&seed) % COUNT_OF(channels)];
        check_convolution(conv, 1e-5);
    }
}

static void a_small_case_by_hand(void **state)
{
    assert_computes("input x: f32[1,1,n]; y = Conv<pads=[1, 0], strides=[2]>(x, f32[1,1,2]{1, 10}); output y",
                    "f32[1,1,5]{1, 2, 3, 4, 5}", "f32[1,1,3]{10, 32, 54}");
    assert_computes("input x: f32[1,1,n]; y = ConvTranspose<strides=[2]>(x, f32[1,1,3]{1, 10, 100}); output y",
                    "f32[1,1,2]{1, 2}", "f32[1,1,5]{1, 10, 102, 20, 200}");
}

static void random_windows_over_one_two_and_three_axes(void **state)
{
    check_random_cases(false, 48);
}

static void random_transposed_windows(void **state)
{
    check_random_cases(true, 32);
}

static void depthwise_with_whole_and_partial_vectors(void **state)
{
    static const int channels[] = {3, 16, 37, 72};
    unsigned seed = 2;
    for (size_t i = 0; i < COUNT_OF(channels); i++) {
        check_convolution((convolution){2, channels[i], 1, 1, random_window(1, false, &seed)}, 1e-5);
        check_convolution((convolution){1, channels[i], 1, 1, random_window(2, false, &seed)}, 1e-5);
        for (int64_t side = 3; side <= 5; side += 2) {
            int64_t stride = 1 + (int64_t)i % 2;
            plain_window common = {2, {6, 19}, {side, side}, {stride, stride}, .auto_pad = "SAME_UPPER"};
            check_convolution((convolution){1, channels[i], 1, 1, common}, 1e-5);
        }
    }
    check_convolution((convolution){1, 8, 1, 2, {2, {5, 5}, {3, 3}}}, 1e-5);
}

static void narrow_groups_of_every_width(void **state)
{
    static const int widths[][2] = {{1, 2}, {2, 1},   {3, 3},   {4, 4},  {8, 8},
                                    {7, 4}, {16, 16}, {20, 11}, {3, 32}, {12, 21}};
    for (size_t i = 0; i < COUNT_OF(widths); i++) {
        int64_t stride = 1 + (int64_t)i % 2;
        plain_window common = {2, {3, 23 * stride}, {3, 3}, {stride, stride}, .auto_pad = "SAME_UPPER"};
        check_convolution((convolution){1, 5, widths[i][0], widths[i][1], common}, 1e-5);
    }
    check_convolution((convolution){1, 9, 2, 2, {1, {40}, {4}, .dilations = {2}, .before = {3}}}, 1e-5);
}

static void few_outputs_from_many_inputs(void **state)
{
    check_convolution((convolution){1, 1, 32, 1, {1, {600}, {7}, .before = {3}, .after = {3}}}, 1e-5);
    check_convolution((convolution){2, 1, 37, 3, {2, {3, 24}, {3, 3}, .auto_pad = "SAME_UPPER"}}, 1e-5);
    check_convolution((convolution){1, 1, 24, 1, {2, {2, 25}, {1, 1}}}, 1e-5);
}

static void few_inputs_to_many_outputs(void **state)
{
    unsigned seed = 3;
    for (int inputs = 1; inputs < 16; inputs += 2)
        check_convolution((convolution){2, 1, inputs, 40 + inputs, random_window(1 + inputs % 3 / 2, false, &seed)},
                          1e-5);
    check_convolution((convolution){2, 1, 3, 64, {2, {23, 37}, {7, 7}, {2, 2}, .before = {3, 3}, .after = {3, 3}}},
                      1e-5);
    check_convolution((convolution){1, 1, 3, 96, {2, {16, 20}, {4, 4}, {4, 4}}}, 1e-5);
}

static void volumes_with_every_kind_of_step_in_depth(void **state)
{
    unsigned seed = 4;
    for (int i = 0; i < 12; i++)
        check_convolution((convolution){1 + i % 2, 1, 1 + i, 2 + 3 * i, random_window(3, false, &seed)}, 1e-4);
}

static void transposed_windows_that_lie_edge_to_edge(void **state)
{
    check_convolution((convolution){2, 1, 24, 24, {2, {3, 7}, {2, 2}, {2, 2}, .transposed = true}}, 1e-5);
    check_convolution((convolution){1, 1, 5, 7, {2, {2, 201}, {3, 2}, {3, 2}, .transposed = true}}, 1e-5);
    check_convolution((convolution){2, 1, 17, 3, {1, {9}, {4}, {4}, .transposed = true}}, 1e-5);
}

static void long_rows_of_a_transposed_convolution(void **state)
{
    check_convolution((convolution){1, 1, 2, 33, {1, {260}, {8}, {4}, .before = {2}, .after = {2}, .transposed = true}},
                      1e-5);
    check_convolution((convolution){1, 1, 3, 1, {2, {3, 21}, {2, 2}, {2, 2}, .transposed = true}}, 1e-5);
    check_convolution(
        (convolution){1, 1, 3, 5, {2, {2, 13}, {3, 2}, {2, 3}, .output_padding = {1, 2}, .transposed = true}}, 1e-5);
}

static void pointwise_is_a_product_unless_it_strides_or_pads(void **state)
{
    check_convolution((convolution){2, 1, 24, 70, {2, {5, 7}, {1, 1}}}, 1e-5);
    check_convolution((convolution){1, 1, 24, 70, {2, {5, 7}, {1, 1}, {2, 2}}}, 1e-5);
    check_convolution((convolution){1, 1, 24, 5, {2, {5, 7}, {1, 1}, .before = {1, 0}, .after = {0, 2}}}, 1e-5);
}

/* Winograd's transforms cost up to a digit. */
static void sizes_that_take_winograd_with_partial_tiles(void **state)
{
    check_convolution((convolution){1, 1, 16, 16, {2, {16, 16}, {3, 3}, .before = {1, 1}, .after = {1, 1}}}, 1e-4);
    check_convolution((convolution){2, 1, 19, 35, {2, {13, 18}, {3, 3}, .before = {0, 2}, .after = {1, 0}}}, 1e-4);
    check_convolution((convolution){1, 1, 32, 17, {2, {7, 7}, {3, 3}, .auto_pad = "SAME_LOWER"}}, 1e-4);
    check_convolution((convolution){1, 1, 17, 16, {2, {30, 23}, {3, 3}, .auto_pad = "SAME_UPPER"}}, 1e-4);
    check_convolution((convolution){1, 3, 17, 20, {2, {14, 14}, {3, 3}, .auto_pad = "SAME_UPPER"}}, 1e-4);
    check_convolution((convolution){1, 1, 16, 16, {2, {3, 61}, {3, 3}}}, 1e-4);
}

static void winograd_along_one_axis_takes_any_length_and_dilation(void **state)
{
    for (int64_t taps = 3; taps <= 11; taps += 1 + (taps > 4)) {
        plain_window line = {1, {49 + 4 * taps}, {taps}, .dilations = {1 + taps % 4}, .before = {taps}, .after = {1}};
        check_convolution((convolution){1, 1, 33, 35, line}, 2e-5);
    }
    check_convolution((convolution){2, 1, 32, 24, {2, {31, 1}, {5, 1}}}, 2e-5);
    check_convolution((convolution){1, 1, 16, 17, {2, {9, 14}, {5, 5}, {2, 1}, .before = {2, 2}, .after = {1, 2}}},
                      2e-5);
    check_convolution((convolution){1, 1, 16, 16, {2, {17, 19}, {3, 3}, .dilations = {2, 3}, .before = {2, 3}}}, 2e-5);
}

static void a_window_may_be_larger_than_its_input_or_see_only_padding(void **state)
{
    check_convolution((convolution){1, 1, 3, 20, {2, {2, 1}, {7, 7}, .before = {3, 3}, .after = {3, 3}}}, 1e-5);
    check_convolution((convolution){1, 1, 20, 4, {2, {2, 2}, {2, 2}, .before = {3, 0}, .after = {0, 4}}}, 1e-5);
    check_convolution((convolution){1, 20, 1, 1, {2, {1, 2}, {3, 3}, .before = {4, 1}, .after = {1, 4}}}, 1e-5);
}

static void output_shape_decides_the_padding(void **state)
{
    const char *model = "input x: f32[1,1,2]; y = ConvTranspose<strides=[2], %s>(x, f32[1,1,3]{1, 10, 100}); output y";
    assert_computes(text(model, "output_shape=[4]"), "f32[1,1,2]{1, 2}", "f32[1,1,4]{10, 102, 20, 200}");
    assert_computes(text(model, "output_shape=[4], auto_pad=\"SAME_UPPER\""), "f32[1,1,2]{1, 2}",
                    "f32[1,1,4]{1, 10, 102, 20}");
    assert_computes(text(model, "output_shape=[6]"), "f32[1,1,2]{1, 2}", "f32[1,1,6]{1, 10, 102, 20, 200, 0}");
}

static void weights_may_be_inputs_and_of_other_float_types(void **state)
{
    static const char *const types[] = {"f32", "f64", "f16"};
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        const char *type = types[i];
        assert_computes(text("input x: %s, w: %s; y = Conv(x, w); z = ConvTranspose(x, w); output y, z", type, type),
                        text("%s[1,1,3]{1, 2, 3}; %s[1,1,2]{1, 10}", type, type),
                        text("%s[1,1,2]{21, 32}; %s[1,1,4]{1, 12, 23, 30}", type, type));
    }
}

static void no_pictures_give_none_and_no_channels_give_the_bias(void **state)
{
    assert_computes("input x: f32[n,16,h,w]; y = Conv(x, f32[16,16,3,3]{random}); output y", "f32[0,16,5,5]{}",
                    "f32[0,16,3,3]{}");
    assert_computes("input x: f32[1,0,3]; y = Conv(x, f32[2,0,2]{}, f32[2]{1, 2}); output y", "f32[1,0,3]{}",
                    "f32[1,2,2]{1, 1, 2, 2}");
}

static void shapes_that_do_not_fit_are_refused(void **state)
{
    const char *model = "input x: f32[1,c,n]; y = Conv<group=2>(x, f32[2,2,3]{1}); output y";
    assert_refuses(model, "f32[1,2,3]{1}", CLIKA_INVALID_INPUT, "has 2 channels, and the weights take 4");
    assert_refuses(model, "f32[1,4,2]{1}", CLIKA_INVALID_INPUT, "a window of 3 does not fit");
    assert_refuses("input x: f32[1,1,3]; y = Conv<strides=[0]>(x, f32[1,1,1]{1}); output y", "f32[1,1,3]{1}",
                   CLIKA_INVALID_MODEL, "strides");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_small_case_by_hand),
        cmocka_unit_test(random_windows_over_one_two_and_three_axes),
        cmocka_unit_test(random_transposed_windows),
        cmocka_unit_test(depthwise_with_whole_and_partial_vectors),
        cmocka_unit_test(narrow_groups_of_every_width),
        cmocka_unit_test(few_outputs_from_many_inputs),
        cmocka_unit_test(few_inputs_to_many_outputs),
        cmocka_unit_test(volumes_with_every_kind_of_step_in_depth),
        cmocka_unit_test(transposed_windows_that_lie_edge_to_edge),
        cmocka_unit_test(long_rows_of_a_transposed_convolution),
        cmocka_unit_test(pointwise_is_a_product_unless_it_strides_or_pads),
        cmocka_unit_test(sizes_that_take_winograd_with_partial_tiles),
        cmocka_unit_test(winograd_along_one_axis_takes_any_length_and_dilation),
        cmocka_unit_test(a_window_may_be_larger_than_its_input_or_see_only_padding),
        cmocka_unit_test(output_shape_decides_the_padding),
        cmocka_unit_test(weights_may_be_inputs_and_of_other_float_types),
        cmocka_unit_test(no_pictures_give_none_and_no_channels_give_the_bias),
        cmocka_unit_test(shapes_that_do_not_fit_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
