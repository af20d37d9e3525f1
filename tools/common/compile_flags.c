#include "tools/common/compile_flags.h"

#include <string.h>

#include "runtime/compile/observed.h"
#include "spec/base/integers.h"
#include "tools/common/read_flags.h"

static clika_status read_binding(arena *memory, const char *value, void *field, clika_error *error)
{
    binding_list *bindings = field;
    clika_binding binding;
    TRY(parse_binding(memory, value, &binding, error));
    ARENA_APPEND(memory, bindings->items, bindings->count, binding);
    return CLIKA_OK;
}

static profile_shapes *current_profile(arena *memory, profile_list *profiles)
{
    for (size_t i = 0; i < profiles->count; i++)
        if (profiles->items[i].number == profiles->current)
            return &profiles->items[i];
    ARENA_APPEND(memory, profiles->items, profiles->count, (profile_shapes){profiles->current});
    return &profiles->items[profiles->count - 1];
}

static clika_status read_min_shapes(arena *memory, const char *value, void *field, clika_error *error)
{
    return parse_shapes(memory, value, &current_profile(memory, field)->corners[CORNER_MIN], error);
}

static clika_status read_opt_shapes(arena *memory, const char *value, void *field, clika_error *error)
{
    return parse_shapes(memory, value, &current_profile(memory, field)->corners[CORNER_OPT], error);
}

static clika_status read_max_shapes(arena *memory, const char *value, void *field, clika_error *error)
{
    return parse_shapes(memory, value, &current_profile(memory, field)->corners[CORNER_MAX], error);
}

static clika_status read_range(arena *memory, const char *value, void *field, clika_error *error)
{
    optional_range *result = field;
    result->given = true;
    return parse_range(value, &result->range, error);
}

static clika_status read_precision(arena *memory, const char *value, void *field, clika_error *error)
{
    static const char *const names[] = {[CLIKA_PRECISION_FULL] = "full",
                                        [CLIKA_PRECISION_BF16] = "bf16",
                                        [CLIKA_PRECISION_INT8] = "int8",
                                        [CLIKA_PRECISION_INT4] = "int4"};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        if (strcmp(value, names[i]) == 0) {
            *(clika_precision *)field = (clika_precision)i;
            return CLIKA_OK;
        }
    }
    return error_set(error, USAGE_ERROR, "expected int8, int4, full or bf16, not \"%s\"", value);
}

static clika_status read_kv_dtype(arena *memory, const char *value, void *field, clika_error *error)
{
    static const clika_dtype choices[] = {CLIKA_F16, CLIKA_I8};
    for (size_t i = 0; i < sizeof choices / sizeof *choices; i++) {
        if (strcmp(value, clika_dtype_name(choices[i])) == 0) {
            *(clika_dtype *)field = choices[i];
            return CLIKA_OK;
        }
    }
    return error_set(error, USAGE_ERROR, "expected f16 or i8, not \"%s\"", value);
}

#define FIELD(name) offsetof(compile_flags, name)

const flag spec_flag_table[] = {
    {"dim", "NAME=MIN:OPT:MAX", read_binding, FIELD(bindings), "the range of a named dimension; NAME=N fixes it"},
    {"minShapes", "SHAPES", read_min_shapes, FIELD(profiles), "the smallest shapes: a:1x3x8,'in:0':1x8,b:scalar"},
    {"optShapes", "SHAPES", read_opt_shapes, FIELD(profiles), "the shapes to tune for; a name may hold one *"},
    {"maxShapes", "SHAPES", read_max_shapes, FIELD(profiles), "the largest shapes"},
    {"profile", "N", read_count, FIELD(profiles.current), "the shape flags that follow belong to profile N"},
    {"kv-past", "MIN:OPT:MAX", read_range, FIELD(kv_past), "a decoder's cached tokens"},
    {"kv-step", "MIN:OPT:MAX", read_range, FIELD(kv_step), "its new tokens in each run"},
    {"kv-total", "N", read_positive, FIELD(kv_total), "the most of both together"},
    {"link", "OUTPUT=INPUT", read_repeated, FIELD(links), "keep OUTPUT as the next run's INPUT"},
    {"link-kv", NULL, read_switch, FIELD(link_kv), "keep a decoder's caches in the session"},
    {"limit", "DIM*DIM=MAX", read_repeated, FIELD(limits), "admit only requests whose product is at most MAX"},
    {"read", "OUTPUT[@PART]", read_repeated, FIELD(reads), "compute only what is read; PART is AXIS=INDEX or a mask"},
    {NULL},
};

