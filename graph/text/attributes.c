/* Writers for the attributes of the operators that rewrites make or move. */
#include "graph/text/attributes.h"

#include <inttypes.h>
#include <string.h>

#include "spec/lowering/formula.h"
#include "spec/operators/attention.h"
#include "spec/operators/cast.h"
#include "spec/operators/convolution.h"
#include "spec/operators/integer_products.h"
#include "spec/operators/movement.h"
#include "spec/operators/normalization.h"
#include "spec/operators/reductions.h"
#include "spec/operators/views.h"

typedef struct attribute_list {
    writer *out;
    const char *prefix; /* of each name */
    bool open;
} attribute_list;

static void begin(attribute_list *list, const char *name)
{
    write_text(list->out, "%s%s%s=", list->open ? ", " : "<", list->prefix, name);
    list->open = true;
}

static void put_int(attribute_list *list, const char *name, int64_t number, int64_t usual)
{
    if (number == usual)
        return;
    begin(list, name);
    write_text(list->out, "%" PRId64, number);
}

static void put_float(attribute_list *list, const char *name, float number, float usual)
{
    if (number == usual)
        return;
    begin(list, name);
    write_float(list->out, number, CLIKA_F32);
}

static void put_ints(attribute_list *list, const char *name, const int_list *numbers)
{
    if (numbers->count == 0)
        return;
    begin(list, name);
    for (int64_t i = 0; i < numbers->count; i++)
        write_text(list->out, "%s%" PRId64, i ? ", " : "[", numbers->at[i]);
    write_text(list->out, "]");
}

/* Nothing for NULL. */
static void put_word(attribute_list *list, const char *name, const char *word)
{
    if (!word)
        return;
    begin(list, name);
    write_text(list->out, "\"%s\"", word);
}

#define WORD(index, ...) ((const char *const[]){__VA_ARGS__}[index])

/* ---- ONNX's operators ---- */

/* For the structs that hold only an axis. */
static void put_axis(attribute_list *list, const void *attrs)
{
    put_int(list, "axis", *(const int64_t *)attrs, INT64_MIN);
}

static void put_transpose(attribute_list *list, const void *attrs)
{
    put_ints(list, "perm", &((const transpose_attrs *)attrs)->perm);
}

static void put_pad(attribute_list *list, const void *attrs)
{
    put_word(list, "mode", WORD(((const pad_attrs *)attrs)->mode, NULL, "reflect", "edge", "wrap"));
}

static void put_reshape(attribute_list *list, const void *attrs)
{
    put_int(list, "allowzero", ((const reshape_attrs *)attrs)->allow_zero, false);
}

static void put_cast(attribute_list *list, const void *attrs)
{
    const cast_attrs *cast = attrs;
    begin(list, "to");
    write_text(list->out, "%s", clika_dtype_name(cast->to));
    put_int(list, "saturate", !cast->overflows, true);
    put_word(list, "round_mode", WORD(cast->rounding, NULL, "down", "nearest"));
}

static void put_reduction(attribute_list *list, const void *attrs)
{
    const reduce_attrs *reduce = attrs;
    put_int(list, "keepdims", reduce->keep_dims, true);
    put_int(list, "noop_with_empty_axes", reduce->noop_with_empty_axes, false);
}

static void put_softmax(attribute_list *list, const void *attrs)
{
    const softmax_attrs *softmax = attrs;
    put_int(list, "axis", softmax->axis, -1);
    put_int(list, "through_last_axis", softmax->through_last_axis, false);
}

static void put_layer_norm(attribute_list *list, const void *attrs)
{
    const layer_norm_attrs *norm = attrs;
    put_int(list, "axis", norm->axis, -1);
    put_float(list, "epsilon", (float)norm->epsilon, 1e-5F);
}

static void put_gemm(attribute_list *list, const void *attrs)
{
    const gemm_attrs *gemm = attrs;
    put_float(list, "alpha", gemm->alpha, 1);
    put_float(list, "beta", gemm->beta, 1);
    put_int(list, "transA", gemm->transpose_a, false);
    put_int(list, "transB", gemm->transpose_b, false);
}

static void put_matmul(attribute_list *list, const void *attrs)
{
    gemm_attrs product = *(const gemm_attrs *)attrs;
    product.beta = 1;
    put_gemm(list, &product);
}

static void put_window(attribute_list *list, const void *attrs)
{
    const window_attrs *sliding = attrs;
    put_ints(list, "kernel_shape", &sliding->kernel);
    put_ints(list, "strides", &sliding->strides);
    put_ints(list, "dilations", &sliding->dilations);
    put_ints(list, "pads", &sliding->pads);
    put_word(list, "auto_pad", WORD(sliding->padding, NULL, "SAME_UPPER", "SAME_LOWER", "VALID"));
    put_int(list, "ceil_mode", sliding->ceil_mode, false);
    put_ints(list, "output_padding", &sliding->output_padding);
    put_ints(list, "output_shape", &sliding->output_shape);
}

