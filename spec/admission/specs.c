/* Building and reading input specs. What they say is judged at compile, against a model. */
#include "spec/admission/specs.h"

#include <stdlib.h>

#include "spec/base/arena.h"

enum { MAX_PROFILES = 1024 };

typedef struct profile {
    clika_entry *entries;
    size_t count;
} profile;

typedef struct statements {
    clika_binding *bindings;
    profile *profiles;
    state_link *links;
    decoder_limits *decoders;
    dim_limit *limits;
    stated_read *reads;
    size_t binding_count, profile_count, link_count, decoder_count, limit_count, read_count;
    bool links_kv;
} statements;

struct clika_specs {
    arena memory;
    statements held;
    clika_error fault;
};

/* What clika_specs_create gives when there is no memory. Having a fault, it is never written. */
static const clika_specs no_memory = {.fault = {CLIKA_OUT_OF_MEMORY, -1, -1, -1, -1, -1, "out of memory"}};

clika_specs *clika_specs_create(void)
{
    clika_specs *specs = calloc(1, sizeof *specs);
    return specs ? specs : (clika_specs *)&no_memory;
}

void clika_specs_destroy(clika_specs *specs)
{
    if (!specs || specs == &no_memory)
        return;
    arena_clear(&specs->memory);
    free(specs);
}

/* ---- Builders. Each is a merge of a few statements. ---- */

typedef struct merger {
    clika_specs *specs;
    statements added;
    size_t first_profile; /* where added.profiles[0] goes */
} merger;

static const char *keep(arena *memory, const char *name)
{
    return name ? arena_format(memory, "%s", name) : NULL;
}

static void merge_profile(arena *memory, statements *held, size_t index, profile added)
{
    while (held->profile_count <= index)
        ARENA_APPEND(memory, held->profiles, held->profile_count, (profile){0});
    profile *target = &held->profiles[index];
    for (size_t i = 0; i < added.count; i++) {
        clika_entry entry = added.entries[i];
        entry.input = keep(memory, entry.input);
        entry.axes = arena_copy(memory, entry.axes, (size_t)entry.rank, sizeof *entry.axes);
        ARENA_APPEND(memory, target->entries, target->count, entry);
    }
}

static dim_limit keep_limit(arena *memory, dim_limit limit)
{
    const char **dims = ARENA_ARRAY(memory, const char *, limit.count);
    for (size_t i = 0; i < limit.count; i++)
        dims[i] = keep(memory, limit.dims[i]);
    limit.dims = dims;
    return limit;
}

static clika_status merge_statements(void *context)
{
    const merger *job = context;
    const statements *added = &job->added;
    statements *held = &job->specs->held;
    arena *memory = &job->specs->memory;
    for (size_t i = 0; i < added->binding_count; i++) {
        clika_binding binding = {keep(memory, added->bindings[i].dim), added->bindings[i].range};
        ARENA_APPEND(memory, held->bindings, held->binding_count, binding);
    }
    for (size_t i = 0; i < added->profile_count; i++)
        merge_profile(memory, held, job->first_profile + i, added->profiles[i]);
    for (size_t i = 0; i < added->link_count; i++) {
        state_link link = {keep(memory, added->links[i].output), keep(memory, added->links[i].input)};
        ARENA_APPEND(memory, held->links, held->link_count, link);
    }
    for (size_t i = 0; i < added->decoder_count; i++) {
        decoder_limits limits = added->decoders[i];
        limits.past.input = keep(memory, limits.past.input);
        limits.step.input = keep(memory, limits.step.input);
        limits.mask.input = keep(memory, limits.mask.input);
        ARENA_APPEND(memory, held->decoders, held->decoder_count, limits);
    }
    for (size_t i = 0; i < added->limit_count; i++)
        ARENA_APPEND(memory, held->limits, held->limit_count, keep_limit(memory, added->limits[i]));
    for (size_t i = 0; i < added->read_count; i++) {
        stated_read read = added->reads[i];
        read.output = keep(memory, read.output);
        read.mask = keep(memory, read.mask);
        ARENA_APPEND(memory, held->reads, held->read_count, read);
    }
    held->links_kv |= added->links_kv;
    return CLIKA_OK;
}

static bool is_open(const clika_specs *specs)
{
    return specs && specs->fault.status == CLIKA_OK;
}

static clika_specs *add(clika_specs *specs, statements added, size_t first_profile)
{
    if (is_open(specs))
        (void)arena_guard(&specs->memory, merge_statements, &(merger){specs, added, first_profile}, &specs->fault);
    return specs;
}

static clika_specs *refuse_null(clika_specs *specs, const char *what)
{
    if (is_open(specs))
        error_set(&specs->fault, CLIKA_INVALID_ARGUMENT, "the specs were given NULL for %s", what);
    return specs;
}

clika_specs *clika_specs_bind(clika_specs *specs, const char *dim, clika_range range)
{
    if (!dim)
        return refuse_null(specs, "a dim's name");
    return add(specs, (statements){.bindings = &(clika_binding){dim, range}, .binding_count = 1}, 0);
}

