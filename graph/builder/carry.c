/* Follows small integer tensors through shape arithmetic, as extents. */
#include "graph/builder/fractions.h"
#include "graph/builder/inference.h"
#include "spec/operators/cast.h"
#include "spec/types/coordinates.h"

#define CARRIED_TYPES (TYPE(I64) | TYPE(I32) | TYPE(BOOL))

enum { MAX_CARRIED_OPERANDS = 16, MAX_MOVED_ELEMENTS = 4 * MAX_CARRIED_ELEMENTS };

bool can_carry(const tensor_type *type)
{
    return dtype_in(type->dtype, CARRIED_TYPES) && type_is_fixed(type) &&
           type_count(type).constant <= MAX_CARRIED_ELEMENTS;
}

static extent *allocate_elements(graph *owner, const tensor_type *type)
{
    return ARENA_ARRAY(owner->memory, extent, (size_t)type_count(type).constant);
}

static extent broadcast_element(shape_context *cx, int32_t input, const clika_coordinates *position)
{
    tensor operand = tensor_of_type(cx->inputs[input]);
    return input_element(cx, input, coordinates_broadcast_index(position, operand.rank, operand.shape));
}

/* Arithmetic in i32 wraps around, as a Cast to it does. */
static extent wrapped_result(const node *op, extent exact)
{
    if (op->outputs[0]->type.dtype != CLIKA_I32 || node_is(op, "Cast"))
        return exact;
    return find_schema("Cast")->combine(&(cast_attrs){CLIKA_I32}, &exact, 1);
}

static void carry_by_combining(graph *owner, node *op, shape_context *cx)
{
    tensor output = tensor_of_type(&cx->outputs[0]);
    bool informed = false;
    for (int32_t i = 0; i < op->input_count; i++) {
        if (!cx->inputs[i] || !can_carry(cx->inputs[i]) || cx->inputs[i]->rank > output.rank)
            return;
        informed |= cx->inputs[i]->elements != NULL;
    }
    if (!informed)
        return;

    extent *elements = allocate_elements(owner, &cx->outputs[0]);
    for (int64_t index = 0; index < tensor_count(&output); index++) {
        clika_coordinates position = coordinates_at(output.rank, output.shape, index);
        extent operands[MAX_CARRIED_OPERANDS];
        for (int32_t i = 0; i < op->input_count; i++)
            operands[i] = broadcast_element(cx, i, &position);
        elements[index] = wrapped_result(op, op->schema->combine(op->attrs, operands, op->input_count));
    }
    op->outputs[0]->type.elements = elements;
}

static bool can_move(const node *op, const shape_context *cx)
{
    bool informed = false;
    int64_t moved = 0;
    for (int32_t i = 0; i < op->input_count; i++) {
        const tensor_type *type = cx->inputs[i];
        if (!type)
            continue;
        if (!inputs_include(op->schema->moves, i)) {
            if (!type->data || type_count(type).constant > MAX_CARRIED_ELEMENTS)
                return false;
            continue;
        }
        if (!can_carry(type))
            return false;
        informed |= type->elements || type->data;
        moved += type_count(type).constant;
    }
    return informed && moved < MAX_MOVED_ELEMENTS;
}

/* Runs the kernel itself, on the elements' indices in a table. Index 0 is the zero that a kernel may fill with. */
static void carry_by_moving(graph *owner, node *op, shape_context *cx)
{
    extent table[MAX_MOVED_ELEMENTS] = {{0}};
    int64_t indices[MAX_MOVED_ELEMENTS];
    int64_t count = 1;
    tensor inputs[MAX_CARRIED_OPERANDS];
    const tensor *input_list[MAX_CARRIED_OPERANDS] = {0};
    for (int32_t i = 0; i < op->input_count; i++) {
        if (!cx->inputs[i])
            continue;
        inputs[i] = tensor_of_type(cx->inputs[i]);
        input_list[i] = &inputs[i];
        if (!inputs_include(op->schema->moves, i))
            continue;
        inputs[i].dtype = CLIKA_I64;
        inputs[i].data = &indices[count];
        for (int64_t at = 0; at < tensor_count(&inputs[i]); at++, count++) {
            table[count] = input_element(cx, i, at);
            indices[count] = count;
        }
    }

    tensor outputs[MAX_CARRIED_OPERANDS];
    tensor *output_list[MAX_CARRIED_OPERANDS];
    for (int32_t i = 0; i < op->output_count; i++) {
        outputs[i] = tensor_of_type(&cx->outputs[i]);
        outputs[i].dtype = CLIKA_I64;
        outputs[i].data = ARENA_ARRAY(owner->memory, int64_t, (size_t)tensor_count(&outputs[i]));
        output_list[i] = &outputs[i];
    }
    if (owner->evaluator->run(owner->evaluator, op, input_list, output_list, NULL) != CLIKA_OK)
        return;
    for (int32_t i = 0; i < op->output_count; i++) {
        extent *elements = allocate_elements(owner, &op->outputs[i]->type);
        for (int64_t at = 0; at < tensor_count(&outputs[i]); at++)
            elements[at] = table[tensor_integer(&outputs[i], at)];
        op->outputs[i]->type.elements = elements;
    }
}

static void carry_out_of_floats(graph *owner, node *cast)
{
    tensor_type *type = &cast->outputs[0]->type;
    extent *elements = allocate_elements(owner, type);
    for (int64_t i = 0; i < type_count(type).constant; i++) {
        if (!truncated_extent(cast->inputs[0], i, &elements[i]))
            return;
    }
    type->elements = elements;
}

void carry_elements(graph *owner, node *op)
{
    if (op->input_count > MAX_CARRIED_OPERANDS || op->output_count > MAX_CARRIED_OPERANDS)
        return;
    for (int32_t i = 0; i < op->output_count; i++) {
        if (!can_carry(&op->outputs[i]->type))
            return;
    }

    const op_schema *schema = op->schema;
    shape_context cx = node_shape_context(owner, op, NULL);
    if (schema->flags & OP_VIEW) {
        op->outputs[0]->type.elements = op->inputs[0]->type.elements;
    } else if (node_is(op, "Cast") && dtype_in(op->inputs[0]->type.dtype, TYPES_FLOAT) &&
               op->outputs[0]->type.dtype != CLIKA_BOOL) {
        carry_out_of_floats(owner, op);
    } else if (schema->combine) {
        carry_by_combining(owner, op, &cx);
    } else if (schema->moves && can_move(op, &cx)) {
        carry_by_moving(owner, op, &cx);
    } else if (schema->carry) {
        extent *elements = allocate_elements(owner, &cx.outputs[0]);
        if (schema->carry(&cx, elements))
            op->outputs[0]->type.elements = elements;
    }
}
