#include "spec/extents/table.h"

extent_table_builder extent_table_begin(expression_pool *pool)
{
    return (extent_table_builder){pool, {pool->memory}};
}

static extent_index add_place(extent_table_builder *table, int64_t start)
{
    ARENA_APPEND(table->pool->memory, table->start, table->count, start);
    return (extent_index)table->count - 1;
}

static extent_index add_constant(extent_table_builder *table, int64_t constant)
{
    const extent_index *known = map_find(&table->constants, &constant, sizeof constant);
    if (known)
        return *known;
    extent_index place = add_place(table, constant);
    *map_slot(&table->constants, &constant, sizeof constant) = arena_copy(table->pool->memory, &place, 1, sizeof place);
    return place;
}

extent_index extent_table_add(extent_table_builder *table, extent value)
{
    expression *node = value.expression;
    if (!node)
        return add_constant(table, value.constant);
    if (node->depends_on_data)
        return UNPLANNED;
    if (!node->planned)
        node->place = add_place(table, 0);
    node->planned = true;
    return node->place;
}

static void add_formula(extent_table_builder *table, extent_formula formula)
{
    ARENA_APPEND(table->pool->memory, table->formulas, table->formula_count, formula);
}

/* Formulas are gathered last to first, so this takes a result and returns the place of the first operand. */
static extent_index add_last_operation(extent_table_builder *table, expression_kind kind, extent_index result,
                                       extent_index second)
{
    extent_index first = add_place(table, 0);
    add_formula(table, (extent_formula){kind, result, {first, second}});
    return first;
}

static void spell_out_term(extent_table_builder *table, const term *product, extent_index result)
{
    int32_t degree = 0;
    while (product->factors[degree])
        degree++;
    while (degree-- > 0) {
        extent_index factor = extent_table_add(table, (extent){.expression = product->factors[degree]});
        result = add_last_operation(table, EXPRESSION_MUL, result, factor);
    }
    table->start[result] = product->coefficient;
}

static void spell_out_polynomial(extent_table_builder *table, const expression *node)
{
    extent_index sum = node->place;
    for (int32_t i = node->term_count - 1; i > 0; i--) {
        extent_index product = add_place(table, 0);
        sum = add_last_operation(table, EXPRESSION_ADD, sum, product);
        spell_out_term(table, &node->terms[i], product);
    }
    spell_out_term(table, &node->terms[0], sum);
}

static void spell_out(extent_table_builder *table, const expression *node)
{
    if (node->kind == EXPRESSION_POLYNOMIAL) {
        spell_out_polynomial(table, node);
        return;
    }
    extent_formula formula = {node->kind, node->place, {node->input, node->axis}};
    for (int i = 0; node->kind != EXPRESSION_DIMENSION && i < MAX_OPERANDS; i++)
        formula.operands[i] = extent_table_add(table, node->operands[i]);
    add_formula(table, formula);
}

extent_table extent_table_finish(extent_table_builder *table, arena *memory)
{
    /* Operands are older than their users, so one pass from the newest reaches them all, with no recursion. */
    for (size_t i = table->pool->count; i-- > 0;) {
        if (table->pool->all[i]->planned)
            spell_out(table, table->pool->all[i]);
    }
    extent_formula *formulas = ARENA_ARRAY(memory, extent_formula, table->formula_count);
    for (size_t i = 0; i < table->formula_count; i++)
        formulas[i] = table->formulas[table->formula_count - 1 - i];
    const int64_t *start = arena_copy(memory, table->start, table->count, sizeof *start);
    return (extent_table){start, table->count, formulas, table->formula_count};
}

void extent_table_evaluate(const extent_table *table, const tensor *inputs, int64_t *values)
{
    for (size_t i = 0; i < table->formula_count; i++) {
        const extent_formula *formula = &table->formulas[i];
        const int32_t *at = formula->operands;
        if (formula->kind == EXPRESSION_DIMENSION)
            values[formula->result] = inputs[at[0]].shape[at[1]];
        else
            values[formula->result] = expression_compute(formula->kind, values[at[0]], values[at[1]], values[at[2]]);
    }
}
