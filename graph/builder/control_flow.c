#include "graph/builder/control_flow.h"

#include <string.h>

#include "graph/ir/edit.h"
#include "spec/base/integers.h"
#include "spec/extents/expression.h"

/* After this many tries at a loop's body, a carried value whose shape still moves gets an unknown rank. */
enum { MAX_LOOP_TRIES = 3 };

static extent any_extent(builder *b, int64_t min, int64_t max)
{
    return expression_data(b->graph->expressions, (interval){min, max});
}

static block *build_block(builder *b, const body *recipe, value **inputs)
{
    block *inner = ARENA_NEW(b->graph->memory, block);
    *inner = (block){.inputs = inputs, .input_count = recipe->input_count, .parent = b->block};
    builder nested = *b;
    nested.block = inner;
    nested.before = NULL;
    value **outputs = value_array(b, recipe->output_count);
    recipe->build(recipe, &nested, inputs, outputs);
    b->status = nested.status;
    builder_fill_placeholders(b, outputs, recipe->output_count);
    block_set_outputs(b->graph, inner, outputs, recipe->output_count);
    return inner;
}

static node *add_control_node(builder *b, const char *name, value *const *inputs, int32_t input_count, value **outputs,
                              int32_t output_count)
{
    node *op = node_create(b->graph, find_schema(name), inputs, input_count, output_count);
    op->blocks = ARENA_ARRAY(b->graph->memory, block *, 2);
    op->deferred = true;
    builder_insert(b, op);
    memcpy(outputs, op->outputs, (size_t)output_count * sizeof(value *));
    return op;
}

static void check_dtype(builder *b, const value *given, clika_dtype dtype, const char *role)
{
    if (given && given->type.dtype != dtype)
        builder_fail(b, CLIKA_INVALID_MODEL, "its %s is not %s", role, clika_dtype_name(dtype));
}

/* ---- If ---- */

/* A type that holds both. */
static tensor_type either_type(builder *b, const tensor_type *first, const tensor_type *second)
{
    tensor_type type = {.dtype = first->dtype, .rank = first->rank == second->rank ? first->rank : RANK_UNKNOWN};
    if (first->dtype != second->dtype)
        builder_fail(b, CLIKA_INVALID_MODEL, "its branches give different types");
    for (int32_t axis = 0; axis < type.rank; axis++) {
        interval a = extent_range(first->shape[axis]);
        interval z = extent_range(second->shape[axis]);
        if (extent_same(first->shape[axis], second->shape[axis]))
            type.shape[axis] = first->shape[axis];
        else
            type.shape[axis] = any_extent(b, max_i64(min_i64(a.min, z.min), 0), max_i64(max_i64(a.max, z.max), 0));
    }
    return type;
}

void build_if(builder *b, value *condition, const body branches[2], value **outputs)
{
    int32_t count = branches[0].output_count;
    check_dtype(b, condition, CLIKA_BOOL, "condition");
    if (!condition || branches[0].input_count || branches[1].input_count || branches[1].output_count != count)
        builder_fail(b, CLIKA_INVALID_MODEL,
                     "it needs a condition, and branches with no inputs and equally many outputs");
    double known;
    if (builder_count_node(b) && constant_scalar(condition, &known)) {
        const body *taken = &branches[known != 0 ? 0 : 1];
        taken->build(taken, b, NULL, outputs);
    } else if (b->status == CLIKA_OK) {
        block *first = build_block(b, &branches[0], NULL);
        block *second = build_block(b, &branches[1], NULL);
        node *op = add_control_node(b, "If", &condition, 1, outputs, count);
        op->blocks[op->block_count++] = first;
        op->blocks[op->block_count++] = second;
        for (int32_t i = 0; i < count; i++)
            outputs[i]->type = either_type(b, &first->outputs[i]->type, &second->outputs[i]->type);
    }
    builder_fill_placeholders(b, outputs, count);
}

/* ---- Loop ---- */

/* Loosens a carried value's type to hold what the body gives for it. False if it did already. */
static bool loosen(builder *b, tensor_type *carried, const tensor_type *next, bool last_try)
{
    bool holds = carried->rank == next->rank;
    for (int32_t axis = 0; carried->rank == next->rank && axis < carried->rank; axis++) {
        bool loose = extent_depends_on_data(carried->shape[axis]);
        if (!loose && !extent_same(carried->shape[axis], next->shape[axis])) {
            carried->shape[axis] = any_extent(b, 0, MAX_TENSOR_BYTES);
            holds = false;
        }
    }
    if (holds || carried->rank == RANK_UNKNOWN)
        return false;
    if (last_try || carried->rank != next->rank)
        carried->rank = RANK_UNKNOWN;
    return true;
}

