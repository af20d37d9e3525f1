#include "spec/operators/linear_models.h"

#include "graph/builder/expansion.h"
#include "graph/expansions/predictions.h"

/* x times a list that has a row for each column of the result. */
static value *build_products(builder *b, value *x, const tensor *weights, int64_t columns)
{
    return BUILD(b, "MatMul", x, BUILD(b, "Transpose", build_matrix(b, weights, columns)));
}

/* ---- Linear models ---- */

static value *build_linear_scores(builder *b, const expansion_call *call)
{
    const linear_attrs *model = call->attrs;
    value *scores = build_products(b, build_rows(b, call->inputs[0], CLIKA_F32), model->coefficients, model->targets);
    return list_length(model->intercepts) ? BUILD(b, "Add", scores, build_list(b, model->intercepts)) : scores;
}

static void expand_linear_classifier(builder *b, const expansion_call *call)
{
    const linear_attrs *model = call->attrs;
    score_transform transform = model->scoring.transform;
    value *scores = build_linear_scores(b, call);
    if (model->targets == list_length(model->scoring.labels)) {
        call->outputs[0] = build_best_label(b, scores, model->scoring.labels);
        call->outputs[1] = build_transformed(b, scores, transform);
        return;
    }
    /* As in ONNX Runtime, a bare score is paired like a probability, yet its sign chooses the label. */
    call->outputs[0] = build_binary_label(b, scores, false, model->scoring.labels);
    call->outputs[1] =
        build_binary_scores(b, scores, transform == SCORES_UNCHANGED || transform == SCORES_PROBIT, transform);
}

static void expand_linear_regressor(builder *b, const expansion_call *call)
{
    const linear_attrs *model = call->attrs;
    call->outputs[0] = build_transformed(b, build_linear_scores(b, call), model->scoring.transform);
}

/* ---- Support vector machines ---- */

/* The kernel function of each row and each support vector. */
static value *build_similarities(builder *b, const svm_attrs *machine, value *x)
{
    value *vectors = BUILD(b, "Transpose", build_matrix(b, machine->vectors, machine->vector_count));
    if (machine->kernel == SVM_RADIAL) {
        value *distances = BUILD(b, "clika.SquaredDistances", x, vectors);
        return BUILD(b, "Exp", BUILD(b, "Mul", distances, build_scalar_like(b, x, -machine->gamma)));
    }
    value *products = BUILD(b, "MatMul", x, vectors);
    if (machine->kernel == SVM_LINEAR)
        return products;
    value *scaled = BUILD(b, "Mul", products, build_scalar_like(b, x, machine->gamma));
    value *shifted = BUILD(b, "Add", scaled, build_scalar_like(b, x, machine->offset));
    if (machine->kernel == SVM_SIGMOID)
        return BUILD(b, "Tanh", shifted);
    return BUILD(b, "Pow", shifted, build_scalar_like(b, x, machine->degree));
}

static value *build_margins(builder *b, const svm_attrs *machine, value *x, int64_t columns)
{
    value *products = build_products(b, x, machine->coefficients, columns);
    return BUILD(b, "Add", products, build_scalar_like(b, x, tensor_number(machine->rho, 0)));
}

static value *build_probabilities(builder *b, const svm_attrs *machine, value *pair_scores)
{
    value *scaled = BUILD(b, "Mul", pair_scores, build_list(b, machine->slopes));
    value *pairs = BUILD(b, "Sigmoid", BUILD(b, "Neg", BUILD(b, "Add", scaled, build_list(b, machine->shifts))));
    return BUILD_WITH(b, "clika.CouplePairs", &(couple_attrs){list_length(machine->scoring.labels)}, pairs);
}

static void expand_svm_classifier(builder *b, const expansion_call *call)
{
    const svm_attrs *machine = call->attrs;
    const scoring_attrs *scoring = &machine->scoring;
    int64_t classes = list_length(scoring->labels);
    value *x = build_rows(b, call->inputs[0], CLIKA_F32);
    if (!machine->vector_count) {
        value *margins = build_margins(b, machine, x, classes);
        call->outputs[0] = build_best_label(b, margins, scoring->labels);
        call->outputs[1] = build_transformed(b, margins, scoring->transform);
        return;
    }
    value *results[2];
    build_node(b, "clika.PairScores", NULL,
               VALUE_LIST(build_similarities(b, machine, x), build_matrix(b, machine->coefficients, classes - 1),
                          build_list(b, machine->rho), build_list(b, machine->vectors_per_class)),
               results, 2);
    value *scores = results[0];
    call->outputs[0] = build_best_label(b, results[1], scoring->labels);
    if (list_length(machine->slopes))
        call->outputs[1] = build_transformed(b, build_probabilities(b, machine, scores), scoring->transform);
    else if (classes == 2)
        call->outputs[1] = build_binary_scores(b, scores, false, scoring->transform);
    else
        call->outputs[1] = build_transformed(b, scores, scoring->transform);
}

static void expand_svm_regressor(builder *b, const expansion_call *call)
{
    const svm_attrs *machine = call->attrs;
    value *x = build_rows(b, call->inputs[0], CLIKA_F32);
    value *score = build_margins(b, machine, machine->vector_count ? build_similarities(b, machine, x) : x, 1);
    if (machine->one_class) {
        value *is_inside = BUILD(b, "Greater", score, build_scalar_like(b, x, 0));
        score = BUILD(b, "Where", is_inside, build_scalar_like(b, x, 1), build_scalar_like(b, x, -1));
    }
    call->outputs[0] = build_transformed(b, score, machine->scoring.transform);
}

const expansion linear_model_expansions[] = {
    {"ai.onnx.ml.LinearClassifier", expand_linear_classifier},
    {"ai.onnx.ml.LinearRegressor", expand_linear_regressor},
    {"ai.onnx.ml.SVMClassifier", expand_svm_classifier},
    {"ai.onnx.ml.SVMRegressor", expand_svm_regressor},
    {0},
};
