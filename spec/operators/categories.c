#include "spec/operators/categories.h"

#include <math.h>
#include <string.h>

#include "spec/operators/text.h"

#define TYPES_LABEL (TYPES_FEATURE | TYPE(I16) | TYPE(STRING))

/* ---- Keys ---- */

/* A number's bytes are put in room. */
static clika_string key_bytes(const tensor *keys, int64_t at, int64_t *room)
{
    if (!dtype_in(keys->dtype, TYPES_FLOAT))
        return token_key(keys, at, room);
    double number = tensor_number(keys, at);
    number = isnan(number) ? NAN : number + 0.0;
    memcpy(room, &number, sizeof number);
    return (clika_string){(const char *)room, sizeof *room};
}

key_index index_keys(arena *memory, const tensor *keys, bool last_wins)
{
    key_index index = {keys, {memory}};
    int64_t *places = ARENA_ARRAY(memory, int64_t, (size_t)list_length(keys));
    for (int64_t i = 0; i < list_length(keys); i++) {
        int64_t room;
        clika_string key = key_bytes(keys, i, &room);
        void **slot = map_slot(&index.places, key.data, key.size);
        places[i] = i;
        if (last_wins || !*slot)
            *slot = &places[i];
    }
    return index;
}

int64_t find_key(const key_index *index, const tensor *keys, int64_t at)
{
    int64_t room;
    clika_string key = key_bytes(keys, at, &room);
    const int64_t *place = map_find(&index->places, key.data, key.size);
    return place ? *place : -1;
}

/* ---- CategoryMapper and LabelEncoder ---- */

static const tensor *one_element(arena *memory, clika_dtype dtype)
{
    tensor single = {dtype, 1, {1}, arena_alloc(memory, 1, dtype_size(dtype))};
    return arena_copy(memory, &single, 1, sizeof single);
}

/* What an unknown key becomes. Files may set the defaults of other types too. */
static const tensor *read_fallback(attribute_reader *reader, clika_dtype dtype)
{
    const attribute *text = find_attribute(reader, "default_string", ATTRIBUTE_STRING);
    int64_t integer = read_int(reader, "default_int64", -1);
    float real = read_float(reader, "default_float", -0.0F);
    const tensor *fallback = one_element(reader->memory, dtype);
    if (dtype == CLIKA_STRING)
        *(clika_string *)fallback->data = text ? *(clika_string *)text->value.data : (clika_string){"_Unused", 7};
    else if (dtype_in(dtype, TYPES_FLOAT))
        element_set_number(dtype, fallback->data, 0, real);
    else
        element_set_integer(dtype, fallback->data, 0, integer);
    fallback = read_tensor_list(reader, "default_tensor", (dtype_set)1 << dtype, fallback);
    require_length(reader, fallback, "default_tensor", 1);
    return fallback;
}

static translation read_translation(attribute_reader *reader, const tensor *keys, const tensor *values, bool last_wins)
{
    if (list_length(keys) != list_length(values))
        reject_attributes(reader, CLIKA_INVALID_MODEL, "its keys and values differ in number");
    return (translation){index_keys(reader->memory, keys, last_wins), values, read_fallback(reader, values->dtype)};
}

static void read_both_ways(attribute_reader *reader, const tensor *strings, const tensor *ints, encoder_attrs *encoder)
{
    encoder->ways[0] = read_translation(reader, strings, ints, true);
    encoder->ways[1] = read_translation(reader, ints, strings, true);
}

static void mapper_read(attribute_reader *reader, void *attrs)
{
    read_both_ways(reader, read_list(reader, "cats_strings", ATTRIBUTE_STRINGS),
                   read_list(reader, "cats_int64s", ATTRIBUTE_INTS), attrs);
}

static void read_classes(attribute_reader *reader, encoder_attrs *encoder)
{
    const tensor *classes = read_list(reader, "classes_strings", ATTRIBUTE_STRINGS);
    int64_t *numbers = ARENA_ARRAY(reader->memory, int64_t, (size_t)list_length(classes));
    for (int64_t i = 0; i < list_length(classes); i++)
        numbers[i] = i;
    tensor places = {CLIKA_I64, 1, {list_length(classes)}, numbers};
    read_both_ways(reader, classes, arena_copy(reader->memory, &places, 1, sizeof places), encoder);
}