/* The same shape under new symbols where it depends on data, since those may differ in each iteration. */
static tensor_type with_fresh_symbols(builder *b, const tensor_type *source)
{
    tensor_type type = {.dtype = source->dtype, .rank = source->rank};
    for (int32_t axis = 0; axis < type.rank; axis++) {
        bool varies = extent_depends_on_data(source->shape[axis]);
        type.shape[axis] = varies ? any_extent(b, 0, MAX_TENSOR_BYTES) : source->shape[axis];
    }
    return type;
}

static tensor_type stacked_type(builder *b, const tensor_type *item)
{
    tensor_type each = with_fresh_symbols(b, item);
    tensor_type type = {.dtype = item->dtype, .rank = item->rank == RANK_UNKNOWN ? RANK_UNKNOWN : item->rank + 1};
    if (dtype_is_container(item->dtype) || dtype_in(item->dtype, TYPES_PACKED) || type.rank > CLIKA_MAX_RANK) {
        builder_fail(b, CLIKA_UNSUPPORTED, "it cannot stack containers, packed types or %d axes", CLIKA_MAX_RANK);
        return each;
    }
    type.shape[0] = any_extent(b, 0, MAX_TENSOR_BYTES);
    memcpy(type.shape + 1, each.shape, (CLIKA_MAX_RANK - 1) * sizeof(extent));
    return type;
}

/* A body may take an optional and give back its content: this wraps it again for the next iteration. */
static void build_matching_body(const body *self, builder *b, value *const *inputs, value **outputs)
{
    const body *recipe = self->context;
    recipe->build(recipe, b, inputs, outputs);
    for (int32_t i = 2; b->status == CLIKA_OK && i < self->input_count; i++) {
        clika_dtype carried = inputs[i]->type.dtype;
        clika_dtype given = outputs[i - 1]->type.dtype;
        if (carried != given && carried == (given | DTYPE_OPTIONAL))
            outputs[i - 1] = BUILD(b, "Optional", outputs[i - 1]);
        else if (carried != given)
            builder_fail(b, CLIKA_INVALID_MODEL, "its body changes the type of carried value %d", i - 2);
    }
}

/* Hopes that carried values keep their shapes, and builds the body again with looser types where they do not. */
static block *build_loop_body(builder *b, const body *recipe, tensor_type *types)
{
    body matching = {build_matching_body, recipe, recipe->input_count, recipe->output_count};
    for (int tries = 1;; tries++) {
        value **inputs = value_array(b, recipe->input_count);
        for (int32_t i = 0; i < recipe->input_count; i++)
            inputs[i] = value_create(b->graph, VALUE_INPUT, &types[i]);
        block *inner = build_block(b, &matching, inputs);
        bool loosened = false;
        for (int32_t i = 2; i < recipe->input_count; i++)
            loosened |= loosen(b, &types[i], &inner->outputs[i - 1]->type, tries >= MAX_LOOP_TRIES);
        if (!loosened || b->status != CLIKA_OK)
            return inner;
        block_discard(inner);
    }
}

static bool check_loop(builder *b, const body *recipe, value *const *inputs)
{
    if (recipe->input_count < 2 || recipe->output_count < recipe->input_count - 1) {
        builder_fail(b, CLIKA_INVALID_MODEL, "its body has too few inputs or outputs");
        return false;
    }
    check_dtype(b, inputs[0], CLIKA_I64, "trip count");
    check_dtype(b, inputs[1], CLIKA_BOOL, "condition");
    for (int32_t i = 2; i < recipe->input_count; i++) {
        if (!inputs[i])
            builder_fail(b, CLIKA_INVALID_MODEL, "input %d is missing", i);
    }
    return builder_count_node(b);
}

void build_loop(builder *b, const body *recipe, value *const *inputs, value **outputs)
{
    int32_t output_count = recipe->output_count - 1;
    if (!check_loop(b, recipe, inputs)) {
        builder_fill_placeholders(b, outputs, output_count);
        return;
    }
    tensor_type *types = ARENA_ARRAY(b->graph->memory, tensor_type, (size_t)recipe->input_count);
    types[0].dtype = CLIKA_I64;
    types[1].dtype = CLIKA_BOOL;
    for (int32_t i = 2; i < recipe->input_count; i++)
        types[i] = with_fresh_symbols(b, &inputs[i]->type);

    block *inner = build_loop_body(b, recipe, types);
    check_dtype(b, inner->outputs[0], CLIKA_BOOL, "body's condition");
    node *op = add_control_node(b, "Loop", inputs, recipe->input_count, outputs, output_count);
    op->blocks[op->block_count++] = inner;
    for (int32_t i = 0; i < output_count; i++) {
        const value *given = inner->outputs[i + 1];
        bool carried = i + 2 < recipe->input_count;
        outputs[i]->type = carried ? with_fresh_symbols(b, &types[i + 2]) : stacked_type(b, &given->type);
        if (carried && produced_by(given, "Optional"))
            outputs[i] = BUILD(b, "OptionalGetElement", outputs[i]);
    }
    builder_fill_placeholders(b, outputs, output_count);
}
