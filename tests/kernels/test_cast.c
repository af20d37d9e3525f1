#include <math.h>
#include <string.h>

#include "kernels/elements/convert.h"
#include "kernels/elements/minifloat.h"
#include "kernels/kernel_set.h"
#include "tests/support/testing.h"

static void assert_casts(const char *input, const char *expected)
{
    const char *source = text("input x: %.*s; y = Cast<to=%.*s>(x); output y", (int)strcspn(input, "{"), input,
                              (int)strcspn(expected, "["), expected);
    assert_computes(source, input, expected);
}

static void floats_out_of_range_stop_at_the_limits(void **state)
{
    const char *input = "f32[5]{nan, inf, -1e30, -2.9, 2.9}";
    assert_casts(input, "i32[5]{0, 2147483647, -2147483648, -2, 2}");
    assert_casts(input, "i64[5]{0, 9223372036854775807, -9223372036854775808, -2, 2}");
    assert_casts(input, "u64[5]{0, 18446744073709551615, 0, 0, 2}");
}

static void integers_wrap_and_keep_their_sign(void **state)
{
    assert_casts("i16[2]{200, -1}", "i8[2]{-56, -1}");
    assert_casts("i8[1]{-1}", "u32[1]{4294967295}");
    assert_casts("u64[1]{18446744073709551615}", "f32[1]{1.8446744e19}");
}

static void anything_but_zero_is_true(void **state)
{
    assert_casts("f32[4]{-0.0, 0.25, nan, 256}", "bool[4]{0, 1, 1, 1}");
    assert_casts("i64[2]{4294967296, 0}", "bool[2]{1, 0}");
}

static void f64_is_rounded_to_f16_only_once(void **state)
{
    /* In f32 the first would be the second, which is a tie. */
    const double numbers[] = {1 + 0x1p-11 + 0x1p-40, 1 + 0x1p-11, 1e300, -1e-300};
    const uint16_t expected[] = {0x3c01, 0x3c00, 0x7c00, 0x8000};
    uint16_t halves[4];
    convert_elements(kernel_set_at(0), CLIKA_F64, numbers, 0, &(cast_attrs){CLIKA_F16}, halves, 4);
    assert_memory_equal(halves, expected, sizeof expected);
}

static void every_minifloat_survives_widening_and_narrowing(void **state)
{
    for (clika_dtype dtype = CLIKA_F32; dtype <= CLIKA_F6E3M2; dtype++) {
        if (!dtype_in(dtype, TYPES_MINIFLOAT))
            continue;
        for (int code = 0; code < 1 << clika_dtype_bits(dtype); code++) {
            float number = minifloat_to_float(dtype, (uint8_t)code);
            uint8_t back = minifloat_from_double(&(cast_attrs){dtype, .overflows = true}, number);
            assert_true(isnan(number) ? isnan(minifloat_to_float(dtype, back)) : back == code);
        }
    }
}

static void assert_rounds(cast_attrs how, double number, float expected)
{
    float got = minifloat_to_float(how.to, minifloat_from_double(&how, number));
    assert_true(isnan(expected) ? isnan(got) : got == expected);
}

static void minifloats_round_to_even_and_saturate(void **state)
{
    assert_rounds((cast_attrs){CLIKA_F8E4M3FN}, 17, 16);
    assert_rounds((cast_attrs){CLIKA_F8E4M3FN}, 19, 20);
    assert_rounds((cast_attrs){CLIKA_F8E4M3FN}, -INFINITY, -448);
    assert_rounds((cast_attrs){CLIKA_F8E4M3FN, .overflows = true}, 464, 448);
    assert_rounds((cast_attrs){CLIKA_F8E4M3FN, .overflows = true}, 465, NAN);
    assert_rounds((cast_attrs){CLIKA_F8E4M3FNUZ}, -1e-9, 0);
    assert_rounds((cast_attrs){CLIKA_F8E5M2, .overflows = true}, -61440, -INFINITY);
    assert_rounds((cast_attrs){CLIKA_F8E5M2FNUZ}, 1e9, 57344);
    assert_rounds((cast_attrs){CLIKA_F4E2M1}, 5, 4);
    assert_rounds((cast_attrs){CLIKA_F4E2M1}, 100, 6);
}

