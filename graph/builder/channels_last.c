#include "graph/builder/channels_last.h"

#include "spec/base/integers.h"
#include "spec/operators/movement.h"

int32_t moved_axis(int64_t axis, int32_t rank)
{
    int32_t wrapped = wrap_axis(axis, rank);
    if (wrapped == 1)
        return rank - 1;
    return wrapped == 0 ? 0 : wrapped - 1;
}

value *build_channels_last(builder *b, value *channels_first)
{
    transpose_attrs attrs = {.perm.count = channels_first->type.rank};
    for (int32_t axis = 0; axis < channels_first->type.rank; axis++)
        attrs.perm.at[moved_axis(axis, channels_first->type.rank)] = axis;
    return BUILD_WITH(b, "Transpose", &attrs, channels_first);
}

value *build_channels_first(builder *b, value *channels_last)
{
    transpose_attrs attrs = {.perm.count = channels_last->type.rank};
    for (int32_t axis = 0; axis < channels_last->type.rank; axis++)
        attrs.perm.at[axis] = moved_axis(axis, channels_last->type.rank);
    return BUILD_WITH(b, "Transpose", &attrs, channels_last);
}

value *channels_last_source(const value *candidate)
{
    const node *transpose = produced_by(candidate, "Transpose");
    if (!transpose || candidate->type.rank < 3 || candidate->type.rank > 4)
        return NULL;
    for (int32_t axis = 0; axis < candidate->type.rank; axis++) {
        if (transpose_source_axis(transpose->attrs, candidate->type.rank, axis) !=
            moved_axis(axis, candidate->type.rank))
            return NULL;
    }
    return transpose->inputs[0];
}

window_attrs channels_last_window(const window_attrs *original, const value *weights)
{
    window_attrs sliding = *original;
    sliding.channels_last = true;
    sliding.kernel = (int_list){weights->type.rank - 2};
    for (int32_t axis = 0; axis < sliding.kernel.count; axis++)
        sliding.kernel.at[axis] = fixed_extent(weights, axis + 2);
    return sliding;
}

value *build_joinable_taps(builder *b, window_attrs *sliding, value *x, int64_t tap_steps, value *fill)
{
    enum { MIN_RUN = 16 };
    int64_t axes = sliding->kernel.count;
    if (tap_steps >= MIN_RUN || sliding->pads.count != 2 * axes || sliding->padding != AUTO_PAD_NONE)
        return x;
    int64_t *before = &sliding->pads.at[axes - 1];
    int64_t *after = &sliding->pads.at[2 * axes - 1];
    if ((*before == 0 && *after == 0) || !type_is_plannable(&x->type))
        return x;
    sliding->may_be_padding = extent_range(x->type.shape[axes]).min <= 0;
    value *amounts = BUILD_INTS(b, *before, *after);
    *before = *after = 0;
    return BUILD(b, "Pad", x, amounts, fill, BUILD_INTS(b, axes));
}
