#include "spec/operators/detection.h"

static void roi_align_read(attribute_reader *reader, void *attrs)
{
    static const char *const modes[] = {"avg", "max", NULL};
    static const char *const mappings[] = {"half_pixel", "output_half_pixel", NULL};
    roi_attrs *roi = attrs;
    roi->height = read_int_within(reader, "output_height", 1, 1, INT32_MAX);
    roi->width = read_int_within(reader, "output_width", 1, 1, INT32_MAX);
    roi->spatial_scale = read_float(reader, "spatial_scale", 1);
    roi->sampling_ratio = (int32_t)read_int_within(reader, "sampling_ratio", 0, 0, INT32_MAX);
    roi->takes_max = read_choice(reader, "mode", modes);
    roi->half_pixel = reader->opset >= 16 && read_choice(reader, "coordinate_transformation_mode", mappings) == 0;
}

static void max_roi_pool_read(attribute_reader *reader, void *attrs)
{
    int_list shape = read_ints(reader, "pooled_shape");
    if (shape.count != 2 || shape.at[0] < 1 || shape.at[1] < 1)
        reject_attributes(reader, CLIKA_INVALID_MODEL, "attribute \"pooled_shape\" needs a positive height and width");
    *(roi_attrs *)attrs = (roi_attrs){shape.at[0], shape.at[1], read_float(reader, "spatial_scale", 1)};
}

/* A box is its corners, after the index of its picture unless that is an input of its own. */
static clika_status roi_shape(shape_context *cx)
{
    const roi_attrs *attrs = cx->attrs;
    TRY(require_rank(cx, 0, 4, 4));
    TRY(require_rank(cx, 1, 2, 2));
    extent boxes = input_type(cx, 1)->shape[0];
    TRY(require_shape(cx, 1, 2, (extent[]){boxes, extent_of(input_type(cx, 2) ? 4 : 5)}));
    TRY(require_shape(cx, 2, 1, &boxes));
    extent channels = input_type(cx, 0)->shape[1];
    return set_output(cx, 0, 4, (extent[]){boxes, channels, extent_of(attrs->height), extent_of(attrs->width)});
}

static void suppression_read(attribute_reader *reader, void *attrs)
{
    ((suppression_attrs *)attrs)->centred_boxes = (int32_t)read_mode(reader, "center_point_box", 0, 0, 1);
}

static clika_status suppression_shape(shape_context *cx)
{
    const extent *scores = input_type(cx, NMS_SCORES)->shape;
    TRY(require_rank(cx, NMS_SCORES, 3, 3));
    TRY(require_shape(cx, NMS_BOXES, 3, (extent[]){scores[0], scores[2], extent_of(4)}));
    for (int32_t input = NMS_LIMIT; input <= NMS_SCORE_THRESHOLD; input++)
        TRY(require_scalar(cx, input));
    extent limit = input_type(cx, NMS_LIMIT) ? input_element(cx, NMS_LIMIT, 0) : extent_of(0);
    extent most = extent_mul(extent_mul(scores[0], scores[1]), extent_clamp(limit, extent_of(0), scores[2]));
    return set_output(cx, 0, 2, (extent[]){extent_at_most(cx, most), extent_of(3)});
}

#define ON_BOXES .t = TYPES_FLOAT, .shape = roi_shape, .widen = WIDEN_HALVES

const op_schema detection_schemas[] = {
    {"MaxRoiPool", "T, T -> T", ON_BOXES, ATTRS(roi_attrs, max_roi_pool_read)},
    {"NonMaxSuppression", "f32, f32, i64?, f32?, f32? -> i64", ATTRS(suppression_attrs, suppression_read),
     .shape = suppression_shape},
    {"RoiAlign", "T, T, i64 -> T", ON_BOXES, ATTRS(roi_attrs, roi_align_read)},
    {0},
};
