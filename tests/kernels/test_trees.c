#include <math.h>
#include <string.h>

#include "spec/operators/trees.h"
#include "tests/support/allocations.h"
#include "tests/support/dice.h"
#include "tests/support/sessions.h"

/* One branch, on whether feature 0 is at most 0.5. */
#define STUMP                                                                                              \
    "nodes_treeids=[7,7,7], nodes_nodeids=[0,1,2], nodes_featureids=[0,0,0], nodes_values=[0.5,0.0,0.0], " \
    "nodes_modes=[\"BRANCH_LEQ\",\"LEAF\",\"LEAF\"], nodes_truenodeids=[1,0,0], nodes_falsenodeids=[2,0,0]"

static const char *classifier(const char *attributes)
{
    return text("input x: f32[n,1]; label, scores = ai.onnx.ml.TreeEnsembleClassifier<" STUMP
                ", class_treeids=[7,7], class_nodeids=[1,2], %s>(x); output label, scores",
                attributes);
}

static void one_score_speaks_for_two_classes(void **state)
{
    const char *x = "f32[2,1]{0, 1}";
    const char *binary = "classlabels_int64s=[5,7], class_ids=[0,0], class_weights=";
    assert_computes(classifier(text("%s[0.5,0.7]", binary)), x, "i64[2]{5, 7}; f32[2,2]{0.5, 0.5, 0.3, 0.7}");
    assert_computes(classifier(text("%s[-0.2,0.3], base_values=[0.1]", binary)), x,
                    "i64[2]{5, 7}; f32[2,2]{0.1, -0.1, -0.4, 0.4}");
    assert_computes(classifier(text("%s[0.0,0.2], post_transform=\"LOGISTIC\"", binary)), x,
                    "i64[2]{5, 7}; f32[2,2]{0.5, 0.5, 0.450166, 0.549834}");
    assert_computes(classifier("classlabels_int64s=[5,7], class_ids=[1,1], class_weights=[0.2,0.7]"), x,
                    "i64[2]{5, 7}; f32[2,2]{0, 0.2, 0, 0.7}");
}

static void the_first_of_the_best_classes_wins(void **state)
{
    assert_computes(classifier("classlabels_strings=[\"a\",\"b\",\"c\"], class_ids=[2,2], class_weights=[1.0,2.0], "
                               "base_values=[0.0,1.0,0.0]"),
                    "f32[2,1]{0, 1}", "string[2]{\"b\", \"c\"}; f32[2,3]{0, 1, 1, 0, 1, 2}");
}

static const char regressor[] = "input x: f32[n,m]; y = ai.onnx.ml.TreeEnsembleRegressor<" STUMP
                                ", n_targets=2, target_treeids=[7,7,7], target_nodeids=[1,2,2], target_ids=[0,0,1], "
                                "target_weights=[1.0,2.0,3.0]>(x); output y";

static const char *changed(const char *source, const char *old, const char *new)
{
    const char *at = strstr(source, old);
    assert_non_null(at);
    return text("%.*s%s%s", (int)(at - source), source, new, at + strlen(old));
}

static void a_leaf_may_vote_for_several_targets(void **state)
{
    assert_computes(regressor, "f32[2,1]{0.5, 0.6}", "f32[2,2]{1, 0, 2, 3}");
    assert_computes(changed(regressor, "f32[n,m]", "i64[m]"), "i64[2]{1, 0}", "f32[1,2]{2, 3}");
    assert_computes(changed(regressor, "n_targets=2", "n_targets=2, aggregate_function=\"MIN\", base_values=[1.0,5.0]"),
                    "f32[2,1]{0, 1}", "f32[2,2]{2, 5, 3, 8}");
    assert_computes(regressor, "f32[0,1]{}", "f32[0,2]{}");
}

static void a_double_threshold_is_not_rounded(void **state)
{
    /* The float nearest to 0.1 lies above it. */
    const char *model = changed(regressor, "nodes_values=[0.5,0.0,0.0]", "nodes_values_as_tensor=f64[3]{0.1, 0, 0}");
    assert_computes(model, "f32[2,1]{0.099999994, 0.1}", "f32[2,2]{1, 0, 2, 3}");
    assert_computes(changed(model, "f32[n,m]", "f64[n,m]"), "f64[2,1]{0.1, 0.10000000000000002}",
                    "f32[2,2]{1, 0, 2, 3}");
}

static const char ensemble[] =
    "opset ai.onnx.ml 5; input x: f32[n,1]; y = ai.onnx.ml.TreeEnsemble<n_targets=1, tree_roots=[0], "
    "nodes_modes=u8[1]{0}, nodes_featureids=[0], nodes_splits=f32[1]{0}, nodes_truenodeids=[0], nodes_trueleafs=[1], "
    "nodes_falsenodeids=[1], nodes_falseleafs=[1], leaf_targetids=[0,0], leaf_weights=f32[2]{1, 2}>(x); output y";

