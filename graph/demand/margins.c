/* Most masks are the lowest float, beside which any moderate score vanishes. Older exports add -10000, which is enough
 * only if the scores are small. They provably are when queries and keys are projections of normalized rows. */
#include "graph/demand/margins.h"

#include <math.h>

#include "graph/ir/constants.h"
#include "spec/operators/attention.h"
#include "spec/operators/normalization.h"
#include "spec/operators/products.h"

#define ABSORBING_MARGIN 1e30F
/* exp gives 0 in f32 below minus this. */
#define UNDERFLOW_MARGIN 104
/* For products that round their operands. */
#define ROUNDING_ALLOWANCE 1.1

enum { MAX_MASK_STEPS = 8, MAX_WIDTH = 2048, MAX_HEAD_SIZE = 256 };

static bool has_absorbing_constant(const value *mask, int steps_left)
{
    double number;
    if (constant_scalar(mask, &number))
        return fabs(number) >= 2 * ABSORBING_MARGIN;
    const node *op = mask && steps_left > 0 ? mask->producer : NULL;
    for (int32_t i = 0; op && op->input_count <= 3 && i < op->input_count; i++) {
        if (has_absorbing_constant(op->inputs[i], steps_left - 1))
            return true;
    }
    return false;
}

static bool is_fixed_vector(const value *parameter, int64_t length)
{
    return !parameter || (is_constant(parameter) && parameter->type.rank == 1 && fixed_extent(parameter, 0) == length);
}

/* The norm before a projection that only multiplies by constants and adds them; or NULL. */
static const node *norm_before(const node *projection)
{
    const dense_attrs *dense = projection->attrs;
    const value *rows = behind_views(projection->inputs[PRODUCT_INPUT]);
    const node *norm = rows->producer;
    if ((!node_is(norm, "LayerNormalization") && !node_is(norm, "RMSNormalization")) || norm->outputs[0] != rows ||
        norm->deferred || epilogue_has_steps(&dense->epilogue) || dense->depth > MAX_WIDTH)
        return NULL;
    for (int32_t i = PRODUCT_WEIGHTS; i < projection->input_count; i++) {
        if (projection->inputs[i] && !is_constant(projection->inputs[i]))
            return NULL;
    }
    const layer_norm_attrs *attrs = norm->attrs;
    const int32_t last = rows->type.rank - 1;
    for (int32_t i = 1; i < norm->input_count; i++) {
        if (!is_fixed_vector(norm->inputs[i], dense->depth))
            return NULL;
    }
    bool covers_row =
        wrap_axis(attrs->axis, rows->type.rank) == last && extent_is(rows->type.shape[last], dense->depth);
    return covers_row && attrs->epsilon >= 0 ? norm : NULL;
}

static const float *parameter_of(graph *owner, const node *norm, int32_t input)
{
    return input < norm->input_count && norm->inputs[input] ? constant_data(owner, norm->inputs[input]) : NULL;
}

/* A normalized row is the norm's bias plus a mix of `depth` extreme rows, with weights of length at most 1. This gives
 * the projections of those, then of the bias and of zeros; or NULL. */
static float *project_extremes(graph *owner, const node *projection, const node *norm)
{
    const dense_attrs *dense = projection->attrs;
    const int64_t depth = dense->depth;
    const float *scale = parameter_of(owner, norm, 1);
    const float *bias = parameter_of(owner, norm, 2);
    float *rows = arena_alloc_buffer(owner->temporary, (size_t)((depth + 2) * depth) * sizeof(float));
    for (int64_t i = 0; i < (depth + 2) * depth; i++)
        rows[i] = bias && i / depth == depth ? bias[i % depth] : 0;
    for (int64_t i = 0; i < depth; i++)
        rows[i * depth + i] = sqrtf((float)depth) * (scale ? scale[i] : 1);

    tensor *operands = ARENA_ARRAY(owner->temporary, tensor, (size_t)projection->input_count);
    const tensor **inputs = ARENA_ARRAY(owner->temporary, const tensor *, (size_t)projection->input_count);
    operands[PRODUCT_INPUT] = (tensor){CLIKA_F32, 2, {depth + 2, depth}, rows};
    for (int32_t i = 0; i < projection->input_count; i++) {
        inputs[i] = projection->inputs[i] ? &operands[i] : NULL;
        if (i == PRODUCT_INPUT || !inputs[i])
            continue;
        constant_data(owner, projection->inputs[i]);
        operands[i] = tensor_of_type(&projection->inputs[i]->type);
    }
    tensor result = {CLIKA_F32, 2, {depth + 2, dense->columns}};
    result.data = arena_alloc_buffer(owner->temporary, tensor_bytes(&result));
    clika_status status = owner->evaluator->run(owner->evaluator, projection, inputs, (tensor *[]){&result}, NULL);
    arena_free_buffer(owner->temporary, rows);
    return status == CLIKA_OK ? result.data : NULL;
}

