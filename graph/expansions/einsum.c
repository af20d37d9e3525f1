/* Einsum, as matrix products of its operands from left to right. */
#include <string.h>

#include "graph/builder/builder.h"
#include "graph/builder/expansion.h"
#include "graph/expansions/any_rank.h"
#include "graph/expansions/ellipses.h"
#include "spec/operators/algebra.h"
#include "spec/operators/movement.h"
#include "spec/operators/reductions.h"

/* Labels are numbered in the order of an implicit output: the axes of the ellipsis, aligned at their end, then letters.
 */
static const char letters[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
enum {
    FIRST_LETTER = CLIKA_MAX_RANK,
    LAST_OF_ELLIPSIS = FIRST_LETTER - 1,
    LABEL_COUNT = FIRST_LETTER + sizeof letters - 1
};

typedef uint64_t label_set;
_Static_assert(LABEL_COUNT <= 64, "a label_set has a bit for each label");

typedef struct labels {
    int32_t count;
    uint8_t at[2 * LABEL_COUNT];
} labels;

typedef struct operand {
    value *tensor;
    labels axes;
} operand;

static label_set only(int32_t label)
{
    return (label_set)1 << label;
}

static label_set set_of(const labels *list)
{
    label_set set = 0;
    for (int32_t i = 0; i < list->count; i++)
        set |= only(list->at[i]);
    return set;
}

/* The first place of a label that is in the list. */
static int32_t place_of(const labels *list, int32_t label)
{
    int32_t place = 0;
    while (place < list->count - 1 && list->at[place] != label)
        place++;
    return place;
}

/* list, followed by those of source that are in the set. */
static labels followed_by(labels list, const labels *source, label_set set)
{
    for (int32_t i = 0; i < source->count; i++) {
        if (set & only(source->at[i]))
            list.at[list.count++] = source->at[i];
    }
    return list;
}

static labels filtered(const labels *source, label_set set)
{
    return followed_by((labels){0}, source, set);
}

/* ---- The equation ---- */

static labels parse_term(builder *b, const char *text, size_t length, int32_t ellipsis_rank)
{
    labels term = {0};
    for (size_t i = 0; i < length && term.count <= CLIKA_MAX_RANK; i++) {
        const char *letter = strchr(letters, text[i]);
        if (letter) {
            term.at[term.count++] = (uint8_t)(FIRST_LETTER + (letter - letters));
        } else if (text[i] == '.' && !memchr(text, '.', i)) {
            for (int32_t axis = FIRST_LETTER - ellipsis_rank; axis < FIRST_LETTER; axis++)
                term.at[term.count++] = (uint8_t)axis;
        } else {
            builder_fail(b, CLIKA_INVALID_MODEL, "the equation has a stray '%c'", text[i]);
        }
    }
    if (term.count > CLIKA_MAX_RANK)
        builder_fail(b, CLIKA_UNSUPPORTED, "a term of the equation has more than %d axes", CLIKA_MAX_RANK);
    return term;
}

static operand parse_operand(builder *b, const char *text, size_t length, value *input)
{
    int32_t rank = input->type.rank;
    int32_t ellipsis_rank = 1; /* where the rank is not known, merge_ellipses has seen to that */
    if (rank != RANK_UNKNOWN)
        ellipsis_rank = (size_t)rank + 1 > length ? rank + 1 - (int32_t)length : 0;
    labels axes = parse_term(b, text, length, ellipsis_rank);
    if (rank != RANK_UNKNOWN && rank != axes.count)
        builder_fail(b, CLIKA_INVALID_INPUT, "the term \"%.*s\" does not fit an input of rank %d", (int)length, text,
                     rank);
    return (operand){build_with_rank(b, input, axes.count), axes};
}

/* text is what follows the operands' terms. */
static labels parse_result(builder *b, const char *text, const operand *operands, int32_t count)
{
    const label_set ellipsis = only(FIRST_LETTER) - 1;
    label_set seen = 0;
    label_set repeated = 0;
    for (int32_t i = 0; i < count; i++) {
        for (int32_t axis = 0; axis < operands[i].axes.count; axis++) {
            repeated |= seen & only(operands[i].axes.at[axis]);
            seen |= only(operands[i].axes.at[axis]);
        }
    }
    labels result = {0};
    for (int32_t label = 0; !*text && label < LABEL_COUNT; label++) {
        if (seen & (ellipsis | ~repeated) & only(label))
            result.at[result.count++] = (uint8_t)label;
    }
    if (strncmp(text, "->", 2) == 0)
        result = parse_term(b, text + 2, strlen(text + 2), __builtin_popcountll(seen & ellipsis));
    else if (*text)
        builder_fail(b, CLIKA_INVALID_MODEL, "the equation needs one term for each input, and then \"->\"");
    if (__builtin_popcountll(set_of(&result) & seen) != result.count)
        builder_fail(b, CLIKA_INVALID_MODEL, "the equation's result repeats a letter, or has one that no input has");
    return result;
}

/* ---- One operand ---- */

static value *build_length(builder *b, const operand *source, int32_t label)
{
    return build_dimension(b, source->tensor, place_of(&source->axes, label));
}

/* The lengths of those labels, in the operand's order. */
static value *build_lengths(builder *b, const operand *source, label_set set)
{
    value *lengths = build_ints(b, (const int64_t[]){0}, 0);
    for (int32_t axis = 0; axis < source->axes.count; axis++) {
        if (set & only(source->axes.at[axis]))
            lengths = build_joined(b, lengths, build_dimension(b, source->tensor, axis));
    }
    return lengths;
}

/* order has the same labels. Repeated ones keep their order. */
static operand arrange(builder *b, operand source, labels order)
{
    transpose_attrs attrs = {.perm.count = order.count};
    for (int32_t axis = 0; axis < order.count && b->status == CLIKA_OK; axis++) {
        attrs.perm.at[axis] = place_of(&source.axes, order.at[axis]);
        source.axes.at[attrs.perm.at[axis]] = LABEL_COUNT;
    }
    return (operand){order.count > 1 ? BUILD_WITH(b, "Transpose", &attrs, source.tensor) : source.tensor, order};
}

static void require_same_length(builder *b, const value *first, int32_t first_axis, const value *second,
                                int32_t second_axis)
{
    if (first->type.rank == RANK_UNKNOWN || second->type.rank == RANK_UNKNOWN)
        return;
    extent one = first->type.shape[first_axis];
    extent other = second->type.shape[second_axis];
    builder_require(b, extent_equal(one, other), "axes with the same letter have extents {} and {}", one, other);
}

/* With both axes last and merged, the diagonal is every (n + 1)-th element. */
static operand take_diagonal(builder *b, operand source, int32_t label)
{
    source = arrange(b, source, followed_by(filtered(&source.axes, ~only(label)), &source.axes, only(label)));
    int32_t last = source.axes.count - 1;
    require_same_length(b, source.tensor, last - 1, source.tensor, last);
    value *length = build_dimension(b, source.tensor, last);
    value *square = BUILD(b, "Mul", length, length);
    source.axes.count -= 2;
    value *shape = build_joined(b, build_lengths(b, &source, ~(label_set)0), square);
    source.axes.count++;
    value *diagonal = BUILD(b, "Mul", BUILD(b, "Range", BUILD_INTS(b, 0), length, BUILD_INTS(b, 1)),
                            BUILD(b, "Add", length, BUILD_INTS(b, 1)));
    source.tensor = BUILD_WITH(b, "Gather", &(gather_attrs){-1}, build_reshape(b, source.tensor, shape), diagonal);
    return source;
}

static operand take_diagonals(builder *b, operand source)
{
    for (int32_t axis = source.axes.count - 1; axis > 0 && b->status == CLIKA_OK; axis--) {
        if (place_of(&source.axes, source.axes.at[axis]) < axis)
            return take_diagonals(b, take_diagonal(b, source, source.axes.at[axis]));
    }
    return source;
}

static operand sum_all_but(builder *b, operand source, label_set kept)
{
    int_list axes = {0};
    for (int32_t axis = 0; axis < source.axes.count; axis++) {
        if (!(kept & only(source.axes.at[axis])))
            axes.at[axes.count++] = axis;
    }
    if (axes.count == 0)
        return source;
    value *sum = BUILD_WITH(b, "ReduceSum", &(reduce_attrs){.keep_dims = false}, source.tensor,
                            build_ints(b, axes.at, (int32_t)axes.count));
    return (operand){sum, filtered(&source.axes, kept)};
}

/* ---- Two operands ---- */

/* The labels whose axes have one element, so that they broadcast. */
static label_set unit_labels(const operand *source)
{
    label_set units = 0;
    for (int32_t axis = 0; axis < source->tensor->type.rank && axis < source->axes.count; axis++) {
        if (extent_is(source->tensor->type.shape[axis], 1))
            units |= only(source->axes.at[axis]);
    }
    return units;
}

static value *build_merged_length(builder *b, const operand *source, const labels *merged)
{
    value *product = BUILD_INTS(b, 1);
    for (int32_t i = 0; i < merged->count; i++)
        product = BUILD(b, "Mul", product, build_length(b, source, merged->at[i]));
    return product;
}

/* The batch axes stay apart, for the product to broadcast. */
static value *build_matrices(builder *b, operand source, const labels *batch, const labels *rows, const labels *columns)
{
    source = arrange(b, source, followed_by(followed_by(*batch, rows, set_of(rows)), columns, set_of(columns)));
    value *matrix = build_joined(b, build_merged_length(b, &source, rows), build_merged_length(b, &source, columns));
    return build_reshape(b, source.tensor, build_joined(b, build_lengths(b, &source, set_of(batch)), matrix));
}

static extent extent_of_label(const operand *source, int32_t label)
{
    return source->tensor->type.shape[place_of(&source->axes, label)];
}

/* Whether the run may find one element under this label in source, and another number in other. */
static bool may_stretch(const operand *source, const operand *other, int32_t label)
{
    if (source->tensor->type.rank == RANK_UNKNOWN)
        return true;
    extent own = extent_of_label(source, label);
    if (extent_is(extent_equal(own, extent_of(1)), 0))
        return false;
    return other->tensor->type.rank == RANK_UNKNOWN || !extent_same(own, extent_of_label(other, label));
}

static void require_broadcastable(builder *b, const operand *left, const operand *right, int32_t label)
{
    if (left->tensor->type.rank == RANK_UNKNOWN || right->tensor->type.rank == RANK_UNKNOWN)
        return;
    extent one = extent_of_label(left, label);
    extent other = extent_of_label(right, label);
    extent has_unit = extent_or(extent_equal(one, extent_of(1)), extent_equal(other, extent_of(1)));
    builder_require(b, extent_or(extent_equal(one, other), has_unit),
                    "axes with the same letter have extents {} and {}", one, other);
}

static bool likely_same_length(const operand *left, const operand *right, int32_t label)
{
    if (left->tensor->type.rank == RANK_UNKNOWN || right->tensor->type.rank == RANK_UNKNOWN)
        return false;
    return extent_is(extent_likely(extent_equal(extent_of_label(left, label), extent_of_label(right, label))), 1);
}

/* Repeats source along those of the summed labels under which it turns out to have one element. */
static operand stretch_to(builder *b, operand source, const operand *other, label_set summed)
{
    value *shape = build_ints(b, (const int64_t[]){0}, 0);
    bool stretches = false;
    for (int32_t axis = 0; axis < source.axes.count; axis++) {
        int32_t label = source.axes.at[axis];
        bool along =
            summed & only(label) && may_stretch(&source, other, label) && !likely_same_length(&source, other, label);
        shape = build_joined(b, shape, along ? build_length(b, other, label) : BUILD_INTS(b, 1));
        stretches |= along;
    }
    if (stretches)
        source.tensor = BUILD(b, "Expand", source.tensor, shape);
    return source;
}

static operand contract(builder *b, operand left, operand right, label_set needed)
{
    label_set shared = set_of(&left.axes) & set_of(&right.axes);
    label_set summed = shared & ~needed & ~(unit_labels(&left) ^ unit_labels(&right));
    left = sum_all_but(b, left, needed | summed);
    right = sum_all_but(b, right, needed | summed);
    labels batch = filtered(&left.axes, shared & needed);
    labels rows = filtered(&left.axes, ~shared);
    labels depth = filtered(&left.axes, summed);
    labels columns = filtered(&right.axes, ~shared);
    for (int32_t i = 0; i < depth.count; i++)
        require_broadcastable(b, &left, &right, depth.at[i]);
    operand stretched = stretch_to(b, left, &right, summed);
    right = stretch_to(b, right, &left, summed);
    left = stretched;

    value *factors[] = {build_matrices(b, left, &batch, &rows, &depth),
                        build_matrices(b, right, &batch, &depth, &columns)};
    operand product = {build_value(b, depth.count ? "MatMul" : "Mul", NULL, factors, 2), batch};
    value *shape = build_joined(b, build_lengths(b, &product, needed), build_lengths(b, &left, ~shared));
    product.tensor = build_reshape(b, product.tensor, build_joined(b, shape, build_lengths(b, &right, ~shared)));
    product.axes = followed_by(followed_by(batch, &rows, ~shared), &columns, ~shared);
    return product;
}

static value *contract_all(builder *b, const operand *operands, int32_t count, labels result)
{
    /* needed[i] is what must be left once operand i is in the product. */
    label_set *needed = ARENA_ARRAY(b->graph->memory, label_set, (size_t)count);
    needed[count - 1] = set_of(&result);
    for (int32_t i = count - 1; i > 0; i--)
        needed[i - 1] = needed[i] | set_of(&operands[i].axes);
    operand product = sum_all_but(b, take_diagonals(b, operands[0]), needed[0]);
    for (int32_t i = 1; i < count && b->status == CLIKA_OK; i++)
        product = contract(b, product, take_diagonals(b, operands[i]), needed[i]);
    return arrange(b, product, result).tensor;
}

static void expand_einsum(builder *b, const expansion_call *call)
{
    const char *text = ((const einsum_attrs *)call->attrs)->equation;
    clika_dtype dtype = call->inputs[0]->type.dtype;
    clika_dtype wide = dtype_at_least_f32(dtype);
    int32_t count = call->input_count;
    einsum_term *terms = ARENA_ARRAY(b->graph->memory, einsum_term, (size_t)count);
    for (int32_t i = 0; i < count; i++) {
        if (i > 0 && *text != ',')
            builder_fail(b, CLIKA_INVALID_MODEL, "the equation needs one term for each input");
        text += i > 0 && *text == ',';
        terms[i] = (einsum_term){text, strcspn(text, ",-"), build_widening_cast(b, call->inputs[i], wide)};
        text += terms[i].length;
    }
    value *ellipsis_shape = merge_ellipses(b, terms, count);
    operand *operands = ARENA_ARRAY(b->graph->memory, operand, (size_t)count);
    for (int32_t i = 0; i < count; i++)
        operands[i] = parse_operand(b, terms[i].text, terms[i].length, terms[i].tensor);
    labels result = parse_result(b, text, operands, count);
    if (b->status != CLIKA_OK)
        return;

    value *y = contract_all(b, operands, count, result);
    if (ellipsis_shape && set_of(&result) & only(LAST_OF_ELLIPSIS))
        y = build_split_axis(b, y, place_of(&result, LAST_OF_ELLIPSIS), ellipsis_shape);
    call->outputs[0] = build_widening_cast(b, y, dtype);
}

const expansion einsum_expansions[] = {
    {"Einsum", expand_einsum},
    {0},
};
