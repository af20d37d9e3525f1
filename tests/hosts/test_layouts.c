/* Pins what compiled hosts rely on, for 64-bit targets. A change here breaks them, and needs a new soname. */
#include "tests/support/testing.h"

#define ASSERT_FIELD(type, field, offset, size) \
    assert_true(offsetof(type, field) == (offset) && sizeof((type *)NULL)->field == (size))
#define ASSERT_COUNTS_FROM(first, ...) \
    assert_counts_from(first, (const int[]){__VA_ARGS__}, sizeof((const int[]){__VA_ARGS__}) / sizeof(int))

static void assert_counts_from(int first, const int *values, size_t count)
{
    for (size_t i = 0; i < count; i++)
        assert_int_equal(values[i], first + (int)i);
}

static void these_structs_never_change(void **state)
{
    assert_int_equal(sizeof(clika_error), 1064);
    ASSERT_FIELD(clika_error, status, 0, 4);
    ASSERT_FIELD(clika_error, input, 4, 4);
    ASSERT_FIELD(clika_error, axis, 8, 4);
    ASSERT_FIELD(clika_error, extent, 16, 8);
    ASSERT_FIELD(clika_error, min, 24, 8);
    ASSERT_FIELD(clika_error, max, 32, 8);
    ASSERT_FIELD(clika_error, message, 40, 1024);

    assert_int_equal(sizeof(clika_string), 16);
    ASSERT_FIELD(clika_string, data, 0, 8);
    ASSERT_FIELD(clika_string, size, 8, 8);

    assert_int_equal(sizeof(clika_tensor), 120);
    ASSERT_FIELD(clika_tensor, dtype, 0, 4);
    ASSERT_FIELD(clika_tensor, rank, 4, 4);
    ASSERT_FIELD(clika_tensor, shape, 8, 96);
    ASSERT_FIELD(clika_tensor, data, 104, 8);
    ASSERT_FIELD(clika_tensor, bytes, 112, 8);

    assert_int_equal(sizeof(clika_sequence), 24);
    ASSERT_FIELD(clika_sequence, present, 0, 1);
    ASSERT_FIELD(clika_sequence, count, 8, 8);
    ASSERT_FIELD(clika_sequence, items, 16, 8);

    assert_int_equal(sizeof(clika_coordinates), 104);
    ASSERT_FIELD(clika_coordinates, size, 0, 4);
    ASSERT_FIELD(clika_coordinates, at, 8, 96);

    assert_int_equal(sizeof(clika_dim_domain), 40);
    ASSERT_FIELD(clika_dim_domain, kind, 0, 4);
    ASSERT_FIELD(clika_dim_domain, min, 8, 8);
    ASSERT_FIELD(clika_dim_domain, opt, 16, 8);
    ASSERT_FIELD(clika_dim_domain, max, 24, 8);
    ASSERT_FIELD(clika_dim_domain, name, 32, 8);

    assert_int_equal(sizeof(clika_range), 24);
    ASSERT_FIELD(clika_range, min, 0, 8);
    ASSERT_FIELD(clika_range, opt, 8, 8);
    ASSERT_FIELD(clika_range, max, 16, 8);

    assert_int_equal(sizeof(clika_attribute), 40);
    ASSERT_FIELD(clika_attribute, name, 0, 8);
    ASSERT_FIELD(clika_attribute, kind, 8, 4);
    ASSERT_FIELD(clika_attribute, real, 12, 4);
    ASSERT_FIELD(clika_attribute, integer, 16, 8);
    ASSERT_FIELD(clika_attribute, data, 24, 8);
    ASSERT_FIELD(clika_attribute, count, 32, 8);
}

