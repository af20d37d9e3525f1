/* Joins the elementwise operators that no product took in into clika.Formula, which makes one pass over memory. */
#include "spec/lowering/formula.h"

#include <math.h>

#include "graph/ir/constants.h"
#include "graph/rewriter/rewrite.h"
#include "spec/base/integers.h"

typedef struct formula_draft {
    formula_attrs attrs;
    value *inputs[MAX_FORMULA_INPUTS];
    int32_t input_count;
} formula_draft;

/* ---- One node as a formula ---- */

static const formula_step plain_steps[] = {
    {"Add", BINARY_ADD},
    {"Div", BINARY_DIV},
    {"Max", BINARY_MAX},
    {"Min", BINARY_MIN},
    {"Mul", BINARY_MUL},
    {"PRelu", BINARY_PRELU},
    {"Sub", BINARY_SUB},
    {"Abs", .unary = UNARY_ABS},
    {"Ceil", .unary = UNARY_CEIL},
    {"Cos", .unary = UNARY_COS},
    {"Erf", .unary = UNARY_ERF},
    {"Exp", .unary = UNARY_EXP},
    {"Floor", .unary = UNARY_FLOOR},
    {"Log", .unary = UNARY_LOG},
    {"Neg", .unary = UNARY_NEG},
    {"Reciprocal", .unary = UNARY_RECIPROCAL},
    {"Round", .unary = UNARY_ROUND},
    {"Sign", .unary = UNARY_SIGN},
    {"Sin", .unary = UNARY_SIN},
    {"Sqrt", .unary = UNARY_SQRT},
};

static bool step_of(const node *op, formula_step *step)
{
    for (size_t i = 0; i < COUNT_OF(plain_steps); i++) {
        if (node_is(op, plain_steps[i].op)) {
            *step = plain_steps[i];
            step->operands[1] = (int16_t)(step->binary != BINARY_NONE);
            return true;
        }
    }
    if (!op->schema->activation)
        return false;
    *step = (formula_step){op->schema->name, .function = *(const activation *)op->attrs};
    float *parameters[] = {NULL, &step->function.alpha, &step->function.beta};
    for (int32_t i = 1; i < op->input_count && i < (int32_t)COUNT_OF(parameters); i++) {
        double number = *parameters[i];
        if (op->inputs[i] && (!constant_scalar(op->inputs[i], &number) || isnan(number)))
            return false;
        *parameters[i] = (float)number;
    }
    return true;
}

static bool draft_of(const node *op, formula_draft *draft)
{
    if (!op || op->deferred || op->outputs[0]->type.dtype != CLIKA_F32)
        return false;
    *draft = (formula_draft){.attrs.step_count = 1, .input_count = op->input_count};
    if (node_is(op, "clika.Formula"))
        draft->attrs = *(const formula_attrs *)op->attrs;
    else if (step_of(op, draft->attrs.steps))
        draft->input_count = draft->attrs.steps[0].operands[1] + 1;
    else
        return false;
    for (int32_t i = 0; i < draft->input_count; i++)
        draft->inputs[i] = op->inputs[i];
    return true;
}

/* ---- Joining two ---- */

/* -1 when there is no room. */
static int32_t input_place(formula_draft *draft, value *input)
{
    for (int32_t i = 0; i < draft->input_count; i++) {
        if (draft->inputs[i] == input)
            return i;
    }
    if (draft->input_count == MAX_FORMULA_INPUTS)
        return -1;
    draft->inputs[draft->input_count] = input;
    return draft->input_count++;
}

/* Appends the steps of part, in which `joined` stands for the result so far. False when there is no room. */
static bool append_steps(formula_draft *whole, const formula_draft *part, const value *joined)
{
    int32_t first = (int32_t)whole->attrs.step_count;
    if (first + part->attrs.step_count > MAX_FORMULA_STEPS)
        return false;
    for (int64_t i = 0; i < part->attrs.step_count; i++) {
        formula_step step = part->attrs.steps[i];
        for (size_t k = 0; k < COUNT_OF(step.operands); k++) {
            int32_t place = step.operands[k];
            if (place >= MAX_FORMULA_INPUTS)
                place += first;
            else if (part->inputs[place] == joined)
                place = MAX_FORMULA_INPUTS + first - 1;
            else
                place = input_place(whole, part->inputs[place]);
            if (place < 0)
                return false;
            step.operands[k] = (int16_t)place;
        }
        whole->attrs.steps[whole->attrs.step_count++] = step;
    }
    return true;
}

static int32_t uses_by(const node *op, const value *operand)
{
    int32_t count = 0;
    for (int32_t i = 0; i < op->input_count; i++)
        count += op->inputs[i] == operand;
    return count;
}

static value *join_operand(builder *b, const match *m, const formula_draft *after, const value *operand)
{
    const node *root = match_root(m);
    formula_draft before;
    if (!draft_of(operand->producer, &before))
        return NULL;
    if (operand->producer->owner != root->owner)
        return decline(m, "the operand is worked out in an outer block");
    if (operand->uses > uses_by(root, operand))
        return decline(m, "the operand is needed elsewhere too");
    if (!type_same_shape(&operand->type, &root->outputs[0]->type))
        return decline(m, "the operand may broadcast, and would be worked out again and again");
    formula_draft whole = {0};
    if (!append_steps(&whole, &before, NULL) || !append_steps(&whole, after, operand))
        return decline(m, "the formula is full");
    return build_value(b, "clika.Formula", &whole.attrs, whole.inputs, whole.input_count);
}

static value *join_an_operand(builder *b, const match *m)
{
    formula_draft after;
    if (!draft_of(match_root(m), &after))
        return decline(m, "the operator is no vector loop over f32 of a planned shape");
    value *joined = NULL;
    for (int32_t i = 0; !joined && i < after.input_count; i++)
        joined = join_operand(b, m, &after, after.inputs[i]);
    return joined;
}

const rewrite_rule formula_rules[] = {
    {"formula", "@elementwise(...)", .build = join_an_operand},
    {0},
};