/* The one of keys_floats, keys_tensor and so on that is given. */
static const tensor *read_side(attribute_reader *reader, const char *side)
{
    arena *memory = reader->memory;
    const tensor *given = read_list(reader, arena_format(memory, "%s_floats", side), ATTRIBUTE_FLOATS);
    const tensor *lists[] = {
        read_list(reader, arena_format(memory, "%s_int64s", side), ATTRIBUTE_INTS),
        read_list(reader, arena_format(memory, "%s_strings", side), ATTRIBUTE_STRINGS),
        read_tensor_list(reader, arena_format(memory, "%s_tensor", side), TYPES_LABEL, NULL),
    };
    int count = list_length(given) > 0;
    for (size_t i = 0; i < sizeof lists / sizeof(const tensor *); i++) {
        if (lists[i] && list_length(lists[i])) {
            given = lists[i];
            count++;
        }
    }
    if (count != 1)
        reject_attributes(reader, CLIKA_INVALID_MODEL, "it needs one list of %s", side);
    return given;
}

static void label_encoder_read(attribute_reader *reader, void *attrs)
{
    encoder_attrs *encoder = attrs;
    if (reader->opset < 2) {
        read_classes(reader, encoder);
        return;
    }
    const tensor *keys = read_side(reader, "keys");
    /* Opset 4 settled what a repeated key means. Before it, ONNX Runtime takes the first. */
    encoder->ways[0] = read_translation(reader, keys, read_side(reader, "values"), reader->opset >= 4);
}

static bool same_kind(clika_dtype a, clika_dtype b)
{
    return a == b || (dtype_in(a, TYPES_FLOAT) && dtype_in(b, TYPES_FLOAT)) ||
           (dtype_in(a, TYPES_INTEGER) && dtype_in(b, TYPES_INTEGER));
}

const translation *translation_from(const encoder_attrs *attrs, clika_dtype dtype)
{
    for (const translation *way = attrs->ways; way < attrs->ways + 2 && way->values; way++) {
        if (same_kind(way->from.keys->dtype, dtype))
            return way;
    }
    return NULL;
}

static clika_dtype encoder_dtype(const void *attrs, const clika_dtype *inputs, int32_t output)
{
    (void)output;
    const translation *way = translation_from(attrs, inputs[0]);
    return way ? way->values->dtype : 0;
}

/* ---- OneHotEncoder ---- */

static void one_hot_read(attribute_reader *reader, void *attrs)
{
    vocabulary_attrs *vocabulary = attrs;
    vocabulary->columns = index_keys(reader->memory, read_ints_or_strings(reader, "cats_int64s", "cats_strings"), true);
    vocabulary->allows_unknown = read_flag(reader, "zeros", true);
}

static clika_dtype one_hot_dtype(const void *attrs, const clika_dtype *inputs, int32_t output)
{
    (void)output;
    bool of_strings = ((const vocabulary_attrs *)attrs)->columns.keys->dtype == CLIKA_STRING;
    return of_strings == (inputs[0] == CLIKA_STRING) ? CLIKA_F32 : 0;
}

static extent vocabulary_size(const shape_context *cx)
{
    return extent_of(list_length(((const vocabulary_attrs *)cx->attrs)->columns.keys));
}

static clika_status one_hot_shape(shape_context *cx)
{
    TRY(require_rank(cx, 0, 0, CLIKA_MAX_RANK - 1));
    tensor_type result = *input_type(cx, 0);
    result.shape[result.rank] = vocabulary_size(cx);
    return set_output(cx, 0, result.rank + 1, result.shape);
}

/* ---- Maps ---- */

static void dict_vectorizer_read(attribute_reader *reader, void *attrs)
{
    const tensor *keys = read_ints_or_strings(reader, "int64_vocabulary", "string_vocabulary");
    ((vocabulary_attrs *)attrs)->columns = index_keys(reader->memory, keys, true);
}

