/* A trace's life, from its creation to the model that it becomes. */
#include "runtime/trace/trace.h"

#include "graph/model/maps.h"

#include <stdlib.h>

#include "spec/schema.h"

clika_status clika_trace_create(int32_t opset, clika_trace **result, clika_error *error)
{
    if (!result)
        return error_set(error, CLIKA_INVALID_ARGUMENT, "clika_trace_create needs a place for the trace");
    *result = NULL;
    if (opset < 1 || opset > LATEST_OPSET)
        return error_set(error, opset < 1 ? CLIKA_INVALID_ARGUMENT : CLIKA_UNSUPPORTED, "opset %d is outside 1..%d",
                         opset, LATEST_OPSET);
    clika_model *model = model_create();
    clika_trace *trace = model ? calloc(1, sizeof *trace) : NULL;
    if (!trace) {
        clika_model_destroy(model);
        return error_set(error, CLIKA_OUT_OF_MEMORY, "out of memory");
    }
    model->traced = true;
    trace->model = model;
    trace->opset = opset;
    trace->memory.parent = &model->memory;
    trace->port_names.memory = &trace->memory;
    *result = trace;
    return CLIKA_OK;
}

void clika_trace_destroy(clika_trace *trace)
{
    if (!trace)
        return;
    arena_clear(&trace->memory);
    clika_model_destroy(trace->model);
    free(trace);
}

clika_status clika_trace_status(const clika_trace *trace, clika_error *error)
{
    if (!trace)
        return error_set(error, CLIKA_INVALID_ARGUMENT, "the trace is NULL");
    if (error && trace->fault.status != CLIKA_OK)
        *error = trace->fault;
    return trace->fault.status;
}

static bool is_needed(const traced_call *call)
{
    for (int32_t i = 0; i < call->node.output_count; i++) {
        if (call->outputs[i]->needed)
            return true;
    }
    return false;
}

/* A call that the host made only to look at a value must not limit the shapes that the model takes. */
static void keep_needed_calls(const clika_trace *trace, model_graph *graph)
{
    model_node *first = ARENA_ARRAY(&trace->model->memory, model_node, trace->call_count) + trace->call_count;
    for (size_t at = trace->call_count; at-- > 0;) {
        const traced_call *call = &trace->calls[at];
        if (!is_needed(call))
            continue;
        *--first = call->node;
        graph->node_count++;
        for (int32_t i = 0; i < call->node.input_count; i++) {
            if (call->inputs[i])
                call->inputs[i]->needed = true;
        }
    }
    graph->nodes = first;
}

static void keep_needed_constants(const clika_trace *trace, model_graph *graph)
{
    model_initializer *constants = NULL;
    for (size_t i = 0; i < trace->value_count; i++) {
        const clika_value *value = trace->values[i];
        if (!value->constant || !value->needed)
            continue;
        model_initializer constant = {value->name, tensor_from_public(&value->contents)};
        ARENA_APPEND(&trace->model->memory, constants, graph->initializer_count, constant);
    }
    graph->initializers = constants;
}

static clika_status fill_model(void *context)
{
    clika_trace *trace = context;
    clika_model *model = trace->model;
    model->graph = (model_graph){trace->inputs, trace->outputs, trace->input_count, trace->output_count};
    keep_needed_calls(trace, &model->graph);
    keep_needed_constants(trace, &model->graph);
    model_list_ports(model);
    model_list_operators(model, &trace->memory);
    model_trace_maps(model, &trace->memory);
    return CLIKA_OK;
}

clika_status clika_trace_finish(clika_trace *trace, clika_model **model, clika_error *error)
{
    if (!model)
        return error_set(error, CLIKA_INVALID_ARGUMENT, "clika_trace_finish needs a place for the model");
    *model = NULL;
    TRY(clika_trace_status(trace, error));
    if (trace->finished || trace->output_count == 0)
        return error_set(error, CLIKA_INVALID_ARGUMENT, "the trace %s",
                         trace->finished ? "is finished" : "has no output");
    trace->finished = true;
    trace->fault.status = arena_guard(&trace->model->memory, fill_model, trace, &trace->fault);
    TRY(clika_trace_status(trace, error));
    *model = model_retain(trace->model);
    return CLIKA_OK;
}
