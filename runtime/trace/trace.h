/* A trace while it records: what the files of this folder share. */
#pragma once

#include "graph/model/model.h"
#include "spec/base/map.h"

/* One operator call. Its node names the values, as a file's would. */
typedef struct traced_call {
    model_node node;
    clika_value **inputs; /* NULL where absent */
    clika_value **outputs;
} traced_call;

struct clika_value {
    const clika_trace *trace;
    const char *name; /* an input's own; the others start with RESERVED_PREFIX */
    clika_tensor contents;
    bool constant;
    bool needed; /* by an output of the model */
};

#define RESERVED_PREFIX '#'

struct clika_trace {
    clika_model *model; /* its arena holds all that outlasts the trace: names, attributes and constants */
    arena memory;       /* the rest; guarded through the model's */
    int32_t opset;
    bool finished;
    clika_error fault;

    clika_value **values;
    size_t value_count;
    traced_call *calls;
    size_t call_count;
    clika_port *inputs, *outputs;
    size_t input_count, output_count;
    map port_names;
};

/* copies.c: check what a host passed, and copy it into memory, which is guarded. */
clika_status copy_host_tensor(arena *memory, const clika_tensor *given, tensor *copy, clika_error *error);
clika_status copy_host_attribute(arena *memory, const clika_attribute *given, attribute *copy, clika_error *error);

/* spelling.c; memory is guarded. */
clika_status check_operator_name(const char *op, clika_error *error);
clika_status check_attribute_names(arena *memory, const model_node *call, clika_error *error);

/* eager.c: runs a call on its inputs' contents, and fills in those of its outputs from memory, which is guarded. */
clika_status run_call(arena *memory, const traced_call *call, clika_error *error);
