#include <complex.h>
#include <math.h>

#include "spec/base/integers.h"
#include "tests/support/testing.h"

/* One bin of the transform of count complex numbers that lie stride apart. */
static void write_bin(const float *x, int stride, int count, double turns, double scale, float *bin)
{
    double complex sum = 0;
    for (int i = 0; i < count; i++, x += stride)
        sum += (x[0] + x[1] * I) * cexp(2 * M_PI * I * turns * i);
    bin[0] = (float)(creal(sum) * scale);
    bin[1] = (float)(cimag(sum) * scale);
}

/* Along axis 1 of [1, count, 3, 2], cut or padded to length. */
static void check_transform(int count, int length, bool inverse)
{
    const char *input = text("f32[1,%d,3,2]{random}", count);
    const float *x = tensor_from_text(input)->data;
    const clika_tensor *y = tensor_from_text(text("f32[1,%d,3,2]{0}", length));
    for (int bin = 0; bin < length; bin++) {
        for (int lane = 0; lane < 3; lane++)
            write_bin(x + 2 * lane, 6, (int)min_i64(count, length), (inverse ? 1.0 : -1.0) * bin / length,
                      inverse ? 1.0 / length : 1, (float *)y->data + 6 * bin + 2 * lane);
    }
    assert_computes_tensors(text("input x: f32[1,n,3,2]; y = DFT<inverse=%d>(x, %d, 1); output y", inverse, length),
                            input, y, 1e-5);
}

static void powers_of_two_composites_and_primes_follow_the_sum(void **state)
{
    static const int lengths[] = {1, 2, 3, 8, 12, 35, 64, 101, 134, 400};
    for (size_t i = 0; i < COUNT_OF(lengths); i++)
        check_transform(lengths[i], lengths[i], i % 3 == 2);
}

static void a_length_cuts_the_signal_or_pads_it(void **state)
{
    check_transform(10, 7, false);
    check_transform(5, 16, true);
}

static void a_real_signal_has_one_side_and_comes_back_from_it(void **state)
{
    assert_computes("input x: f32[1,4,1]; y = DFT<onesided=1>(x); output y", "f32[1,4,1]{1, 2, 3, 4}",
                    "f32[1,3,2]{10, 0, -2, 2, -2, 0}");
    for (int length = 6; length <= 7; length++) {
        const char *x = text("f64[2,%d,1]{random}", length);
        assert_computes_tensors(
            text("input x: f64[2,n,1]; y = DFT<inverse=1, onesided=1>(DFT<onesided=1>(x), %d); output y", length), x,
            tensor_from_text(x), 1e-12);
    }
}

static void the_default_axis_changed_in_opset_20(void **state)
{
    const char *model = "opset %d; input x: f32[1,2,1,1]; y = DFT(x); output y";
    assert_computes(text(model, 17), "f32[1,2,1,1]{1, 2}", "f32[1,2,1,2]{3, 0, -1, 0}");
    assert_computes(text(model, 20), "f32[1,2,1,1]{1, 2}", "f32[1,2,1,2]{1, 0, 2, 0}");
}

static void stft_transforms_each_whole_frame_under_its_window(void **state)
{
    const char *x = "f32[1,6,1]{1, 2, 3, 4, 5, 6}";
    assert_computes("input x: f32[1,n,1]; y = STFT(x, 3, f32[2]{1, 10}); output y", x,
                    "f32[1,2,2,2]{21, 0, -19, 0, 54, 0, -46, 0}");
    assert_computes("input x: f32[1,n,1]; y = STFT<onesided=0>(x, 2, _, 4); output y", x,
                    "f32[1,2,4,2]{10, 0, -2, 2, -2, 0, -2, -2, 18, 0, -2, 2, -2, 0, -2, -2}");
    assert_refuses("input x: f32[1,n,1]; y = STFT(x, 1, _, 7); output y", x, CLIKA_INVALID_INPUT, "longer than");
}

static void windows_are_periodic_unless_told_otherwise(void **state)
{
    assert_computes(
        "opset 17; input n: i64[]; a = HannWindow(n); b = BlackmanWindow(n); c = HammingWindow(n); output a, b, c",
        "i64[]{4}", "f32[4]{0, 0.5, 1, 0.5}; f32[4]{0, 0.34, 1, 0.34}; f32[4]{0.0869565, 0.5434783, 1, 0.5434783}");
    assert_computes("input n: i32[]; y = HannWindow<periodic=0, output_datatype=f64>(n); output y", "i32[]{5}",
                    "f64[5]{0, 0.5, 1, 0.5, 0}");
}

/* Steps of a quarter of the mel range fall on 0, 427, 1114 and 2219 Hz, which are bins 0, 0, 2 and 4. */
static void mel_weights_are_triangles_between_bins(void **state)
{
    assert_computes("input bands: i64[]; y = MelWeightMatrix(bands, 16, 8000, 0.0, 4000.0); output y", "i64[]{2}",
                    "f32[9,2]{1, 0, 0.5, 0.5, 0, 1, 0, 0.5, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0}");
}

static void transforms_that_make_no_sense_are_refused(void **state)
{
    const char *model = "input x: f32[1,2,k], length: i64[], axis: i64[]; y = DFT(x, length, axis); output y";
    assert_refuses(model, "f32[1,2,3]{1}; i64[]{2}; i64[]{1}", CLIKA_INVALID_INPUT, "needs 1 or 2");
    assert_refuses(model, "f32[1,2,1]{1}; i64[]{0}; i64[]{1}", CLIKA_INVALID_INPUT, "length is 0");
    assert_refuses(model, "f32[1,2,1]{1}; i64[]{2}; i64[]{-1}", CLIKA_INVALID_INPUT, "last axis");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(powers_of_two_composites_and_primes_follow_the_sum),
        cmocka_unit_test(a_length_cuts_the_signal_or_pads_it),
        cmocka_unit_test(a_real_signal_has_one_side_and_comes_back_from_it),
        cmocka_unit_test(the_default_axis_changed_in_opset_20),
        cmocka_unit_test(stft_transforms_each_whole_frame_under_its_window),
        cmocka_unit_test(windows_are_periodic_unless_told_otherwise),
        cmocka_unit_test(mel_weights_are_triangles_between_bins),
        cmocka_unit_test(transforms_that_make_no_sense_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
