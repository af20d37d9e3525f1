/* Generates the entries of a decoder's inputs. */
#include <inttypes.h>
#include <string.h>

#include "graph/builder/construct.h"
#include "graph/passes/caches.h"
#include "kernels/kernel_set.h"
#include "runtime/compile/evaluator.h"

typedef struct generator {
    const clika_model *model;
    clika_range past, step;
    int64_t max_total;
    clika_specs *specs;
    arena memory;
    admission rules;
    clika_error *error;
} generator;

/* The inputs that have one element for each new token, the tokens themselves first, and on which axis. */
static const struct {
    const char *name;
    int32_t axis;
} step_inputs[] = {
    {"input_ids", -1},    {"decoder_input_ids", -1}, {"inputs_embeds", -2},
    {"position_ids", -1}, {"token_type_ids", -1},    {"cache_position", -1},
};

/* In an encoder-decoder that has both, the second is the encoder's. */
static const char *const mask_inputs[] = {"decoder_attention_mask", "attention_mask"};

static clika_status check_range(const char *role, clika_range range, clika_error *error)
{
    if (0 <= range.min && range.min <= range.opt && range.opt <= range.max)
        return CLIKA_OK;
    return error_set(error, CLIKA_INVALID_SPECS,
                     "%s is %" PRId64 ":%" PRId64 ":%" PRId64 ", not 0 <= min <= opt <= max", role, range.min,
                     range.opt, range.max);
}

/* Adds an entry that speaks of one axis, and returns that axis; its input is NULL if the model has no such thing.
 * An axis that the model fixes is left to the model, if the range holds it. */
static input_axis_name add_entry(generator *job, const char *name, int32_t axis, clika_range range)
{
    int32_t input = admission_find_input(&job->rules, name);
    const clika_port *port = input < 0 ? NULL : &job->rules.inputs[input].port;
    if (!port || port->rank <= 0 || port->rank < -axis)
        return (input_axis_name){0};
    axis = wrap_axis(axis, port->rank);
    const clika_dim_domain *declared = &port->dims[axis];
    bool settled = declared->kind == CLIKA_DIM_FIXED && range.min <= declared->min && declared->min <= range.max;
    clika_range axes[CLIKA_MAX_RANK];
    for (int32_t i = 0; i < port->rank; i++)
        axes[i] = i == axis && !settled ? range : (clika_range){-1, -1, -1};
    clika_specs_add(job->specs, name, port->rank, axes);
    return (input_axis_name){name, axis};
}

static clika_status add_cache_entries(generator *job, decoder_limits *limits)
{
    const model_graph *declared = &job->model->graph;
    const kernel_set *kernels = NULL;
    TRY(find_kernel_set(NULL, &kernels, job->error));
    TRY(admission_build(&job->memory, declared->inputs, declared->input_count, NULL, false, &job->rules, job->error));
    graph *shaped = graph_for_kernels(&job->memory, NULL, job->model, kernels, NULL);
    clika_status status = graph_construct(shaped, &job->rules, NULL, job->error);
    if (status == CLIKA_INVALID_INPUT)
        return error_prefix(job->error, CLIKA_INVALID_MODEL, "the model's shapes do not fit together");
    TRY(status);

    linked_state *caches = NULL;
    size_t count = 0;
    TRY(find_caches(shaped, &job->rules, &caches, &count, job->error));
    for (const linked_state *cache = caches; cache < caches + count; cache++) {
        if (cache->kind != STATE_CACHE)
            continue;
        input_axis_name tokens =
            add_entry(job, job->rules.inputs[cache->input].port.name, cache->token_axis, job->past);
        if (!limits->past.input)
            limits->past = tokens;
    }
    return CLIKA_OK;
}

static clika_status generate(void *context)
{
    generator *job = context;
    decoder_limits limits = {.max_total = job->max_total};
    TRY(add_cache_entries(job, &limits));
    for (size_t i = 0; i < COUNT_OF(step_inputs); i++) {
        input_axis_name tokens = add_entry(job, step_inputs[i].name, step_inputs[i].axis, job->step);
        if (!limits.step.input)
            limits.step = tokens;
    }
    if (!limits.step.input)
        return error_set(
            job->error, CLIKA_INVALID_SPECS,
            "the decoder's tokens are not recognised: it has no input_ids, decoder_input_ids or inputs_embeds");

    clika_range total = {job->past.min + job->step.min, job->past.opt + job->step.opt,
                         min_i64(saturating_add(job->past.max, job->step.max), job->max_total)};
    for (size_t i = 0; !limits.mask.input && i < COUNT_OF(mask_inputs); i++)
        limits.mask = add_entry(job, mask_inputs[i], -1, total);
    return specs_status(specs_add_decoder_limits(job->specs, &limits), job->error);
}

clika_status clika_generate_kv_input_specs(const clika_model *model, clika_range past, clika_range step,
                                           int64_t max_total, clika_specs **specs, clika_error *error)
{
    if (specs)
        *specs = NULL;
    if (!model || !specs)
        return error_set(error, CLIKA_INVALID_ARGUMENT, "generating specs needs a model, and a place for them");
    TRY(check_range("past", past, error));
    TRY(check_range("step", step, error));
    if (max_total < past.opt || max_total - past.opt < step.opt)
        return error_set(error, CLIKA_INVALID_SPECS,
                         "max_total is %" PRId64 ", less than the opt past and step together", max_total);
    TRY(model_check_supported(model, (custom_operators){0}, error));

    generator job = {model, past, step, max_total, clika_specs_create(), .error = error};
    clika_status status = arena_guard(&job.memory, generate, &job, error);
    arena_clear(&job.memory);
    if (status == CLIKA_OK)
        *specs = job.specs;
    else
        clika_specs_destroy(job.specs);
    return status;
}
