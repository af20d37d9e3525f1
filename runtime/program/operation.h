/* An operator as it is called, and calling its rules and its kernel on real tensors. */
#pragma once

#include "kernels/kernel.h"
#include "spec/schema.h"

typedef struct operation {
    const op_schema *schema;
    const void *attrs;
    const char *name, *source_op; /* the file's node, for messages */
    int32_t input_count, output_count;
    const clika_dtype *output_dtypes;
} operation;

/* Room for calling shape and scratch rules, which is set aside beforehand. */
typedef struct real_types {
    tensor_type *inputs, *outputs;
    const tensor_type **input_list;
} real_types;

/* For nodes of up to this many inputs, and as many outputs. */
size_t real_types_bytes(int32_t operand_count);
real_types real_types_at(void *room, int32_t operand_count);

void real_types_set_inputs(real_types *types, const operation *op, const tensor *const *inputs);
/* Runs the shape rule on those inputs, into types->outputs. */
clika_status real_types_infer(real_types *types, const operation *op, clika_error *error);

/* The scratch that a kernel needs, with each part rounded up to BUFFER_ALIGNMENT. */
scratch_need scratch_for(const op_kernel *kernel, const kernel_set *kernels, const operation *op,
                         const tensor_type *const *inputs, const tensor_type *outputs);
extent scratch_bytes(scratch_need need, int32_t threads);
/* Points a call at scratch_bytes of room. */
void assign_scratch(kernel_call *call, char *room, int64_t shared_bytes, int64_t worker_bytes);

/* False when every output is empty. */
bool call_has_work(const kernel_call *call);
/* Runs a kernel, if it has work. */
clika_status call_kernel(const op_kernel *kernel, kernel_call *call);
