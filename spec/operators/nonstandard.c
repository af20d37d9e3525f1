#include "spec/operators/nonstandard.h"

#include <string.h>

#include "spec/operators/movement.h"
#include "spec/operators/pooling.h"
#include "spec/operators/sampling.h"

/* ---- Experiments ---- */

static void read_parameters(attribute_reader *reader, activation *function)
{
    function->alpha = read_float(reader, "alpha", 1);
    function->beta = read_float(reader, "beta", 0);
}

static void affine_read(attribute_reader *reader, void *attrs)
{
    read_parameters(reader, attrs);
}

static void required_parameters_read(attribute_reader *reader, void *attrs)
{
    require_attribute(reader, "alpha");
    require_attribute(reader, "beta");
    read_parameters(reader, attrs);
}

static void scale_read(attribute_reader *reader, void *attrs)
{
    *(activation *)attrs = (activation){ACTIVATION_AFFINE, read_float(reader, "scale", 1)};
}

static void image_scaler_read(attribute_reader *reader, void *attrs)
{
    scale_read(reader, attrs);
    attribute_as_input(reader, "bias", 1);
}

static void crop_read(attribute_reader *reader, void *attrs)
{
    int_list border = read_ints(reader, "border");
    int_list size = read_ints(reader, "scale");
    bool valid = border.count == 4 && (size.count == 0 || size.count == 2);
    for (int i = 0; i < 4; i++)
        valid &= border.at[i] >= 0 && border.at[i] <= INT32_MAX && size.at[i] >= 0 && size.at[i] <= INT32_MAX;
    if (!valid)
        reject_attributes(reader, CLIKA_INVALID_MODEL, "\"border\" takes four extents, and \"scale\" two");
    *(crop_attrs *)attrs = (crop_attrs){border.at[0], border.at[1], border.at[2], border.at[3], size};
}

/* ---- com.microsoft ---- */

static void read_as(const char *op, attribute_reader *reader, void *attrs)
{
    const op_schema *schema = find_schema(op);
    if (schema->read)
        schema->read(reader, attrs);
}

static void fused_gemm_read(attribute_reader *reader, void *attrs)
{
    /* With the defaults of each one's parameters. */
    static const struct {
        const char *name;
        activation function;
    } followers[] = {
        {"Celu", {ACTIVATION_NONE, 1}},
        {"Elu", {ACTIVATION_ELU, 1, 1}},
        {"HardSigmoid", {ACTIVATION_HARD_SIGMOID, 0.2F, 0.5F}},
        {"LeakyRelu", {ACTIVATION_LEAKY_RELU, 0.01F}},
        {"ParametricSoftplus", {ACTIVATION_NONE, 1, 1}},
        {"Relu", {ACTIVATION_RELU}},
        {"ScaledTanh", {ACTIVATION_SCALED_TANH, 1, 1}},
        {"Selu", {ACTIVATION_ELU, 1.67326319F, 1.05070102F}},
        {"Sigmoid", {ACTIVATION_SIGMOID}},
        {"Softplus", {ACTIVATION_SOFTPLUS}},
        {"Softsign", {ACTIVATION_SOFTSIGN}},
        {"Tanh", {ACTIVATION_TANH}},
        {"ThresholdedRelu", {ACTIVATION_THRESHOLDED_RELU, 1}},
    };
    fused_gemm_attrs *fused = attrs;
    read_as("Gemm", reader, &fused->product);
    const char *name = read_string(reader, "activation", "");
    for (size_t i = 0; i < COUNT_OF(followers); i++) {
        if (strcmp(name, followers[i].name) == 0) {
            fused->follower = followers[i].name;
            fused->function = followers[i].function;
        }
    }
    if (!fused->follower)
        reject_value(reader, "attribute \"activation\" is \"%s\", which is not supported", name);

    activation *function = &fused->function;
    float alpha = read_float(reader, "activation_alpha", function->alpha);
    float beta = read_float(reader, "activation_beta", function->beta);
    float gamma = read_float(reader, "activation_gamma", function->beta);
    if (function->alpha != 0)
        function->alpha = alpha;
    if (function->beta != 0 && strcmp(name, "Elu") != 0)
        function->beta = strcmp(name, "Selu") == 0 ? gamma : beta;
}

