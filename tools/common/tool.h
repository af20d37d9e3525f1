/* What every tool does: read flags, load the model, report failures and choose the exit status. */
#pragma once

#include "tools/common/compile_flags.h"

/* One invocation. Whatever it points at is released at the end, however the tool fails. */
typedef struct tool {
    const char *name;
    arena *memory; /* guarded */
    clika_error *error;
    compile_flags flags;
    const char *model_path;
    clika_model *model;
    clika_graph *graph;
    port_list inputs, outputs; /* the graph's */
    clika_session **sessions;
    size_t session_count;
    bool check_failed;
} tool;

typedef struct tool_definition {
    const char *name;
    const char *purpose;
    flag_group flags;
    /* Called with the model loaded and flags.settings filled in. */
    clika_status (*run)(tool *self, void *settings);
} tool_definition;

/* Returns the exit status. */
int tool_main(const tool_definition *definition, int argc, char **argv);

/* Compiles with the tool's flags, in place of any earlier graph. */
clika_status tool_compile(tool *self);
clika_status tool_add_session(tool *self, clika_session **session);

/* One line on stderr. */
PRINTF_LIKE(2) void tool_note(const tool *self, const char *format, ...);
