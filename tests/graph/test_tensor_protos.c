/* The ways in which ONNX stores a tensor, a sequence or an optional. Bytes are spelled out from its field numbers. */
#include <stdlib.h>
#include <string.h>

#include "graph/onnx/tensor_proto.h"
#include "graph/onnx/value_proto.h"
#include "spec/base/integers.h"
#include "tests/support/scanner.h"

static clika_string from_hex(const char *hex)
{
    char *bytes = arena_alloc(test_memory(), strlen(hex), 1);
    size_t size = 0;
    for (char *end; *hex; hex = end)
        bytes[size++] = (char)strtol(hex, &end, 16);
    return (clika_string){bytes, size};
}

static clika_sequence decode(clika_string bytes, clika_port_kind kind)
{
    clika_sequence value;
    clika_error error;
    if (value_proto_decode(test_memory(), bytes.data, bytes.size, kind, &value, &error) != CLIKA_OK)
        fail_test("%s", error.message);
    return value;
}

static clika_string encode(clika_port_kind kind, clika_sequence value)
{
    clika_string bytes;
    assert_int_equal(value_proto_encode(test_memory(), "v", kind, &value, &bytes, NULL), CLIKA_OK);
    return bytes;
}

static void assert_decodes(const char *hex, const char *literal)
{
    const clika_tensor *got = decode(from_hex(hex), CLIKA_PORT_TENSOR).items;
    assert_non_null(got->data);
    assert_int_equal((uintptr_t)got->data % dtype_alignment(got->dtype), 0);
    assert_tensors_close(got, tensor_from_text(literal), 0);
}

static void assert_decode_fails(const char *hex, clika_port_kind kind, clika_status status, const char *fragment)
{
    clika_string bytes = from_hex(hex);
    clika_sequence value;
    clika_error error;
    assert_int_equal(value_proto_decode(test_memory(), bytes.data, bytes.size, kind, &value, &error), status);
    assert_error(&error, status, fragment);
}

static void floats_come_packed_unpacked_or_in_pieces(void **state)
{
    assert_decodes("08 02 10 01 22 08 00 00 80 3f 00 00 00 c0", "f32[2]{1, -2}");
    assert_decodes("08 02 10 01 25 00 00 80 3f 25 00 00 00 c0", "f32[2]{1, -2}");
    assert_decodes("22 04 00 00 80 3f 0a 01 02 10 01 22 04 00 00 00 c0", "f32[2]{1, -2}");
    assert_decodes("10 0b 52 08 00 00 00 00 00 00 f8 3f", "f64[]{1.5}");
    assert_decodes("08 00 08 03 10 01", "f32[0,3]{}");
}

static void narrow_types_come_in_wide_integer_fields(void **state)
{
    assert_decodes("08 02 10 03 2a 0b ff ff ff ff ff ff ff ff ff 01 05", "i8[2]{-1, 5}");
    assert_decodes("10 04 2a 03 ff ff 03", "u16[]{65535}");
    assert_decodes("10 0a 2a 02 80 78", "f16[]{1}");
    assert_decodes("10 10 2a 02 80 7f", "bf16[]{1}");
    assert_decodes("10 11 2a 01 38", "f8e4m3fn[]{0x38}");
    assert_decodes("08 03 10 16 2a 02 2f 03", "i4[3]{-1, 2, 3}");
    assert_decodes("08 05 10 19 2a 02 1b 02", "u2[5]{3, 2, 1, 0, 2}");
    assert_decodes("10 07 3a 06 80 80 80 80 80 01", "i64[]{34359738368}");
    assert_decodes("08 02 10 0c 5a 06 ff ff ff ff 0f 01", "u32[2]{4294967295, 1}");
    assert_decodes("10 0d 5a 0a ff ff ff ff ff ff ff ff ff 01", "u64[]{18446744073709551615}");
}

static void any_bool_that_is_not_zero_becomes_one(void **state)
{
    assert_decodes("08 03 10 09 4a 03 00 02 ff", "bool[3]{0, 1, 1}");
    assert_decodes("08 02 10 09 2a 03 80 02 00", "bool[2]{1, 0}");
}