static void distance_read(attribute_reader *reader, void *attrs)
{
    static const char *const metrics[] = {"sqeuclidean", "euclidean", NULL};
    ((distance_attrs *)attrs)->takes_root = read_choice(reader, "metric", metrics) == 1;
}

static void any_layout_conv_read(attribute_reader *reader, void *attrs)
{
    any_layout_conv_attrs *any = attrs;
    conv_read(reader, &any->conv);
    any->channels_last = read_flag(reader, "channels_last", false);
}

static void grid_sample_read(attribute_reader *reader, void *attrs)
{
    read_as("GridSample", reader, attrs);
}

static void max_pool_read(attribute_reader *reader, void *attrs)
{
    read_as("MaxPool", reader, attrs);
}

static void matmul_read(attribute_reader *reader, void *attrs)
{
    read_as("com.microsoft.FusedMatMul", reader, attrs);
}

static void trilu_read(attribute_reader *reader, void *attrs)
{
    read_as("Trilu", reader, attrs);
}

#define ACTIVATES(kind, reader)                                                                       \
    .activation = (kind), ATTRS(activation, reader), .shape = same_shape_rule, .widen = WIDEN_HALVES, \
    .flags = OP_ELEMENTWISE
#define TYPES_BYTE (TYPE(U8) | TYPE(I8))

const op_schema nonstandard_schemas[] = {
    {"Affine", "T -> T", TYPES_FLOAT, ACTIVATES(ACTIVATION_AFFINE, affine_read)},
    {"Crop", "T -> T", TYPES_FLOAT, ATTRS(crop_attrs, crop_read)},
    {"DynamicSlice", "T, index, index, index? -> T"},
    {"ImageScaler", "T, f32? -> T", TYPES_FLOAT, ATTRS(activation, image_scaler_read)},
    {"ParametricSoftplus", "T -> T", TYPES_FLOAT, ATTRS(activation, required_parameters_read)},
    {"Scale", "T -> T", TYPES_FLOAT, ATTRS(activation, scale_read)},
    {"ScaledTanh", "T -> T", TYPES_FLOAT, ACTIVATES(ACTIVATION_SCALED_TANH, required_parameters_read)},
    {"com.microsoft.CDist", "T, T -> T", TYPE(F32) | TYPE(F64), ATTRS(distance_attrs, distance_read)},
    {"com.microsoft.ExpandDims", "T, i32 -> T"},
    {"com.microsoft.FusedGemm", "T, T, T? -> T", TYPES_FLOAT, ATTRS(fused_gemm_attrs, fused_gemm_read)},
    {"com.microsoft.GatherND", "T, index -> T"},
    {"com.microsoft.GridSample", "T, T -> T", TYPES_FLOAT, ATTRS(grid_attrs, grid_sample_read)},
    {"com.microsoft.NhwcMaxPool", "T -> T", TYPES_BYTE, ATTRS(pool_attrs, max_pool_read)},
    {"com.microsoft.QLinearConv", "T, f32, T, U, f32, U, f32, V, i32? -> V", TYPES_BYTE, TYPES_BYTE, TYPES_BYTE,
     ATTRS(any_layout_conv_attrs, any_layout_conv_read)},
    {"com.microsoft.Range", "T, T, T? -> T", TYPES_FLOAT | TYPES_SIGNED},
    {"com.microsoft.TransposeMatMul", "T, T -> T", TYPES_FLOAT, ATTRS(fused_matmul_attrs, matmul_read)},
    {"com.microsoft.Trilu", "T, i64? -> T", ATTRS(trilu_attrs, trilu_read)},
    {0},
};
