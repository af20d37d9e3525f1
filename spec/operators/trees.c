#include "spec/operators/trees.h"

static const tensor *read_sized_ints(attribute_reader *reader, const char *name, const tensor *as_long_as)
{
    const tensor *list = read_list(reader, name, ATTRIBUTE_INTS);
    require_length(reader, list, name, list_length(as_long_as));
    return list;
}

static void read_branches(attribute_reader *reader, tree_attrs *trees)
{
    trees->features = read_sized_ints(reader, "nodes_featureids", trees->modes);
    trees->children[0] = read_sized_ints(reader, "nodes_truenodeids", trees->modes);
    trees->children[1] = read_sized_ints(reader, "nodes_falsenodeids", trees->modes);
    trees->missing = read_list(reader, "nodes_missing_value_tracks_true", ATTRIBUTE_INTS);
    if (list_length(trees->missing))
        require_length(reader, trees->missing, "nodes_missing_value_tracks_true", list_length(trees->modes));
}

/* ---- TreeEnsembleClassifier and TreeEnsembleRegressor ---- */

/* Since opset 3, a list of floats may come as a tensor instead, which can hold doubles. */
static const tensor *read_reals(attribute_reader *reader, const char *name)
{
    const tensor *floats = read_list(reader, name, ATTRIBUTE_FLOATS);
    const char *tensor_name = arena_format(reader->memory, "%s_as_tensor", name);
    const tensor *given = read_tensor_list(reader, tensor_name, TYPES_FLOAT, floats);
    if (given != floats && list_length(given) && list_length(floats))
        reject_attributes(reader, CLIKA_INVALID_MODEL, "it has both \"%s\" and \"%s\"", name, tensor_name);
    return list_length(floats) ? floats : given;
}

/* prefix starts the names of the votes' lists. */
static void read_named_nodes(attribute_reader *reader, tree_attrs *trees, const char *prefix)
{
    trees->modes = read_list(reader, "nodes_modes", ATTRIBUTE_STRINGS);
    read_branches(reader, trees);
    trees->tree_ids = read_sized_ints(reader, "nodes_treeids", trees->modes);
    trees->node_ids = read_sized_ints(reader, "nodes_nodeids", trees->modes);
    trees->thresholds = read_reals(reader, "nodes_values");
    require_length(reader, trees->thresholds, "nodes_values", list_length(trees->modes));
    read_reals(reader, "nodes_hitrates"); /* only a hint */

    arena *memory = reader->memory;
    trees->vote_weights = read_reals(reader, arena_format(memory, "%s_weights", prefix));
    trees->vote_targets = read_sized_ints(reader, arena_format(memory, "%s_ids", prefix), trees->vote_weights);
    trees->vote_tree_ids = read_sized_ints(reader, arena_format(memory, "%s_treeids", prefix), trees->vote_weights);
    trees->vote_node_ids = read_sized_ints(reader, arena_format(memory, "%s_nodeids", prefix), trees->vote_weights);

    trees->base = read_reals(reader, "base_values");
    bool base_is_binary = trees->scoring.labels && trees->targets == 2 && list_length(trees->base) == 1;
    if (list_length(trees->base) && !base_is_binary)
        require_length(reader, trees->base, "base_values", trees->targets);
}

static void classifier_read(attribute_reader *reader, void *attrs)
{
    tree_attrs *trees = attrs;
    trees->scoring = read_scoring(reader, "classlabels_int64s");
    trees->rule = VOTES_SUM;
    trees->targets = list_length(trees->scoring.labels);
    read_named_nodes(reader, trees, "class");
}

static void regressor_read(attribute_reader *reader, void *attrs)
{
    static const char *const names[] = {"SUM", "AVERAGE", "MIN", "MAX", NULL};
    static const vote_rule rules[] = {VOTES_SUM, VOTES_AVERAGE, VOTES_MIN, VOTES_MAX};
    tree_attrs *trees = attrs;
    trees->scoring = read_scoring(reader, NULL);
    trees->rule = rules[read_choice(reader, "aggregate_function", names)];
    trees->targets = read_int_within(reader, "n_targets", 1, 1, INT32_MAX);
    read_named_nodes(reader, trees, "target");
}

/* ---- TreeEnsemble ---- */

static void ensemble_read(attribute_reader *reader, void *attrs)
{
    static const tensor none = {CLIKA_F32, 1, {0}, (void *)&none};
    tree_attrs *trees = attrs;
    trees->scoring.transform = (score_transform)read_mode(reader, "post_transform", 0, 0, SCORES_PROBIT);
    trees->rule = (vote_rule)read_mode(reader, "aggregate_function", VOTES_SUM, 0, VOTES_MAX);
    trees->targets = read_int_within(reader, "n_targets", 1, 1, INT32_MAX);
    trees->base = &none;

    require_attribute(reader, "tree_roots");
    trees->roots = read_list(reader, "tree_roots", ATTRIBUTE_INTS);
    trees->modes = read_tensor_list(reader, "nodes_modes", TYPES_INTEGER, &none);
    read_branches(reader, trees);
    trees->child_is_leaf[0] = read_sized_ints(reader, "nodes_trueleafs", trees->modes);
    trees->child_is_leaf[1] = read_sized_ints(reader, "nodes_falseleafs", trees->modes);
    trees->thresholds = read_tensor_list(reader, "nodes_splits", TYPES_FLOAT, &none);
    require_length(reader, trees->thresholds, "nodes_splits", list_length(trees->modes));
    trees->members = read_tensor_list(reader, "membership_values", TYPES_FLOAT, &none);
    read_tensor_list(reader, "nodes_hitrates", TYPES_FLOAT, &none); /* only a hint */

    trees->vote_weights = read_tensor_list(reader, "leaf_weights", TYPES_FLOAT, &none);
    trees->vote_targets = read_sized_ints(reader, "leaf_targetids", trees->vote_weights);
}

/* ---- clika.Forest ---- */

static clika_dtype forest_dtype(const void *attrs, const clika_dtype *inputs, int32_t output)
{
    (void)inputs;
    (void)output;
    return ((const forest_attrs *)attrs)->gives_f64 ? CLIKA_F64 : CLIKA_F32;
}

static clika_status forest_shape(shape_context *cx)
{
    const forest_attrs *attrs = cx->attrs;
    TRY(require_rank(cx, FOREST_INPUT, 2, 2));
    const extent *shape = input_type(cx, FOREST_INPUT)->shape;
    extent least = extent_of(attrs->least_features);
    TRY(require(cx, extent_less_equal(least, shape[1]), "the trees read {} features, and a row has {}", least,
                shape[1]));
    return set_output(cx, 0, 2, (extent[]){shape[0], extent_of(attrs->targets)});
}

const op_schema tree_schemas[] = {
    {"ai.onnx.ml.TreeEnsemble", "T -> T", TYPE(F16) | TYPE(F32) | TYPE(F64), ATTRS(tree_attrs, ensemble_read)},
    {"ai.onnx.ml.TreeEnsembleClassifier", "T -> *, f32", TYPES_FEATURE, .output_dtype = label_dtype,
     ATTRS(tree_attrs, classifier_read)},
    {"ai.onnx.ml.TreeEnsembleRegressor", "T -> f32", TYPES_FEATURE, ATTRS(tree_attrs, regressor_read)},
    {"clika.Forest", "T, u32, u32, u64, u32, f64, f64?, u32? -> *", TYPE(F32) | TYPE(F64), .output_dtype = forest_dtype,
     .attrs_size = sizeof(forest_attrs), .shape = forest_shape},
    {0},
};