/* A matrix stretches no vector by more than the root of its Gram matrix's Frobenius norm. */
static double longest_head(const float *projected, const dense_attrs *dense, int64_t size, float *gram)
{
    const float *of_bias = projected + dense->depth * dense->columns;
    const float *of_zeros = of_bias + dense->columns;
    for (int64_t i = 0; i < size * size; i++)
        gram[i] = 0;
    for (const float *row = projected; row < of_bias; row += dense->columns) {
        float change[MAX_HEAD_SIZE];
        for (int64_t i = 0; i < size; i++)
            change[i] = row[i] - of_zeros[i];
        for (int64_t i = 0; i < size; i++) {
            for (int64_t j = 0; j < size; j++)
                gram[i * size + j] += change[i] * change[j];
        }
    }
    double gram_squares = 0;
    double bias_squares = 0;
    for (int64_t i = 0; i < size * size; i++)
        gram_squares += (double)gram[i] * gram[i];
    for (int64_t i = 0; i < size; i++)
        bias_squares += (double)of_bias[i] * of_bias[i];
    return ROUNDING_ALLOWANCE * (sqrt(sqrt(gram_squares)) + sqrt(bias_squares));
}

typedef struct head_lengths {
    double *at; /* NULL: they have no known limit */
    int64_t count, size;
} head_lengths;

static head_lengths find_head_lengths(graph *owner, const node *attention, int32_t input)
{
    const head_layout *layout = &((const attention_attrs *)attention->attrs)->operands[input];
    const extent *shape = attention->inputs[input]->type.shape;
    const node *projection = produced_by(behind_views(attention->inputs[input]), "clika.Dense");
    const node *norm = projection ? norm_before(projection) : NULL;
    const extent size = shape[HEAD_SIZE_AXIS];
    if (!norm || layout->axis[ROLE_HEAD] != HEAD_SIZE_AXIS - 1 || !extent_is_constant(size) || size.constant < 1 ||
        size.constant > MAX_HEAD_SIZE)
        return (head_lengths){0};
    const dense_attrs *dense = projection->attrs;
    bool splits_row = extent_is(extent_mul(shape[HEAD_SIZE_AXIS - 1], size), dense->columns);
    float *projected = splits_row ? project_extremes(owner, projection, norm) : NULL;
    if (!projected)
        return (head_lengths){0};

    head_lengths found = {NULL, layout->head_count ? layout->head_count : dense->columns / size.constant,
                          size.constant};
    found.at = ARENA_ARRAY(owner->temporary, double, (size_t)found.count);
    float *gram = ARENA_ARRAY(owner->temporary, float, (size_t)(found.size * found.size));
    for (int64_t head = 0; head < found.count; head++)
        found.at[head] = longest_head(projected + (layout->first_head + head) * found.size, dense, found.size, gram);
    arena_free_buffer(owner->temporary, projected);
    return found;
}

static double largest_score(graph *owner, const node *attention)
{
    const attention_attrs *attrs = attention->attrs;
    if (attrs->softcap != 0)
        return fabs((double)attrs->softcap);
    const head_lengths queries = find_head_lengths(owner, attention, ATTENTION_QUERY);
    const head_lengths keys = queries.at ? find_head_lengths(owner, attention, ATTENTION_KEY) : queries;
    if (!keys.at || keys.count == 0)
        return INFINITY;
    double largest = 0;
    for (int64_t head = 0; head < queries.count; head++) {
        double product = queries.at[head] * keys.at[head * keys.count / queries.count];
        largest = isnan(product) ? INFINITY : fmax(largest, product);
    }
    return largest * (attrs->default_scale ? 1 / sqrt((double)keys.size) : fabs((double)attrs->scale));
}

float mask_margin(graph *owner, const node *attention)
{
    const value *mask = attention->inputs[ATTENTION_MASK];
    if (!mask || has_absorbing_constant(mask, MAX_MASK_STEPS))
        return ABSORBING_MARGIN;
    return (float)fmin(2 * largest_score(owner, attention) + UNDERFLOW_MARGIN, ABSORBING_MARGIN);
}
