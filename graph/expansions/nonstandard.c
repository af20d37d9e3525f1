#include "spec/operators/nonstandard.h"

#include <string.h>

#include "graph/builder/builder.h"
#include "graph/builder/expansion.h"
#include "graph/expansions/any_rank.h"
#include "spec/operators/movement.h"
#include "spec/operators/pooling.h"

/* For an operator that is a standard one under another name. */
static void expand_renamed(builder *b, const expansion_call *call)
{
    call->outputs[0] = build_value(b, call->row_data, call->attrs, call->inputs, call->input_count);
}

/* The same for one that has no attributes, and means the standard one's defaults. */
static void expand_with_defaults(builder *b, const expansion_call *call)
{
    call->outputs[0] = build_value(b, call->row_data, NULL, call->inputs, call->input_count);
}

/* ---- Experiments ---- */

static value *build_times(builder *b, value *x, float factor)
{
    return BUILD(b, "Mul", x, build_scalar_like(b, x, factor));
}

static void expand_parametric_softplus(builder *b, const expansion_call *call)
{
    const activation *function = call->attrs;
    value *soft = BUILD(b, "Softplus", build_times(b, call->inputs[0], function->beta));
    call->outputs[0] = build_times(b, soft, function->alpha);
}

static void expand_scale(builder *b, const expansion_call *call)
{
    call->outputs[0] = build_times(b, call->inputs[0], ((const activation *)call->attrs)->alpha);
}

static void expand_image_scaler(builder *b, const expansion_call *call)
{
    value *x = build_with_rank(b, call->inputs[0], 4);
    call->outputs[0] = build_times(b, x, ((const activation *)call->attrs)->alpha);
    if (!call->inputs[1])
        return;
    value *per_channel = build_joined(b, build_dimension(b, x, 1), BUILD_INTS(b, 1, 1));
    value *bias = build_reshape(b, build_cast(b, call->inputs[1], x->type.dtype), per_channel);
    call->outputs[0] = BUILD(b, "Add", call->outputs[0], bias);
}

static void expand_crop(builder *b, const expansion_call *call)
{
    const crop_attrs *attrs = call->attrs;
    value *x = build_with_rank(b, call->inputs[0], 4);
    value *starts = BUILD_INTS(b, attrs->top, attrs->left);
    value *ends = attrs->size.count
                      ? BUILD(b, "Add", starts, build_ints(b, attrs->size.at, 2))
                      : BUILD(b, "Sub", build_shape_part(b, x, 2, 4), BUILD_INTS(b, attrs->bottom, attrs->right));
    if (x->type.rank == 4) {
        int64_t height = attrs->top + (attrs->size.count ? attrs->size.at[0] : attrs->bottom);
        int64_t width = attrs->left + (attrs->size.count ? attrs->size.at[1] : attrs->right);
        const extent *shape = x->type.shape;
        extent fits =
            extent_and(extent_less_equal(extent_of(height), shape[2]), extent_less_equal(extent_of(width), shape[3]));
        builder_require(b, fits, "the crop does not fit in a picture of {} by {}", shape[2], shape[3]);
    }
    call->outputs[0] = BUILD(b, "Slice", x, starts, ends, BUILD_INTS(b, 2, 3));
}

/* ---- com.microsoft ---- */

static void expand_fused_gemm(builder *b, const expansion_call *call)
{
    const fused_gemm_attrs *attrs = call->attrs;
    value *product = build_value(b, "Gemm", &attrs->product, call->inputs, call->input_count);
    call->outputs[0] = BUILD_WITH(b, attrs->follower, &attrs->function, product);
}

