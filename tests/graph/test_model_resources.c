/* What loading takes: memory, which may run out, and stack. */
#include <pthread.h>
#include <string.h>

#include "graph/model/model.h"
#include "tests/support/allocations.h"
#include "tests/support/scanner.h"

static system_use used;

static clika_string repeated(const char *start, const char *piece, size_t count)
{
    size_t size = strlen(start) + count * strlen(piece);
    char *bytes = arena_alloc(test_memory(), size + 1, 1);
    char *end = stpcpy(bytes, start);
    for (size_t i = 0; i < count; i++)
        end = stpcpy(end, piece);
    return (clika_string){bytes, size};
}

static clika_string model_of_nodes(size_t count)
{
    return model_bytes(repeated("function my.F(a) -> a {};", "y = Flatten<axis=1>(x);", count).data);
}

static clika_status load_counting(clika_string bytes, size_t failing, clika_error *error)
{
    watch_system_use(failing);
    clika_model *model;
    clika_status status = clika_model_load_memory(bytes.data, bytes.size, NULL, &model, error);
    used = system_use_since();
    clika_model_destroy(model);
    return status;
}

static void each_failed_allocation_is_out_of_memory(void **state)
{
    clika_string bytes = model_of_nodes(1000);
    assert_int_equal(load_counting(bytes, 0, NULL), CLIKA_OK);
    size_t total = used.requests;
    assert_true(total > 10);
    for (size_t failing = 1; failing <= total; failing++)
        assert_int_equal(load_counting(bytes, failing, NULL), CLIKA_OUT_OF_MEMORY);
}

static void memory_grows_linearly_with_the_nodes(void **state)
{
    assert_int_equal(load_counting(model_of_nodes(7000), 0, NULL), CLIKA_OK);
    size_t small = used.bytes;
    assert_int_equal(load_counting(model_of_nodes(70000), 0, NULL), CLIKA_OK);
    assert_true(used.bytes < 11 * small);
}

/* Protobuf merges a graph that is given again, and protobuf-c copies the nodes so far each time. */
static void a_small_file_cannot_take_unlimited_memory(void **state)
{
    clika_error error;
    assert_int_not_equal(load_counting(repeated("\x08\x08", "\x3a\x05\x0a\x03\x22\x01Z", 20000), 0, &error), CLIKA_OK);
    assert_error(&error, CLIKA_UNSUPPORTED, "parsing it takes more than the limit");
    assert_true(used.bytes < 100 << 20);
}

static void *load_on_this_thread(void *bytes)
{
    return load_counting(*(clika_string *)bytes, 0, NULL) == CLIKA_OK ? bytes : NULL;
}

static void the_deepest_model_loads_on_a_256_kb_stack(void **state)
{
    const char *source = "input x: optional seq f32[n]";
    for (int depth = 0; depth < 32; depth++)
        source = text("y = If<then_branch={%s}>(c)", source);
    clika_string bytes = model_bytes(source);

    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    assert_int_equal(pthread_attr_setstacksize(&attributes, 256 << 10), 0);
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, &attributes, load_on_this_thread, &bytes), 0);
    void *result;
    pthread_join(thread, &result);
    pthread_attr_destroy(&attributes);
    assert_non_null(result);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_failed_allocation_is_out_of_memory),
        cmocka_unit_test(memory_grows_linearly_with_the_nodes),
        cmocka_unit_test(a_small_file_cannot_take_unlimited_memory),
        cmocka_unit_test(the_deepest_model_loads_on_a_256_kb_stack),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
