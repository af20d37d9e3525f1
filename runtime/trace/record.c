/* Recording inputs, constants, calls and outputs. */
#include <string.h>

#include "runtime/trace/trace.h"

/* More operands than this is a count that was never initialized. */
enum { MAX_OPERANDS = 1 << 20 };

/* Does work under the trace's guard, unless there is a fault. True if there still is none. */
static bool record(clika_trace *trace, clika_status (*work)(void *context), void *context)
{
    if (!trace || trace->fault.status != CLIKA_OK)
        return false;
    if (trace->finished) {
        error_set(&trace->fault, CLIKA_INVALID_ARGUMENT, "the trace is finished");
        return false;
    }
    trace->fault.status = arena_guard(&trace->model->memory, work, context, &trace->fault);
    return trace->fault.status == CLIKA_OK;
}

static clika_value *add_value(clika_trace *trace)
{
    clika_value *added = ARENA_NEW(&trace->memory, clika_value);
    added->trace = trace;
    added->name = arena_format(&trace->model->memory, "%c%zu", RESERVED_PREFIX, trace->value_count);
    ARENA_APPEND(&trace->memory, trace->values, trace->value_count, added);
    return added;
}

static clika_status check_owner(clika_trace *trace, const clika_value *value)
{
    if (value && value->trace != trace)
        return error_set(&trace->fault, CLIKA_INVALID_ARGUMENT, "a value belongs to another trace");
    return CLIKA_OK;
}

/* ---- Inputs and constants ---- */

static clika_status name_port(clika_trace *trace, const char *name, clika_port *port)
{
    if (!name || !name[0] || name[0] == RESERVED_PREFIX)
        return error_set(&trace->fault, CLIKA_INVALID_ARGUMENT, "a port needs a name that does not start with %c",
                         RESERVED_PREFIX);
    if (map_find_name(&trace->port_names, name))
        return error_set(&trace->fault, CLIKA_INVALID_ARGUMENT, "two ports are named \"%s\"", name);
    *map_name_slot(&trace->port_names, name) = trace;
    port->name = arena_format(&trace->model->memory, "%s", name);
    return CLIKA_OK;
}

static void shape_port(clika_trace *trace, const clika_tensor *example, uint32_t dynamic_axes, clika_port *port)
{
    clika_dim_domain *dims = ARENA_ARRAY(&trace->model->memory, clika_dim_domain, (size_t)example->rank);
    for (int32_t axis = 0; axis < example->rank; axis++) {
        int64_t size = example->shape[axis];
        dims[axis] = dynamic_axes & CLIKA_AXIS(axis) ? (clika_dim_domain)CLIKA_DIM_DOMAIN_INIT
                                                     : (clika_dim_domain){CLIKA_DIM_FIXED, size, size, size, ""};
    }
    port->dtype = example->dtype;
    port->rank = example->rank;
    port->dims = dims;
}

typedef struct source {
    clika_trace *trace;
    const clika_tensor *contents;
    const char *name; /* these two for an input */
    uint32_t dynamic_axes;
    clika_value *result;
} source;

static clika_status add_source(source *job, arena *memory)
{
    tensor copy;
    TRY(copy_host_tensor(memory, job->contents, &copy, &job->trace->fault));
    job->result = add_value(job->trace);
    job->result->contents = tensor_to_public(&copy);
    return CLIKA_OK;
}

static clika_status add_input(void *context)
{
    source *job = context;
    clika_trace *trace = job->trace;
    clika_port port = {0};
    TRY(name_port(trace, job->name, &port));
    clika_status status = add_source(job, &trace->memory);
    if (status == CLIKA_OK && job->dynamic_axes >> job->contents->rank)
        status = error_set(&trace->fault, CLIKA_INVALID_ARGUMENT, "a dynamic axis lies beyond its rank, %d",
                           job->contents->rank);
    if (status != CLIKA_OK)
        return error_prefix(&trace->fault, status, "input \"%.200s\"", job->name);
    job->result->name = port.name;
    shape_port(trace, job->contents, job->dynamic_axes, &port);
    ARENA_APPEND(&trace->model->memory, trace->inputs, trace->input_count, port);
    return CLIKA_OK;
}

const clika_value *clika_trace_input(clika_trace *trace, const char *name, const clika_tensor *example,
                                     uint32_t dynamic_axes)
{
    source job = {trace, example, name, dynamic_axes};
    return record(trace, add_input, &job) ? job.result : NULL;
}

static clika_status add_constant(void *context)
{
    source *job = context;
    TRY(add_source(job, &job->trace->model->memory));
    job->result->constant = true;
    return CLIKA_OK;
}

const clika_value *clika_trace_constant(clika_trace *trace, const clika_tensor *contents)
{
    source job = {trace, contents};
    return record(trace, add_constant, &job) ? job.result : NULL;
}

/* ---- Calls ---- */

typedef struct request {
    clika_trace *trace;
    const char *op;
    const clika_value *const *inputs;
    const clika_attribute *attributes;
    const clika_value **outputs;
    size_t input_count, attribute_count, output_count;
} request;

static bool is_list(const void *items, size_t count)
{
    return count <= MAX_OPERANDS && (items || count == 0);
}

