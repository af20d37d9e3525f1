#include <string.h>

#include "tests/support/testing.h"
#include "tools/common/npy.h"

#define BYTES(literal) ((clika_string){literal, sizeof(literal) - 1})

static arena memory;

static clika_string npy_file(int version, const char *header, clika_string data)
{
    size_t length = strlen(header);
    char *file = arena_alloc(&memory, length + data.size + 12, 1);
    char *end = mempcpy(file, "\x93NUMPY", 6);
    end[0] = (char)version;
    end[2] = (char)length;
    end = mempcpy(end + (version == 1 ? 4 : 6), header, length);
    end = mempcpy(end, data.data, data.size);
    return (clika_string){file, (size_t)(end - file)};
}

static clika_string array_file(const char *descr, const char *order, const char *shape, clika_string data)
{
    return npy_file(1, text("{'descr': '%s', 'fortran_order': %s, 'shape': %s, }  \n", descr, order, shape), data);
}

static void assert_reads(clika_string file, const char *literal)
{
    clika_tensor value;
    clika_error error;
    if (npy_decode(&memory, file.data, file.size, &value, &error) != CLIKA_OK)
        fail_test("%s", error.message);
    assert_tensors_close(&value, tensor_from_text(literal), 0);
}

static void assert_unreadable(clika_string file, clika_status status, const char *fragment)
{
    clika_tensor value;
    clika_error error = {0};
    assert_int_equal(npy_decode(&memory, file.data, file.size, &value, &error), status);
    assert_error(&error, status, fragment);
}

static void reads_versions_one_to_three(void **state)
{
    const char *header = "{'descr': '<i2', 'fortran_order': False, 'shape': (2,), }\n";
    for (int version = 1; version <= 3; version++)
        assert_reads(npy_file(version, header, BYTES("\1\0\xfe\xff")), "i16[2]{1, -2}");
    assert_unreadable(npy_file(4, header, BYTES("\1\0\xfe\xff")), CLIKA_UNSUPPORTED, "version 4");
}

static void reads_headers_of_other_writers(void **state)
{
    const char *header = "{\"shape\":(1L,2L),\"fortran_order\":False,\"descr\":\"u1\"}";
    assert_reads(npy_file(1, header, BYTES("\7\11")), "u8[1,2]{7, 9}");
}

static void reorders_fortran_arrays(void **state)
{
    assert_reads(array_file("|u1", "True", "(2, 3, 2)", BYTES("\0\6\2\10\4\12\1\7\3\11\5\13")),
                 "u8[2,3,2]{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11}");
}

static void swaps_big_endian_numbers(void **state)
{
    assert_reads(array_file(">f4", "False", "(2,)", BYTES("\x3f\x80\0\0\xc0\x20\0\0")), "f32[2]{1, -2.5}");
    assert_reads(array_file(">i2", "True", "(2, 2)", BYTES("\0\1\0\3\0\2\1\0")), "i16[2,2]{1, 2, 3, 256}");
}

static void reads_scalars_and_empty_arrays(void **state)
{
    assert_reads(array_file("<f2", "False", "()", BYTES("\0\x3c")), "f16[]{1}");
    assert_reads(array_file(">f8", "True", "(3, 0)", BYTES("")), "f64[3,0]{}");
}

static void any_nonzero_byte_is_true(void **state)
{
    assert_reads(array_file("|b1", "False", "(3,)", BYTES("\0\1\xff")), "bool[3]{0, 1, 1}");
}

static void reads_strings_without_their_padding(void **state)
{
    assert_reads(array_file("|S3", "False", "(2,)", BYTES("abcd\0\0")), "string[2]{\"abc\", \"d\"}");
    assert_reads(array_file(">U2", "False", "(2,)", BYTES("\0\0\0\xe9\0\1\xf6\0\0\0\0z\0\0\0\0")),
                 "string[2]{\"\xc3\xa9\xf0\x9f\x98\x80\", \"z\"}");
    assert_unreadable(array_file("<U1", "False", "()", BYTES("\0\xd8\0\0")), CLIKA_INVALID_INPUT, "not Unicode");
}

