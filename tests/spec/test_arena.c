/* Arenas, and the map that lives in one. */
#include <stdalign.h>
#include <string.h>

#include "spec/base/map.h"
#include "tests/support/scanner.h"

typedef struct request {
    arena *memory;
    size_t count, size;
} request;

static clika_status allocate(void *context)
{
    const request *wanted = context;
    arena_alloc(wanted->memory, wanted->count, wanted->size);
    return CLIKA_OK;
}

static void allocations_are_zeroed_aligned_and_apart(void **state)
{
    static const char zeros[20000];
    for (size_t size = 0; size < sizeof zeros; size = size * 3 / 2 + 1) {
        char *bytes = arena_alloc(test_memory(), size, 1);
        assert_int_equal((uintptr_t)bytes % alignof(max_align_t), 0);
        assert_memory_equal(bytes, zeros, size);
        memset(bytes, 0xff, size);
    }
    assert_string_equal(arena_format(test_memory(), "%s %d", "axis", 3), "axis 3");
}

static void buffers_can_be_freed_in_any_order(void **state)
{
    arena memory = {.parent = test_memory()};
    void *buffers[4];
    for (size_t i = 0; i < 4; i++) {
        buffers[i] = arena_alloc_buffer(&memory, (size_t)100 << i);
        assert_int_equal((uintptr_t)buffers[i] % BUFFER_ALIGNMENT, 0);
    }
    arena_free_buffer(&memory, buffers[1]);
    arena_free_buffer(&memory, buffers[3]);
    arena_free_buffer(&memory, buffers[0]);
    assert_int_equal(memory.bytes, 400);
    arena_clear(&memory);
    assert_int_equal(memory.bytes, 0);
}

static void running_out_returns_from_the_guard(void **state)
{
    clika_error error;
    arena memory = {.limit = 100000};
    assert_int_equal(arena_guard(&memory, allocate, &(request){&memory, 100001, 1}, &error), CLIKA_OUT_OF_MEMORY);
    assert_error(&error, CLIKA_OUT_OF_MEMORY, "out of memory");
    assert_int_equal(arena_guard(&memory, allocate, &(request){&memory, 100000, 1}, &error), CLIKA_OK);
    assert_int_equal(arena_guard(&memory, allocate, &(request){&memory, 1, 1}, NULL), CLIKA_OUT_OF_MEMORY);
    arena_clear(&memory);
    assert_int_equal(arena_guard(&memory, allocate, &(request){&memory, 1, 1}, NULL), CLIKA_OK);
    assert_int_equal(arena_guard(&memory, allocate, &(request){&memory, SIZE_MAX / 2 + 1, 2}, NULL),
                     CLIKA_OUT_OF_MEMORY);
    arena_clear(&memory);
}

static clika_status run_out_under_an_inner_guard_first(void *context)
{
    const request *wanted = context;
    assert_int_equal(arena_guard(wanted->memory, allocate, context, NULL), CLIKA_OUT_OF_MEMORY);
    return allocate(context);
}

static void guards_nest_and_serve_child_arenas(void **state)
{
    arena parent = {0};
    arena child = {.limit = 1, .parent = &parent};
    assert_int_equal(arena_guard(&parent, run_out_under_an_inner_guard_first, &(request){&child, 2, 1}, NULL),
                     CLIKA_OUT_OF_MEMORY);
    assert_null(parent.escape);
    assert_null(child.escape);
}

static void appending_keeps_what_came_before(void **state)
{
    size_t *squares = NULL;
    size_t count = 0;
    for (size_t i = 0; i < 3000; i++)
        ARENA_APPEND(test_memory(), squares, count, i * i);
    for (size_t i = 0; i < count; i++)
        assert_int_equal(squares[i], i * i);
}

static void a_map_keeps_its_values_as_it_grows(void **state)
{
    static char values[5000];
    map table = {test_memory()};
    assert_null(map_find_name(&table, "absent"));
    for (size_t key = 0; key < sizeof values; key++) {
        void **slot = map_slot(&table, &key, sizeof key);
        assert_null(*slot);
        *slot = &values[key];
    }
    for (size_t key = 0; key < 2 * sizeof values; key++)
        assert_ptr_equal(map_find(&table, &key, sizeof key), key < sizeof values ? &values[key] : NULL);
    assert_int_equal(table.count, sizeof values);
}

static void keys_differ_by_length_alone(void **state)
{
    static char zeros[20];
    map table = {test_memory()};
    for (size_t size = 0; size < sizeof zeros; size++)
        *map_slot(&table, zeros, size) = &zeros[size];
    for (size_t size = 0; size < sizeof zeros; size++)
        assert_ptr_equal(*map_slot(&table, zeros, size), &zeros[size]);
    assert_int_equal(table.count, sizeof zeros);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(allocations_are_zeroed_aligned_and_apart),
        cmocka_unit_test(buffers_can_be_freed_in_any_order),
        cmocka_unit_test(running_out_returns_from_the_guard),
        cmocka_unit_test(guards_nest_and_serve_child_arenas),
        cmocka_unit_test(appending_keeps_what_came_before),
        cmocka_unit_test(a_map_keeps_its_values_as_it_grows),
        cmocka_unit_test(keys_differ_by_length_alone),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
