#include "tests/tools/harness.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "graph/onnx/value_proto.h"
#include "tests/support/folders.h"
#include "tools/common/files.h"
#include "tools/common/json.h"
#include "tools/common/npy.h"
#include "tools/common/text.h"

static arena memory;

int enter_scratch_folder(void **state)
{
    *state = (void *)enter_new_folder("clika-test-XXXXXX");
    json_use_arena(&memory);
    return *state ? 0 : -1;
}

int remove_scratch_folder(void **state)
{
    arena_clear(&memory);
    return remove_folder(*state);
}

void save_bytes(const char *path, clika_string bytes)
{
    const char *slash = strrchr(path, '/');
    if (slash)
        assert_int_equal(make_directory(&memory, copy_text(&memory, path, (size_t)(slash - path)), NULL), CLIKA_OK);
    assert_int_equal(write_file(&memory, path, bytes, NULL), CLIKA_OK);
}

void save_model(const char *source)
{
    save_bytes("model.onnx", model_bytes(source));
}

void rename_in_model(const char *name, const char *replacement)
{
    size_t length = strlen(name);
    assert_int_equal(strlen(replacement), length);
    clika_string model = file_bytes("model.onnx");
    for (void *at = memmem(model.data, model.size, name, length); at; at = memmem(model.data, model.size, name, length))
        memcpy(at, replacement, length);
    save_bytes("model.onnx", model);
}

void save_tensor(const char *path, const char *literal)
{
    const clika_sequence value = {.present = true, .count = 1, .items = tensor_from_text(literal)};
    clika_string bytes = {0};
    if (has_extension(path, "npy"))
        assert_int_equal(npy_encode(&memory, value.items, &bytes, NULL), CLIKA_OK);
    else
        assert_int_equal(value_proto_encode(&memory, "", CLIKA_PORT_TENSOR, &value, &bytes, NULL), CLIKA_OK);
    save_bytes(path, bytes);
}

clika_string file_bytes(const char *path)
{
    clika_string bytes = {0};
    clika_error error;
    if (read_file(&memory, path, &bytes, &error) != CLIKA_OK)
        fail_test("%s", error.message);
    return (clika_string){copy_text(&memory, bytes.data, bytes.size), bytes.size};
}

void assert_file_holds(const char *path, const char *literal)
{
    clika_string bytes = file_bytes(path);
    clika_tensor array = {0};
    clika_sequence value = {.items = &array};
    if (has_extension(path, "npy"))
        assert_int_equal(npy_decode(&memory, bytes.data, bytes.size, &array, NULL), CLIKA_OK);
    else
        assert_int_equal(value_proto_decode(&memory, bytes.data, bytes.size, CLIKA_PORT_TENSOR, &value, NULL),
                         CLIKA_OK);
    assert_tensors_close(value.items, tensor_from_text(literal), 0);
}

bool file_exists(const char *path)
{
    return access(path, F_OK) == 0;
}

outcome run_command(int status, const char *command)
{
    /* NOLINTNEXTLINE(cert-env33-c): the shell is part of what is tested */
    int ending = system(text("PATH='%s':$PATH; (%s) >stdout.txt 2>stderr.txt", CLIKA_TOOL_FOLDER, command));
    outcome result = {command, WIFEXITED(ending) ? WEXITSTATUS(ending) : -1, file_bytes("stdout.txt").data,
                      file_bytes("stderr.txt").data};
    /* A sanitizer's report exits with 1, as a clean failure does. */
    if (result.status != status || strstr(result.err, "Sanitizer") || strstr(result.err, "runtime error"))
        fail_test("%s: exit status %d, expected %d\n%s", command, result.status, status, result.err);
    return result;
}

void assert_contains(const char *whole, const char *fragment)
{
    if (!strstr(whole, fragment))
        fail_test("no \"%s\" in:\n%s", fragment, whole);
}

void assert_prints(const char *command, const char *fragment)
{
    assert_contains(run_command(0, command).out, fragment);
}

void assert_exits(const char *command, int status, const char *fragment)
{
    assert_contains(run_command(status, command).err, fragment);
}

const json_t *parse_json(const char *source)
{
    json_error_t fault;
    const json_t *root = json_loads(source, JSON_DECODE_ANY, &fault);
    if (!root)
        fail_test("%s in:\n%s", fault.text, source);
    return root;
}

const json_t *json_at(const json_t *root, const char *path)
{
    char *rest = arena_format(&memory, "%s", path);
    for (const char *key = strsep(&rest, "."); key; key = strsep(&rest, "."))
        root = json_is_array(root) ? json_array_get(root, strtoul(key, NULL, 10)) : json_object_get(root, key);
    if (!root)
        fail_test("the JSON has no %s", path);
    return root;
}

double number_at(const json_t *root, const char *path)
{
    assert_true(json_is_number(json_at(root, path)));
    return json_number_value(json_at(root, path));
}

void assert_json(const json_t *root, const char *path, const char *expected)
{
    char *source = arena_format(&memory, "%s", expected);
    for (char *quote = strchr(source, '\''); quote; quote = strchr(quote, '\''))
        *quote = '"';
    const json_t *found = json_at(root, path);
    if (!json_equal(found, parse_json(source)))
        fail_test("%s is %s, expected %s", path, json_dumps(found, JSON_ENCODE_ANY), source);
}
