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

static bool draft_matched(const builder *b, const match *m, product_draft *draft)
{
    *draft = draft_product(b, matched_node(m, "product"));
    if (draft->output->dtype != CLIKA_F32)
        return decline(m, "the product does not give f32");
    return true;
}

/* ---- A bias or a scale ---- */

static bool varies_by_column_at_most(const match *m, const product_draft *draft, const tensor_type *type)
{
    int32_t output_rank = draft->output->rank == RANK_UNKNOWN ? 1 : draft->output->rank;
    if (type->rank == RANK_UNKNOWN || type->rank > output_rank)
        return decline(m, "the bias or scale may add axes");
    extent count = type_count(type);
    if (extent_is(count, 1))
        return true;
    if (!extent_is(count, draft->room.columns))
        return decline(m, "the bias or scale has neither one element nor one for each column");
    if (!extent_same(type->shape[type->rank - 1], count))
        return decline(m, "the bias or scale varies by row");
    return true;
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
    if (!draft_matched(b, m, &draft))
        return NULL;
    if (draft.room.per_column == COLUMNS_FIXED)
        return decline(m, "this kernel takes no further bias or scale");
    bool bias_first = draft.room.per_column == COLUMNS_BIAS_THEN_SCALE;
    int32_t input = node_is(match_root(m), "Add") ? PRODUCT_BIAS : PRODUCT_SCALE;
    if (!varies_by_column_at_most(m, &draft, &other->type))
        return NULL;
    if (bias_first && !is_constant(other))
        return decline(m, "the bias or scale is not constant");
    if (epilogue_has_steps(draft.room.steps))
        return decline(m, "an activation or an operand comes before the bias or scale");
    if (draft.inputs[input])
        return decline(m, "the product has such a bias or scale already");
    if (draft.inputs[bias_first ? PRODUCT_SCALE : PRODUCT_BIAS])
        return decline(m, "this kernel takes the bias and the scale in the other order");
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
        return decline(m, "the operand may not have the product's shape");
    if (draft.room.steps->join != JOIN_NONE)
        return decline(m, "the product has an operand already");
    if (!(draft.room.joins & JOINS(join)))
        return decline(m, "this kernel cannot take an operand in that way");
    draft.room.steps->join = join;
    draft.inputs[PRODUCT_OPERAND] = matched(m, "other");
    return build_drafted_product(b, &draft);
}

/* ---- An activation ---- */

/* Leaves the parameter as it is when the input is absent. */
static bool read_parameter(const match *m, int32_t input, float *parameter)
{
    const node *op = match_root(m);
    const value *given = input < op->input_count ? op->inputs[input] : NULL;
    double number = *parameter;
    if (given && !constant_scalar(given, &number))
        return decline(m, "the activation's parameter is not a constant number");
    if (given && isnan(number))
        return decline(m, "the activation's parameter is NaN");
    *parameter = (float)number;
    return true;
}

static value *fold_activation(builder *b, const match *m)
{
    const node *root = match_root(m);
    product_draft draft;
    if (!draft_matched(b, m, &draft))
        return NULL;
    epilogue_attrs *steps = draft.room.steps;
    if (steps->activation.kind != ACTIVATION_NONE)
        return decline(m, "the product has an activation already");
    if (steps->join == JOIN_MULTIPLY_AFTER)
        return decline(m, "the product is multiplied by an operand first");
    steps->activation = *(const activation *)root->attrs;
    if (!read_parameter(m, 1, &steps->activation.alpha) || !read_parameter(m, 2, &steps->activation.beta))
        return NULL;
    return build_drafted_product(b, &draft);
}

const rewrite_rule epilogue_rules[] = {
    {"epilogue-per-column", "Add|Mul(product:@product(...), other)", .build = fold_per_column},
    {"epilogue-operand", "Add|Mul(product:@product(...), other)", .build = fold_operand},
    {"epilogue-activation", "@activation(product:@product(...), ...)", .build = fold_activation},
    {0},
};
