#include "runtime/compile/unranked.h"

#include "graph/builder/construct.h"
#include "runtime/compile/evaluator.h"

clika_status shape_unranked_outputs(const clika_graph *compiled, arena *memory, const tensor *inputs, tensor *outputs,
                                    clika_error *error)
{
    graph *shaped = graph_for_kernels(memory, NULL, compiled->model, compiled->kernels, NULL);
    shaped->customs = compiled->customs;
    TRY(graph_construct(shaped, &compiled->rules, inputs, error));
    for (size_t i = 0; i < compiled->output_count; i++) {
        const tensor_type *type = &shaped->main.outputs[i]->type;
        outputs[i] = (tensor){type->dtype, type->rank};
        for (int32_t axis = 0; axis < type->rank; axis++)
            outputs[i].shape[axis] = extent_is_constant(type->shape[axis]) ? type->shape[axis].constant : -1;
        const output_read *read = &compiled->reads[i];
        if (read->selects && read->axis >= -type->rank && read->axis < type->rank)
            outputs[i].shape[wrap_axis(read->axis, type->rank)] = 1;
    }
    return CLIKA_OK;
}
