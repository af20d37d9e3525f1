/* From a model and its specs to a compiled graph. */
#include <inttypes.h>
#include <stdlib.h>

#include "graph/builder/construct.h"
#include "graph/demand/reads.h"
#include "graph/passes/batches.h"
#include "graph/passes/links.h"
#include "graph/passes/optimize.h"
#include "graph/passes/state_extents.h"
#include "runtime/bound/bound.h"
#include "runtime/compile/cached_constants.h"
#include "runtime/compile/custom_table.h"
#include "runtime/compile/evaluator.h"
#include "runtime/compile/flatten.h"
#include "runtime/compile/observed.h"
#include "runtime/compile/ports.h"
#include "runtime/compile/state_rows.h"
#include "runtime/execute/region.h"
#include "runtime/options.h"
#include "runtime/threads/thread_pool.h"

typedef struct compilation {
    clika_graph *compiled;
    const clika_specs *specs;
    clika_options options;
    graph_observer *observer;
    arena memory, temporary; /* the compiler's own */
    workers *workers;
    budget_list budgets;
    weight_cache *cache; /* or NULL */
    clika_error *error;
} compilation;

static clika_status read_options(const clika_options *given, clika_options *options, clika_error *error)
{
    TRY(read_versioned_options(given, SIZE_THROUGH(clika_options, flags), options, sizeof *options, error));
    uint64_t unknown_flags =
        options->flags & ~(uint64_t)(CLIKA_NO_OPTIMIZE | CLIKA_STRICT_PROFILES | CLIKA_DIRECT_CONVOLUTION);
    if (unknown_flags)
        return error_set(error, CLIKA_UNSUPPORTED, "unknown option flags 0x%" PRIx64, unknown_flags);
    if ((uint32_t)options->precision > CLIKA_PRECISION_INT4)
        return error_set(error, CLIKA_UNSUPPORTED, "unknown precision %d", (int)options->precision);
    if (options->kv_dtype && !dtype_in(options->kv_dtype, TYPE(F16) | TYPE(I8)))
        return error_set(error, CLIKA_UNSUPPORTED, "kv_dtype is %s, and can be f16 or i8",
                         clika_dtype_name(options->kv_dtype));
    if (options->threads < 0 || options->threads > MAX_THREADS)
        return error_set(error, CLIKA_INVALID_ARGUMENT, "threads is %d, outside 0..%d", options->threads, MAX_THREADS);
    if (options->threads == 0)
        options->threads = available_processors();
    return CLIKA_OK;
}

static clika_status admit(compilation *job, const clika_specs *specs, admission *rules)
{
    const model_graph *source = &job->compiled->model->graph;
    bool strict = job->options.flags & CLIKA_STRICT_PROFILES;
    return admission_build(&job->compiled->memory, source->inputs, source->input_count, specs, strict, rules,
                           job->error);
}

static graph *empty_graph(compilation *job)
{
    clika_graph *compiled = job->compiled;
    graph *created = graph_for_kernels(&job->memory, &job->temporary, compiled->model, compiled->kernels, job->workers);
    created->lasting = &compiled->memory;
    created->customs = compiled->customs;
    return created;
}

/* A node can never take its shapes. The specs are at fault if the model works without them. */
static clika_status blame_shapes(compilation *job)
{
    admission declared = {0};
    TRY(admit(job, NULL, &declared));
    if (graph_construct(empty_graph(job), &declared, NULL, NULL) == CLIKA_OK)
        return error_prefix(job->error, CLIKA_INVALID_SPECS, "the opt shapes cannot run");
    return error_prefix(job->error, CLIKA_INVALID_MODEL, "the model's shapes do not fit together");
}

static clika_status check_opt_shapes(const graph *general, clika_error *error)
{
    for (size_t i = 0; i < general->main.check_count; i++) {
        const node_check *check = &general->main.checks[i];
        const requirement *wanted = &check->requirement;
        if (check->conditional || extent_typical(wanted->condition) || wanted->condition.expression->depends_on_free)
            continue;
        requirement_error(wanted->message, extent_typical(wanted->values[0]), extent_typical(wanted->values[1]), error);
        return blame_node(error, CLIKA_INVALID_SPECS, check->name, check->op);
    }
    return CLIKA_OK;
}

static clika_status check_every_opt(clika_graph *compiled, const graph *general, clika_error *error)
{
    if (check_opt_shapes(general, error) != CLIKA_OK)
        return error_prefix(error, CLIKA_INVALID_SPECS, "the opt shapes cannot run");
    for (size_t profile = 1; profile < compiled->rules.profile_count; profile++) {
        use_profile(general->expressions, &compiled->rules, (int64_t)profile);
        if (check_opt_shapes(general, error) != CLIKA_OK)
            return error_prefix(error, CLIKA_INVALID_SPECS, "the opt shapes of profile %zu cannot run", profile);
    }
    use_profile(general->expressions, &compiled->rules, NONE);
    return CLIKA_OK;
}

/* The graph that this constructs is only for its shapes. Any fault in it comes up again in the real one. */
static void infer_state_extents(compilation *job)
{
    clika_graph *compiled = job->compiled;
    if (!state_may_hide_extents(&compiled->rules, job->specs))
        return;
    graph *shaped = graph_for_kernels(&job->temporary, NULL, compiled->model, compiled->kernels, job->workers);
    shaped->customs = compiled->customs;
    if (graph_construct(shaped, &compiled->rules, NULL, NULL) == CLIKA_OK)
        fix_state_extents(shaped, &compiled->rules, job->specs);
    arena_clear(&job->temporary);
}

