#include "tools/common/tool.h"

#include <errno.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "spec/base/integers.h"
#include "tools/common/json.h"
#include "tools/common/text.h"

enum { EXIT_USAGE = 2, EXIT_OUT_OF_PROFILE = 3, EXIT_CHECK_FAILED = 4, LONGEST_NOTE = 2048 };

typedef struct invocation {
    const tool_definition *definition;
    int argc;
    char **argv;
    bool help, version;
    tool state;
} invocation;

static const flag about_flag_table[] = {
    {"help", NULL, read_switch, offsetof(invocation, help), "print this text"},
    {"version", NULL, read_switch, offsetof(invocation, version), "print the version"},
    {NULL},
};

void tool_note(const tool *self, const char *format, ...)
{
    char raw[LONGEST_NOTE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(raw, sizeof raw, format, arguments);
    va_end(arguments);
    char shown[4 * LONGEST_NOTE];
    make_printable(raw, strlen(raw), shown);
    fflush(stdout);
    fprintf(stderr, "%s: %s\n", self->name, shown);
}

clika_status tool_compile(tool *self)
{
    clika_graph_destroy(self->graph);
    self->graph = NULL;
    TRY(compile_with_flags(self->memory, &self->flags, self->model, &self->graph, self->error));
    self->inputs = graph_inputs(self->memory, self->graph);
    self->outputs = graph_outputs(self->memory, self->graph);
    return CLIKA_OK;
}

clika_status tool_add_session(tool *self, clika_session **session)
{
    TRY(clika_session_create(self->graph, NULL, session, self->error));
    ARENA_APPEND(self->memory, self->sessions, self->session_count, *session);
    return CLIKA_OK;
}

static clika_status start(void *context)
{
    invocation *call = context;
    tool *self = &call->state;
    const flag_group groups[] = {
        call->definition->flags,
        {"Shapes and state", spec_flag_table, &self->flags},
        {"Compiling", option_flag_table, &self->flags},
        {"About", about_flag_table, call},
    };
    text_list operands = {0};
    TRY(parse_flags(self->memory, groups, COUNT_OF(groups), call->argc, call->argv, &operands, self->error));
    if (call->help) {
        printf("Usage: %s MODEL [FLAG]...\n%s\n", self->name, call->definition->purpose);
        print_flags(self->memory, groups, COUNT_OF(groups));
        puts("\nExit status: 0 success, 1 failure, 2 usage or invalid specs, 3 out of profile, 4 a check failed.");
        return CLIKA_OK;
    }
    if (call->version) {
        printf("%s %s\n", self->name, clika_version());
        return CLIKA_OK;
    }
    if (operands.count == 0)
        return error_set(self->error, USAGE_ERROR, "no model given; see %s --help", self->name);
    if (operands.count > 1)
        return error_set(self->error, USAGE_ERROR, "unexpected argument \"%s\" after the model", operands.items[1]);
    self->model_path = operands.items[0];
    TRY(clika_model_load(self->model_path, &self->model, self->error));
    return call->definition->run(self, call->definition->flags.settings);
}

static void release(tool *self)
{
    for (size_t i = 0; i < self->session_count; i++)
        clika_session_destroy(self->sessions[i]);
    clika_graph_destroy(self->graph);
    clika_model_destroy(self->model);
    arena_clear(self->memory);
}

static int exit_status(clika_status status, bool check_failed)
{
    if (status == CLIKA_OK)
        return check_failed ? EXIT_CHECK_FAILED : EXIT_SUCCESS;
    if (status == CLIKA_OUT_OF_PROFILE)
        return EXIT_OUT_OF_PROFILE;
    return status == USAGE_ERROR ? EXIT_USAGE : EXIT_FAILURE;
}

int tool_main(const tool_definition *definition, int argc, char **argv)
{
    /* A limit on file size then fails the write, as a full disk does, and the draft is removed. */
    signal(SIGXFSZ, SIG_IGN);

    arena memory = {0};
    clika_error error = {0};
    invocation call = {definition, argc, argv, .state = {definition->name, &memory, &error}};
    json_use_arena(&memory);
    clika_status status = arena_guard(&memory, start, &call, &error);
    errno = EIO; /* stands for the cause of an earlier write that failed */
    if (status == CLIKA_OK && (fflush(stdout) != 0 || ferror(stdout)))
        status = error_set(&error, CLIKA_IO_ERROR, "cannot write to stdout: %s", strerror(errno));
    if (status != CLIKA_OK)
        tool_note(&call.state, "%s", error.message);
    release(&call.state);
    return exit_status(status, call.state.check_failed);
}
