/* Building specs, and reading them back. */
#include <string.h>

#include "spec/admission/specs.h"
#include "tests/support/allocations.h"
#include "tests/support/sessions.h"

static const char model[] = "input x: f32[n, m]; y = Neg(x); output y";
static const clika_range small[] = {{1, 2, 3}, {4, 5, 6}};
static const clika_range large[] = {{7, 8, 9}, {10, 11, 12}};

static void assert_binding(const clika_specs *specs, size_t index, const char *dim, clika_range range)
{
    const clika_binding *binding = clika_specs_binding(specs, index);
    assert_non_null(binding);
    assert_string_equal(binding->dim, dim);
    assert_memory_equal(&binding->range, &range, sizeof range);
}

static void assert_entry(const clika_entry *entry, const char *input, const clika_range axes[2])
{
    assert_non_null(entry);
    assert_string_equal(entry->input, input);
    assert_int_equal(entry->rank, 2);
    assert_memory_equal(entry->axes, axes, 2 * sizeof *axes);
}

static void only_bindings_and_entries_fill_specs(void **state)
{
    clika_specs *specs = clika_specs_link_kv(clika_specs_link(new_specs(NULL), "y", "x"));
    assert_true(clika_specs_empty(specs));
    assert_int_equal(clika_specs_profile_count(specs), 0);
    assert_null(clika_specs_binding(specs, 0));
    assert_null(clika_specs_entry(specs, 0, 0));
    assert_false(clika_specs_empty(clika_specs_bind(new_specs(NULL), "n", small[0])));
    assert_false(clika_specs_empty(clika_specs_add(new_specs(NULL), "scalar", 0, NULL)));
}

static void builders_chain_and_keep_their_order(void **state)
{
    clika_specs *specs = new_specs(NULL);
    assert_ptr_equal(clika_specs_bind(clika_specs_bind(specs, "n", small[0]), "m", small[1]), specs);
    assert_int_equal(clika_specs_profile_count(specs), 0);
    assert_ptr_equal(clika_specs_add_to(clika_specs_add(specs, "x", 2, small), 0, "w", 2, large), specs);
    assert_binding(specs, 0, "n", small[0]);
    assert_binding(specs, 1, "m", small[1]);
    assert_null(clika_specs_binding(specs, 2));
    assert_int_equal(clika_specs_profile_count(specs), 1);
    assert_entry(clika_specs_entry(specs, 0, 0), "x", small);
    assert_entry(clika_specs_entry(specs, 0, 1), "w", large);
    assert_null(clika_specs_entry(specs, 0, 2));
}

static void add_to_creates_the_profiles_below(void **state)
{
    clika_specs *specs = clika_specs_add_to(new_specs(NULL), 2, "x", 2, large);
    assert_int_equal(clika_specs_profile_count(specs), 3);
    assert_null(clika_specs_entry(specs, 1, 0));
    assert_entry(clika_specs_entry(specs, 2, 0), "x", large);
    assert_null(clika_specs_entry(specs, 3, 0));
}

static void names_and_ranges_are_copied(void **state)
{
    char name[] = "x";
    clika_range axes[] = {small[0], small[1]};
    clika_specs *specs = clika_specs_bind(clika_specs_add(new_specs(NULL), name, 2, axes), name, axes[0]);
    name[0] = 'y';
    memset(axes, 0, sizeof axes);
    assert_entry(clika_specs_entry(specs, 0, 0), "x", small);
    assert_binding(specs, 0, "x", small[0]);
}

