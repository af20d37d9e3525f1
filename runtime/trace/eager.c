/* A call runs as a model of one node whose inputs are constants, so it gives what the finished model will. */
#include "runtime/trace/trace.h"
#include "spec/types/deep_copy.h"

typedef struct results {
    arena *memory;
    const traced_call *call;
    const clika_session *session;
    clika_error *error;
} results;

static model_graph graph_of_call(arena *memory, const traced_call *call)
{
    const model_node *node = &call->node;
    model_initializer *constants = ARENA_ARRAY(memory, model_initializer, (size_t)node->input_count);
    size_t constant_count = 0;
    for (int32_t i = 0; i < node->input_count; i++) {
        const clika_value *input = call->inputs[i];
        if (input)
            constants[constant_count++] = (model_initializer){input->name, tensor_from_public(&input->contents)};
    }
    clika_port *outputs = ARENA_ARRAY(memory, clika_port, (size_t)node->output_count);
    for (int32_t i = 0; i < node->output_count; i++)
        outputs[i] = (clika_port){.name = node->outputs[i], .rank = RANK_UNKNOWN};
    return (model_graph){.outputs = outputs,
                         .output_count = (size_t)node->output_count,
                         .initializers = constants,
                         .initializer_count = constant_count,
                         .nodes = node,
                         .node_count = 1};
}

static clika_status keep_results(void *context)
{
    const results *job = context;
    for (int32_t i = 0; i < job->call->node.output_count; i++) {
        const clika_tensor *output = clika_session_output(job->session, (size_t)i);
        if (!output)
            return error_set(job->error, CLIKA_UNSUPPORTED,
                             "%s gives a sequence or an optional, and a trace holds tensors", job->call->node.op);
        tensor borrowed = tensor_from_public(output);
        tensor kept = tensor_deep_copy(job->memory, &borrowed);
        job->call->outputs[i]->contents = tensor_to_public(&kept);
    }
    return CLIKA_OK;
}

clika_status run_call(arena *memory, const traced_call *call, clika_error *error)
{
    /* This reference is never dropped, so the model is not freed. */
    clika_model single = {.references = 1, .graph = graph_of_call(memory, call), .traced = true};
    const clika_options options = {.size = sizeof options, .threads = 1, .flags = CLIKA_NO_OPTIMIZE};
    clika_graph *compiled = NULL;
    clika_session *session = NULL;
    clika_status status = clika_compile(&single, NULL, &options, &compiled, error);
    if (status == CLIKA_OK)
        status = clika_session_create(compiled, NULL, &session, error);
    if (status == CLIKA_OK)
        status = clika_session_run(session, error);
    if (status == CLIKA_OK)
        status = arena_guard(memory, keep_results, &(results){memory, call, session, error}, error);
    clika_session_destroy(session);
    clika_graph_destroy(compiled);

    /* There is no file to blame: the host asked for something that the operator cannot do. */
    if (status == CLIKA_INVALID_MODEL)
        status = error->status = CLIKA_INVALID_ARGUMENT;
    return status;
}