static void every_truncation_is_refused(void **state)
{
    clika_string file = array_file("<i4", "False", "(2,)", BYTES("\1\0\0\0\2\0\0\0"));
    for (size_t size = 1; size < file.size; size++) {
        clika_string part = {memcpy(arena_alloc_buffer(&memory, size), file.data, size), size};
        assert_unreadable(part, CLIKA_INVALID_INPUT, size < 6 ? "not a .npy" : "cut off");
    }
}

static void names_what_it_cannot_read(void **state)
{
    clika_string none = BYTES("");
    assert_unreadable(array_file("|O", "False", "(1,)", none), CLIKA_UNSUPPORTED, "pickled");
    assert_unreadable(array_file("<c8", "False", "(1,)", none), CLIKA_UNSUPPORTED, "'<c8'");
    assert_unreadable(array_file("<U0", "False", "(99999999999,)", none), CLIKA_UNSUPPORTED, "'<U0'");
    assert_unreadable(array_file("<f4", "False", "(1,1,1,1,1,1,1,1,1,1,1,1,1)", none), CLIKA_UNSUPPORTED, "rank 13");
    assert_unreadable(array_file("<f4", "False", "(4294967296, 4294967296)", none), CLIKA_INVALID_INPUT, "too large");
    assert_unreadable(array_file("<f4", "False", "(-1,)", none), CLIKA_INVALID_INPUT, "plain array");
    assert_unreadable(npy_file(1, "{'descr': [('a', '<f4')], 'shape': ()}", none), CLIKA_INVALID_INPUT, "plain array");
    assert_unreadable(npy_file(1, "{'descr': '<f4'}", none), CLIKA_INVALID_INPUT, "plain array");
}

static void writes_an_aligned_version_one_file(void **state)
{
    clika_string file;
    assert_int_equal(npy_encode(&memory, tensor_from_text("i16[2]{1, -2}"), &file, NULL), CLIKA_OK);
    const char *header = text("%-117s\n", "{'descr': '<i2', 'fortran_order': False, 'shape': (2, )}");
    clika_string expected = npy_file(1, header, BYTES("\1\0\xfe\xff"));
    assert_int_equal(file.size, 132);
    assert_memory_equal(file.data, expected.data, expected.size);
}

static void reads_back_what_it_writes(void **state)
{
    const char *literals[] = {"f32[]{2.5}",    "f64[2,0]{}",       "u64[2,3]{random}",
                              "bool[2]{1, 0}", "f16[3]{1, 2, -3}", "string[3]{\"\", \"caf\xc3\xa9\", \"a\"}"};
    for (size_t i = 0; i < COUNT_OF(literals); i++) {
        clika_string file;
        assert_int_equal(npy_encode(&memory, tensor_from_text(literals[i]), &file, NULL), CLIKA_OK);
        assert_reads(file, literals[i]);
    }
}

static void refuses_to_write_what_numpy_lacks(void **state)
{
    clika_string file;
    clika_error error = {0};
    npy_encode(&memory, tensor_from_text("bf16[1]{1}"), &file, &error);
    assert_error(&error, CLIKA_UNSUPPORTED, "cannot hold bf16");
    npy_encode(&memory, tensor_from_text("string[1]{\"\xff\"}"), &file, &error);
    assert_error(&error, CLIKA_UNSUPPORTED, "not text");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reads_versions_one_to_three),
        cmocka_unit_test(reads_headers_of_other_writers),
        cmocka_unit_test(reorders_fortran_arrays),
        cmocka_unit_test(swaps_big_endian_numbers),
        cmocka_unit_test(reads_scalars_and_empty_arrays),
        cmocka_unit_test(any_nonzero_byte_is_true),
        cmocka_unit_test(reads_strings_without_their_padding),
        cmocka_unit_test(every_truncation_is_refused),
        cmocka_unit_test(names_what_it_cannot_read),
        cmocka_unit_test(writes_an_aligned_version_one_file),
        cmocka_unit_test(reads_back_what_it_writes),
        cmocka_unit_test(refuses_to_write_what_numpy_lacks),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
