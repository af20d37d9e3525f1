/* Turns specs into the domains of a graph's inputs, or says what is wrong with them. */
#include "spec/admission/admission.h"

#include <inttypes.h>
#include <string.h>

#include "spec/admission/limits.h"
#include "spec/base/integers.h"
#include "spec/text/spelling.h"

#define RANGE_FORMAT "%" PRId64 ":%" PRId64 ":%" PRId64
#define RANGE_VALUES(range) (range).min, (range).opt, (range).max

static const clika_range unstated = {-1, -1, -1};

typedef struct drafting {
    arena *memory;
    const clika_port *declared;
    size_t declared_count;
    const clika_specs *specs;
    admission *rules;
    clika_error *error;
} drafting;

static bool same_range(clika_range a, clika_range b)
{
    return a.min == b.min && a.opt == b.opt && a.max == b.max;
}

static bool is_ordered(clika_range range)
{
    return 0 <= range.min && range.min <= range.opt && range.opt <= range.max;
}

static clika_range *range_at(const admission *rules, size_t profile, input_axis where)
{
    return &rules->ranges[(profile * rules->input_count + (size_t)where.input) * CLIKA_MAX_RANK + (size_t)where.axis];
}

clika_range admission_range(const admission *rules, size_t profile, input_axis where)
{
    return *range_at(rules, profile, where);
}

void admission_fix_axis(admission *rules, input_axis where, int64_t size)
{
    for (size_t profile = 0; profile < rules->profile_count; profile++) {
        const clika_range range = admission_range(rules, profile, where);
        if (size < 0 || (!same_range(range, unstated) && (size < range.min || size > range.max)))
            return;
    }
    for (size_t profile = 0; profile < rules->profile_count; profile++)
        *range_at(rules, profile, where) = (clika_range){size, size, size};
    clika_dim_domain *domain = (clika_dim_domain *)&rules->inputs[where.input].port.dims[where.axis];
    *domain = (clika_dim_domain){CLIKA_DIM_FIXED, size, size, size, domain->name};
}

int32_t admission_find_input(const admission *rules, const char *name)
{
    for (size_t i = 0; i < rules->input_count; i++) {
        if (strcmp(rules->inputs[i].port.name, name) == 0)
            return (int32_t)i;
    }
    return -1;
}

/* ---- Ports ---- */

static void add_port(const drafting *draft, const clika_port *declared)
{
    admitted_input input = {*declared};
    clika_dim_domain *dims = ARENA_ARRAY(draft->memory, clika_dim_domain, CLIKA_MAX_RANK);
    for (int32_t axis = 0; axis < CLIKA_MAX_RANK; axis++) {
        dims[axis] = axis < declared->rank ? declared->dims[axis] : (clika_dim_domain)CLIKA_DIM_DOMAIN_INIT;
        input.leaders[axis] = (input_axis){(int32_t)draft->rules->input_count, axis};
    }
    input.port.dims = dims;
    ARENA_APPEND(draft->memory, draft->rules->inputs, draft->rules->input_count, input);
}

static clika_status refuse_name(const nearest_name *search, const char *fault, clika_error *error)
{
    error_set(error, CLIKA_INVALID_SPECS, "%s \"%s\"", fault, search->wanted);
    return nearest_name_suggest(search, CLIKA_INVALID_SPECS, error);
}

/* An entry may name an initializer that the model lists as an input, which makes that a port. */
static clika_status add_named_port(const drafting *draft, const char *name)
{
    nearest_name search = {name};
    for (size_t i = 0; i < draft->declared_count; i++) {
        if (strcmp(draft->declared[i].name, name) == 0) {
            add_port(draft, &draft->declared[i]);
            return CLIKA_OK;
        }
        nearest_name_offer(&search, draft->declared[i].name);
    }
    return refuse_name(&search, "the model has no input", draft->error);
}