static void these_structs_only_gain_fields(void **state)
{
    ASSERT_FIELD(clika_port, name, 0, 8);
    ASSERT_FIELD(clika_port, dtype, 8, 4);
    ASSERT_FIELD(clika_port, rank, 12, 4);
    ASSERT_FIELD(clika_port, dims, 16, 8);
    ASSERT_FIELD(clika_port, kind, 24, 4);
    ASSERT_FIELD(clika_port, linked, 28, 1);
    ASSERT_FIELD(clika_port, has_default, 29, 1);
    ASSERT_FIELD(clika_port, keys, 32, 8);

    ASSERT_FIELD(clika_metadata, key, 0, 8);
    ASSERT_FIELD(clika_metadata, value, 8, 8);

    ASSERT_FIELD(clika_operator_use, name, 0, 8);
    ASSERT_FIELD(clika_operator_use, count, 8, 8);
    ASSERT_FIELD(clika_operator_use, supported, 16, 1);

    ASSERT_FIELD(clika_binding, dim, 0, 8);
    ASSERT_FIELD(clika_binding, range, 8, 24);

    ASSERT_FIELD(clika_entry, input, 0, 8);
    ASSERT_FIELD(clika_entry, rank, 8, 4);
    ASSERT_FIELD(clika_entry, axes, 16, 8);

    ASSERT_FIELD(clika_options, size, 0, 8);
    ASSERT_FIELD(clika_options, threads, 8, 4);
    ASSERT_FIELD(clika_options, precision, 12, 4);
    ASSERT_FIELD(clika_options, kernels, 16, 8);
    ASSERT_FIELD(clika_options, max_session_bytes, 24, 8);
    ASSERT_FIELD(clika_options, flags, 32, 8);
    ASSERT_FIELD(clika_options, operators, 48, 8);

    ASSERT_FIELD(clika_custom_operator, size, 0, 8);
    ASSERT_FIELD(clika_custom_operator, name, 8, 8);
    ASSERT_FIELD(clika_custom_operator, context, 16, 8);
    ASSERT_FIELD(clika_custom_operator, shape, 24, 8);
    ASSERT_FIELD(clika_custom_operator, run, 32, 8);
    ASSERT_FIELD(clika_custom_operator, flags, 40, 4);

    ASSERT_FIELD(clika_custom_call, context, 0, 8);
    ASSERT_FIELD(clika_custom_call, attributes, 8, 8);
    ASSERT_FIELD(clika_custom_call, attribute_count, 16, 8);
    ASSERT_FIELD(clika_custom_call, inputs, 24, 8);
    ASSERT_FIELD(clika_custom_call, input_count, 32, 8);
    ASSERT_FIELD(clika_custom_call, output_count, 40, 8);
    ASSERT_FIELD(clika_custom_call, outputs, 48, 8);

    ASSERT_FIELD(clika_memory, weight_bytes, 0, 8);
    ASSERT_FIELD(clika_memory, session_bytes, 8, 8);
    ASSERT_FIELD(clika_memory, bounded, 16, 1);
    ASSERT_FIELD(clika_memory, unbounded_reason, 24, 8);

    ASSERT_FIELD(clika_session_options, size, 0, 8);
    ASSERT_FIELD(clika_session_options, threads, 8, 4);
    ASSERT_FIELD(clika_session_options, flags, 12, 4);

    ASSERT_FIELD(clika_node_timing, index, 0, 8);
    ASSERT_FIELD(clika_node_timing, name, 8, 8);
    ASSERT_FIELD(clika_node_timing, op, 16, 8);
    ASSERT_FIELD(clika_node_timing, kernel, 24, 8);
    ASSERT_FIELD(clika_node_timing, seconds, 32, 8);
    ASSERT_FIELD(clika_node_timing, flops, 40, 8);
    ASSERT_FIELD(clika_node_timing, output, 48, 8);
}

static void constants_keep_their_values(void **state)
{
    ASSERT_COUNTS_FROM(0, CLIKA_OK, CLIKA_INVALID_ARGUMENT, CLIKA_IO_ERROR, CLIKA_INVALID_MODEL, CLIKA_UNSUPPORTED,
                       CLIKA_INVALID_SPECS, CLIKA_OUT_OF_PROFILE, CLIKA_INVALID_INPUT, CLIKA_OUT_OF_MEMORY,
                       CLIKA_CANCELLED, CLIKA_INTERNAL);
    ASSERT_COUNTS_FROM(1, CLIKA_F32, CLIKA_U8, CLIKA_I8, CLIKA_U16, CLIKA_I16, CLIKA_I32, CLIKA_I64, CLIKA_STRING,
                       CLIKA_BOOL, CLIKA_F16, CLIKA_F64, CLIKA_U32, CLIKA_U64);
    ASSERT_COUNTS_FROM(16, CLIKA_BF16, CLIKA_F8E4M3FN, CLIKA_F8E4M3FNUZ, CLIKA_F8E5M2, CLIKA_F8E5M2FNUZ, CLIKA_U4,
                       CLIKA_I4, CLIKA_F4E2M1, CLIKA_F8E8M0, CLIKA_U2, CLIKA_I2, CLIKA_F6E2M3, CLIKA_F6E3M2);
    ASSERT_COUNTS_FROM(0, CLIKA_DIM_FIXED, CLIKA_DIM_RANGE, CLIKA_DIM_FREE);
    ASSERT_COUNTS_FROM(0, CLIKA_PORT_TENSOR, CLIKA_PORT_SEQUENCE, CLIKA_PORT_OPTIONAL_TENSOR,
                       CLIKA_PORT_OPTIONAL_SEQUENCE, CLIKA_PORT_MAP);
    ASSERT_COUNTS_FROM(0, CLIKA_PRECISION_FULL, CLIKA_PRECISION_BF16);
    ASSERT_COUNTS_FROM(1, CLIKA_NO_OPTIMIZE, CLIKA_STRICT_PROFILES);
    ASSERT_COUNTS_FROM(1, CLIKA_SESSION_PREFAULT);
    ASSERT_COUNTS_FROM(1, CLIKA_ATTRIBUTE_FLOAT, CLIKA_ATTRIBUTE_INT, CLIKA_ATTRIBUTE_STRING, CLIKA_ATTRIBUTE_TENSOR);
    ASSERT_COUNTS_FROM(6, CLIKA_ATTRIBUTE_FLOATS, CLIKA_ATTRIBUTE_INTS, CLIKA_ATTRIBUTE_STRINGS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(these_structs_never_change),
        cmocka_unit_test(these_structs_only_gain_fields),
        cmocka_unit_test(constants_keep_their_values),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
