#include <string.h>

#include "tests/support/testing.h"
#include "tools/common/flags.h"
#include "tools/common/shape_flags.h"
#include "tools/common/text.h"

static arena memory;

/* The shapes as "name shape; ...", or the refusal. Wildcards are expanded when there are inputs. */
static const char *shapes_from(const char *source, const port_list *inputs)
{
    shape_list given = {0};
    clika_error error;
    if (parse_shapes(&memory, source, &given, &error) != CLIKA_OK)
        return text("%s", error.message);
    shape_list shapes = given;
    if (inputs && expand_wildcards(&memory, &given, inputs, &shapes, &error) != CLIKA_OK)
        return text("%s", error.message);
    const char *result = "";
    for (const named_shape *item = shapes.items; item < shapes.items + shapes.count; item++)
        result = text("%s%s %s; ", result, item->name, shape_to_text(item->rank, item->shape).text);
    return result;
}

static void assert_shapes_refused(const char *source, const port_list *inputs, const char *fragment)
{
    const char *message = shapes_from(source, inputs);
    if (!strstr(message, fragment))
        fail_test("%s gave: %s", source, message);
}

static void shapes_take_lists_scalars_and_zeros(void **state)
{
    assert_string_equal(shapes_from("a:1x3x8,b:scalar,c:0x2,d:7", NULL), "a 1x3x8; b scalar; c 0x2; d 7; ");
}

static void the_last_colon_ends_an_unquoted_name(void **state)
{
    assert_string_equal(shapes_from("in:0:1x8,a/b=c::d:2,it's:3", NULL), "in:0 1x8; a/b=c::d 2; it's 3; ");
}

static void quotes_protect_commas_and_colons(void **state)
{
    assert_string_equal(shapes_from("'in:0':1x8,\"a,b\":2,'x'y':3", NULL), "in:0 1x8; a,b 2; x'y 3; ");
}

static void malformed_shapes_are_refused(void **state)
{
    const char *nameless[] = {"", "a", ":1", "a:1,", "'':1"};
    for (size_t i = 0; i < COUNT_OF(nameless); i++)
        assert_shapes_refused(nameless[i], NULL, "expected NAME:SHAPE");
    const char *shapeless[] = {"a:", "a:1x", "a:x1", "a:-1", "a:1.5", "a:1xx2", "a:99999999999999999999"};
    for (size_t i = 0; i < COUNT_OF(shapeless); i++)
        assert_shapes_refused(shapeless[i], NULL, "\"a\" needs a shape");
    assert_shapes_refused("a:1x1x1x1x1x1x1x1x1x1x1x1x1", NULL, "more than 12 axes");
}

static void wildcards_yield_to_full_names(void **state)
{
    clika_port ports[] = {{"past.0.key"}, {"past.1.key"}, {"past.key"}, {"a*b*"}};
    const port_list inputs = {"input", ports, 4};
    assert_string_equal(shapes_from("past.*.key:2,past.1.key:3", &inputs), "past.0.key 2; past.1.key 3; ");
    assert_string_equal(shapes_from("a*b*:1,*.1.key:2,past.1*:2", &inputs), "a*b* 1; past.1.key 2; ");
    assert_shapes_refused("p*.*:1", &inputs, "more than one '*'");
    assert_shapes_refused("future*:1", &inputs, "matches no input");
    assert_shapes_refused("past*:1,*key:2", &inputs, "two shapes, 1 and 2");
}

static void bindings_split_at_the_last_sign(void **state)
{
    clika_binding binding;
    assert_int_equal(parse_binding(&memory, "a=b + 1=0:2:9", &binding, NULL), CLIKA_OK);
    assert_string_equal(binding.dim, "a=b + 1");
    assert_memory_equal(&binding.range, &((clika_range){0, 2, 9}), sizeof binding.range);
    assert_int_equal(parse_binding(&memory, "'n'=4", &binding, NULL), CLIKA_OK);
    assert_string_equal(binding.dim, "n");
    assert_memory_equal(&binding.range, &((clika_range){4, 4, 4}), sizeof binding.range);

    const char *wrong[] = {"n", "=1", "n=", "n=1:2", "n=1:2:", "n=1:2:3:4", "n=-1", "n=3:2:4", "n=1:5:4"};
    for (size_t i = 0; i < COUNT_OF(wrong); i++)
        assert_int_equal(parse_binding(&memory, wrong[i], &binding, NULL), USAGE_ERROR);
}

static void assignments_split_after_the_longest_port_name(void **state)
{
    clika_port ports[] = {{"a"}, {"a=b"}};
    const port_list inputs = {"input", ports, 2};
    size_t index;
    const char *rest;
    assert_int_equal(split_at_port(&memory, &inputs, "a=b=c=d", &index, &rest, NULL), CLIKA_OK);
    assert_int_equal(index, 1);
    assert_string_equal(rest, "c=d");
    assert_int_equal(split_at_port(&memory, &inputs, "'a'=b=c", &index, &rest, NULL), CLIKA_OK);
    assert_int_equal(index, 0);
    assert_string_equal(rest, "b=c");
}

/* 0 when refused. */
static size_t bytes_from(const char *source)
{
    size_t bytes = 0;
    return read_bytes(&memory, source, &bytes, NULL) == CLIKA_OK ? bytes : 0;
}

static void sizes_take_binary_units(void **state)
{
    assert_int_equal(bytes_from("100"), 100);
    assert_int_equal(bytes_from("256M"), 256 << 20);
    assert_int_equal(bytes_from("1.5kB"), 1536);
    assert_int_equal(bytes_from("1GiB"), 1 << 30);
    const char *wrong[] = {"", "M", "-1K", "1X", "1MM", "nan", "1e30T"};
    for (size_t i = 0; i < COUNT_OF(wrong); i++)
        assert_int_equal(bytes_from(wrong[i]), 0);
}

static void only_text_reaches_the_terminal(void **state)
{
    assert_string_equal(printable(&memory, "caf\xc3\xa9 \xf0\x9f\x98\x80"), "caf\xc3\xa9 \xf0\x9f\x98\x80");
    assert_string_equal(printable(&memory, "\033[2J\n\xc2\x9b"), "\\x1b[2J\\x0a\\xc2\\x9b");
    /* Overlong, a surrogate, and cut off. */
    assert_string_equal(valid_utf8(&memory, "\n\xc0\xaf\xed\xa0\x80\xe2\x82"), "\n\\xc0\\xaf\\xed\\xa0\\x80\\xe2\\x82");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(shapes_take_lists_scalars_and_zeros),
        cmocka_unit_test(the_last_colon_ends_an_unquoted_name),
        cmocka_unit_test(quotes_protect_commas_and_colons),
        cmocka_unit_test(malformed_shapes_are_refused),
        cmocka_unit_test(wildcards_yield_to_full_names),
        cmocka_unit_test(bindings_split_at_the_last_sign),
        cmocka_unit_test(assignments_split_after_the_longest_port_name),
        cmocka_unit_test(sizes_take_binary_units),
        cmocka_unit_test(only_text_reaches_the_terminal),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
