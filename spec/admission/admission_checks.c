/* Checks real shapes against what a graph admits. */
#include <inttypes.h>

#include "spec/admission/admission.h"
#include "spec/admission/limits.h"
#include "spec/base/integers.h"

bool clika_dim_domain_admits(const clika_dim_domain *domain, int64_t extent)
{
    return domain && extent >= 0 &&
           (domain->kind == CLIKA_DIM_FREE || (domain->min <= extent && extent <= domain->max));
}

clika_status admission_blame(const admission *rules, input_axis where, clika_status status, clika_error *error)
{
    const clika_port *port = &rules->inputs[where.input].port;
    if (!error)
        return status;
    error->input = where.input;
    error->axis = where.axis;
    if (where.axis < 0)
        return error_prefix(error, status, "input \"%s\"", port->name);
    const char *dim = port->dims[where.axis].name;
    if (!dim[0])
        return error_prefix(error, status, "input \"%s\" axis %d", port->name, where.axis);
    return error_prefix(error, status, "input \"%s\" axis %d (%s)", port->name, where.axis, dim);
}

/* The caller may append why those are the limits. */
static clika_status refuse_extent(const admission *rules, input_axis where, int64_t extent, int64_t min, int64_t max,
                                  clika_error *error)
{
    if (!error)
        return CLIKA_OUT_OF_PROFILE;
    if (min < 0)
        error_set(error, CLIKA_OUT_OF_PROFILE, "extent %" PRId64 " is negative", extent);
    else
        error_set(error, CLIKA_OUT_OF_PROFILE, "extent %" PRId64 " is outside %" PRId64 "..%" PRId64, extent, min, max);
    error->extent = extent;
    error->min = min;
    error->max = max;
    return admission_blame(rules, where, CLIKA_OUT_OF_PROFILE, error);
}

clika_status admission_check_shape(const admission *rules, int32_t input, int32_t rank, const int64_t *shape,
                                   clika_error *error)
{
    const clika_port *port = &rules->inputs[input].port;
    if (port->rank != RANK_UNKNOWN && rank != port->rank) {
        error_set(error, CLIKA_OUT_OF_PROFILE, "it has rank %d, and the model takes rank %d", rank, port->rank);
        return admission_blame(rules, (input_axis){input, -1}, CLIKA_OUT_OF_PROFILE, error);
    }
    for (int32_t axis = 0; axis < rank; axis++) {
        const clika_dim_domain *domain = &port->dims[axis];
        if (!clika_dim_domain_admits(domain, shape[axis]))
            return refuse_extent(rules, (input_axis){input, axis}, shape[axis], domain->min, domain->max, error);
    }
    return CLIKA_OK;
}

static int64_t extent_at(const tensor *inputs, input_axis where)
{
    return inputs[where.input].shape[where.axis];
}

/* The axes that the checks across inputs cover. */
static int32_t checked_rank(const admission *rules, int32_t input)
{
    const clika_port *port = &rules->inputs[input].port;
    return port->kind == CLIKA_PORT_TENSOR ? port->rank : 0;
}

static clika_status check_bindings(const admission *rules, const tensor *inputs, clika_error *error)
{
    for (input_axis at = {0}; (size_t)at.input < rules->input_count; at.input++) {
        for (at.axis = 0; at.axis < checked_rank(rules, at.input); at.axis++) {
            input_axis leader = rules->inputs[at.input].leaders[at.axis];
            int64_t wanted = extent_at(inputs, leader);
            if (extent_at(inputs, at) == wanted)
                continue;
            refuse_extent(rules, at, extent_at(inputs, at), wanted, wanted, error);
            error_append(error, ", since it must equal input \"%s\" axis %d", rules->inputs[leader.input].port.name,
                         leader.axis);
            return CLIKA_OUT_OF_PROFILE;
        }
    }
    return CLIKA_OK;
}

static clika_status check_decoder(const admission *rules, const admitted_decoder *decoder, const tensor *inputs,
                                  clika_error *error)
{
    int64_t past = extent_at(inputs, decoder->past);
    int64_t step = extent_at(inputs, decoder->step);
    if (past + step > decoder->max_total) {
        refuse_extent(rules, decoder->step, step, 0, max_i64(decoder->max_total - past, 0), error);
        error_append(error, ", since %" PRId64 " of at most %" PRId64 " tokens are cached", past, decoder->max_total);
        return CLIKA_OUT_OF_PROFILE;
    }
    if (decoder->mask.input >= 0 && extent_at(inputs, decoder->mask) != past + step) {
        refuse_extent(rules, decoder->mask, extent_at(inputs, decoder->mask), past + step, past + step, error);
        error_append(error, ", since a mask covers the %" PRId64 " cached and %" PRId64 " new tokens", past, step);
        return CLIKA_OUT_OF_PROFILE;
    }
    return CLIKA_OK;
}

/* The first axis that a profile does not hold; its input is -1 when there is none. */
static input_axis first_misfit(const admission *rules, size_t profile, const tensor *inputs)
{
    for (input_axis at = {0}; (size_t)at.input < rules->input_count; at.input++) {
        for (at.axis = 0; at.axis < checked_rank(rules, at.input); at.axis++) {
            clika_range range = admission_range(rules, profile, at);
            if (range.min >= 0 && (extent_at(inputs, at) < range.min || extent_at(inputs, at) > range.max))
                return at;
        }
    }
    return (input_axis){-1, -1};
}

static clika_status check_profiles(const admission *rules, const tensor *inputs, clika_error *error)
{
    for (size_t profile = 0; profile < rules->profile_count; profile++) {
        if (first_misfit(rules, profile, inputs).input < 0)
            return CLIKA_OK;
    }
    input_axis misfit = first_misfit(rules, 0, inputs);
    clika_range range = admission_range(rules, 0, misfit);
    refuse_extent(rules, misfit, extent_at(inputs, misfit), range.min, range.max, error);
    error_append(error, " in profile 0, and no other profile holds all the inputs");
    return CLIKA_OUT_OF_PROFILE;
}

clika_status admission_check_together(const admission *rules, const tensor *inputs, clika_error *error)
{
    TRY(check_bindings(rules, inputs, error));
    for (size_t i = 0; i < rules->decoder_count; i++)
        TRY(check_decoder(rules, &rules->decoders[i], inputs, error));
    TRY(check_limits(rules, inputs, error));
    return rules->strict ? check_profiles(rules, inputs, error) : CLIKA_OK;
}