static void damaged_trees_are_refused(void **state)
{
    const char *const cases[][4] = {
        {regressor, "truenodeids=[1", "truenodeids=[0", "a tree has a cycle"},
        {regressor, "truenodeids=[1", "truenodeids=[3", "tree 7 has no node 3"},
        {regressor, "nodes_nodeids=[0,1", "nodes_nodeids=[0,2", "has node 2 twice"},
        {regressor, "featureids=[0", "featureids=[-1", "feature -1"},
        {regressor, "featureids=[0,", "featureids=[", "has 2 values, and needs 3"},
        {regressor, "target_ids=[0", "target_ids=[2", "target 2"},
        {regressor, "target_treeids=[7", "target_treeids=[8", "tree 8 has no node 1"},
        {regressor, "n_targets=2", "n_targets=2, base_values=[1.0]", "base_values"},
        {ensemble, "trueleafs=[1]", "trueleafs=[0]", "a tree has a cycle"},
        {ensemble, "falseleafs=[1]", "falseleafs=[0]", "node 1"},
        {ensemble, "falsenodeids=[1]", "falsenodeids=[2]", "leaf 2"},
        {ensemble, "tree_roots=[0]", "tree_roots=[1]", "node 1"},
        {ensemble, "u8[1]{0}", "u8[1]{6}", "too few sets"},
        {ensemble, "f32[1]{0}", "string[1]{\"\"}", "cannot be string"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_refuses(changed(cases[i][0], cases[i][1], cases[i][2]), "f32[1,1]{0}", CLIKA_INVALID_MODEL, cases[i][3]);
    assert_refuses(changed(regressor, "featureids=[0", "featureids=[1"), "f32[1,1]{0}", CLIKA_INVALID_INPUT,
                   "the trees read 2 features, and a row has 1");
    assert_refuses(changed(regressor, "_LEQ", "_ODD"), "f32[1,1]{0}", CLIKA_UNSUPPORTED, "BRANCH_ODD");
    assert_refuses(changed(ensemble, "ml 5", "ml 6"), "f32[1,1]{0}", CLIKA_UNSUPPORTED, "ai.onnx.ml opset 6");
}

static void a_bounded_classifier_with_maps_never_allocates(void **state)
{
    const char *model = changed(classifier("classlabels_int64s=[5,7], class_ids=[0,0], class_weights=[0.5,0.7]"),
                                "output label, scores",
                                "maps = ai.onnx.ml.ZipMap<classlabels_int64s=[5,7]>(scores); output label, maps");
    const clika_graph *compiled = compile_text(model, new_specs("n=1:1:5000"), OPTIONS(.threads = 2));
    assert_true(clika_graph_memory(compiled)->bounded);
    clika_session *session = open_session(compiled);
    assert_ok(bind_text(session, "x", "f32[4999,1]{random}"));
    watch_system_use(0);
    assert_ok(clika_session_run(session, &last_error));
    assert_int_equal(system_use_since().requests, 0);
}

/* ---- Random ensembles, against a plain walk. Few values, so that features often equal thresholds. ---- */

enum { BRANCHES = 24, LEAVES = 12, MEMBERS = 5, FEATURES = 3, TARGETS = 2, MAX_TREES = 19, MAX_ROWS = 150 };

static const double numbers[] = {NAN, -INFINITY, -2, -1e-50, -0.0, 0, 0.1, 0.1F, 1, 3, 1e300, INFINITY};

/* As lists of doubles. A branch's children come after it, and may be shared. */
typedef struct random_trees {
    double modes[BRANCHES], features[BRANCHES], splits[BRANCHES], missing[BRANCHES];
    double children[2][BRANCHES], is_leaf[2][BRANCHES], members[BRANCHES][MEMBERS + 1];
    double targets[LEAVES], weights[LEAVES], roots[MAX_TREES];
    int tree_count, rule;
} random_trees;

static void roll_branch(dice *random, random_trees *trees, int at)
{
    trees->modes[at] = roll(random, BRANCH_LEQ, BRANCH_MEMBER);
    trees->features[at] = roll(random, 0, FEATURES - 1);
    trees->splits[at] = PICK(random, numbers);
    trees->missing[at] = one_in(random, 2);
    for (int side = 0; side < 2; side++) {
        bool is_leaf = at == BRANCHES - 1 || one_in(random, 4);
        trees->is_leaf[side][at] = is_leaf;
        trees->children[side][at] = is_leaf ? roll(random, 0, LEAVES - 1) : roll(random, at + 1, BRANCHES - 1);
    }
    for (int i = 0; i <= MEMBERS; i++)
        trees->members[at][i] = i < MEMBERS ? PICK(random, numbers) : NAN;
}

static random_trees roll_trees(dice *random)
{
    random_trees trees = {.tree_count = roll(random, 1, MAX_TREES)};
    trees.rule = roll(random, VOTES_AVERAGE, VOTES_MAX);
    for (int i = 0; i < BRANCHES; i++)
        roll_branch(random, &trees, i);
    for (int i = 0; i < LEAVES; i++) {
        trees.targets[i] = roll(random, 0, TARGETS - 1);
        trees.weights[i] = roll(random, -9, 9);
    }
    for (int i = 0; i < trees.tree_count; i++)
        trees.roots[i] = roll(random, 0, BRANCHES - 1);
    return trees;
}

static const char *listed(const double *values, int count)
{
    const char *list = text("%.17g", values[0]);
    for (int i = 1; i < count; i++)
        list = text("%s,%.17g", list, values[i]);
    return list;
}

static const char *members_attribute(const random_trees *trees)
{
    double all[BRANCHES * (MEMBERS + 1) + 1] = {NAN};
    int count = 0;
    for (int at = 0; at < BRANCHES; at++) {
        for (int i = 0; trees->modes[at] == BRANCH_MEMBER && (i == 0 || !isnan(all[count - 1])); i++)
            all[count++] = trees->members[at][i];
    }
    return count ? text(", membership_values=f64[%d]{%s}", count, listed(all, count)) : "";
}

static const char *model_of(const random_trees *trees, const char *dtype)
{
    return text("opset ai.onnx.ml 5; input x: %s[n,m]; y = ai.onnx.ml.TreeEnsemble<n_targets=%d, "
                "aggregate_function=%d, tree_roots=[%s], nodes_modes=u8[%d]{%s}, nodes_featureids=[%s], "
                "nodes_splits=f64[%d]{%s}, nodes_missing_value_tracks_true=[%s], nodes_truenodeids=[%s], "
                "nodes_trueleafs=[%s], nodes_falsenodeids=[%s], nodes_falseleafs=[%s], leaf_targetids=[%s], "
                "leaf_weights=f64[%d]{%s}%s>(x); output y",
                dtype, TARGETS, trees->rule, listed(trees->roots, trees->tree_count), BRANCHES,
                listed(trees->modes, BRANCHES), listed(trees->features, BRANCHES), BRANCHES,
                listed(trees->splits, BRANCHES), listed(trees->missing, BRANCHES), listed(trees->children[0], BRANCHES),
                listed(trees->is_leaf[0], BRANCHES), listed(trees->children[1], BRANCHES),
                listed(trees->is_leaf[1], BRANCHES), listed(trees->targets, LEAVES), LEAVES,
                listed(trees->weights, LEAVES), members_attribute(trees));
}

static bool passes(const random_trees *trees, int at, double x)
{
    double split = trees->splits[at];
    bool is_member = false;
    for (const double *member = trees->members[at]; !isnan(*member); member++)
        is_member |= x == *member;
    const bool by_mode[] = {x <= split, (x < split), x >= split, (x > split), x == split, x != split, is_member};
    return by_mode[(int)trees->modes[at]] || (isnan(x) && trees->missing[at] != 0);
}

static int find_leaf(const random_trees *trees, int at, const tensor *x, int row)
{
    int side = !passes(trees, at, tensor_number(x, (int64_t)row * FEATURES + (int)trees->features[at]));
    int child = (int)trees->children[side][at];
    return trees->is_leaf[side][at] != 0 ? child : find_leaf(trees, child, x, row);
}

static double score(const random_trees *trees, const tensor *x, int row, int target)
{
    double sum = 0;
    double least = INFINITY;
    double most = -INFINITY;
    for (int i = 0; i < trees->tree_count; i++) {
        int leaf = find_leaf(trees, (int)trees->roots[i], x, row);
        if (trees->targets[leaf] != target)
            continue;
        sum += trees->weights[leaf];
        least = fmin(least, trees->weights[leaf]);
        most = fmax(most, trees->weights[leaf]);
    }
    const double by_rule[] = {sum / trees->tree_count, sum, least, most};
    return least <= most ? by_rule[trees->rule] : 0;
}

static void random_ensembles_match_a_plain_walk(void **state)
{
    seed_range seeds = test_seeds(24);
    for (int seed = seeds.first; seed < seeds.first + seeds.count; seed++) {
        dice random = {(uint64_t)seed};
        random_trees trees = roll_trees(&random);
        const char *dtype = seed % 2 ? "f64" : "f32";
        int rows = roll(&random, 1, MAX_ROWS);
        double values[MAX_ROWS * FEATURES] = {0};
        for (int i = 0; i < rows * FEATURES; i++)
            values[i] = PICK(&random, numbers);
        const char *input = text("%s[%d,%d]{%s}", dtype, rows, FEATURES, listed(values, rows * FEATURES));
        tensor x = tensor_from_public(tensor_from_text(input));
        for (int i = 0; i < rows * TARGETS; i++)
            values[i] = score(&trees, &x, i / TARGETS, i % TARGETS);
        assert_computes(model_of(&trees, dtype), input,
                        text("%s[%d,%d]{%s}", dtype, rows, TARGETS, listed(values, rows * TARGETS)));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_score_speaks_for_two_classes),
        cmocka_unit_test(the_first_of_the_best_classes_wins),
        cmocka_unit_test(a_leaf_may_vote_for_several_targets),
        cmocka_unit_test(a_double_threshold_is_not_rounded),
        cmocka_unit_test(damaged_trees_are_refused),
        cmocka_unit_test(a_bounded_classifier_with_maps_never_allocates),
        cmocka_unit_test(random_ensembles_match_a_plain_walk),
    };
    return cmocka_run_group_tests(tests, NULL, close_sessions);
}