static clika_status construct(compilation *job, graph **general)
{
    clika_graph *compiled = job->compiled;
    TRY(read_custom_operators(&compiled->memory, job->options.operators, &compiled->customs, job->error));
    TRY(model_check_supported(compiled->model, compiled->customs, job->error));
    TRY(admit(job, job->specs, &compiled->rules));
    infer_state_extents(job);
    graph *built = *general = empty_graph(job);
    if (job->cache)
        pack_through_cache(built, job->cache);
    built->observer = job->observer;
    built->precision = job->options.precision;
    built->target.direct_convolution = job->options.flags & CLIKA_DIRECT_CONVOLUTION;
    built->optimize = !(job->options.flags & CLIKA_NO_OPTIMIZE);
    clika_status status = graph_construct(built, &compiled->rules, NULL, job->error);
    TRY(status == CLIKA_INVALID_INPUT ? blame_shapes(job) : status);
    TRY(check_every_opt(compiled, built, job->error));
    job->budgets = find_budgets(built, &compiled->rules);
    const model_graph *source = &compiled->model->graph;
    TRY(admit_reads(&compiled->memory, job->specs, &compiled->rules, source->outputs, source->output_count,
                    &compiled->reads, job->error));
    linked_state *links = NULL;
    TRY(graph_link_state(built, &compiled->rules, job->specs, job->options.kv_dtype, &links, &compiled->link_count,
                         job->error));
    TRY(graph_apply_reads(built, &compiled->rules, compiled->reads, links, compiled->link_count, job->error));
    compiled->links = arena_copy(&compiled->memory, links, compiled->link_count, sizeof *links);
    return CLIKA_OK;
}

static clika_status compile(void *context)
{
    compilation *job = context;
    clika_graph *compiled = job->compiled;
    graph *variants[MAX_PROGRAMS] = {0};
    TRY(construct(job, &variants[GENERAL_PROGRAM]));
    graph *general = variants[GENERAL_PROGRAM];
    if (general->optimize) {
        graph_optimize(general);
        variants[1] = graph_specialize(general);
    }

    expression_pool_drop_assumptions(general->expressions);
    if (general->optimize) {
        graph_skip_unread(general);
        graph_join_formulas(general);
    }
    drafts work = {compiled, general->expressions, extent_table_begin(general->expressions), &job->temporary,
                   job->budgets};
    for (int i = 0; i < MAX_PROGRAMS && variants[i]; i++) {
        if (general->optimize)
            graph_split_batches(variants[i]);
        graph_detach_outputs(variants[i]);
        if (job->observer && job->observer->finished)
            job->observer->finished(job->observer, variants[i], i != GENERAL_PROGRAM);
        TRY(flatten_graph(&work, variants[i], job->error));
    }
    compiled->extents = extent_table_finish(&work.extents, &compiled->memory);
    describe_ports(compiled, general);
    describe_state_rows(compiled);
    TRY(plan_memory(&work, job->error));
    if (job->cache)
        move_constants_to_cache(&work, job->cache);
    return CLIKA_OK;
}

static clika_status compile_guarded(compilation *job)
{
    weight_cache cache;
    const char *folder = job->options.cache_dir;
    job->cache = folder && weight_cache_open(&cache, folder, job->compiled, job->workers) ? &cache : NULL;
    clika_status status = arena_guard(&job->compiled->memory, compile, job, job->error);
    arena_clear(&job->temporary);
    arena_clear(&job->memory);
    if (job->cache) {
        weight_cache_close(&cache);
        /* The weights passed through the heap on their way to the files. */
        trim_system_heap();
    }
    job->cache = NULL;
    return status;
}

clika_status compile_observed(const clika_model *model, const clika_specs *specs, const clika_options *options,
                              graph_observer *observer, clika_graph **result, clika_error *error)
{
    if (result)
        *result = NULL;
    if (!model || !result)
        return error_set(error, CLIKA_INVALID_ARGUMENT, "clika_compile needs a model, and a place for the graph");
    compilation job = {.specs = specs, .observer = observer, .error = error};
    const kernel_set *kernels = NULL;
    TRY(read_options(options, &job.options, error));
    TRY(find_kernel_set(job.options.kernels, &kernels, error));
    TRY(specs_status(specs, error));
    if (model->traced && !clika_specs_empty(specs))
        return error_set(error, CLIKA_INVALID_SPECS,
                         "a traced model takes no ranges: its dynamic dimensions are free, and the others fixed");

    clika_graph *compiled = job.compiled = calloc(1, sizeof *compiled);
    if (!compiled)
        return error_set(error, CLIKA_OUT_OF_MEMORY, "out of memory");
    atomic_init(&compiled->references, 1);
    compiled->model = model_retain(model);
    compiled->kernels = kernels;
    compiled->threads = job.options.threads;
    compiled->max_session_bytes = job.options.max_session_bytes;
    job.memory.parent = job.temporary.parent = &compiled->memory;

    clika_status status = thread_pool_create(compiled->threads, &job.workers, error);
    if (status == CLIKA_OK)
        status = compile_guarded(&job);
    thread_pool_destroy(job.workers);
    if (status == CLIKA_OK)
        *result = compiled;
    else
        clika_graph_destroy(compiled);
    return status;
}

clika_status clika_compile(const clika_model *model, const clika_specs *specs, const clika_options *options,
                           clika_graph **result, clika_error *error)
{
    return compile_observed(model, specs, options, NULL, result, error);
}
