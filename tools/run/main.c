/* clika-run: runs a model once on tensors from files. */

#include <stdio.h>
#include <string.h>

#include "graph/onnx/value_proto.h"
#include "tools/common/files.h"
#include "tools/common/inputs.h"
#include "tools/common/npy.h"
#include "tools/common/text.h"
#include "tools/run/compare.h"
#include "tools/run/summary.h"

typedef struct run_settings {
    text_list inputs;
    const char *input_dir, *output_dir, *expect_dir;
    const char *format;
    tolerance allowed;
    bool compare;
    double largest_error; /* negative: any */
} run_settings;

static clika_status read_format(arena *memory, const char *value, void *field, clika_error *error)
{
    if (strcmp(value, "npy") != 0 && strcmp(value, "pb") != 0)
        return error_set(error, USAGE_ERROR, "expected npy or pb, not \"%s\"", value);
    return read_text(memory, value, field, error);
}

#define FIELD(name) offsetof(run_settings, name)

static const flag run_flag_table[] = {
    {"input", "NAME=FILE", read_repeated, FIELD(inputs), "an input, from a .npy or .pb file"},
    {"input-dir", "DIR", read_text, FIELD(input_dir), "the other inputs, from input_<i>.pb or .npy"},
    {"output-dir", "DIR", read_text, FIELD(output_dir), "write the outputs as output_<i>.npy or .pb"},
    {"format", "npy|pb", read_format, FIELD(format), "their format (default: npy)"},
    {"expect-dir", "DIR", read_text, FIELD(expect_dir), "check the outputs against output_<i>.pb or .npy"},
    {"rtol", "X", read_number, FIELD(allowed.relative), "the relative tolerance (default: 1e-3)"},
    {"atol", "X", read_number, FIELD(allowed.absolute), "the absolute tolerance (default: 1e-5)"},
    {"compare", NULL, read_switch, FIELD(compare), "run at full precision too, and print each output's error"},
    {"tolerance", "X", read_number, FIELD(largest_error), "compare, and check that no relative error is above X"},
    {NULL},
};

/* For an input that no --input names. value stays NULL when the session has one of its own. */
static clika_status find_input(tool *self, const char *directory, size_t index, const clika_sequence **value)
{
    static const clika_sequence absent = {.present = false};
    const clika_port *port = &self->inputs.items[index];
    const char *stem = arena_format(self->memory, "input_%zu", index);
    const char *path = NULL;
    if (directory)
        TRY(find_value_file(self->memory, directory, stem, &path, self->error));
    if (path)
        return read_input(self, port, path, value);
    if (port->linked || port->has_default)
        return CLIKA_OK;
    if (port->kind == CLIKA_PORT_OPTIONAL_TENSOR || port->kind == CLIKA_PORT_OPTIONAL_SEQUENCE) {
        *value = &absent;
        return CLIKA_OK;
    }
    if (directory)
        return error_set(self->error, CLIKA_IO_ERROR, "%s has no %s.pb or %s.npy for input \"%s\"", directory, stem,
                         stem, port->name);
    return error_set(self->error, USAGE_ERROR, "input \"%s\" (%s %s) needs a value: give --input %s=FILE", port->name,
                     port_type_text(self->memory, port), port_shape_text(self->memory, port), port->name);
}

/* An input that has no value is NULL. */
static clika_status read_inputs(tool *self, const run_settings *settings, const clika_sequence **values)
{
    TRY(read_named_inputs(self, &settings->inputs, values));
    for (size_t i = 0; i < self->inputs.count; i++) {
        if (!values[i])
            TRY(find_input(self, settings->input_dir, i, &values[i]));
    }
    return CLIKA_OK;
}

static clika_sequence output_value(const clika_session *session, size_t index)
{
    const clika_tensor *plain = clika_session_output(session, index);
    if (plain)
        return (clika_sequence){.present = true, .count = 1, .items = plain};
    const clika_sequence *container = clika_session_output_sequence(session, index);
    return container ? *container : (clika_sequence){0}; /* it is unread */
}

static clika_status encode_output(tool *self, const char *format, const clika_port *port, const clika_sequence *value,
                                  clika_string *bytes)
{
    if (strcmp(format, "pb") == 0 && port->keys)
        return map_proto_encode(self->memory, port, value->items, bytes, self->error);
    if (strcmp(format, "pb") == 0)
        return value_proto_encode(self->memory, port->name, port->kind, value, bytes, self->error);
    clika_status status;
    if (port->kind == CLIKA_PORT_TENSOR || (port->kind == CLIKA_PORT_OPTIONAL_TENSOR && value->present))
        status = npy_encode(self->memory, value->items, bytes, self->error);
    else
        status = error_set(self->error, CLIKA_UNSUPPORTED, ".npy cannot hold a sequence or an empty optional");
    if (status == CLIKA_OK)
        return status;
    error_append(self->error, "; use --format pb");
    return error_prefix(self->error, status, "output \"%s\"", port->name);
}

