#include "tests/support/sessions.h"

#include <string.h>

#include "tests/support/scanner.h"

clika_error last_error;

typedef struct opened {
    clika_specs *specs;
    clika_graph *compiled;
    clika_session *session;
} opened;

static opened *all_opened;
static size_t opened_count;

static opened remember(opened added)
{
    ARENA_APPEND(test_memory(), all_opened, opened_count, added);
    return added;
}

int close_sessions(void **state)
{
    for (; opened_count > 0; opened_count--) {
        clika_specs_destroy(all_opened[opened_count - 1].specs);
        clika_graph_destroy(all_opened[opened_count - 1].compiled);
        clika_session_destroy(all_opened[opened_count - 1].session);
    }
    return 0;
}

void assert_ok(clika_status status)
{
    if (status != CLIKA_OK)
        fail_test("%s: %s", clika_status_name(status), last_error.message);
}

void assert_fails(clika_status returned, clika_status status, const char *fragment)
{
    if (returned == CLIKA_OK)
        fail_test("the call succeeded, and should have failed with \"%s\"", fragment);
    assert_error(&last_error, status, fragment);
    assert_int_equal(returned, status);
}

clika_specs *new_specs(const char *bindings)
{
    clika_specs *specs = remember((opened){.specs = clika_specs_create()}).specs;
    return bindings ? clika_specs_merge(specs, specs_from_text(bindings)) : specs;
}

const clika_graph *compile_text(const char *source, const clika_specs *specs, const clika_options *options)
{
    clika_graph *compiled;
    assert_ok(clika_compile(model_from_text(source), specs, options, &compiled, &last_error));
    return remember((opened){.compiled = compiled}).compiled;
}

clika_status try_compile(const char *source, const clika_specs *specs, const clika_options *options)
{
    clika_graph *compiled;
    clika_status status = clika_compile(model_from_text(source), specs, options, &compiled, &last_error);
    clika_graph_destroy(compiled);
    return status;
}

clika_session *open_session(const clika_graph *compiled)
{
    clika_session *session;
    assert_ok(clika_session_create(compiled, NULL, &session, &last_error));
    return remember((opened){.session = session}).session;
}

clika_status bind_text(clika_session *session, const char *input, const char *literal)
{
    return clika_session_bind(session, input, tensor_from_text(literal), &last_error);
}

clika_status run_with(clika_session *session, const char *inputs)
{
    for (const char *at = inputs; *at; at += strspn(at, "; ")) {
        int name_length = (int)strcspn(at, "=");
        int length = (int)strcspn(at, ";");
        TRY(bind_text(session, text("%.*s", name_length, at),
                      text("%.*s", length - name_length - 1, at + name_length + 1)));
        at += length;
    }
    return clika_session_run(session, &last_error);
}

static const clika_tensor *existing_output(const clika_session *session, size_t index)
{
    const clika_tensor *output = clika_session_output(session, index);
    if (!output)
        fail_test("there is no output %zu", index);
    return output;
}

void assert_output(const clika_session *session, size_t index, const char *literal)
{
    assert_tensors_close(existing_output(session, index), tensor_from_text(literal), 1e-5);
}

void assert_output_shape(const clika_session *session, size_t index, const char *shape)
{
    const clika_tensor *output = existing_output(session, index);
    assert_true(output->rank >= 0);
    assert_string_equal(text("%s", shape_to_text(output->rank, output->shape).text), shape);
}

clika_tensor keep_output(const clika_session *session, size_t index)
{
    clika_tensor copy = *existing_output(session, index);
    copy.data = arena_copy(test_memory(), copy.data, copy.bytes, 1);
    return copy;
}