static clika_status take_rank(const drafting *draft, const clika_entry *entry)
{
    if (admission_find_input(draft->rules, entry->input) < 0)
        TRY(add_named_port(draft, entry->input));
    int32_t input = admission_find_input(draft->rules, entry->input);
    clika_port *port = &draft->rules->inputs[input].port;
    if (port->rank == RANK_UNKNOWN)
        port->rank = entry->rank;
    if (port->rank == entry->rank)
        return CLIKA_OK;
    error_set(draft->error, CLIKA_INVALID_SPECS, "an entry has rank %d, and the input has rank %d", entry->rank,
              port->rank);
    return admission_blame(draft->rules, (input_axis){input, -1}, CLIKA_INVALID_SPECS, draft->error);
}

static clika_status create_ports(const drafting *draft)
{
    for (size_t i = 0; i < draft->declared_count; i++) {
        if (!draft->declared[i].has_default)
            add_port(draft, &draft->declared[i]);
    }
    for (size_t profile = 0; profile < clika_specs_profile_count(draft->specs); profile++) {
        if (!clika_specs_entry(draft->specs, profile, 0))
            return error_set(draft->error, CLIKA_INVALID_SPECS, "profile %zu is empty, and a later one is not",
                             profile);
        const clika_entry *entry;
        for (size_t i = 0; (entry = clika_specs_entry(draft->specs, profile, i)); i++)
            TRY(take_rank(draft, entry));
    }
    return CLIKA_OK;
}

/* ---- Statements ---- */

static clika_status state_range(const drafting *draft, size_t profile, input_axis where, clika_range range)
{
    const clika_dim_domain *declared = &draft->rules->inputs[where.input].port.dims[where.axis];
    clika_range *held = range_at(draft->rules, profile, where);
    clika_status fault = CLIKA_INVALID_SPECS;
    if (!is_ordered(range)) {
        error_set(draft->error, fault, "the range " RANGE_FORMAT " is not 0 <= min <= opt <= max", RANGE_VALUES(range));
    } else if (declared->kind == CLIKA_DIM_FIXED && (range.min != declared->min || range.max != declared->min)) {
        error_set(draft->error, fault, "the model fixes it to %" PRId64 ", and profile %zu gives " RANGE_FORMAT,
                  declared->min, profile, RANGE_VALUES(range));
    } else if (!same_range(*held, unstated) && !same_range(*held, range)) {
        error_set(draft->error, fault, "profile %zu gives both " RANGE_FORMAT " and " RANGE_FORMAT, profile,
                  RANGE_VALUES(*held), RANGE_VALUES(range));
    } else {
        *held = range;
        return CLIKA_OK;
    }
    return admission_blame(draft->rules, where, fault, draft->error);
}

static clika_status apply_binding(const drafting *draft, const clika_binding *binding)
{
    admission *rules = draft->rules;
    nearest_name search = {binding->dim};
    input_axis leader = {-1, -1};
    bool declared = false;
    for (input_axis at = {0}; (size_t)at.input < rules->input_count; at.input++) {
        admitted_input *input = &rules->inputs[at.input];
        for (at.axis = 0; at.axis < input->port.rank; at.axis++) {
            const char *name = input->port.dims[at.axis].name;
            if (name[0])
                nearest_name_offer(&search, name);
            if (!name[0] || strcmp(name, binding->dim) != 0)
                continue;
            declared = true;
            if (leader.input < 0 && input->port.kind == CLIKA_PORT_TENSOR)
                leader = at;
            if (input->port.kind == CLIKA_PORT_TENSOR)
                input->leaders[at.axis] = leader;
            for (size_t profile = 0; profile < rules->profile_count; profile++)
                TRY(state_range(draft, profile, at, binding->range));
        }
    }
    return declared ? CLIKA_OK : refuse_name(&search, "no input declares the dim", draft->error);
}

