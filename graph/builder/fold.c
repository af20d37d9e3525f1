/* Constant folding. Results are remembered, so weights that branches and variants share are packed once. */
#include <math.h>

#include "graph/builder/inference.h"
#include "graph/ir/constants.h"
#include "spec/base/integers.h"

/* Beyond both of these, a result is cheaper to compute in each run than to keep. */
enum { FREELY_FOLDED_BYTES = 4 << 20, MAX_FOLDED_GROWTH = 16 };
/* Time comes out of the same budget as memory, at these rates. */
enum { STEPS_PER_BYTE = 16, PRODUCT_STEPS_PER_BYTE = 256 };

/* The operators whose time can grow faster than their operands. */
static const char *const products[] = {"Gemm", "MatMul", "clika.Dense", "clika.IntegerProduct", "clika.MatMul", NULL};
static const char *const quadratics[] = {
    "AveragePool",
    "Conv",
    "ConvTranspose",
    "DFT",
    "DeformConv",
    "Det",
    "GRU",
    "LRN",
    "LSTM",
    "LpPool",
    "MaxPool",
    "MaxRoiPool",
    "NonMaxSuppression",
    "RNN",
    "RegexFullMatch",
    "RoiAlign",
    "STFT",
    "clika.Recurrent",
    "TfIdfVectorizer",
    "clika.Attention",
    "clika.Conv",
    "clika.CouplePairs",
    "clika.Forest",
    "clika.PairScores",
    "clika.Pool",
    "clika.SquaredDistances",
    NULL,
};

static bool node_is_among(const node *op, const char *const *names)
{
    while (*names && !node_is(op, *names))
        names++;
    return *names != NULL;
}

/* A kernel may walk the other axes of an empty tensor, so an extent of 0 counts as 1. */
static double positions_in(const tensor_type *type)
{
    double count = 1;
    for (int32_t axis = 0; axis < type->rank; axis++)
        count *= (double)max_i64(type->shape[axis].constant, 1);
    return count;
}

/* Roughly the most that the node can take, in bytes of the budget. */
static double time_to_fold(const node *op, const tensor_type *result)
{
    double written = (double)type_count(result).constant;
    if (written == 0 && op->output_count == 1)
        return 0;
    double read = 0;
    for (int32_t i = 0; i < op->input_count; i++)
        read += op->inputs[i] ? positions_in(&op->inputs[i]->type) : 0;
    if (node_is_among(op, products))
        return read * sqrt(written) / PRODUCT_STEPS_PER_BYTE;
    return (node_is_among(op, quadratics) ? read * (read + written) : read) / STEPS_PER_BYTE;
}

static bool has_constant_inputs(const graph *owner, const node *op)
{
    uint32_t held_back = OP_RANDOM | (owner->folds_late ? 0 : OP_FOLDS_LATE);
    if (op->schema->flags & held_back || op->block_count)
        return false;
    for (int32_t i = 0; i < op->input_count; i++) {
        if (op->inputs[i] && !op->inputs[i]->type.data)
            return false;
        /* The budget cannot see how long strings are. */
        if (op->inputs[i] && op->inputs[i]->type.dtype == CLIKA_STRING && !(op->schema->flags & OP_VIEW))
            return false;
    }
    /* Containers are built in the run that uses them. */
    for (int32_t i = 0; i < op->output_count; i++) {
        if (dtype_is_container(op->outputs[i]->type.dtype))
            return false;
    }
    return true;
}

static bool pays(graph *owner, const node *op, const shape_context *cx)
{
    int64_t produced = 0;
    int64_t consumed = 0;
    for (int32_t i = 0; i < op->output_count; i++) {
        if (!type_is_fixed(&cx->outputs[i]))
            return false;
        produced = saturating_add(produced, type_bytes(&cx->outputs[i]).constant);
    }
    for (int32_t i = 0; i < op->input_count; i++)
        consumed += op->inputs[i] ? type_bytes(&op->inputs[i]->type).constant : 0;

    /* Without optimization the node stays, and its result only informs shape rules. */
    if (!owner->optimize && produced > (int64_t)(MAX_CARRIED_ELEMENTS * sizeof(int64_t)))
        return false;
    if (op->schema->flags & (OP_PACKS | OP_VIEW))
        return true;
    /* No kernel runs for an empty result. */
    double cost = produced ? (double)produced + time_to_fold(op, &cx->outputs[0]) : 0;
    if (produced > max_i64(FREELY_FOLDED_BYTES, MAX_FOLDED_GROWTH * consumed) ||
        cost >= (double)owner->constants->folding_budget)
        return false;
    owner->constants->folding_budget -= (int64_t)cost;
    return true;
}

