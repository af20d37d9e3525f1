/* Folds what follows a matrix product, a convolution or an integer product into its epilogue. */
#include "graph/rewrites/epilogue.h"

#include <math.h>
#include <string.h>

#include "graph/rewriter/rewrite.h"

product_draft draft_product(const builder *b, const node *product)
{
    const op_schema *schema = product->schema;
    product_draft draft = {schema, arena_alloc(b->graph->temporary, 1, schema->attrs_size)};
    memcpy(draft.attrs, product->attrs, schema->attrs_size);
    for (int32_t input = 0; input < product->input_count; input++)
        draft.inputs[input] = product->inputs[input];
    draft.input_count = product->input_count > PRODUCT_INPUT_COUNT ? product->input_count : PRODUCT_INPUT_COUNT;
    draft.output = &product->outputs[0]->type;
    draft.room = schema->epilogue(draft.attrs);
    return draft;
}

value *build_drafted_product(builder *b, const product_draft *draft)
{
    return build_value(b, draft->schema->name, draft->attrs, draft->inputs, draft->input_count);
}

/* False unless the matched node is a product whose output is f32. */
static bool draft_matched(const builder *b, const match *m, product_draft *draft)
{
    const node *product = matched_node(m, "product");
    if (!product->schema->epilogue || product->outputs[0]->type.dtype != CLIKA_F32)
        return false;
    *draft = draft_product(b, product);
    return true;
}

/* ---- A bias or a scale ---- */

static bool varies_by_column_at_most(const product_draft *draft, const tensor_type *type)
{
    int32_t output_rank = draft->output->rank == RANK_UNKNOWN ? 1 : draft->output->rank;
    if (type->rank == RANK_UNKNOWN || type->rank > output_rank)
        return false;
    extent count = type_count(type);
    return extent_is(count, 1) ||
           (extent_is(count, draft->room.columns) && extent_same(type->shape[type->rank - 1], count));
}

static value *build_column_vector(builder *b, value *constant, int64_t columns)
{
    if (constant->type.rank == 1 && fixed_extent(constant, 0) == columns)
        return constant;
    return BUILD(b, "Expand", BUILD(b, "Reshape", constant, BUILD_INTS(b, -1)), BUILD_INTS(b, columns));
}

static value *fold_per_column(builder *b, const match *m)
{
    product_draft draft;
    value *other = matched(m, "other");
    if (!draft_matched(b, m, &draft) || draft.room.per_column == COLUMNS_FIXED)
        return NULL;
    bool bias_first = draft.room.per_column == COLUMNS_BIAS_THEN_SCALE;
    int32_t input = node_is(match_root(m), "Add") ? PRODUCT_BIAS : PRODUCT_SCALE;
    if (!varies_by_column_at_most(&draft, &other->type))
        return NULL;
    if (bias_first && !is_constant(other))
        return NULL;
    if (epilogue_has_steps(draft.room.steps) || draft.inputs[input] ||
        draft.inputs[bias_first ? PRODUCT_SCALE : PRODUCT_BIAS])
        return NULL;
    draft.inputs[input] = bias_first ? build_column_vector(b, other, draft.room.columns) : other;
    return build_drafted_product(b, &draft);
}

/* ---- A second tensor ---- */

static epilogue_join join_for(const node *op, const epilogue_attrs *steps)
{
    if (node_is(op, "Mul"))
        return JOIN_MULTIPLY_AFTER;
    return steps->activation.kind == ACTIVATION_NONE ? JOIN_ADD_BEFORE : JOIN_ADD_AFTER;
}

static value *fold_operand(builder *b, const match *m)
{
    product_draft draft;
    if (!draft_matched(b, m, &draft))
        return NULL;
    epilogue_join join = join_for(match_root(m), draft.room.steps);
    if (!type_same_shape(draft.output, &matched(m, "other")->type))
        return NULL;
    if (draft.room.steps->join != JOIN_NONE)
        return NULL;
    if (!(draft.room.joins & JOINS(join)))
        return NULL;
    draft.room.steps->join = join;
    draft.inputs[PRODUCT_OPERAND] = matched(m, "other");
    return build_drafted_product(b, &draft);
}

/* ---- An activation ---- */

/* Leaves the parameter as it is when the input is absent. */
static bool read_parameter(const node *op, int32_t input, float *parameter)
{
    const value *given = input < op->input_count ? op->inputs[input] : NULL;
    double number = *parameter;
    if (given && (!constant_scalar(given, &number) || isnan(number)))
        return false;
    *parameter = (float)number;
    return true;
}

static value *fold_activation(builder *b, const match *m)
{
    const node *root = match_root(m);
    product_draft draft;
    if (!root->schema->activation || !draft_matched(b, m, &draft))
        return NULL;
    epilogue_attrs *steps = draft.room.steps;
    if (steps->activation.kind != ACTIVATION_NONE || steps->join == JOIN_MULTIPLY_AFTER)
        return NULL;
    steps->activation = *(const activation *)root->attrs;
    if (!read_parameter(root, 1, &steps->activation.alpha) || !read_parameter(root, 2, &steps->activation.beta))
        return NULL;
    return build_drafted_product(b, &draft);
}

const rewrite_rule epilogue_rules[] = {
    {"epilogue-per-column", "Add|Mul(product:*(...), other)", .build = fold_per_column},
    {"epilogue-operand", "Add|Mul(product:*(...), other)", .build = fold_operand},
    {"epilogue-activation", "*(product:*(...), ...)", .build = fold_activation},
    {0},
};