static clika_status check_request(const request *job)
{
    clika_error *fault = &job->trace->fault;
    if (!job->op || job->output_count == 0 || !is_list(job->outputs, job->output_count))
        return error_set(fault, CLIKA_INVALID_ARGUMENT, "a call needs an operator, and a place for its outputs");
    if (!is_list(job->inputs, job->input_count) || !is_list(job->attributes, job->attribute_count))
        return error_set(fault, CLIKA_INVALID_ARGUMENT, "%.200s: its inputs or attributes do not match their count",
                         job->op);
    for (size_t i = 0; i < job->input_count; i++)
        TRY(check_owner(job->trace, job->inputs[i]));
    return check_operator_name(job->op, fault);
}

static const char **names_of(arena *memory, clika_value *const *values, size_t count)
{
    const char **names = ARENA_ARRAY(memory, const char *, count);
    for (size_t i = 0; i < count; i++)
        names[i] = values[i] ? values[i]->name : "";
    return names;
}

static model_node node_of_call(const clika_trace *trace, const char *op, const traced_call *call, size_t input_count,
                               size_t output_count)
{
    arena *memory = &trace->model->memory;
    bool other_domain = strchr(op, '.') != NULL;
    return (model_node){.name = arena_format(memory, "call %zu", trace->call_count + 1),
                        .op = arena_format(memory, "%s", op),
                        .opset = other_domain ? 1 : trace->opset,
                        .input_count = (int32_t)input_count,
                        .output_count = (int32_t)output_count,
                        .inputs = names_of(memory, call->inputs, input_count),
                        .outputs = names_of(memory, call->outputs, output_count)};
}

static clika_status add_call(void *context)
{
    const request *job = context;
    clika_trace *trace = job->trace;
    TRY(check_request(job));
    attribute *attributes = ARENA_ARRAY(&trace->model->memory, attribute, job->attribute_count);
    for (size_t i = 0; i < job->attribute_count; i++)
        TRY(copy_host_attribute(&trace->model->memory, &job->attributes[i], &attributes[i], &trace->fault));

    traced_call call = {.inputs = arena_copy(&trace->memory, job->inputs, job->input_count, sizeof(clika_value *)),
                        .outputs = ARENA_ARRAY(&trace->memory, clika_value *, job->output_count)};
    for (size_t i = 0; i < job->output_count; i++)
        call.outputs[i] = add_value(trace);
    call.node = node_of_call(trace, job->op, &call, job->input_count, job->output_count);
    call.node.attributes = attributes;
    call.node.attribute_count = job->attribute_count;
    TRY(check_attribute_names(&trace->memory, &call.node, &trace->fault));
    TRY(run_call(&trace->memory, &call, &trace->fault));
    ARENA_APPEND(&trace->memory, trace->calls, trace->call_count, call);
    memcpy(job->outputs, call.outputs, job->output_count * sizeof(clika_value *));
    return CLIKA_OK;
}

void clika_trace_op_outputs(clika_trace *trace, const char *op, const clika_value *const *inputs, size_t input_count,
                            const clika_attribute *attributes, size_t attribute_count, const clika_value **outputs,
                            size_t output_count)
{
    request job = {trace, op, inputs, attributes, outputs, input_count, attribute_count, output_count};
    if (record(trace, add_call, &job) || !is_list(outputs, output_count))
        return;
    for (size_t i = 0; i < output_count; i++)
        outputs[i] = NULL;
}

const clika_value *clika_trace_op(clika_trace *trace, const char *op, const clika_value *const *inputs,
                                  size_t input_count, const clika_attribute *attributes, size_t attribute_count)
{
    const clika_value *output = NULL;
    clika_trace_op_outputs(trace, op, inputs, input_count, attributes, attribute_count, &output, 1);
    return output;
}

const clika_tensor *clika_value_tensor(const clika_value *value)
{
    return value ? &value->contents : NULL;
}

/* ---- Outputs ---- */

typedef struct sink {
    clika_trace *trace;
    const char *name;
    const clika_value *value;
} sink;

/* An Identity gives the value its public name, so that an input can be an output and one value can be two. */
static clika_status add_output(void *context)
{
    const sink *job = context;
    clika_trace *trace = job->trace;
    clika_port port = {0};
    TRY(name_port(trace, job->name, &port));
    if (!job->value)
        return error_set(&trace->fault, CLIKA_INVALID_ARGUMENT, "output \"%s\" is NULL", job->name);
    TRY(check_owner(trace, job->value));
    shape_port(trace, &job->value->contents, UINT32_MAX, &port);
    ARENA_APPEND(&trace->model->memory, trace->outputs, trace->output_count, port);

    clika_value *named = add_value(trace);
    named->name = port.name;
    named->needed = true;
    traced_call call = {.inputs = arena_copy(&trace->memory, &job->value, 1, sizeof(clika_value *)),
                        .outputs = arena_copy(&trace->memory, &named, 1, sizeof(clika_value *))};
    call.node = node_of_call(trace, "Identity", &call, 1, 1);
    ARENA_APPEND(&trace->memory, trace->calls, trace->call_count, call);
    return CLIKA_OK;
}

void clika_trace_output(clika_trace *trace, const char *name, const clika_value *value)
{
    (void)record(trace, add_output, &(sink){trace, name, value});
}
