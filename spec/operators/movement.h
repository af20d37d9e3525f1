/* Operators that copy, select or repeat elements. Their schemas and kernels are in the families movement, slicing,
 * indexing, generators and selection. */
#pragma once

#include "spec/schema.h"

/* ---- movement ---- */

typedef struct transpose_attrs {
    int_list perm; /* empty: the axes are reversed */
} transpose_attrs;

/* The axis of the input that this axis of the output comes from. */
static inline int32_t transpose_source_axis(const transpose_attrs *attrs, int32_t rank, int32_t axis)
{
    return attrs->perm.count ? wrap_axis(attrs->perm.at[axis], rank) : rank - 1 - axis;
}

typedef struct concat_attrs {
    int64_t axis;
} concat_attrs;

/* With no sizes as an input, the parts are equal but for a smaller last one. */
typedef struct split_attrs {
    int64_t axis;
} split_attrs;

/* Of DepthToSpace and SpaceToDepth. */
typedef struct depth_space_attrs {
    int64_t block_size;
    bool channel_major; /* mode CRD: the elements of one block lie in neighbouring channels */
} depth_space_attrs;

typedef struct reverse_sequence_attrs {
    int64_t batch_axis, time_axis;
} reverse_sequence_attrs;

typedef struct trilu_attrs {
    bool upper;
} trilu_attrs;

/* ---- slicing ---- */

typedef enum pad_mode { PAD_CONSTANT, PAD_REFLECT, PAD_EDGE, PAD_WRAP } pad_mode;

/* The inputs are data, pads, value and axes. Once the node is built, the value has the data's type. */
typedef struct pad_attrs {
    pad_mode mode;
} pad_attrs;

typedef struct center_crop_pad_attrs {
    int_list axes; /* empty: all */
} center_crop_pad_attrs;

/* ---- indexing ---- */

/* Of Gather and GatherElements. */
typedef struct gather_attrs {
    int64_t axis;
} gather_attrs;

typedef struct gather_nd_attrs {
    int64_t batch_dims;
} gather_nd_attrs;

typedef enum scatter_reduction {
    SCATTER_NONE,
    SCATTER_ADD,
    SCATTER_MUL,
    SCATTER_MAX,
    SCATTER_MIN,
    SCATTER_MEAN, /* expands, so no node has it */
} scatter_reduction;

/* Of Scatter, ScatterElements and ScatterND, which has no axis. */
typedef struct scatter_attrs {
    int64_t axis;
    scatter_reduction reduction;
} scatter_attrs;

typedef struct tensor_scatter_attrs {
    int64_t axis;
    bool circular;
} tensor_scatter_attrs;

/* ---- generators ---- */

typedef struct constant_of_shape_attrs {
    clika_dtype dtype;
    uint64_t bits; /* of one element, in the lowest bytes */
} constant_of_shape_attrs;

typedef struct eye_like_attrs {
    int64_t diagonal;
    clika_dtype dtype; /* 0: the input's */
} eye_like_attrs;

typedef struct one_hot_attrs {
    int64_t axis;
    bool wraps_negative; /* from opset 11; before it, a negative index selects nothing */
} one_hot_attrs;

/* ---- selection ---- */

typedef struct compress_attrs {
    int64_t axis;
    bool flattens; /* no axis is given */
} compress_attrs;

typedef struct unique_attrs {
    int64_t axis;
    bool flattens; /* no axis is given */
    bool sorted;
} unique_attrs;

/* The results are always sorted. */
typedef struct top_k_attrs {
    int64_t axis;
    bool largest;
} top_k_attrs;