/* As |x|^2 + |y|^2 - 2 x y, which rounding can take below 0. */
static void expand_distances(builder *b, const expansion_call *call)
{
    value *x = call->inputs[0];
    value *y = call->inputs[1];
    value *features = BUILD_INTS(b, 1);
    value *squares = BUILD(b, "Add", BUILD(b, "ReduceSumSquare", x, features),
                           BUILD(b, "Transpose", BUILD(b, "ReduceSumSquare", y, features)));
    gemm_attrs product = {.alpha = -2, .beta = 1, .transpose_b = true};
    squares = BUILD(b, "Relu", BUILD_WITH(b, "Gemm", &product, x, y, squares));
    call->outputs[0] = ((const distance_attrs *)call->attrs)->takes_root ? BUILD(b, "Sqrt", squares) : squares;
}

static void expand_new_axis(builder *b, const expansion_call *call)
{
    value *axis = build_reshape(b, build_cast(b, call->inputs[1], CLIKA_I64), BUILD_INTS(b, 1));
    call->outputs[0] = BUILD(b, "Unsqueeze", call->inputs[0], axis);
}

static void expand_range(builder *b, const expansion_call *call)
{
    value *step = call->inputs[2] ? call->inputs[2] : build_scalar_like(b, call->inputs[0], 1);
    call->outputs[0] = BUILD(b, "Range", call->inputs[0], call->inputs[1], step);
}

static value *build_moved_channels(builder *b, value *x, int32_t rank, bool to_last)
{
    if (rank < 3 || rank > CLIKA_MAX_RANK) {
        builder_fail(b, CLIKA_UNSUPPORTED, "channels that come last need a known rank of 3 or more");
        return x;
    }
    transpose_attrs attrs = {.perm.count = rank};
    for (int32_t axis = 1; axis < rank; axis++)
        attrs.perm.at[axis] = to_last ? axis + 1 : axis - 1;
    attrs.perm.at[to_last ? rank - 1 : 1] = to_last ? 1 : rank - 1;
    return BUILD_WITH(b, "Transpose", &attrs, x);
}

static void expand_channels_last_pool(builder *b, const expansion_call *call)
{
    const pool_attrs *attrs = call->attrs;
    int32_t rank = (int32_t)attrs->window.kernel.count + 2;
    value *pooled = BUILD_WITH(b, "MaxPool", attrs, build_moved_channels(b, call->inputs[0], rank, false));
    call->outputs[0] = build_moved_channels(b, pooled, rank, true);
}

static void expand_any_layout_conv(builder *b, const expansion_call *call)
{
    enum { WEIGHTS = 3, INPUT_COUNT = 9 };
    const any_layout_conv_attrs *attrs = call->attrs;
    int32_t rank = call->inputs[WEIGHTS]->type.rank;
    value *inputs[INPUT_COUNT];
    memcpy(inputs, call->inputs, sizeof inputs);
    if (attrs->channels_last)
        inputs[0] = build_moved_channels(b, inputs[0], rank, false);
    value *y = build_value(b, "QLinearConv", &attrs->conv, inputs, INPUT_COUNT);
    call->outputs[0] = attrs->channels_last ? build_moved_channels(b, y, rank, true) : y;
}

const expansion nonstandard_expansions[] = {
    {"Crop", expand_crop},
    {"DynamicSlice", expand_with_defaults, "Slice"},
    {"ImageScaler", expand_image_scaler},
    {"ParametricSoftplus", expand_parametric_softplus},
    {"Scale", expand_scale},
    {"com.microsoft.CDist", expand_distances},
    {"com.microsoft.ExpandDims", expand_new_axis},
    {"com.microsoft.FusedGemm", expand_fused_gemm},
    {"com.microsoft.GatherND", expand_with_defaults, "GatherND"},
    {"com.microsoft.GridSample", expand_renamed, "GridSample"},
    {"com.microsoft.NhwcMaxPool", expand_channels_last_pool},
    {"com.microsoft.QLinearConv", expand_any_layout_conv},
    {"com.microsoft.Range", expand_range},
    {"com.microsoft.TransposeMatMul", expand_renamed, "com.microsoft.FusedMatMul"},
    {"com.microsoft.Trilu", expand_renamed, "Trilu"},
    {0},
};
