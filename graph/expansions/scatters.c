/* A scatter that takes means is made of scatters that add. No sum may overflow where the mean does not. */
#include <math.h>

#include "graph/builder/builder.h"
#include "graph/builder/expansion.h"
#include "spec/operators/movement.h"

typedef struct scatter_form {
    const char *scatter;
    const char *gather; /* reads the places that it writes */
} scatter_form;

typedef struct mean_scatter {
    const scatter_form *form;
    int64_t axis;
    value *data, *indices, *updates;
    value *counts; /* for each element of the data: itself, and its updates */
} mean_scatter;

static value *add_up(builder *b, const mean_scatter *job, value *data, value *updates)
{
    scatter_attrs adding = {job->axis, SCATTER_ADD};
    return BUILD_WITH(b, job->form->scatter, &adding, data, job->indices, updates);
}

static value *ones_like(builder *b, value *x)
{
    return BUILD(b, "Expand", build_scalar_like(b, x, 1), BUILD(b, "Shape", x));
}

static value *plain_mean(builder *b, const mean_scatter *job)
{
    return BUILD(b, "Div", add_up(b, job, job->data, job->updates), job->counts);
}

/* Sums that are not finite are taken again at a smaller scale. */
static value *f64_mean(builder *b, const mean_scatter *job)
{
    value *scale = build_scalar(b, CLIKA_F64, 0x1p-64);
    value *sums = add_up(b, job, BUILD(b, "Mul", job->data, scale), BUILD(b, "Mul", job->updates, scale));
    value *large = BUILD(b, "Div", sums, BUILD(b, "Mul", job->counts, scale));
    value *plain = plain_mean(b, job);
    value *is_finite = BUILD(b, "Less", BUILD(b, "Abs", plain), build_scalar(b, CLIKA_F64, INFINITY));
    return BUILD(b, "Where", is_finite, plain, large);
}

static value *remainder_of(builder *b, value *x, value *quotient, value *divisor)
{
    return BUILD(b, "Sub", x, BUILD(b, "Mul", quotient, divisor));
}

/* Each term is divided first. The remainders are added apart, and their share is rounded down. */
static value *integer_mean(builder *b, const mean_scatter *job)
{
    gather_attrs along = {job->axis};
    bool has_axis = job->axis != 0;
    value *update_counts = BUILD_WITH(b, job->form->gather, has_axis ? &along : NULL, job->counts, job->indices);
    value *data_shares = BUILD(b, "Div", job->data, job->counts);
    value *update_shares = BUILD(b, "Div", job->updates, update_counts);
    value *rest = add_up(b, job, remainder_of(b, job->data, data_shares, job->counts),
                         remainder_of(b, job->updates, update_shares, update_counts));
    value *rest_share = BUILD(b, "Div", BUILD(b, "Sub", rest, BUILD(b, "Mod", rest, job->counts)), job->counts);
    return BUILD(b, "Add", add_up(b, job, data_shares, update_shares), rest_share);
}

static void expand_mean_scatter(builder *b, const expansion_call *call)
{
    const scatter_attrs *attrs = call->attrs;
    if (attrs->reduction != SCATTER_MEAN)
        return;
    clika_dtype dtype = call->inputs[0]->type.dtype;
    clika_dtype wide = CLIKA_F64;
    if (dtype_in(dtype, TYPES_INTEGER))
        wide = dtype == CLIKA_U64 ? CLIKA_U64 : CLIKA_I64;
    mean_scatter job = {call->row_data, attrs->axis, build_cast(b, call->inputs[0], wide), call->inputs[1],
                        build_cast(b, call->inputs[2], wide)};
    job.counts = add_up(b, &job, ones_like(b, job.data), ones_like(b, job.updates));
    if (wide != CLIKA_F64)
        call->outputs[0] = build_cast(b, integer_mean(b, &job), dtype);
    else
        call->outputs[0] = dtype == CLIKA_F64 ? f64_mean(b, &job) : build_cast(b, plain_mean(b, &job), dtype);
}

static const scatter_form of_elements = {"ScatterElements", "GatherElements"};
static const scatter_form of_slices = {"ScatterND", "GatherND"};

const expansion scatter_expansions[] = {
    {"Scatter", expand_mean_scatter, &of_elements},
    {"ScatterElements", expand_mean_scatter, &of_elements},
    {"ScatterND", expand_mean_scatter, &of_slices},
    {0},
};
