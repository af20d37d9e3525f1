/* The forms of Resize and GridSample that their kernels leave to the graph. */
#include <math.h>

#include "graph/builder/builder.h"
#include "graph/builder/expansion.h"
#include "spec/operators/resize.h"

static void expand_upsample(builder *b, const expansion_call *call)
{
    call->outputs[0] = BUILD_WITH(b, "Resize", call->attrs, call->inputs[0], NULL, call->inputs[1]);
}

static value *build_saturating_round(builder *b, value *real, clika_dtype dtype)
{
    bool is_signed = dtype_in(dtype, TYPES_SIGNED);
    double limit = ldexp(1, (int)dtype_bits(dtype) - is_signed);
    value *low = build_scalar_like(b, real, is_signed ? -limit : 0);
    value *high = build_scalar_like(b, real, floor(nextafter(limit, 0)));
    return build_cast(b, BUILD(b, "Clip", BUILD(b, "Round", real), low, high), dtype);
}

/* Integers are interpolated as floats. */
static void expand_resize(builder *b, const expansion_call *call)
{
    clika_dtype dtype = call->inputs[0]->type.dtype;
    if (((const resize_attrs *)call->attrs)->mode == INTERPOLATION_NEAREST || dtype_in(dtype, TYPES_FLOAT))
        return;
    if (!dtype_in(dtype, TYPES_INTEGER)) {
        builder_fail(b, CLIKA_INVALID_MODEL, "only numbers can be interpolated");
        return;
    }
    value *x = build_cast(b, call->inputs[0], dtype_size(dtype) <= 2 ? CLIKA_F32 : CLIKA_F64);
    value *y = BUILD_WITH(b, "Resize", call->attrs, x, call->inputs[1], call->inputs[2], call->inputs[3]);
    call->outputs[0] = build_saturating_round(b, y, dtype);
}

static void expand_grid_sample(builder *b, const expansion_call *call)
{
    clika_dtype dtype = call->inputs[0]->type.dtype;
    if (dtype_in(dtype, TYPES_FLOAT))
        return;
    value *x = build_cast(b, call->inputs[0], CLIKA_F64);
    call->outputs[0] = build_cast(b, BUILD_WITH(b, "GridSample", call->attrs, x, call->inputs[1]), dtype);
}

const expansion sampling_expansions[] = {
    {"GridSample", expand_grid_sample},
    {"Resize", expand_resize},
    {"Upsample", expand_upsample},
    {0},
};