static void merge_appends_profile_to_profile(void **state)
{
    clika_specs *other = clika_specs_bind(clika_specs_create(), "m", large[0]);
    clika_specs_add_to(clika_specs_add(other, "a", 2, large), 1, "b", 2, small);
    clika_specs_link_kv(clika_specs_link(other, "out", "in"));
    clika_specs *specs = clika_specs_add(new_specs("n=1:2:3"), "x", 2, small);
    assert_ptr_equal(clika_specs_merge(specs, other), specs);
    clika_specs_destroy(other);

    assert_binding(specs, 0, "n", small[0]);
    assert_binding(specs, 1, "m", large[0]);
    assert_entry(clika_specs_entry(specs, 0, 0), "x", small);
    assert_entry(clika_specs_entry(specs, 0, 1), "a", large);
    assert_entry(clika_specs_entry(specs, 1, 0), "b", small);
    assert_string_equal(specs_link(specs, 0)->output, "out");
    assert_string_equal(specs_link(specs, 0)->input, "in");
    assert_true(specs_links_kv(specs));
}

static void specs_merged_into_themselves_say_everything_twice(void **state)
{
    clika_specs *specs = clika_specs_add(new_specs("n=1:2:3"), "x", 2, small);
    for (int doubling = 0; doubling < 4; doubling++)
        clika_specs_merge(specs, specs);
    assert_binding(specs, 15, "n", small[0]);
    assert_null(clika_specs_binding(specs, 16));
    assert_entry(clika_specs_entry(specs, 0, 15), "x", small);
    assert_null(clika_specs_entry(specs, 0, 16));
    assert_ok(try_compile(model, specs, NULL));
}

static void compile_reports_the_first_fault_of_a_builder(void **state)
{
    clika_specs *faulty = clika_specs_add(clika_specs_bind(new_specs(NULL), NULL, small[0]), "x", -1, small);
    assert_fails(try_compile(model, faulty, NULL), CLIKA_INVALID_ARGUMENT, "NULL for a dim's name");
    assert_fails(try_compile(model, clika_specs_merge(new_specs(NULL), faulty), NULL), CLIKA_INVALID_ARGUMENT,
                 "NULL for a dim's name");
    assert_fails(try_compile(model, clika_specs_add(new_specs(NULL), "x", 2, NULL), NULL), CLIKA_INVALID_ARGUMENT,
                 "axes");
    assert_fails(try_compile(model, clika_specs_add(new_specs(NULL), "x", 13, small), NULL), CLIKA_INVALID_SPECS,
                 "rank 13");
    assert_fails(try_compile(model, clika_specs_add_to(new_specs(NULL), SIZE_MAX, "x", 2, small), NULL),
                 CLIKA_INVALID_SPECS, "limit");
}

static void lack_of_memory_is_remembered_too(void **state)
{
    for (size_t failing = 1; failing <= 2; failing++) {
        watch_system_use(failing);
        clika_specs *specs = clika_specs_bind(clika_specs_create(), "n", small[0]);
        system_use_since();
        assert_non_null(specs);
        assert_fails(try_compile(model, specs, NULL), CLIKA_OUT_OF_MEMORY, "out of memory");
        clika_specs_destroy(specs);
    }
}

static void null_specs_say_nothing(void **state)
{
    assert_null(clika_specs_bind(NULL, "n", small[0]));
    assert_null(clika_specs_add(NULL, "x", 2, small));
    assert_null(clika_specs_merge(NULL, new_specs(NULL)));
    assert_true(clika_specs_empty(NULL));
    assert_int_equal(clika_specs_profile_count(NULL), 0);
    assert_null(clika_specs_entry(NULL, 0, 0));
    clika_specs_destroy(NULL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_bindings_and_entries_fill_specs),
        cmocka_unit_test(builders_chain_and_keep_their_order),
        cmocka_unit_test(add_to_creates_the_profiles_below),
        cmocka_unit_test(names_and_ranges_are_copied),
        cmocka_unit_test(merge_appends_profile_to_profile),
        cmocka_unit_test(specs_merged_into_themselves_say_everything_twice),
        cmocka_unit_test(compile_reports_the_first_fault_of_a_builder),
        cmocka_unit_test(lack_of_memory_is_remembered_too),
        cmocka_unit_test(null_specs_say_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, close_sessions);
}