const flag option_flag_table[] = {
    {"threads", "N", read_count, FIELD(threads), "threads in each session (default: the CPUs allowed)"},
    {"kernels", "NAME", read_text, FIELD(kernels), "avx512, avx2, neon or openblas (default: the fastest)"},
    {"precision", "NAME", read_precision, FIELD(precision),
     "full, or what matrix products may round to: bf16, int8, int4"},
    {"kv-dtype", "TYPE", read_kv_dtype, FIELD(kv_dtype), "store linked caches as f16 or i8 (default: as declared)"},
    {"max-session-bytes", "SIZE", read_bytes, FIELD(max_session_bytes), "the most memory for a session, as in 256M"},
    {"strict-profiles", NULL, read_switch, FIELD(strict_profiles), "admit only shapes that one profile holds"},
    {"direct-convolution", NULL, read_switch, FIELD(direct_convolution), "do not use Winograd"},
    {"no-optimize", NULL, read_switch, FIELD(no_optimize), "run each node as written"},
    {"cache-dir", "FOLDER", read_text, FIELD(cache_dir), "keep packed weights here, for later processes"},
    {NULL},
};

static const named_shape *either(const named_shape *preferred, const named_shape *fallback)
{
    return preferred ? preferred : fallback;
}

static clika_status add_entry(const profile_shapes *profile, const named_shape *mention, clika_specs *specs,
                              clika_error *error)
{
    const named_shape *min = find_shape(&profile->corners[CORNER_MIN], mention->name);
    const named_shape *max = find_shape(&profile->corners[CORNER_MAX], mention->name);
    const named_shape *opt = either(find_shape(&profile->corners[CORNER_OPT], mention->name), either(max, mention));
    if (mention != opt)
        return CLIKA_OK; /* each input is added once, for the shape that serves as its opt */
    min = either(min, opt);
    max = either(max, opt);
    if (min->rank != opt->rank || max->rank != opt->rank)
        return error_set(error, USAGE_ERROR, "input \"%s\": its min, opt and max shapes have ranks %d, %d and %d",
                         opt->name, min->rank, opt->rank, max->rank);
    clika_range axes[CLIKA_MAX_RANK];
    for (int32_t axis = 0; axis < opt->rank; axis++)
        axes[axis] = (clika_range){min->shape[axis], opt->shape[axis], max->shape[axis]};
    clika_specs_add_to(specs, (size_t)profile->number, opt->name, opt->rank, axes);
    return CLIKA_OK;
}

static clika_status add_profile(arena *memory, const profile_shapes *given, const port_list *inputs, clika_specs *specs,
                                clika_error *error)
{
    profile_shapes profile = {given->number};
    for (int corner = 0; corner < CORNER_COUNT; corner++)
        TRY(expand_wildcards(memory, &given->corners[corner], inputs, &profile.corners[corner], error));
    for (int corner = 0; corner < CORNER_COUNT; corner++)
        for (size_t i = 0; i < profile.corners[corner].count; i++)
            TRY(add_entry(&profile, &profile.corners[corner].items[i], specs, error));
    return CLIKA_OK;
}