static clika_status dict_vectorizer_shape(shape_context *cx)
{
    return set_output(cx, 0, 2, (extent[]){extent_of(1), vocabulary_size(cx)});
}

static void cast_map_read(attribute_reader *reader, void *attrs)
{
    static const char *const forms[] = {"DENSE", "SPARSE", NULL};
    static const char *const names[] = {"TO_FLOAT", "TO_STRING", "TO_INT64", NULL};
    static const clika_dtype dtypes[] = {CLIKA_F32, CLIKA_STRING, CLIKA_I64};
    cast_map_attrs *cast = attrs;
    bool sparse = read_choice(reader, "map_form", forms);
    int64_t width = read_int_within(reader, "max_map", 1, sparse ? 1 : INT64_MIN, INT64_MAX);
    cast->width = sparse ? width : 0;
    cast->to = dtypes[read_choice(reader, "cast_to", names)];
}

static clika_dtype cast_map_dtype(const void *attrs, const clika_dtype *inputs, int32_t output)
{
    (void)inputs;
    (void)output;
    return ((const cast_map_attrs *)attrs)->to;
}

static clika_status map_values_shape(shape_context *cx)
{
    extent width = extent_of(((const cast_map_attrs *)cx->attrs)->width);
    if (extent_is(width, 0)) {
        const tensor *items = input_data(cx, 0);
        width = items ? extent_of(list_length(&items[MAP_KEYS])) : extent_from_data(cx, 0, MAX_TENSOR_BYTES);
    }
    TRY(set_output(cx, 0, 2, (extent[]){extent_of(1), width}));
    return set_output(cx, 1, 2, (extent[]){extent_of(1), width});
}

static void zip_map_read(attribute_reader *reader, void *attrs)
{
    ((zip_map_attrs *)attrs)->keys = read_ints_or_strings(reader, "classlabels_int64s", "classlabels_strings");
}

static clika_status zip_map_shape(shape_context *cx)
{
    TRY(require_rank(cx, 0, 1, 2));
    const tensor_type *x = input_type(cx, 0);
    extent keys = extent_of(list_length(((const zip_map_attrs *)cx->attrs)->keys));
    TRY(require_equal(cx, x->shape[x->rank - 1], keys, "the counts of scores and labels"));
    return set_output(cx, 0, 2, (extent[]){x->rank == 2 ? x->shape[0] : extent_of(1), keys});
}

const op_schema category_schemas[] = {
    {"ai.onnx.ml.CastMap", "seq(T) -> *", TYPE(F32) | TYPE(STRING), .output_dtype = cast_map_dtype,
     ATTRS(cast_map_attrs, cast_map_read)},
    {"ai.onnx.ml.CategoryMapper", "T -> *", TYPE(I64) | TYPE(STRING), .output_dtype = encoder_dtype,
     ATTRS(encoder_attrs, mapper_read), .shape = same_shape_rule},
    {"ai.onnx.ml.DictVectorizer", "seq(T) -> T", TYPE(F32) | TYPE(F64) | TYPE(I64) | TYPE(STRING),
     ATTRS(vocabulary_attrs, dict_vectorizer_read), .shape = dict_vectorizer_shape},
    {"ai.onnx.ml.LabelEncoder", "T -> *", TYPES_LABEL, .output_dtype = encoder_dtype,
     ATTRS(encoder_attrs, label_encoder_read), .shape = same_shape_rule},
    {"ai.onnx.ml.OneHotEncoder", "T -> *", TYPES_FEATURE | TYPE(STRING), .output_dtype = one_hot_dtype,
     ATTRS(vocabulary_attrs, one_hot_read), .shape = one_hot_shape},
    {"ai.onnx.ml.ZipMap", "f32 -> f32", ATTRS(zip_map_attrs, zip_map_read), .shape = zip_map_shape, .flags = OP_VIEW},
    {"clika.MapValues", "seq(T) -> T, bool", TYPE(F32) | TYPE(STRING), .attrs_size = sizeof(cast_map_attrs),
     .shape = map_values_shape, .flags = OP_ALLOCATES},
    {0},
};