static void powers_of_two_follow_the_round_mode(void **state)
{
    assert_rounds((cast_attrs){CLIKA_F8E8M0}, 4.1, 8);
    assert_rounds((cast_attrs){CLIKA_F8E8M0, .rounding = POWER_ROUND_DOWN}, 7.9, 4);
    assert_rounds((cast_attrs){CLIKA_F8E8M0, .rounding = POWER_ROUND_NEAREST}, 5.9, 4);
    assert_rounds((cast_attrs){CLIKA_F8E8M0, .rounding = POWER_ROUND_NEAREST}, 6, 8);
    assert_rounds((cast_attrs){CLIKA_F8E8M0, .overflows = true}, 0, NAN);
}

static void packed_elements_are_read_from_any_position(void **state)
{
    const uint8_t nibbles[] = {0x81, 0x7f};
    uint8_t pairs = 0xff;
    int32_t numbers[3];
    convert_elements(kernel_set_at(0), CLIKA_I4, nibbles, 1, &(cast_attrs){CLIKA_I32}, numbers, 3);
    assert_memory_equal(numbers, ((int32_t[]){-8, -1, 7}), sizeof numbers);
    convert_elements(kernel_set_at(0), CLIKA_I32, numbers, 0, &(cast_attrs){CLIKA_U2}, &pairs, 3);
    assert_int_equal(pairs, 0x3c);
}

static void threads_do_not_share_packed_bytes(void **state)
{
    const char *input = "i8[40001]{random -8 7}";
    assert_computes("input x: i8[n]; y = Cast<to=i8>(Cast<to=i4>(x)); output y", input, input);
}

static void strings_are_parsed(void **state)
{
    assert_casts("string[4]{\"1E2\", \"-inf\", \"NaN\", \" 0.5 \"}", "f32[4]{100, -inf, nan, 0.5}");
    assert_casts("string[2]{\"9007199254740993\", \"100.5\"}", "i64[2]{9007199254740993, 100}");
    assert_computes("input x: string[3]; y = Cast<to=i32>(Cast<to=i4>(x)); output y", "string[3]{\"1\", \"-2\", \"3\"}",
                    "i32[3]{1, -2, 3}");
}

static void text_that_is_no_number_is_refused(void **state)
{
    assert_refuses("input x: string[2]; y = Cast<to=f32>(x); output y", "string[2]{\"1\", \"1,5\"}",
                   CLIKA_INVALID_INPUT, "element 1 is not a number");
}

static void numbers_are_written_so_that_they_read_back(void **state)
{
    assert_casts("f32[4]{0.3, 16777216, -inf, nan}", "string[4]{\"0.3\", \"16777216\", \"-INF\", \"NaN\"}");
    assert_casts("i64[1]{-9007199254740993}", "string[1]{\"-9007199254740993\"}");
}

static void bit_cast_keeps_the_bits(void **state)
{
    assert_computes("input x: f32[1]; y = BitCast<to=u32>(x); output y", "f32[1]{1}", "u32[1]{1065353216}");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(floats_out_of_range_stop_at_the_limits),
        cmocka_unit_test(integers_wrap_and_keep_their_sign),
        cmocka_unit_test(anything_but_zero_is_true),
        cmocka_unit_test(f64_is_rounded_to_f16_only_once),
        cmocka_unit_test(every_minifloat_survives_widening_and_narrowing),
        cmocka_unit_test(minifloats_round_to_even_and_saturate),
        cmocka_unit_test(powers_of_two_follow_the_round_mode),
        cmocka_unit_test(packed_elements_are_read_from_any_position),
        cmocka_unit_test(threads_do_not_share_packed_bytes),
        cmocka_unit_test(strings_are_parsed),
        cmocka_unit_test(text_that_is_no_number_is_refused),
        cmocka_unit_test(numbers_are_written_so_that_they_read_back),
        cmocka_unit_test(bit_cast_keeps_the_bits),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
