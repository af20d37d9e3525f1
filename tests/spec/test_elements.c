/* Element types, the 16-bit floats, and positions in a tensor. */
#include <string.h>

#include "spec/types/coordinates.h"
#include "spec/types/halves.h"
#include "tests/support/testing.h"

static void dtypes_have_the_numbers_and_widths_of_onnx(void **state)
{
    static const struct {
        const char *name;
        int number;
        size_t bits;
    } known[] = {
        {"f32", 1, 32},    {"u8", 2, 8},          {"i8", 3, 8},     {"u16", 4, 16},      {"i16", 5, 16},
        {"i32", 6, 32},    {"i64", 7, 64},        {"bool", 9, 8},   {"f16", 10, 16},     {"f64", 11, 64},
        {"u32", 12, 32},   {"u64", 13, 64},       {"bf16", 16, 16}, {"f8e4m3fn", 17, 8}, {"f8e4m3fnuz", 18, 8},
        {"f8e5m2", 19, 8}, {"f8e5m2fnuz", 20, 8}, {"u4", 21, 4},    {"i4", 22, 4},       {"f4e2m1", 23, 4},
        {"f8e8m0", 24, 8}, {"u2", 25, 2},         {"i2", 26, 2},    {"f6e2m3", 27, 6},   {"f6e3m2", 28, 6},
    };
    for (size_t i = 0; i < COUNT_OF(known); i++) {
        assert_string_equal(clika_dtype_name((clika_dtype)known[i].number), known[i].name);
        assert_int_equal(clika_dtype_bits((clika_dtype)known[i].number), known[i].bits);
        assert_int_equal(dtype_from_name(known[i].name, strlen(known[i].name)), known[i].number);
    }
    assert_int_equal(dtype_from_name("f8", 2), 0);
}

static void numbers_that_name_no_dtype_are_unknown(void **state)
{
    static const int numbers[] = {-1, 0, 14, 15, 29, 33, INT32_MAX};
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        assert_string_equal(clika_dtype_name((clika_dtype)numbers[i]), "unknown");
        assert_int_equal(clika_dtype_bits((clika_dtype)numbers[i]), 0);
    }
}

static void sizes_round_up_to_bytes_and_saturate(void **state)
{
    assert_int_equal(dtype_bytes(CLIKA_I4, 3), 2);
    assert_int_equal(dtype_bytes(CLIKA_U2, 4), 1);
    assert_int_equal(dtype_bytes(CLIKA_U2, 5), 2);
    assert_int_equal(dtype_bytes(CLIKA_F64, 0), 0);
    assert_int_equal(dtype_bytes(CLIKA_F64, INT64_MAX / 4), INT64_MAX);
    assert_true(shape_is_valid(CLIKA_U8, 2, (int64_t[]){0, MAX_TENSOR_BYTES}));
    assert_false(shape_is_valid(CLIKA_U8, 3, (int64_t[]){0, MAX_TENSOR_BYTES, 2}));
    assert_false(shape_is_valid(CLIKA_U8, 2, (int64_t[]){-1, -1}));
}

/* IEEE 754's definition, with the exponent of infinity taken as one more binade. */
static double magnitude_of(uint32_t code, int fraction_bits)
{
    int bias = (1 << (14 - fraction_bits)) - 1;
    int exponent = (int)(code >> fraction_bits);
    uint32_t fraction = code & ((1U << fraction_bits) - 1);
    if (exponent == 0)
        return ldexp(fraction, 1 - bias - fraction_bits);
    return ldexp(fraction + (1U << fraction_bits), exponent - bias - fraction_bits);
}

static void check_format(int fraction_bits, float (*widen)(uint16_t), uint16_t (*narrow)(float))
{
    uint16_t infinity = (uint16_t)(0x7fff >> fraction_bits << fraction_bits);
    for (uint16_t code = 0; code < infinity; code++) {
        float exact = (float)magnitude_of(code, fraction_bits);
        assert_true(widen(code) == exact && widen(code | 0x8000) == -exact);
        assert_int_equal(narrow(exact), code);
        assert_int_equal(narrow(-exact), code | 0x8000);

        float tie = (float)((exact + magnitude_of(code + 1U, fraction_bits)) / 2);
        assert_int_equal(narrow(nextafterf(tie, 0)), code);
        assert_int_equal(narrow(tie), code + code % 2);
        assert_int_equal(narrow(nextafterf(tie, INFINITY)), code + 1);
    }
    assert_true(widen(infinity) == INFINITY);
    assert_int_equal(narrow(-INFINITY), infinity | 0x8000);
    assert_true(isnan(widen(infinity + 1)));
    assert_true(isnan(widen(narrow(float_from_bits(0x7f800001)))));
}