static void strings_keep_their_nuls(void **state)
{
    const clika_string *strings = decode(from_hex("08 02 10 08 32 03 61 00 62 32 00"), CLIKA_PORT_TENSOR).items->data;
    assert_int_equal(strings[0].size, 3);
    assert_memory_equal(strings[0].data, "a\0b", 4);
    assert_string_equal(strings[1].data, "");
}

static void unknown_and_private_fields_are_passed_over(void **state)
{
    assert_decodes("10 02 62 01 78 4a 01 07 8a 3f 01 ff", "u8[]{7}");
}

static void data_must_match_the_shape(void **state)
{
    const struct {
        const char *hex;
        clika_status status;
        const char *cause;
    } cases[] = {
        {"08 02 10 01 4a 04 00 00 00 00", CLIKA_INVALID_ARGUMENT, "holds 4 bytes, but f32 of shape 2 takes 8"},
        {"10 07 3a 02 01 02", CLIKA_INVALID_ARGUMENT, "holds 2 values"},
        {"10 08 4a 01 61", CLIKA_INVALID_ARGUMENT, "holds 0 strings"},
        {"08 ff ff ff ff ff ff ff ff ff 01 10 01", CLIKA_INVALID_ARGUMENT, "negative or too large"},
        {"08 80 80 80 80 10 08 80 80 80 80 10 10 01", CLIKA_INVALID_ARGUMENT, "negative or too large"},
        {"10 07 3a 01 80", CLIKA_INVALID_ARGUMENT, "malformed"},
        {"", CLIKA_INVALID_ARGUMENT, "not a valid TensorProto: it has no data type"},
        {"0a 0d 01 01 01 01 01 01 01 01 01 01 01 01 01 10 01", CLIKA_UNSUPPORTED, "13 axes"},
        {"10 0e", CLIKA_UNSUPPORTED, "complex"},
        {"10 63", CLIKA_UNSUPPORTED, "data type 99"},
        {"10 01 70 01", CLIKA_UNSUPPORTED, "external data"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_decode_fails(cases[i].hex, CLIKA_PORT_TENSOR, cases[i].status, cases[i].cause);
}

static void every_type_survives_a_round_trip(void **state)
{
    for (clika_dtype dtype = CLIKA_F32; dtype <= CLIKA_F6E3M2; dtype++) {
        if (!dtype_in(dtype, TYPES_ALL))
            continue;
        const char *content = dtype == CLIKA_STRING ? "\"text\"" : "random";
        const clika_tensor *value = tensor_from_text(text("%s[3,5]{%s}", clika_dtype_name(dtype), content));
        clika_string bytes = encode(CLIKA_PORT_TENSOR, (clika_sequence){true, 1, value});
        assert_tensors_close(decode(bytes, CLIKA_PORT_TENSOR).items, value, 0);
    }
}

static void containers_are_written_as_onnx_reads_them(void **state)
{
    const clika_tensor *seven = tensor_from_text("u8[]{7}");
    const struct {
        clika_port_kind kind;
        clika_sequence value;
        const char *hex;
    } cases[] = {
        {CLIKA_PORT_SEQUENCE, {true, 0}, "0a 01 76 10 01"},
        {CLIKA_PORT_SEQUENCE, {true, 1, seven}, "0a 01 76 10 01 1a 05 10 02 4a 01 07"},
        {CLIKA_PORT_OPTIONAL_TENSOR, {false}, "0a 01 76 10 00"},
        {CLIKA_PORT_OPTIONAL_TENSOR, {true, 1, seven}, "0a 01 76 10 01 1a 05 10 02 4a 01 07"},
        {CLIKA_PORT_OPTIONAL_SEQUENCE, {false}, "0a 01 76 10 00"},
        {CLIKA_PORT_OPTIONAL_SEQUENCE, {true, 0}, "0a 01 76 10 03 2a 05 0a 01 76 10 01"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        clika_string expected = from_hex(cases[i].hex);
        clika_string written = encode(cases[i].kind, cases[i].value);
        assert_int_equal(written.size, expected.size);
        assert_memory_equal(written.data, expected.data, expected.size);
        clika_sequence read = decode(expected, cases[i].kind);
        assert_int_equal(read.present, cases[i].value.present);
        assert_int_equal(read.count, cases[i].value.count);
    }
    assert_decode_fails("10 04", CLIKA_PORT_SEQUENCE, CLIKA_UNSUPPORTED, "only dense tensors");
    assert_decode_fails("10 03 2a 00", CLIKA_PORT_OPTIONAL_TENSOR, CLIKA_INVALID_ARGUMENT, "other than a tensor");
}

/* ---- Sparse tensors ---- */

static clika_status densify(const char *indices, int64_t rows, clika_tensor *result, clika_error *error)
{
    ClikaPb__SparseTensor sparse = CLIKA_PB__SPARSE_TENSOR__INIT;
    sparse.values = tensor_to_proto(test_memory(), "w", tensor_from_text("f32[2]{5, 6}"));
    sparse.indices = tensor_to_proto(test_memory(), NULL, tensor_from_text(indices));
    sparse.dims = (int64_t[]){rows, 3};
    sparse.n_dims = 2;
    clika_string bytes;
    ProtobufCMessage *message;
    TRY(wire_pack(test_memory(), &sparse.base, &bytes, error));
    TRY(wire_unpack(test_memory(), sparse.base.descriptor, bytes, &message, error));

    tensor_reader reader = {.memory = test_memory(), .error = error};
    tensor dense;
    TRY(read_sparse_tensor(&reader, (ClikaPb__SparseTensor *)message, &dense));
    *result = tensor_to_public(&dense);
    return CLIKA_OK;
}

static void sparse_indices_are_flat_or_one_for_each_axis(void **state)
{
    const char *const forms[] = {"i64[2]{1, 5}", "i64[2,2]{0, 1, 1, 2}"};
    for (size_t i = 0; i < COUNT_OF(forms); i++) {
        clika_tensor dense;
        assert_int_equal(densify(forms[i], 2, &dense, NULL), CLIKA_OK);
        assert_tensors_close(&dense, tensor_from_text("f32[2,3]{0, 5, 0, 0, 0, 6}"), 0);
    }
}

static void assert_sparse_fails(const char *indices, int64_t rows, clika_status status, const char *fragment)
{
    clika_tensor dense;
    clika_error error;
    assert_int_equal(densify(indices, rows, &dense, &error), status);
    assert_error(&error, status, fragment);
}

static void sparse_tensors_are_checked_and_limited(void **state)
{
    assert_sparse_fails("i64[2]{1, 6}", 2, CLIKA_INVALID_MODEL, "value 1 lies outside");
    assert_sparse_fails("i64[2]{-3, 1}", 2, CLIKA_INVALID_MODEL, "value 0 lies outside");
    assert_sparse_fails("i64[2,2]{0, 3, 1, 2}", 2, CLIKA_INVALID_MODEL, "value 0 lies outside");
    assert_sparse_fails("i64[3]{0, 1, 2}", 2, CLIKA_INVALID_MODEL, "do not match");
    assert_sparse_fails("i64[2]{0, 1}", 1000000000, CLIKA_UNSUPPORTED, "limit of 256 MiB");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(floats_come_packed_unpacked_or_in_pieces),
        cmocka_unit_test(narrow_types_come_in_wide_integer_fields),
        cmocka_unit_test(any_bool_that_is_not_zero_becomes_one),
        cmocka_unit_test(strings_keep_their_nuls),
        cmocka_unit_test(unknown_and_private_fields_are_passed_over),
        cmocka_unit_test(data_must_match_the_shape),
        cmocka_unit_test(every_type_survives_a_round_trip),
        cmocka_unit_test(containers_are_written_as_onnx_reads_them),
        cmocka_unit_test(sparse_indices_are_flat_or_one_for_each_axis),
        cmocka_unit_test(sparse_tensors_are_checked_and_limited),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