clika_status generate_decoder_specs(const compile_flags *flags, const clika_model *model, clika_specs **specs,
                                    clika_error *error)
{
    *specs = NULL;
    if (!flags->kv_past.given && !flags->kv_step.given && !flags->kv_total)
        return CLIKA_OK;
    if (!flags->kv_past.given || !flags->kv_step.given)
        return error_set(error, USAGE_ERROR, "a decoder needs both --kv-past and --kv-step");
    clika_range past = flags->kv_past.range;
    clika_range step = flags->kv_step.range;
    int64_t total = flags->kv_total ? flags->kv_total : saturating_add(past.max, step.max);
    return clika_generate_kv_input_specs(model, past, step, total, specs, error);
}

static clika_status add_link(arena *memory, const char *link, const port_list *outputs, const port_list *inputs,
                             clika_specs *specs, clika_error *error)
{
    size_t output = 0;
    size_t input = 0;
    const char *input_name = "";
    TRY(split_at_port(memory, outputs, link, &output, &input_name, error));
    /* The library judges any other name: it may be that of an initializer. */
    if (find_port(inputs, input_name, &input, NULL) == CLIKA_OK)
        input_name = inputs->items[input].name;
    clika_specs_link(specs, outputs->items[output].name, input_name);
    return CLIKA_OK;
}

clika_status add_specs_from_flags(arena *memory, const compile_flags *flags, const clika_model *model,
                                  clika_specs *specs, clika_error *error)
{
    port_list inputs = model_inputs(memory, model);
    port_list outputs = model_outputs(memory, model);
    for (size_t i = 0; i < flags->bindings.count; i++)
        clika_specs_bind(specs, flags->bindings.items[i].dim, flags->bindings.items[i].range);
    for (size_t i = 0; i < flags->profiles.count; i++)
        TRY(add_profile(memory, &flags->profiles.items[i], &inputs, specs, error));
    for (size_t i = 0; i < flags->links.count; i++)
        TRY(add_link(memory, flags->links.items[i], &outputs, &inputs, specs, error));
    if (flags->link_kv)
        clika_specs_link_kv(specs);
    for (size_t i = 0; i < flags->limits.count; i++)
        TRY(add_limit(memory, flags->limits.items[i], model, specs, error));
    for (size_t i = 0; i < flags->reads.count; i++)
        TRY(add_read(memory, flags->reads.items[i], model, specs, error));

    clika_specs *decoder = NULL;
    TRY(generate_decoder_specs(flags, model, &decoder, error));
    if (decoder)
        clika_specs_merge(specs, decoder);
    clika_specs_destroy(decoder);
    return CLIKA_OK;
}

clika_status compile_with_flags(arena *memory, const compile_flags *flags, const clika_model *model,
                                clika_graph **graph, clika_error *error)
{
    clika_options options = {
        .size = sizeof options,
        .threads = (int32_t)flags->threads,
        .precision = flags->precision,
        .kernels = flags->kernels,
        .max_session_bytes = flags->max_session_bytes,
        .flags = (flags->no_optimize ? CLIKA_NO_OPTIMIZE : 0) | (flags->strict_profiles ? CLIKA_STRICT_PROFILES : 0) |
                 (flags->direct_convolution ? CLIKA_DIRECT_CONVOLUTION : 0),
        .cache_dir = flags->cache_dir,
        .kv_dtype = flags->kv_dtype,
    };
    clika_specs *specs = clika_specs_create();
    clika_status status = add_specs_from_flags(memory, flags, model, specs, error);
    if (status == CLIKA_OK)
        status = compile_observed(model, specs, &options, flags->observer, graph, error);
    clika_specs_destroy(specs);
    /* Every argument came from the command line. */
    return status == CLIKA_INVALID_ARGUMENT ? USAGE_ERROR : status;
}

const clika_entry *find_entry(const clika_specs *specs, size_t profile, const char *input)
{
    const clika_entry *entry = clika_specs_entry(specs, profile, 0);
    for (size_t i = 1; entry && strcmp(entry->input, input) != 0; i++)
        entry = clika_specs_entry(specs, profile, i);
    return entry;
}
