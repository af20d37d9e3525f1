/* A model's bytes also seed the choice of its options, its profile and its inputs, so a finding is one file. */
#include <signal.h>
#include <string.h>
#include <sys/time.h>

#include "graph/model/model.h"
#include "tests/fuzz/targets.h"
#include "tests/support/dice.h"
#include "tests/support/seeds.h"
#include "tests/support/testing.h"

enum { MAX_INPUT_BYTES = 64 << 10, MAX_SESSION_BYTES = 1 << 20, RUN_MICROSECONDS = 50000, MAX_EXTENT = 6 };
/* A valid node on large constants can take minutes, and cannot be cancelled. */
enum { MAX_WEIGHT_BYTES = 512 << 10 };

/* ---- Inputs ---- */

/* Free dimensions all take one extent, as that suits most nodes. False if the tensor would be too large. */
static bool make_input(arena *memory, const clika_port *port, int64_t length, dice *random, clika_tensor *made)
{
    tensor value = {port->dtype, port->rank == RANK_UNKNOWN ? roll(random, 0, 4) : port->rank};
    for (int32_t axis = 0; axis < value.rank; axis++) {
        value.shape[axis] = one_in(random, 16) ? roll(random, 0, 2) : length;
        if (port->rank != RANK_UNKNOWN && port->dims[axis].kind != CLIKA_DIM_FREE)
            value.shape[axis] = clamp_i64(value.shape[axis], port->dims[axis].min, port->dims[axis].max);
    }
    if (!shape_is_valid(value.dtype, value.rank, value.shape) || tensor_bytes(&value) > MAX_INPUT_BYTES)
        return false;

    value.data = memset(arena_alloc_buffer(memory, tensor_bytes(&value)), 0, tensor_bytes(&value));
    for (int64_t i = 0, count = tensor_count(&value); i < count; i++) {
        if (value.dtype == CLIKA_STRING)
            ((clika_string *)value.data)[i] = (clika_string){"12 ab", (size_t)roll(random, 0, 5)};
        else if (dtype_in(value.dtype, TYPES_FLOAT))
            element_set_number(value.dtype, value.data, i, roll(random, -8, 8) / 4.0);
        else if (!dtype_in(value.dtype, TYPES_PACKED))
            element_set_integer(value.dtype, value.data, i, roll(random, 0, 1));
    }
    *made = tensor_to_public(&value);
    return true;
}

static bool bind_inputs(arena *memory, const clika_graph *graph, clika_session *session, dice *random)
{
    int64_t length = roll(random, 1, MAX_EXTENT);
    clika_error error;
    for (size_t i = 0; i < clika_graph_input_count(graph); i++) {
        const clika_port *port = clika_graph_input(graph, i);
        clika_tensor value;
        if (port->has_default || port->linked)
            continue;
        if (!make_input(memory, port, length, random, &value))
            return false;
        clika_status status =
            port->kind == CLIKA_PORT_TENSOR
                ? clika_session_bind(session, port->name, &value, &error)
                : clika_session_bind_sequence(session, port->name, &(clika_sequence){true, 1, &value}, &error);
        if (!accepted(status, &error))
            return false;
    }
    return true;
}

/* ---- Running ---- */

static clika_session *_Atomic running;

static void cancel_running(int number)
{
    clika_session_set_cancelled(running, true); /* NOLINT(bugprone-signal-handler,cert-sig30-c): one atomic store */
}

/* A Loop may be endless. */
static clika_status run_briefly(clika_session *session, clika_error *error)
{
    running = session;
    sigaction(SIGVTALRM, &(struct sigaction){.sa_handler = cancel_running, .sa_flags = SA_RESTART}, NULL);
    setitimer(ITIMER_VIRTUAL, &(struct itimerval){.it_value.tv_usec = RUN_MICROSECONDS}, NULL);
    clika_status status = clika_session_run(session, error);
    setitimer(ITIMER_VIRTUAL, &(struct itimerval){0}, NULL);
    running = NULL;
    return status;
}

static void inspect_outputs(const clika_graph *graph, const clika_session *session)
{
    for (size_t i = 0; i < clika_graph_output_count(graph); i++) {
        const clika_sequence *list = clika_session_output_sequence(session, i);
        for (size_t item = 0; list && item < list->count; item++)
            inspect_tensor(&list->items[item]);
        if (!list && !clika_graph_output(graph, i)->linked)
            inspect_tensor(clika_session_output(session, i));
    }
}

static bool run_graph(const clika_graph *graph, dice *random)
{
    clika_error error;
    clika_session *session;
    if (clika_graph_memory(graph)->weight_bytes > MAX_WEIGHT_BYTES ||
        !accepted(clika_session_create(graph, NULL, &session, &error), &error))
        return false;
    arena memory = {0};
    bool ran = false;
    for (int round = 0; round < 2; round++) {
        if (bind_inputs(&memory, graph, session, random) && accepted(clika_session_plan(session, &error), &error) &&
            accepted(run_briefly(session, &error), &error)) {
            inspect_outputs(graph, session);
            ran = true;
        }
    }
    clika_session_destroy(session);
    arena_clear(&memory);
    return ran;
}

/* ---- Compiling ---- */

/* An entry also turns an input that has an initializer from a constant into a port. */
static clika_specs *make_specs(const clika_model *model, dice *random)
{
    clika_specs *specs = clika_specs_create();
    bool bounded = one_in(random, 2);
    for (size_t i = 0; i < model->graph.input_count; i++) {
        const clika_port *port = &model->graph.inputs[i];
        if (port->rank == RANK_UNKNOWN || port->kind != CLIKA_PORT_TENSOR || (port->has_default && one_in(random, 3)))
            continue;
        clika_range axes[CLIKA_MAX_RANK];
        for (int32_t axis = 0; axis < port->rank; axis++) {
            bool ranged = bounded && port->dims[axis].kind == CLIKA_DIM_FREE;
            axes[axis] = ranged ? (clika_range){0, 4, 4 * (int64_t)MAX_EXTENT} : (clika_range){-1, -1, -1};
        }
        clika_specs_add(specs, port->name, port->rank, axes);
    }
    if (strstr(model->graph.output_count > 1 ? model->graph.outputs[1].name : "", "present") && one_in(random, 2))
        clika_specs_link_kv(specs);
    return specs;
}

static bool compile_and_run(const clika_model *model, uint64_t flags, dice *random)
{
    clika_options options = {sizeof options, .threads = 1, .max_session_bytes = MAX_SESSION_BYTES, .flags = flags};
    options.kernels = kernel_set_name((size_t)roll(random, 0, 2));
    options.precision = one_in(random, 8) ? CLIKA_PRECISION_BF16 : CLIKA_PRECISION_FULL;
    clika_specs *specs = make_specs(model, random);
    clika_graph *graph;
    clika_error error;
    bool ran = accepted(clika_compile(model, specs, &options, &graph, &error), &error) && run_graph(graph, random);
    clika_graph_destroy(graph);
    clika_specs_destroy(specs);
    return ran;
}

bool fuzz_model(clika_string bytes)
{
    clika_model *model;
    clika_error error;
    if (!accepted(clika_model_load_memory(bytes.data, bytes.size, NULL, &model, &error), &error))
        return false;
    dice random = {hash_of(bytes)};
    bool ran = compile_and_run(model, CLIKA_NO_OPTIMIZE, &random);
    ran |= compile_and_run(model, 0, &random);
    clika_model_destroy(model);
    return ran;
}