static const tensor *const *gather_inputs(graph *owner, const node *op)
{
    const tensor **inputs = ARENA_ARRAY(owner->memory, const tensor *, (size_t)op->input_count);
    for (int32_t i = 0; i < op->input_count; i++) {
        value *input = op->inputs[i];
        if (!input)
            continue;
        if (!inputs_include(op->schema->unaligned, i))
            constant_data(owner, input);
        tensor contents = tensor_of_type(&input->type);
        inputs[i] = arena_copy(owner->memory, &contents, 1, sizeof contents);
    }
    return inputs;
}

static bool recall(graph *owner, const node *op, const tensor *const *inputs, const tensor_type *types, value **results)
{
    if (!owner->evaluator->recall || !(op->schema->flags & OP_PACKS) || op->output_count != 1)
        return false;
    tensor output = tensor_of_type(&types[0]);
    output.data = (void *)owner->evaluator->recall(owner->evaluator, op, inputs, &output);
    if (!output.data)
        return false;
    tensor_type type = type_of_tensor(&output);
    results[0] = value_create(owner, VALUE_CONSTANT, &type);
    return true;
}

static bool compute(graph *owner, const node *op, const tensor *const *inputs, const tensor_type *types,
                    value **results)
{
    bool packs = op->schema->flags & OP_PACKS;
    tensor **outputs = ARENA_ARRAY(owner->memory, tensor *, (size_t)op->output_count);
    for (int32_t i = 0; i < op->output_count; i++) {
        outputs[i] = ARENA_NEW(owner->memory, tensor);
        *outputs[i] = tensor_of_type(&types[i]);
        outputs[i]->data = constant_allocate(owner, tensor_bytes(outputs[i]), packs);
    }
    clika_status status = owner->evaluator->run(owner->evaluator, op, inputs, outputs, NULL);
    for (int32_t i = 0; i < op->output_count; i++) {
        if (status == CLIKA_OK)
            results[i] = constant_adopt(owner, outputs[i], packs);
        else if (!packs)
            arena_free_buffer(owner->lasting, outputs[i]->data);
    }
    return status == CLIKA_OK;
}

static bool evaluate(graph *owner, const node *op, const tensor_type *types, value **results)
{
    const tensor *const *inputs = gather_inputs(owner, op);
    bool done = recall(owner, op, inputs, types, results) || compute(owner, op, inputs, types, results);
    for (int32_t i = 0; i < op->input_count; i++) {
        if (inputs[i])
            model_release_pages(owner->model, inputs[i]->data, tensor_bytes(inputs[i]));
    }
    return done;
}

static bool still_held(value *const *results, int32_t count)
{
    bool held = results != NULL;
    for (int32_t i = 0; held && i < count; i++)
        held = !constant_is_freed(results[i]);
    return held;
}

value *const *fold_node(graph *owner, const node *op)
{
    if (!has_constant_inputs(owner, op))
        return NULL;
    clika_string key = node_key(owner, op);
    value **results = map_find(&owner->constants->folded, key.data, key.size);
    if (still_held(results, op->output_count))
        return results;

    shape_context cx = node_shape_context(owner, op, NULL);
    cx.pool = NULL;
    if (op->schema->shape(&cx) != CLIKA_OK || !pays(owner, op, &cx))
        return NULL;
    results = ARENA_ARRAY(owner->memory, value *, (size_t)op->output_count);
    if (op->schema->flags & OP_VIEW)
        results[0] = constant_view(owner, op->inputs[0], &cx.outputs[0]);
    else if (!evaluate(owner, op, cx.outputs, results))
        return NULL;
    key = node_key(owner, op);
    *map_slot(&owner->constants->folded, key.data, key.size) = results;
    return results;
}
