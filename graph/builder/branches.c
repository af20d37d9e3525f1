#include "graph/builder/branches.h"

#include "graph/builder/inference.h"
#include "graph/ir/edit.h"
#include "spec/base/integers.h"
#include "spec/extents/expression.h"

/* ---- Conditions ---- */

static bool condition_extent(const value *condition, extent *result)
{
    if (!condition->type.elements || !extent_is(type_count(&condition->type), 1))
        return false;
    *result = condition->type.elements[0];
    return true;
}

/* Whether the shapes alone say if the branch is taken. */
static bool is_taken_on_shapes(const block *branch, extent *taken)
{
    if (!condition_extent(branch->condition, taken) || extent_depends_on_data(*taken))
        return false;
    if (!branch->condition_holds)
        *taken = extent_not(*taken);
    return true;
}

bool extent_is_decided(const builder *b, extent condition, bool *holds)
{
    if (extent_is_constant(condition)) {
        *holds = condition.constant != 0;
        return true;
    }
    for (const block *around = b->block; around; around = around->parent) {
        extent known;
        if (!around->condition || !condition_extent(around->condition, &known))
            continue;
        bool same = extent_same(condition, known);
        if (same || extent_same(condition, extent_not(known))) {
            *holds = same == around->condition_holds;
            return true;
        }
    }
    return false;
}

bool condition_is_decided(const builder *b, const value *condition, bool *holds)
{
    double constant;
    if (constant_scalar(condition, &constant))
        return extent_is_decided(b, extent_of(constant != 0), holds);
    for (const block *around = b->block; around; around = around->parent) {
        if (around->condition == condition) {
            *holds = around->condition_holds;
            return true;
        }
    }
    extent symbolic;
    return condition_extent(condition, &symbolic) && extent_is_decided(b, symbolic, holds);
}

void open_branches(const builder *b, value *condition, builder sides[2])
{
    for (int32_t side = 0; side < 2; side++) {
        sides[side] = builder_for_new_block(b);
        sides[side].block->condition = condition;
        sides[side].block->condition_holds = side == 0;
    }
}

bool side_is_dropped(const builder sides[2], int32_t side)
{
    return sides[side].block->doomed && !sides[!side].block->doomed;
}

/* ---- Branches that the shapes choose ---- */

/* Has the block around a branch check what the branch needs, unless it is skipped. So a plan refuses the shapes. */
static void lift_checks(builder *b, const block *branch, extent skipped)
{
    for (size_t i = 0; i < branch->check_count; i++) {
        node_check lifted = branch->checks[i];
        lifted.requirement.condition = extent_or(skipped, lifted.requirement.condition);
        lifted.conditional = true;
        if (!extent_is(lifted.requirement.condition, 1))
            record_check(b, &lifted);
    }
}

static void settle_at_plan(builder *b, builder *side, extent taken)
{
    lift_checks(b, side->block, extent_not(taken));
    /* A plan gives no memory to a block whose checks fail. */
    record_requirements(side, &(requirement){taken, "the branch is not taken"}, 1);
}

/* Every request that runs takes this branch, so its nodes need no If. */
static void inline_branch(builder *b, block *branch)
{
    lift_checks(b, branch, extent_of(0));
    block_move_nodes(branch, b->block, b->before);
}

/* ---- Results ---- */

static extent either_extent(builder *b, const extent *choice, extent first, extent second)
{
    if (extent_same(first, second))
        return first;
    interval a = extent_range(first);
    interval z = extent_range(second);
    if (choice)
        return extent_select(*choice, first, second);
    interval either = {max_i64(min_i64(a.min, z.min), 0), max_i64(max_i64(a.max, z.max), 0)};
    return expression_data(b->graph->expressions, either);
}

static bool has_planned_elements(const tensor_type *type)
{
    if (!can_carry(type) || (!type->data && !type->elements))
        return false;
    for (int64_t i = 0; !type->data && i < type_count(type).constant; i++) {
        if (extent_depends_on_data(type->elements[i]))
            return false;
    }
    return true;
}

static extent element_of(const tensor_type *type, int64_t index)
{
    return type->data ? extent_of(element_as_integer(type->dtype, type->data, index)) : type->elements[index];
}

