/* A struct that has grown, read from hosts of each age. */
#include "runtime/options.h"
#include "tests/support/testing.h"

typedef struct grown {
    size_t size;
    int64_t first, second, third;
} grown;

static clika_status read_with_size(size_t size, grown *known)
{
    const grown given = {size, 1, 2, 3};
    *known = (grown){0};
    return read_versioned_options(&given, SIZE_THROUGH(grown, first), known, sizeof *known, NULL);
}

static void later_fields_keep_their_defaults(void **state)
{
    grown known;
    assert_int_equal(read_with_size(16, &known), CLIKA_OK);
    assert_memory_equal(&known, &((grown){16, 1}), sizeof known);
    assert_int_equal(read_with_size(24, &known), CLIKA_OK);
    assert_memory_equal(&known, &((grown){24, 1, 2}), sizeof known);
}

static void a_size_that_no_release_had_is_invalid(void **state)
{
    grown known;
    assert_int_equal(read_with_size(8, &known), CLIKA_INVALID_ARGUMENT);
    assert_int_equal(read_with_size(20, &known), CLIKA_INVALID_ARGUMENT);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(later_fields_keep_their_defaults),
        cmocka_unit_test(a_size_that_no_release_had_is_invalid),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