static void every_f16_widens_exactly_and_ties_round_to_even(void **state)
{
    check_format(10, f16_to_float, f16_from_float);
}

static void every_bf16_widens_exactly_and_ties_round_to_even(void **state)
{
    check_format(7, bf16_to_float, bf16_from_float);
}

static void setting_an_axis_grows_a_position_with_zeros(void **state)
{
    clika_coordinates position = {1, {7, 9, 9, 9}};
    assert_true(clika_coordinates_set(&position, 3, 5));
    assert_true(clika_coordinates_set(&position, 1, 2));
    assert_false(clika_coordinates_set(&position, -1, 0));
    assert_false(clika_coordinates_set(&position, CLIKA_MAX_RANK, 0));
    assert_int_equal(position.size, 4);
    assert_memory_equal(position.at, ((int64_t[]){7, 2, 0, 5}), sizeof(int64_t[4]));
    assert_true(clika_coordinates_set(&position, CLIKA_MAX_RANK - 1, 0));
    assert_false(clika_coordinates_set(NULL, 0, 0));
}

static void offsets_are_row_major_and_minus_one_outside(void **state)
{
    const clika_tensor image = {CLIKA_F32, 4, {2, 3, 4, 5}};
    assert_int_equal(clika_tensor_offset(&image, &(clika_coordinates){4, {1, 2, 0, 3}}), 60 + 40 + 3);
    assert_int_equal(clika_tensor_offset(&image, &(clika_coordinates){4, {0, 0, 0, 5}}), -1);
    assert_int_equal(clika_tensor_offset(&image, &(clika_coordinates){4, {1, -1, 0, 0}}), -1);
    assert_int_equal(clika_tensor_offset(&image, &(clika_coordinates){3}), -1);
    assert_int_equal(clika_tensor_offset(&(clika_tensor){CLIKA_F32}, &(clika_coordinates){0}), 0);
    assert_int_equal(clika_tensor_offset(&(clika_tensor){CLIKA_F32, 1, {0}}, &(clika_coordinates){1}), -1);
    assert_int_equal(
        clika_tensor_offset(&(clika_tensor){CLIKA_F32, 2, {4, INT64_MAX}}, &(clika_coordinates){2, {3, 0}}), -1);
    assert_int_equal(clika_tensor_offset(NULL, NULL), -1);
}

static void stepping_indexing_and_strides_agree(void **state)
{
    const int64_t shape[] = {2, 3, 1, 4};
    int64_t strides[4];
    shape_strides(4, shape, strides);
    clika_coordinates position = {4};
    for (int64_t index = 0; index < 24; index++) {
        assert_memory_equal(coordinates_at(4, shape, index).at, position.at, sizeof shape);
        assert_int_equal(coordinates_offset(&position, strides), index);
        assert_int_equal(coordinates_broadcast_index(&position, 3, (int64_t[]){3, 1, 1}), index / 4 % 3);
        assert_int_equal(coordinates_next(&position, shape), index < 23);
    }
    assert_int_equal(coordinates_offset(&position, strides), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(dtypes_have_the_numbers_and_widths_of_onnx),
        cmocka_unit_test(numbers_that_name_no_dtype_are_unknown),
        cmocka_unit_test(sizes_round_up_to_bytes_and_saturate),
        cmocka_unit_test(every_f16_widens_exactly_and_ties_round_to_even),
        cmocka_unit_test(every_bf16_widens_exactly_and_ties_round_to_even),
        cmocka_unit_test(setting_an_axis_grows_a_position_with_zeros),
        cmocka_unit_test(offsets_are_row_major_and_minus_one_outside),
        cmocka_unit_test(stepping_indexing_and_strides_agree),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
