/* Forms of data movement that are put in other terms before their shape rules see them. */
#include "spec/operators/movement.h"

#include <math.h>

#include "graph/builder/builder.h"
#include "graph/builder/expansion.h"
#include "graph/expansions/any_rank.h"

/* Before opset 11 the value is an f32 attribute, whatever the data's type. */
static void expand_pad(builder *b, const expansion_call *call)
{
    value *const *in = call->inputs;
    if (in[2] && in[2]->type.dtype != in[0]->type.dtype)
        call->outputs[0] =
            BUILD_WITH(b, "Pad", call->attrs, in[0], in[1], build_cast(b, in[2], in[0]->type.dtype), in[3]);
}

static void expand_tile(builder *b, const expansion_call *call)
{
    value *x = call->inputs[0];
    value *repeats = build_cast(b, call->inputs[1], CLIKA_I64);
    if (call->inputs[2]) {
        value *single = BUILD_INTS(b, 1);
        value *axis = build_reshape(b, build_cast(b, call->inputs[2], CLIKA_I64), single);
        repeats = BUILD(b, "ScatterElements", build_ones(b, build_rank(b, x)), axis, build_reshape(b, repeats, single));
    }
    if (repeats != call->inputs[1])
        call->outputs[0] = BUILD(b, "Tile", x, repeats);
}

/* Whole numbers up to this are exact as f32. */
enum { LARGEST_EXACT_FLOAT = 1 << 24 };

/* Whether a float scalar is a whole constant, or was cast from an extent. */
static bool as_whole_number(const value *number, extent *whole)
{
    double constant;
    if (constant_scalar(number, &constant)) {
        if (constant != floor(constant) || fabs(constant) > LARGEST_EXACT_FLOAT)
            return false;
        *whole = extent_of((int64_t)constant);
        return true;
    }
    const node *cast = produced_by(number, "Cast");
    const tensor_type *source = cast ? &cast->inputs[0]->type : NULL;
    if (!source || !source->elements || !extent_is(type_count(source), 1))
        return false;
    *whole = source->elements[0];
    return !extent_depends_on_data(*whole);
}

/* Exporters count positions in floats up to a dimension. Counted in integers, the length is known at plan. */
static void expand_range(builder *b, const expansion_call *call)
{
    clika_dtype dtype = call->inputs[0]->type.dtype;
    if (!dtype_in(dtype, TYPE(F32) | TYPE(F64)))
        return;
    extent limits[3];
    bool symbolic = false;
    for (int32_t i = 0; i < 3; i++) {
        if (!as_whole_number(call->inputs[i], &limits[i]))
            return;
        symbolic |= !extent_is_constant(limits[i]);
    }
    if (!symbolic)
        return;
    value *integers[3];
    for (int32_t i = 0; i < 3; i++) {
        extent exact = extent_and(extent_less_equal(extent_of(-LARGEST_EXACT_FLOAT), limits[i]),
                                  extent_less_equal(limits[i], extent_of(LARGEST_EXACT_FLOAT)));
        if (!extent_is(extent_likely(exact), 1))
            return;
        integers[i] = build_extents(b, &limits[i], 1);
    }
    call->outputs[0] = build_cast(b, build_value(b, "Range", NULL, integers, 3), dtype);
}

const expansion movement_expansions[] = {
    {"Pad", expand_pad},
    {"Range", expand_range},
    {"Tile", expand_tile},
    {0},
};
