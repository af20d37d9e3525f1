#include "tools/run/compare.h"

#include <inttypes.h>
#include <math.h>

#include "spec/types/tensor.h"
#include "tools/run/elements.h"

/* How far beyond the tolerance an element lies; above 0 it differs. */
static double excess(const clika_tensor *got, const clika_tensor *expected, int64_t index, tolerance allowed)
{
    if (!dtype_in(got->dtype, TYPES_FLOAT))
        return !elements_equal(got, expected, index);
    double actual = element_as_number(got->dtype, got->data, index);
    double wanted = element_as_number(expected->dtype, expected->data, index);
    if (actual == wanted || (isnan(actual) && isnan(wanted)))
        return 0;
    if (!isfinite(actual) || !isfinite(wanted))
        return INFINITY;
    return fabs(actual - wanted) - (allowed.absolute + allowed.relative * fabs(wanted));
}

static const char *position_text(arena *memory, const clika_tensor *value, int64_t index)
{
    const char *text = "";
    for (int32_t axis = value->rank - 1; axis >= 0; axis--) {
        text = arena_format(memory, "%s%" PRId64 "%s", axis ? ", " : "", index % value->shape[axis], text);
        index /= value->shape[axis];
    }
    return text;
}

static const char *compare_tensors(arena *memory, const clika_tensor *got, const clika_tensor *expected,
                                   tolerance allowed)
{
    tensor actual = tensor_from_public(got);
    tensor wanted = tensor_from_public(expected);
    if (got->dtype != expected->dtype || !tensor_same_shape(&actual, &wanted))
        return arena_format(memory, "got %s %s, expected %s %s", clika_dtype_name(got->dtype),
                            shape_to_text(got->rank, got->shape).text, clika_dtype_name(expected->dtype),
                            shape_to_text(expected->rank, expected->shape).text);
    int64_t count = element_count(got);
    int64_t differing = 0;
    int64_t worst_at = 0;
    double worst = 0;
    for (int64_t i = 0; i < count; i++) {
        double beyond = excess(got, expected, i, allowed);
        differing += beyond > 0;
        if (beyond > worst) {
            worst = beyond;
            worst_at = i;
        }
    }
    if (differing == 0)
        return NULL;
    return arena_format(memory, "%" PRId64 " of %" PRId64 " elements differ; at [%s] got %s, expected %s", differing,
                        count, position_text(memory, got, worst_at), element_text(memory, got, worst_at),
                        element_text(memory, expected, worst_at));
}

const char *describe_difference(arena *memory, const clika_sequence *got, const clika_sequence *expected,
                                tolerance allowed)
{
    if (got->present != expected->present)
        return got->present ? "got a value, expected none" : "got no value, expected one";
    if (got->count != expected->count)
        return arena_format(memory, "got %zu items, expected %zu", got->count, expected->count);
    for (size_t i = 0; i < got->count; i++) {
        const char *difference = compare_tensors(memory, &got->items[i], &expected->items[i], allowed);
        if (difference)
            return got->count == 1 ? difference : arena_format(memory, "item %zu: %s", i, difference);
    }
    return NULL;
}

typedef struct squares {
    double of_difference, of_reference, largest_difference;
} squares;

static void add_element(const clika_tensor *got, const clika_tensor *reference, int64_t index, squares *sums)
{
    double difference = !elements_equal(got, reference, index);
    double wanted = 1;
    if (dtype_in(got->dtype, TYPES_FLOAT)) {
        difference = excess(got, reference, index, (tolerance){0});
        wanted = element_as_number(reference->dtype, reference->data, index);
    }
    sums->of_difference += difference * difference;
    sums->of_reference += isfinite(wanted) ? wanted * wanted : 0;
    sums->largest_difference = fmax(sums->largest_difference, difference);
}

deviation measure_deviation(const clika_sequence *got, const clika_sequence *reference)
{
    const deviation unlike = {INFINITY, INFINITY};
    if (got->present != reference->present || got->count != reference->count)
        return unlike;
    squares sums = {0};
    for (size_t item = 0; item < got->count; item++) {
        tensor actual = tensor_from_public(&got->items[item]);
        tensor wanted = tensor_from_public(&reference->items[item]);
        if (actual.dtype != wanted.dtype || !tensor_same_shape(&actual, &wanted))
            return unlike;
        for (int64_t i = 0, count = tensor_count(&actual); i < count; i++)
            add_element(&got->items[item], &reference->items[item], i, &sums);
    }
    return (deviation){sums.of_difference == 0 ? 0 : sqrt(sums.of_difference / sums.of_reference),
                       sums.largest_difference};
}