static void put_conv(attribute_list *list, const void *attrs)
{
    const conv_attrs *conv = attrs;
    put_window(list, &conv->window);
    put_int(list, "group", conv->groups, 1);
}

static void put_pool(attribute_list *list, const void *attrs)
{
    const pool_attrs *pool = attrs;
    put_word(list, "kind", pool->window.channels_last ? WORD(pool->kind, "max", "average", "lp") : NULL);
    put_window(list, &pool->window);
    put_int(list, "count_include_pad", pool->averaged != AVERAGE_ELEMENTS, false);
    put_int(list, "storage_order", pool->column_major, false);
}

/* ---- Activations and epilogues ---- */

static void put_parameters(attribute_list *list, const void *attrs)
{
    const activation *function = attrs;
    put_word(list, "approximate", function->kind == ACTIVATION_GELU_TANH ? "tanh" : NULL);
    put_float(list, "alpha", function->alpha, 0);
    put_float(list, "beta", function->beta, 0);
}

/* The operator that computes it alone. */
static const char *activation_name(activation_kind kind)
{
    activation_kind named = kind == ACTIVATION_GELU_TANH ? ACTIVATION_GELU : kind;
    for (size_t i = 0; named != ACTIVATION_NONE && schema_at(i); i++) {
        if (schema_at(i)->activation == named)
            return schema_at(i)->name;
    }
    return NULL;
}

static void put_epilogue(attribute_list *list, const epilogue_attrs *steps)
{
    put_word(list, "activation", activation_name(steps->activation.kind));
    put_parameters(list, &steps->activation);
    put_word(list, "operand", WORD(steps->join, NULL, "add before", "add after", "multiply after"));
}

/* ---- The domain clika ---- */

static void put_dense(attribute_list *list, const void *attrs)
{
    const dense_attrs *dense = attrs;
    put_word(list, "format", layout_of_weights(dense->format)->name);
    put_epilogue(list, &dense->epilogue);
}

static void put_tuned_conv(attribute_list *list, const void *attrs)
{
    const tuned_conv_attrs *conv = attrs;
    put_word(
        list, "method",
        WORD(conv->method, "indirect", "depthwise", "narrow groups", "few outputs", "winograd", "patches", "spread"));
    if (conv->method == CONV_WINOGRAD) {
        put_int(list, "tile_height", conv->form.height.outputs, 0);
        put_int(list, "tile_width", conv->form.width.outputs, 0);
        put_word(list, "before", activation_name(conv->before.kind));
        put_float(list, "slope", conv->before.alpha, 0);
    }
    put_conv(list, &conv->conv);
    put_epilogue(list, &conv->epilogue);
}

static void put_overlap_add(attribute_list *list, const void *attrs)
{
    const overlap_add_attrs *adding = attrs;
    put_window(list, &adding->window);
    put_epilogue(list, &adding->epilogue);
}

static void put_coding(attribute_list *list, const void *attrs)
{
    const byte_coding *coding = attrs;
    put_float(list, "scale", coding->scale, 0);
    put_int(list, "zero", coding->zero, 0);
}

static void put_part(attribute_list *list, const char *prefix, void (*put)(attribute_list *, const void *),
                     const void *attrs)
{
    list->prefix = prefix;
    put(list, attrs);
    list->prefix = "";
}

static void put_pointwise(attribute_list *list, const void *attrs)
{
    const pointwise_attrs *stages = attrs;
    if (stages->first.columns)
        put_part(list, "first.", put_dense, &stages->first);
    put_dense(list, &stages->last);
}

static void put_separable(attribute_list *list, const void *attrs)
{
    const separable_attrs *stages = attrs;
    put_part(list, "input.", put_coding, &stages->input);
    if (stages->expand.columns)
        put_part(list, "expand.", put_dense, &stages->expand);
    put_tuned_conv(list, &stages->depthwise);
    if (stages->project.columns)
        put_part(list, "project.", put_dense, &stages->project);
    put_part(list, "output.", put_coding, &stages->output);
}

static void put_integer_product(attribute_list *list, const void *attrs)
{
    const integer_product_attrs *product = attrs;
    put_window(list, &product->window);
    put_int(list, "groups", product->groups, 1);
    put_int(list, "depthwise", product->depthwise, 0);
    put_part(list, "rounding.", put_coding, &product->rounding);
    put_epilogue(list, &product->epilogue);
    put_part(list, "operand.", put_coding, &product->operand);
    put_part(list, "output.", put_coding, &product->result);
}

