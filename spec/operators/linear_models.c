#include "spec/operators/linear_models.h"

#include <inttypes.h>

#include "spec/base/integers.h"

static void require_rows(attribute_reader *reader, const tensor *list, const char *name, int64_t rows)
{
    if (rows < 1 || list_length(list) == 0 || list_length(list) % rows)
        reject_attributes(reader, CLIKA_INVALID_MODEL,
                          "attribute \"%s\" has %" PRId64 " values, which do not make %" PRId64 " rows", name,
                          list_length(list), rows);
}

/* ---- Linear models ---- */

static void read_weights(attribute_reader *reader, linear_attrs *model)
{
    model->coefficients = read_list(reader, "coefficients", ATTRIBUTE_FLOATS);
    require_rows(reader, model->coefficients, "coefficients", model->targets);
    if (list_length(model->intercepts))
        require_length(reader, model->intercepts, "intercepts", model->targets);
}

static void linear_classifier_read(attribute_reader *reader, void *attrs)
{
    linear_attrs *model = attrs;
    model->scoring = read_scoring(reader, "classlabels_ints");
    model->intercepts = read_list(reader, "intercepts", ATTRIBUTE_FLOATS);
    int64_t classes = list_length(model->scoring.labels);
    model->targets = classes == 2 && list_length(model->intercepts) == 1 ? 1 : classes;
    read_weights(reader, model);
    read_int(reader, "multi_class", 0); /* says how it was trained, and post_transform what follows from that */
}

static void linear_regressor_read(attribute_reader *reader, void *attrs)
{
    linear_attrs *model = attrs;
    model->scoring = read_scoring(reader, NULL);
    model->intercepts = read_list(reader, "intercepts", ATTRIBUTE_FLOATS);
    model->targets = read_int_within(reader, "targets", 1, 1, INT32_MAX);
    read_weights(reader, model);
}

/* ---- Support vector machines ---- */

/* After vector_count. */
static void read_machine(attribute_reader *reader, svm_attrs *machine)
{
    static const char *const kernels[] = {"LINEAR", "POLY", "RBF", "SIGMOID", NULL};
    machine->kernel = (svm_kernel)read_choice(reader, "kernel_type", kernels);
    const tensor *parameters = read_list(reader, "kernel_params", ATTRIBUTE_FLOATS);
    if (list_length(parameters))
        require_length(reader, parameters, "kernel_params", 3);
    if (list_length(parameters) == 3) {
        machine->gamma = (float)tensor_number(parameters, 0);
        machine->offset = (float)tensor_number(parameters, 1);
        machine->degree = (float)tensor_number(parameters, 2);
    }
    machine->coefficients = read_list(reader, "coefficients", ATTRIBUTE_FLOATS);
    machine->rho = read_list(reader, "rho", ATTRIBUTE_FLOATS);
    machine->vectors = read_list(reader, "support_vectors", ATTRIBUTE_FLOATS);
    if (machine->vector_count)
        require_rows(reader, machine->vectors, "support_vectors", machine->vector_count);
    else if (list_length(machine->rho) == 0)
        require_length(reader, machine->rho, "rho", 1);
}

static int64_t count_vectors(attribute_reader *reader, const tensor *per_class)
{
    int64_t total = 0;
    for (int64_t i = 0; i < list_length(per_class); i++) {
        if (tensor_integer(per_class, i) < 0)
            reject_attributes(reader, CLIKA_INVALID_MODEL, "attribute \"vectors_per_class\" has a negative count");
        total = saturating_add(total, tensor_integer(per_class, i));
    }
    return total;
}

static void svm_classifier_read(attribute_reader *reader, void *attrs)
{
    svm_attrs *machine = attrs;
    machine->scoring = read_scoring(reader, "classlabels_ints");
    machine->vectors_per_class = read_list(reader, "vectors_per_class", ATTRIBUTE_INTS);
    machine->vector_count = count_vectors(reader, machine->vectors_per_class);
    machine->slopes = read_list(reader, "prob_a", ATTRIBUTE_FLOATS);
    machine->shifts = read_list(reader, "prob_b", ATTRIBUTE_FLOATS);
    read_machine(reader, machine);

    int64_t classes = list_length(machine->scoring.labels);
    require_length(reader, machine->shifts, "prob_b", list_length(machine->slopes));
    if (!machine->vector_count) {
        require_rows(reader, machine->coefficients, "coefficients", classes);
        return;
    }
    require_length(reader, machine->vectors_per_class, "vectors_per_class", classes);
    require_rows(reader, machine->coefficients, "coefficients", classes - 1);
    require_length(reader, machine->coefficients, "coefficients", saturating_mul(classes - 1, machine->vector_count));
    require_length(reader, machine->rho, "rho", pair_count(classes));
    if (list_length(machine->slopes))
        require_length(reader, machine->slopes, "prob_a", pair_count(classes));
}

static void svm_regressor_read(attribute_reader *reader, void *attrs)
{
    svm_attrs *machine = attrs;
    machine->scoring = read_scoring(reader, NULL);
    machine->vector_count = read_int_within(reader, "n_supports", 0, 0, INT32_MAX);
    machine->one_class = read_flag(reader, "one_class", false);
    read_machine(reader, machine);
    require_length(reader, machine->rho, "rho", 1);
    if (machine->vector_count)
        require_length(reader, machine->coefficients, "coefficients", machine->vector_count);
    else
        require_rows(reader, machine->coefficients, "coefficients", 1);
}

/* ---- What machines expand into. The expansion vouches for the constants. ---- */

static clika_status output_columns(shape_context *cx, int32_t output, extent columns)
{
    TRY(require_rank(cx, 0, 2, 2));
    return set_output(cx, output, 2, (extent[]){input_type(cx, 0)->shape[0], columns});
}

static clika_status distances_shape(shape_context *cx)
{
    const extent *vectors = input_type(cx, 1)->shape;
    TRY(output_columns(cx, 0, vectors[1]));
    return require_equal(cx, input_type(cx, 0)->shape[1], vectors[0], "the features of a row and of the vectors");
}

static clika_status pair_scores_shape(shape_context *cx)
{
    TRY(output_columns(cx, 0, input_type(cx, 2)->shape[0]));
    return output_columns(cx, 1, input_type(cx, 3)->shape[0]);
}

static clika_status couple_shape(shape_context *cx)
{
    return output_columns(cx, 0, extent_of(((const couple_attrs *)cx->attrs)->classes));
}

const op_schema linear_model_schemas[] = {
    {"ai.onnx.ml.LinearClassifier", "T -> *, f32", TYPES_FEATURE, .output_dtype = label_dtype,
     ATTRS(linear_attrs, linear_classifier_read)},
    {"ai.onnx.ml.LinearRegressor", "T -> f32", TYPES_FEATURE, ATTRS(linear_attrs, linear_regressor_read)},
    {"ai.onnx.ml.SVMClassifier", "T -> *, f32", TYPES_FEATURE, .output_dtype = label_dtype,
     ATTRS(svm_attrs, svm_classifier_read)},
    {"ai.onnx.ml.SVMRegressor", "T -> f32", TYPES_FEATURE, ATTRS(svm_attrs, svm_regressor_read)},
    {"clika.CouplePairs", "f32 -> f32", .attrs_size = sizeof(couple_attrs), .shape = couple_shape},
    {"clika.PairScores", "f32, f32, f32, i64 -> f32, f32", .shape = pair_scores_shape},
    {"clika.SquaredDistances", "f32, f32 -> f32", .shape = distances_shape},
    {0},
};
