#include "graph/rewriter/pattern.h"

#include <math.h>
#include <string.h>

static const double NUMBER_TOLERANCE = 1e-5;

/* What remains to be matched. Goals live on the stack, so backing out of a choice is just a return. */
typedef struct goal {
    const pattern *wanted;
    value *candidate;
    bool stays; /* it feeds a node that stays */
    const struct goal *next;
} goal;

typedef struct matcher {
    match *found;
    bool (*accept)(const match *m, void *context);
    void *context;
} matcher;

static bool bind(match *m, const char *name, value *bound)
{
    int index = name ? match_name_index(m, name) : -1;
    if (index >= 0)
        return m->names[index].bound == bound;
    if (name && m->name_count == MAX_MATCHED_NAMES)
        return false;
    if (name) {
        m->names[m->name_count].name = name;
        m->names[m->name_count++].bound = bound;
    }
    return true;
}

static bool consume(match *m, node *op)
{
    for (int i = 0; i < m->consumed_count; i++) {
        if (m->consumed[i] == op)
            return true;
    }
    if (op->owner != m->root->owner || m->consumed_count == MAX_MATCHED_NODES)
        return false;
    m->consumed[m->consumed_count++] = op;
    return true;
}

static int32_t uses_within(const match *m, const value *used)
{
    int32_t uses = 0;
    for (int i = 0; i < m->consumed_count; i++) {
        for (int32_t input = 0; input < m->consumed[i]->input_count; input++)
            uses += m->consumed[i]->inputs[input] == used;
    }
    return uses;
}

static bool owns_inner_values(const match *m)
{
    for (int i = 1; i < m->consumed_count; i++) {
        const node *op = m->consumed[i];
        for (int32_t output = 0; output < op->output_count; output++) {
            if (op->outputs[output]->uses != uses_within(m, op->outputs[output]))
                return decline(m, "a value inside the pattern has other users");
        }
    }
    return true;
}

bool pattern_may_match(const pattern *wanted, const node *op)
{
    bool fits = wanted->schema_count == 0 && op->block_count == 0 && (!wanted->trait || wanted->trait(op->schema));
    for (size_t i = 0; !fits && i < wanted->schema_count; i++)
        fits = wanted->schemas[i] == op->schema;
    return fits && (wanted->open || (size_t)op->input_count <= wanted->operand_count);
}

static bool fits_alone(const pattern *wanted, const value *candidate)
{
    double number;
    if (!candidate)
        return wanted->optional;
    if (wanted->kind == PATTERN_NUMBER) {
        /* Whole numbers stand for exact algebra, such as x * 1, where near is not enough. */
        double tolerance = wanted->number == rint(wanted->number) ? 0 : NUMBER_TOLERANCE * fabs(wanted->number);
        return constant_scalar(candidate, &number) && fabs(number - wanted->number) <= tolerance;
    }
    if (wanted->kind == PATTERN_VALUE)
        return !wanted->constant || is_constant(candidate);
    const node *op = candidate->producer;
    return op && op->outputs[0] == candidate && pattern_may_match(wanted, op);
}

static bool solve(matcher *state, const goal *current);

static bool solve_operands(matcher *state, const goal *current, bool swapped)
{
    const pattern *wanted = current->wanted;
    const node *op = current->candidate->producer;
    goal operands[MAX_NAMED_INPUTS];
    const goal *next = current->next;
    for (size_t i = wanted->operand_count; i-- > 0;) {
        value *operand = op->inputs[swapped && i < 2 ? 1 - i : i];
        operands[i] = (goal){wanted->operands[i], operand, current->stays || wanted->shared, next};
        next = &operands[i];
    }
    return solve(state, next);
}

static bool solve_operator(matcher *state, const goal *current)
{
    node *op = current->candidate->producer;
    if (!current->stays && !current->wanted->shared && !consume(state->found, op))
        return false;
    bool commutes = op->schema->flags & OP_COMMUTATIVE && op->input_count == 2;
    return solve_operands(state, current, false) || (commutes && solve_operands(state, current, true));
}

static bool solve(matcher *state, const goal *current)
{
    match *m = state->found;
    if (!current)
        return owns_inner_values(m) && state->accept(m, state->context);

    int name_count = m->name_count;
    int consumed_count = m->consumed_count;
    if (fits_alone(current->wanted, current->candidate) && bind(m, current->wanted->name, current->candidate)) {
        bool is_operator = current->wanted->kind == PATTERN_OPERATOR;
        if (is_operator ? solve_operator(state, current) : solve(state, current->next))
            return true;
    }
    m->name_count = name_count;
    m->consumed_count = consumed_count;
    return false;
}

bool pattern_match(const pattern *wanted, match *m, bool (*accept)(const match *m, void *context), void *context)
{
    matcher state = {m, accept, context};
    return solve(&state, &(goal){wanted, m->root->outputs[0]});
}

value *pattern_build(builder *b, const pattern *described, const match *m)
{
    if (described->kind == PATTERN_NUMBER)
        return build_scalar(b, m->root->outputs[0]->type.dtype, described->number);
    if (described->kind == PATTERN_VALUE)
        return described->name ? matched(m, described->name) : NULL;
    if (!described->schemas[0])
        return NULL;
    value *operands[MAX_NAMED_INPUTS];
    for (size_t i = 0; i < described->operand_count; i++)
        operands[i] = pattern_build(b, described->operands[i], m);
    return build_value(b, described->schemas[0]->name, NULL, operands, (int32_t)described->operand_count);
}