static void put_heads(attribute_list *list, const void *attrs)
{
    const head_layout *layout = attrs;
    const int32_t *axes = layout->axis;
    if (memcmp(axes, HEADS_FIRST.axis, sizeof layout->axis) != 0)
        put_ints(list, "axes", &(int_list){ROLE_COUNT, {axes[ROLE_BATCH], axes[ROLE_HEAD], axes[ROLE_TOKEN]}});
    put_int(list, "first_head", layout->first_head, 0);
    put_int(list, "heads", layout->head_count, 0);
}

static void put_attention(attribute_list *list, const void *attrs)
{
    const attention_attrs *attention = attrs;
    if (!attention->default_scale)
        put_float(list, "scale", attention->scale, 0);
    put_float(list, "softcap", attention->softcap, 0);
    put_int(list, "hiding_flag", attention->hiding_flag, false);
    put_word(list, "zeroed", WORD(attention->zeroed, NULL, "masked rows", "NaN rows"));
    for (int32_t input = ATTENTION_QUERY; input <= ATTENTION_VALUE; input++)
        put_part(list, WORD(input, "query.", "key.", "value."), put_heads, &attention->operands[input]);
    put_part(list, "output.", put_heads, &attention->output);
}

static void put_rotary(attribute_list *list, const void *attrs)
{
    put_int(list, "interleaved", ((const rotary_attrs *)attrs)->interleaved, false);
}

/* Each step names its operands: x0 is the first input, and s0 the first step. */
static void put_formula(attribute_list *list, const void *attrs)
{
    const formula_attrs *formula = attrs;
    begin(list, "steps");
    for (int64_t i = 0; i < formula->step_count; i++) {
        const formula_step *step = &formula->steps[i];
        write_text(list->out, "%s%s", i ? " " : "\"", step->op);
        for (int k = 0; k < (step->binary != BINARY_NONE ? 2 : 1); k++) {
            bool is_step = step->operands[k] >= MAX_FORMULA_INPUTS;
            write_text(list->out, "%s%s%d", k ? "," : "(", is_step ? "s" : "x",
                       step->operands[k] - is_step * MAX_FORMULA_INPUTS);
        }
        write_text(list->out, ")");
    }
    write_text(list->out, "\"");
}

/* ---- Choosing one ---- */

typedef void attribute_writer(attribute_list *list, const void *attrs);

static attribute_writer *find_writer(const node *op)
{
    static const struct {
        const char *op;
        attribute_writer *put;
    } writers[] = {
        {"AveragePool", put_pool},
        {"Cast", put_cast},
        {"Concat", put_axis},
        {"Conv", put_conv},
        {"ConvTranspose", put_conv},
        {"Flatten", put_axis},
        {"Gather", put_axis},
        {"GatherElements", put_axis},
        {"Gelu", put_parameters},
        {"Gemm", put_gemm},
        {"HardSigmoid", put_parameters},
        {"LayerNormalization", put_layer_norm},
        {"LeakyRelu", put_parameters},
        {"LogSoftmax", put_softmax},
        {"MaxPool", put_pool},
        {"Pad", put_pad},
        {"RMSNormalization", put_layer_norm},
        {"Reshape", put_reshape},
        {"Softmax", put_softmax},
        {"Split", put_axis},
        {"Swish", put_parameters},
        {"Transpose", put_transpose},
        {"clika.Attention", put_attention},
        {"clika.Conv", put_tuned_conv},
        {"clika.Dense", put_dense},
        {"clika.Dequantize", put_coding},
        {"clika.FlushedDense", put_dense},
        {"clika.Formula", put_formula},
        {"clika.IntegerProduct", put_integer_product},
        {"clika.MatMul", put_matmul},
        {"clika.OverlapAdd", put_overlap_add},
        {"clika.Pointwise", put_pointwise},
        {"clika.Pool", put_pool},
        {"clika.Quantize", put_coding},
        {"clika.Rotary", put_rotary},
        {"clika.Separable", put_separable},
    };
    for (size_t i = 0; i < COUNT_OF(writers); i++) {
        if (node_is(op, writers[i].op))
            return writers[i].put;
    }
    return op->schema->flags & OP_REDUCES ? put_reduction : NULL;
}

static bool has_only_defaults(writer *out, const node *op)
{
    const op_schema *schema = op->schema;
    void *defaults = schema_new_attrs(schema, out->memory);
    attribute_reader reader = {LATEST_OPSET, op->input_count, op->output_count, .memory = out->memory};
    if (schema->read)
        schema->read(&reader, defaults);
    return schema->attrs_size == 0 ||
           (reader.status == CLIKA_OK && memcmp(defaults, op->attrs, schema->attrs_size) == 0);
}

void write_attributes(writer *out, const node *op)
{
    attribute_writer *put = find_writer(op);
    attribute_list list = {out, ""};
    if (put)
        put(&list, op->attrs);
    else if (!has_only_defaults(out, op))
        write_text(out, "<...>");
    if (list.open)
        write_text(out, ">");
}