/* Encodes them all first, so that an output which the format cannot hold leaves no files. */
static clika_status write_outputs(tool *self, const run_settings *settings, const clika_sequence *values)
{
    clika_string *files = ARENA_ARRAY(self->memory, clika_string, self->outputs.count);
    for (size_t i = 0; i < self->outputs.count; i++)
        if (!has_no_data(&self->outputs.items[i], &values[i]))
            TRY(encode_output(self, settings->format, &self->outputs.items[i], &values[i], &files[i]));
    TRY(make_directory(self->memory, settings->output_dir, self->error));
    for (size_t i = 0; i < self->outputs.count; i++) {
        const char *path = arena_format(self->memory, "%s/output_%zu.%s", settings->output_dir, i, settings->format);
        if (!has_no_data(&self->outputs.items[i], &values[i]))
            TRY(write_file(self->memory, path, files[i], self->error));
    }
    return CLIKA_OK;
}

static clika_status check_output(tool *self, const run_settings *settings, size_t index, const clika_sequence *value)
{
    const clika_port *port = &self->outputs.items[index];
    const char *stem = arena_format(self->memory, "output_%zu", index);
    const char *path = NULL;
    TRY(find_value_file(self->memory, settings->expect_dir, stem, &path, self->error));
    if (!path)
        return error_set(self->error, CLIKA_IO_ERROR, "%s has no %s.pb or %s.npy for output \"%s\"",
                         settings->expect_dir, stem, stem, port->name);
    clika_sequence expected = {0};
    TRY(read_value(self, path, port, &expected));
    const char *difference = describe_difference(self->memory, value, &expected, settings->allowed);
    if (difference) {
        tool_note(self, "output \"%s\" differs from %s: %s", port->name, path, difference);
        self->check_failed = true;
    } else {
        printf("%s matches %s\n", printable(self->memory, port->name), printable(self->memory, path));
    }
    return CLIKA_OK;
}

/* Runs a new session of the tool's graph. */
static clika_status run_session(tool *self, const clika_sequence *const *inputs, clika_sequence *outputs)
{
    clika_session *session = NULL;
    TRY(tool_add_session(self, &session));
    for (size_t i = 0; i < self->inputs.count; i++) {
        if (inputs[i])
            TRY(bind_value(session, &self->inputs.items[i], inputs[i], self->error));
    }
    TRY(clika_session_run(session, self->error));
    for (size_t i = 0; i < self->outputs.count; i++)
        outputs[i] = output_value(session, i);
    return CLIKA_OK;
}

static clika_status compare_with_full(tool *self, const run_settings *settings, const clika_sequence *const *inputs,
                                      const clika_sequence *values)
{
    self->flags.precision = CLIKA_PRECISION_FULL;
    self->flags.kv_dtype = 0;
    TRY(tool_compile(self));
    clika_sequence *exact = ARENA_ARRAY(self->memory, clika_sequence, self->outputs.count);
    TRY(run_session(self, inputs, exact));
    for (size_t i = 0; i < self->outputs.count; i++) {
        if (has_no_data(&self->outputs.items[i], &values[i]))
            continue;
        const char *name = self->outputs.items[i].name;
        deviation found = measure_deviation(&values[i], &exact[i]);
        printf("%s against full precision: relative error %.3g, largest difference %.3g\n",
               printable(self->memory, name), found.relative, found.largest);
        if (settings->largest_error >= 0 && !(found.relative <= settings->largest_error)) {
            tool_note(self, "output \"%s\" has a relative error of %.3g, above the tolerance of %g", name,
                      found.relative, settings->largest_error);
            self->check_failed = true;
        }
    }
    return CLIKA_OK;
}

static clika_status run(tool *self, void *context)
{
    const run_settings *settings = context;
    TRY(tool_compile(self));
    const clika_sequence **inputs = ARENA_ARRAY(self->memory, const clika_sequence *, self->inputs.count);
    clika_sequence *values = ARENA_ARRAY(self->memory, clika_sequence, self->outputs.count);
    TRY(read_inputs(self, settings, inputs));
    TRY(run_session(self, inputs, values));
    for (size_t i = 0; i < self->outputs.count; i++)
        print_summary(self->memory, &self->outputs.items[i], &values[i]);
    if (settings->output_dir)
        TRY(write_outputs(self, settings, values));
    for (size_t i = 0; settings->expect_dir && i < self->outputs.count; i++)
        if (!has_no_data(&self->outputs.items[i], &values[i]))
            TRY(check_output(self, settings, i, &values[i]));
    if (settings->compare || settings->largest_error >= 0)
        TRY(compare_with_full(self, settings, inputs, values));
    return CLIKA_OK;
}

int main(int argc, char **argv)
{
    run_settings settings = {.format = "npy", .allowed = {.relative = 1e-3, .absolute = 1e-5}, .largest_error = -1};
    const tool_definition definition = {
        .name = "clika-run",
        .purpose = "Runs an ONNX model once, and prints a summary of each output.",
        .flags = {"Inputs and outputs", run_flag_table, &settings},
        .run = run,
    };
    return tool_main(&definition, argc, argv);
}