/* A type that holds both. choice is the condition, if a plan knows it. */
static tensor_type either_type(builder *b, const extent *choice, const tensor_type *first, const tensor_type *second)
{
    tensor_type type = {.dtype = first->dtype, .rank = first->rank == second->rank ? first->rank : RANK_UNKNOWN};
    if (first->dtype != second->dtype)
        builder_fail(b, CLIKA_INVALID_MODEL, "its branches give different types");
    for (int32_t axis = 0; axis < type.rank; axis++)
        type.shape[axis] = either_extent(b, choice, first->shape[axis], second->shape[axis]);
    if (!choice || !type_same_shape(first, second) || !has_planned_elements(first) || !has_planned_elements(second))
        return type;
    int64_t count = type_count(first).constant;
    extent *elements = ARENA_ARRAY(b->graph->memory, extent, (size_t)count);
    for (int64_t i = 0; i < count; i++)
        elements[i] = extent_select(*choice, element_of(first, i), element_of(second, i));
    type.elements = elements;
    return type;
}

/* Empties a block that never runs, and gives values of the other side's types to stand for its results. */
static value **drop_side(builder *side, value *const *others, int32_t count)
{
    block_discard(side->block);
    side->block->first = side->block->last = NULL;
    value **results = value_array(side, count);
    for (int32_t i = 0; i < count; i++) {
        tensor_type type = others[i]->type;
        type.data = type.elements = NULL;
        results[i] = value_create(side->graph, VALUE_INPUT, &type);
    }
    return results;
}

/* Fills in the outputs that are still NULL. */
static void add_if(builder *b, builder sides[2], value **const results[2], const tensor_type *types, int32_t count,
                   value **outputs)
{
    value **given[] = {value_array(b, count), value_array(b, count)};
    int32_t needed = 0;
    for (int32_t i = 0; i < count; i++) {
        given[0][needed] = results[0][i];
        given[1][needed] = results[1][i];
        needed += !outputs[i];
    }
    if (needed == 0) {
        block_discard(sides[0].block);
        block_discard(sides[1].block);
        return;
    }
    node *op = builder_add_control(b, "If", &sides[0].block->condition, 1, needed);
    for (int32_t side = 0; side < 2; side++) {
        block_set_outputs(b->graph, sides[side].block, given[side], needed);
        op->blocks[op->block_count++] = sides[side].block;
    }
    for (int32_t i = 0, taken = 0; i < count; i++) {
        if (outputs[i])
            continue;
        outputs[i] = op->outputs[taken++];
        outputs[i]->type = types[i];
    }
}

static void choose_results(builder *b, builder sides[2], value **const results[2], const extent *choice, int32_t count,
                           value **outputs)
{
    tensor_type *types = ARENA_ARRAY(b->graph->memory, tensor_type, (size_t)count);
    for (int32_t i = 0; i < count; i++) {
        types[i] = either_type(b, choice, &results[0][i]->type, &results[1][i]->type);
        outputs[i] = NULL;
        if (results[0][i] == results[1][i])
            outputs[i] = results[0][i];
        else if (types[i].elements && b->graph->optimize && b->status == CLIKA_OK)
            outputs[i] = constant_of_extents(b->graph, &types[i]);
    }
    add_if(b, sides, results, types, count, outputs);
}

void join_branches(builder *b, builder sides[2], value **const results[2], int32_t count, value **outputs)
{
    extent choice = {0};
    bool planned = is_taken_on_shapes(sides[0].block, &choice);
    value **given[] = {results[0], results[1]};
    int32_t kept = side_is_dropped(sides, 0);
    bool drops = side_is_dropped(sides, !kept);
    if (drops)
        given[!kept] = drop_side(&sides[!kept], results[kept], count);
    if (drops && planned) {
        lift_checks(b, sides[!kept].block, kept ? extent_not(choice) : choice);
        inline_branch(b, sides[kept].block);
        for (int32_t i = 0; i < count; i++)
            outputs[i] = results[kept][i];
        return;
    }
    if (planned) {
        settle_at_plan(b, &sides[0], choice);
        settle_at_plan(b, &sides[1], extent_not(choice));
    }
    choose_results(b, sides, given, planned ? &choice : NULL, count, outputs);
}
