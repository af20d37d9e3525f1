#include "graph/builder/expansion.h"
#include "graph/expansions/predictions.h"
#include "graph/trees/packing.h"
#include "spec/operators/movement.h"

/* Linking and packing take several times the memory of their result, so they have an arena of their own. */
typedef struct lowering {
    arena scratch;
    builder *b;
    const tree_attrs *lists;
    forest_attrs attrs;
    value *inputs[FOREST_INPUT_COUNT];
    clika_error error;
} lowering;

static clika_status lower_trees(void *context)
{
    lowering *job = context;
    ensemble trees;
    TRY(ensemble_link(&job->scratch, job->lists, &trees, &job->error));
    packed_forest packed = pack_forest(&job->scratch, job->lists, &trees, job->inputs[FOREST_INPUT]->type.dtype);
    job->attrs.least_features = packed.least_features;
    for (int32_t i = 0; i < FOREST_INPUT_COUNT; i++) {
        if (packed.tables[i].data)
            job->inputs[i] = build_constant(job->b, &packed.tables[i]);
    }
    return CLIKA_OK;
}

static value *build_base(builder *b, const tensor *base)
{
    double *numbers = ARENA_ARRAY(b->graph->memory, double, (size_t)list_length(base));
    for (int64_t i = 0; i < list_length(base); i++)
        numbers[i] = tensor_number(base, i);
    return build_list(b, &(tensor){CLIKA_F64, 1, {list_length(base)}, numbers});
}

/* Scores for the first targets, which must be all that have votes. */
static value *build_forest(builder *b, const expansion_call *call, int64_t targets, bool gives_f64)
{
    const tree_attrs *lists = call->attrs;
    value *x = call->inputs[0];
    lowering job = {{.parent = b->graph->memory}, b, lists, {0, targets, lists->rule, gives_f64}};
    job.inputs[FOREST_INPUT] = build_rows(b, x, x->type.dtype == CLIKA_F64 ? CLIKA_F64 : CLIKA_F32);
    job.inputs[FOREST_BASE] = build_base(b, lists->base);
    clika_status status = arena_guard(b->graph->memory, lower_trees, &job, &job.error);
    arena_clear(&job.scratch);
    if (status != CLIKA_OK)
        builder_fail(b, status, "%s", job.error.message);
    return build_value(b, "clika.Forest", &job.attrs, job.inputs, FOREST_INPUT_COUNT);
}

static void expand_ensemble(builder *b, const expansion_call *call)
{
    const tree_attrs *lists = call->attrs;
    clika_dtype dtype = call->inputs[0]->type.dtype;
    value *scores = build_forest(b, call, lists->targets, dtype == CLIKA_F64);
    call->outputs[0] = build_cast(b, build_transformed(b, scores, lists->scoring.transform), dtype);
}

static void expand_regressor(builder *b, const expansion_call *call)
{
    const tree_attrs *lists = call->attrs;
    call->outputs[0] = build_transformed(b, build_forest(b, call, lists->targets, false), lists->scoring.transform);
}

/* ---- Classifiers ---- */

/* Whether there are two classes, and the leaves vote for this one alone. */
static bool votes_only_for(const tree_attrs *lists, int64_t target)
{
    bool only = lists->targets == 2;
    for (int64_t i = 0; only && i < list_length(lists->vote_targets); i++)
        only = tensor_integer(lists->vote_targets, i) == target;
    return only;
}

/* Only their signs tell a forest's shares from a boosted model's margins. */
static bool votes_are_probabilities(const tree_attrs *lists)
{
    bool are = lists->scoring.transform == SCORES_UNCHANGED || lists->scoring.transform == SCORES_PROBIT;
    for (int64_t i = 0; are && i < list_length(lists->vote_weights); i++)
        are = tensor_number(lists->vote_weights, i) >= 0;
    return are;
}

static void expand_classifier(builder *b, const expansion_call *call)
{
    const tree_attrs *lists = call->attrs;
    const scoring_attrs *scoring = &lists->scoring;
    /* Exporters write the second class's score under the first class's id. */
    if (votes_only_for(lists, 0)) {
        value *score = build_forest(b, call, 1, false);
        bool is_probability = votes_are_probabilities(lists);
        call->outputs[0] = build_binary_label(b, score, is_probability, scoring->labels);
        call->outputs[1] = build_binary_scores(b, score, is_probability, scoring->transform);
        return;
    }
    value *scores = build_forest(b, call, lists->targets, false);
    if (votes_only_for(lists, 1)) {
        value *score = BUILD_WITH(b, "Gather", &(gather_attrs){1}, scores, BUILD_INTS(b, 1));
        call->outputs[0] = build_binary_label(b, score, votes_are_probabilities(lists), scoring->labels);
    } else {
        call->outputs[0] = build_best_label(b, scores, scoring->labels);
    }
    call->outputs[1] = build_transformed(b, scores, scoring->transform);
}

const expansion tree_expansions[] = {
    {"ai.onnx.ml.TreeEnsemble", expand_ensemble},
    {"ai.onnx.ml.TreeEnsembleClassifier", expand_classifier},
    {"ai.onnx.ml.TreeEnsembleRegressor", expand_regressor},
    {0},
};