static clika_status apply_entries(const drafting *draft, size_t profile)
{
    const clika_entry *entry;
    for (size_t i = 0; (entry = clika_specs_entry(draft->specs, profile, i)); i++) {
        for (input_axis at = {admission_find_input(draft->rules, entry->input)}; at.axis < entry->rank; at.axis++) {
            if (!same_range(entry->axes[at.axis], unstated))
                TRY(state_range(draft, profile, at, entry->axes[at.axis]));
        }
    }
    return CLIKA_OK;
}

static clika_status settle_domain(const drafting *draft, input_axis where)
{
    admission *rules = draft->rules;
    clika_dim_domain *domain = (clika_dim_domain *)&rules->inputs[where.input].port.dims[where.axis];
    clika_range *first = range_at(rules, 0, where);
    if (domain->kind == CLIKA_DIM_FIXED)
        *first = (clika_range){domain->min, domain->opt, domain->max};
    clika_range all = *first;
    for (size_t profile = 1; profile < rules->profile_count; profile++) {
        clika_range *range = range_at(rules, profile, where);
        if (same_range(*range, unstated))
            *range = *first;
        if (same_range(*first, unstated) && !same_range(*range, unstated)) {
            error_set(draft->error, CLIKA_INVALID_SPECS, "profile %zu covers it, and profile 0 does not", profile);
            return admission_blame(rules, where, CLIKA_INVALID_SPECS, draft->error);
        }
        all = (clika_range){min_i64(all.min, range->min), all.opt, max_i64(all.max, range->max)};
    }
    if (!same_range(all, unstated))
        *domain =
            (clika_dim_domain){all.min == all.max ? CLIKA_DIM_FIXED : CLIKA_DIM_RANGE, RANGE_VALUES(all), domain->name};
    return CLIKA_OK;
}

static clika_status find_axis(const drafting *draft, input_axis_name name, input_axis *found)
{
    *found = (input_axis){name.input ? admission_find_input(draft->rules, name.input) : -1, name.axis};
    if (name.input && (found->input < 0 || name.axis >= draft->rules->inputs[found->input].port.rank))
        return error_set(draft->error, CLIKA_INVALID_SPECS,
                         "the decoder specs are for another model: they need input \"%s\"", name.input);
    return CLIKA_OK;
}

static clika_status add_decoders(const drafting *draft)
{
    const decoder_limits *limits;
    for (size_t i = 0; (limits = specs_decoder_limits(draft->specs, i)); i++) {
        admitted_decoder decoder = {.max_total = limits->max_total};
        TRY(find_axis(draft, limits->past, &decoder.past));
        TRY(find_axis(draft, limits->step, &decoder.step));
        TRY(find_axis(draft, limits->mask, &decoder.mask));
        ARENA_APPEND(draft->memory, draft->rules->decoders, draft->rules->decoder_count, decoder);
    }
    return CLIKA_OK;
}

clika_status admission_build(arena *memory, const clika_port *declared, size_t declared_count, const clika_specs *specs,
                             bool strict, admission *result, clika_error *error)
{
    *result =
        (admission){.strict = strict, .profile_count = (size_t)max_i64((int64_t)clika_specs_profile_count(specs), 1)};
    const drafting draft = {memory, declared, declared_count, specs, result, error};
    TRY(create_ports(&draft));
    size_t range_count = result->profile_count * result->input_count * CLIKA_MAX_RANK;
    result->ranges = ARENA_ARRAY(memory, clika_range, range_count);
    for (size_t i = 0; i < range_count; i++)
        result->ranges[i] = unstated;

    for (size_t i = 0; clika_specs_binding(specs, i); i++)
        TRY(apply_binding(&draft, clika_specs_binding(specs, i)));
    for (size_t profile = 0; profile < result->profile_count; profile++)
        TRY(apply_entries(&draft, profile));
    for (input_axis at = {0}; (size_t)at.input < result->input_count; at.input++) {
        for (at.axis = 0; at.axis < result->inputs[at.input].port.rank; at.axis++)
            TRY(settle_domain(&draft, at));
    }
    TRY(add_decoders(&draft));
    return admit_limits(memory, specs, result, error);
}
