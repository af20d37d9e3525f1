#include "spec/admission/limits.h"

#include <inttypes.h>
#include <string.h>

#include "spec/base/integers.h"
#include "spec/text/spelling.h"

static const clika_dim_domain *domain_at(const admission *rules, input_axis where)
{
    return &rules->inputs[where.input].port.dims[where.axis];
}

/* The first axis of that name that has a range. */
static clika_status find_dim(const admission *rules, const char *dim, input_axis *found, clika_error *error)
{
    nearest_name search = {dim};
    bool declared = false;
    for (input_axis at = {0}; (size_t)at.input < rules->input_count; at.input++) {
        const clika_port *port = &rules->inputs[at.input].port;
        for (at.axis = 0; port->kind == CLIKA_PORT_TENSOR && at.axis < port->rank; at.axis++) {
            const clika_dim_domain *domain = &port->dims[at.axis];
            if (!domain->name[0])
                continue;
            nearest_name_offer(&search, domain->name);
            bool named = strcmp(domain->name, dim) == 0;
            if (named && domain->kind != CLIKA_DIM_FREE) {
                *found = at;
                return CLIKA_OK;
            }
            declared |= named;
        }
    }
    if (declared)
        return error_set(error, CLIKA_INVALID_SPECS, "a limit names the dim \"%s\", which is not bound", dim);
    error_set(error, CLIKA_INVALID_SPECS, "a limit names the dim \"%s\", which no input declares", dim);
    return nearest_name_suggest(&search, CLIKA_INVALID_SPECS, error);
}

static clika_status refuse_product(const admission *rules, const admitted_limit *limit, int64_t product,
                                   clika_status status, clika_error *error)
{
    error_set(error, status, "%s", domain_at(rules, limit->axes[0])->name);
    for (size_t i = 1; i < limit->count; i++)
        error_append(error, " * %s", domain_at(rules, limit->axes[i])->name);
    error_append(error, " is %" PRId64 ", beyond the limit of %" PRId64, product, limit->max);
    if (error) {
        error->extent = product;
        error->min = 0;
        error->max = limit->max;
    }
    return status;
}

static clika_status check_opt_product(const admission *rules, const admitted_limit *limit, clika_error *error)
{
    int64_t product = 1;
    for (size_t i = 0; i < limit->count; i++)
        product = saturating_mul(product, domain_at(rules, limit->axes[i])->opt);
    if (product <= limit->max)
        return CLIKA_OK;
    refuse_product(rules, limit, product, CLIKA_INVALID_SPECS, error);
    return error_prefix(error, CLIKA_INVALID_SPECS, "the opt shapes cannot run");
}

clika_status admit_limits(arena *memory, const clika_specs *specs, admission *rules, clika_error *error)
{
    const dim_limit *stated;
    for (size_t i = 0; (stated = specs_limit(specs, i)); i++) {
        if (stated->count == 0)
            return error_set(error, CLIKA_INVALID_SPECS, "a limit names no dim");
        input_axis *axes = ARENA_ARRAY(memory, input_axis, stated->count);
        for (size_t at = 0; at < stated->count; at++)
            TRY(find_dim(rules, stated->dims[at], &axes[at], error));
        admitted_limit limit = {axes, stated->count, stated->max};
        TRY(check_opt_product(rules, &limit, error));
        ARENA_APPEND(memory, rules->limits, rules->limit_count, limit);
    }
    return CLIKA_OK;
}

clika_status check_limits(const admission *rules, const tensor *inputs, clika_error *error)
{
    for (const admitted_limit *limit = rules->limits; limit < rules->limits + rules->limit_count; limit++) {
        int64_t product = 1;
        for (const input_axis *at = limit->axes; at < limit->axes + limit->count; at++)
            product = saturating_mul(product, inputs[at->input].shape[at->axis]);
        if (product > limit->max)
            return refuse_product(rules, limit, product, CLIKA_OUT_OF_PROFILE, error);
    }
    return CLIKA_OK;
}
