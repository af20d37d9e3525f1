#include "graph/builder/builder.h"
#include "graph/builder/expansion.h"
#include "spec/operators/algebra.h"
#include "spec/operators/movement.h"
#include "spec/operators/normalization.h"
#include "spec/operators/reductions.h"

static value *build_total(builder *b, value *terms)
{
    return BUILD_WITH(b, "ReduceSum", &(reduce_attrs){.keep_dims = false}, terms);
}

/* Sums of 16-bit floats would overflow. */
static value *build_wide(builder *b, value *x)
{
    return build_widening_cast(b, x, dtype_at_least_f32(x->type.dtype));
}

static value *build_loss(builder *b, const expansion_call *call, value *log_probabilities)
{
    const loss_attrs *attrs = call->attrs;
    clika_dtype dtype = log_probabilities->type.dtype;
    value *classes = build_cast(b, call->inputs[1], CLIKA_I64);
    value *ignored = NULL;
    if (attrs->ignores_class) {
        ignored =
            BUILD(b, "Equal", classes, build_constant(b, &(tensor){CLIKA_I64, .data = (void *)&attrs->ignored_class}));
        classes = BUILD(b, "Where", ignored, build_scalar(b, CLIKA_I64, 0), classes);
    }
    value *class_axis = BUILD_INTS(b, 1);
    value *chosen = BUILD_WITH(b, "GatherElements", &(gather_attrs){1}, log_probabilities,
                               BUILD(b, "Unsqueeze", classes, class_axis));
    value *weights = call->inputs[2] ? BUILD(b, "Gather", build_wide(b, call->inputs[2]), classes)
                                     : BUILD(b, "Expand", build_scalar(b, dtype, 1), BUILD(b, "Shape", classes));
    value *loss = BUILD(b, "Mul", BUILD(b, "Neg", BUILD(b, "Squeeze", chosen, class_axis)), weights);
    if (ignored) {
        loss = BUILD(b, "Where", ignored, build_scalar(b, dtype, 0), loss);
        weights = BUILD(b, "Where", ignored, build_scalar(b, dtype, 0), weights);
    }
    if (attrs->reduction != LOSS_NONE)
        loss = build_total(b, loss);
    if (attrs->reduction == LOSS_MEAN)
        loss = BUILD(b, "Div", loss, build_total(b, weights));
    return build_widening_cast(b, loss, call->inputs[0]->type.dtype);
}

static void expand_likelihood_loss(builder *b, const expansion_call *call)
{
    call->outputs[0] = build_loss(b, call, build_wide(b, call->inputs[0]));
}

static void expand_cross_entropy_loss(builder *b, const expansion_call *call)
{
    value *logarithms = BUILD_WITH(b, "LogSoftmax", &(softmax_attrs){.axis = 1}, build_wide(b, call->inputs[0]));
    call->outputs[0] = build_loss(b, call, logarithms);
    call->outputs[1] = build_widening_cast(b, logarithms, call->inputs[0]->type.dtype);
}

const expansion loss_expansions[] = {
    {"NegativeLogLikelihoodLoss", expand_likelihood_loss},
    {"SoftmaxCrossEntropyLoss", expand_cross_entropy_loss},
    {0},
};
