/* The host's own operators. Their shape functions take only real shapes, so compiling tries a few and records what
 * each output can be. The graph relies on that, and each run checks it. */
#pragma once

#include "spec/schema.h"

/* Of inputs, and of outputs. */
enum { MAX_CUSTOM_OPERANDS = 64 };

typedef struct custom_operator {
    clika_custom_operator host;
    op_schema schema;
} custom_operator;

typedef struct custom_operators {
    const custom_operator *rows;
    size_t count;
} custom_operators;

typedef struct custom_output {
    clika_dtype dtype;
    int32_t rank; /* or RANK_UNKNOWN */
    interval extents[CLIKA_MAX_RANK];
} custom_output;

typedef struct custom_attrs {
    const clika_custom_operator *host;
    const clika_attribute *attributes;
    size_t attribute_count;
    uint64_t constant_inputs; /* a bit for each */
    bool shapes_vary;         /* so each run asks for them */
    const custom_output *outputs;
} custom_attrs;

op_schema custom_schema(const char *name);
bool schema_is_custom(const op_schema *schema);
/* NULL when there is none. */
const custom_operator *find_custom_operator(custom_operators table, const char *name);

/* How the host sees an input; NULL is an absent one. */
clika_tensor custom_input(const tensor *input);
clika_custom_call custom_call(const custom_attrs *attrs, const clika_tensor *inputs, int32_t input_count,
                              int32_t output_count);
/* Passes on how the host's function of this name ended, with what it wrote in reported. */
clika_status custom_outcome(const char *function, clika_status status, const clika_error *reported, clika_error *error);
/* Calls the host's shape function, and checks that a tensor can have each type that it gives. */
clika_status ask_for_shapes(const clika_custom_operator *host, const clika_custom_call *call, clika_tensor *outputs,
                            clika_error *error);
/* Checks one of those against what the graph relies on. */
clika_status check_custom_output(const custom_output *expected, int32_t index, const clika_tensor *given,
                                 clika_error *error);
