#include "spec/operators/algebra.h"

#include <string.h>

static void einsum_read(attribute_reader *reader, void *attrs)
{
    require_attribute(reader, "equation");
    const char *given = read_string(reader, "equation", "");
    char *equation = arena_alloc(reader->memory, strlen(given) + 1, 1);
    ((einsum_attrs *)attrs)->equation = equation;
    for (const char *next = given; *next; next++) {
        if (strncmp(next, "...", 3) == 0)
            next += 2;
        else if (*next == '.')
            reject_attributes(reader, CLIKA_INVALID_MODEL, "the equation \"%s\" has a stray dot", given);
        if (*next != ' ')
            *equation++ = *next;
    }
}

static void loss_read(attribute_reader *reader, void *attrs)
{
    static const char *const reductions[] = {"mean", "sum", "none", NULL};
    *(loss_attrs *)attrs = (loss_attrs){read_int(reader, "ignore_index", 0), has_attribute(reader, "ignore_index"),
                                        (loss_reduction)read_choice(reader, "reduction", reductions)};
}

static clika_status determinant_shape(shape_context *cx)
{
    const tensor_type *x = input_type(cx, 0);
    TRY(require_rank(cx, 0, 2, CLIKA_MAX_RANK));
    TRY(require_equal(cx, x->shape[x->rank - 2], x->shape[x->rank - 1], "the counts of rows and columns"));
    return set_output(cx, 0, x->rank - 2, x->shape);
}

const op_schema algebra_schemas[] = {
    {"Det", "T -> T", TYPES_FLOAT, .shape = determinant_shape, .widen = WIDEN_FLOATS},
    {"Einsum", "T... -> T", TYPES_NUMBER, ATTRS(einsum_attrs, einsum_read)},
    {"NegativeLogLikelihoodLoss", "T, index, T? -> T", TYPES_FLOAT, ATTRS(loss_attrs, loss_read)},
    {"SoftmaxCrossEntropyLoss", "T, index, T? -> T, T?", TYPES_FLOAT, ATTRS(loss_attrs, loss_read)},
    {0},
};