clika_specs *clika_specs_add_to(clika_specs *specs, size_t index, const char *input, int32_t rank,
                                const clika_range *axes)
{
    if (!input || (rank > 0 && !axes))
        return refuse_null(specs, "an entry's input or axes");
    if (is_open(specs) && (rank < 0 || rank > CLIKA_MAX_RANK))
        error_set(&specs->fault, CLIKA_INVALID_SPECS, "input \"%s\": rank %d is outside 0..%d", input, rank,
                  CLIKA_MAX_RANK);
    if (is_open(specs) && index >= MAX_PROFILES)
        error_set(&specs->fault, CLIKA_INVALID_SPECS, "profile %zu is beyond the limit of %d profiles", index,
                  MAX_PROFILES);
    profile added = {&(clika_entry){input, rank, axes}, 1};
    return add(specs, (statements){.profiles = &added, .profile_count = 1}, index);
}

clika_specs *clika_specs_add(clika_specs *specs, const char *input, int32_t rank, const clika_range *axes)
{
    return clika_specs_add_to(specs, 0, input, rank, axes);
}

clika_specs *clika_specs_link(clika_specs *specs, const char *output, const char *input)
{
    if (!output || !input)
        return refuse_null(specs, "a link's output or input");
    return add(specs, (statements){.links = &(state_link){output, input}, .link_count = 1}, 0);
}

clika_specs *clika_specs_link_kv(clika_specs *specs)
{
    return add(specs, (statements){.links_kv = true}, 0);
}

clika_specs *clika_specs_limit(clika_specs *specs, const char *const *dims, size_t count, int64_t max)
{
    for (size_t i = 0; i < count; i++) {
        if (!dims || !dims[i])
            return refuse_null(specs, "a limit's dim");
    }
    return add(specs, (statements){.limits = &(dim_limit){dims, count, max}, .limit_count = 1}, 0);
}

static clika_specs *add_read(clika_specs *specs, stated_read read)
{
    if (!read.output)
        return refuse_null(specs, "a read's output");
    return add(specs, (statements){.reads = &read, .read_count = 1}, 0);
}

clika_specs *clika_specs_read(clika_specs *specs, const char *output)
{
    return add_read(specs, (stated_read){output});
}

clika_specs *clika_specs_read_at(clika_specs *specs, const char *output, int32_t axis, int64_t index)
{
    return add_read(specs, (stated_read){output, .selects = true, .axis = axis, .index = index});
}

clika_specs *clika_specs_read_masked(clika_specs *specs, const char *output, const char *mask)
{
    return mask ? add_read(specs, (stated_read){output, mask}) : refuse_null(specs, "a read's mask");
}

clika_specs *specs_add_decoder_limits(clika_specs *specs, const decoder_limits *limits)
{
    decoder_limits added = *limits;
    return add(specs, (statements){.decoders = &added, .decoder_count = 1}, 0);
}

clika_specs *clika_specs_merge(clika_specs *specs, const clika_specs *other)
{
    if (!other)
        return refuse_null(specs, "the specs to merge");
    if (is_open(specs) && !is_open(other))
        specs->fault = other->fault;
    return add(specs, other->held, 0);
}

/* ---- Readers ---- */

clika_status specs_status(const clika_specs *specs, clika_error *error)
{
    if (!specs || is_open(specs))
        return CLIKA_OK;
    if (error)
        *error = specs->fault;
    return specs->fault.status;
}

bool clika_specs_empty(const clika_specs *specs)
{
    return !specs || (specs->held.binding_count == 0 && specs->held.profile_count == 0);
}

size_t clika_specs_profile_count(const clika_specs *specs)
{
    return specs ? specs->held.profile_count : 0;
}

const clika_binding *clika_specs_binding(const clika_specs *specs, size_t index)
{
    return specs && index < specs->held.binding_count ? &specs->held.bindings[index] : NULL;
}

const clika_entry *clika_specs_entry(const clika_specs *specs, size_t profile_index, size_t index)
{
    if (profile_index >= clika_specs_profile_count(specs))
        return NULL;
    const profile *found = &specs->held.profiles[profile_index];
    return index < found->count ? &found->entries[index] : NULL;
}

const state_link *specs_link(const clika_specs *specs, size_t index)
{
    return specs && index < specs->held.link_count ? &specs->held.links[index] : NULL;
}

const dim_limit *specs_limit(const clika_specs *specs, size_t index)
{
    return specs && index < specs->held.limit_count ? &specs->held.limits[index] : NULL;
}

const stated_read *specs_read(const clika_specs *specs, size_t index)
{
    return specs && index < specs->held.read_count ? &specs->held.reads[index] : NULL;
}

bool specs_links_kv(const clika_specs *specs)
{
    return specs && specs->held.links_kv;
}

const decoder_limits *specs_decoder_limits(const clika_specs *specs, size_t index)
{
    return specs && index < specs->held.decoder_count ? &specs->held.decoders[index] : NULL;
}
