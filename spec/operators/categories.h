/* The operators of ai.onnx.ml that look keys up: encoders of categories, and those that take or give maps. */
#pragma once

#include "spec/base/map.h"
#include "spec/operators/classical.h"

/* Where each key stands in a list. Every NaN is one key, and so are both zeros. */
typedef struct key_index {
    const tensor *keys;
    map places;
} key_index;

/* Of a key that is listed twice, it finds the first place unless last_wins. */
key_index index_keys(arena *memory, const tensor *keys, bool last_wins);
/* -1 when it is not there. The tensor's elements are strings, integers or floats, as the index's are. */
int64_t find_key(const key_index *index, const tensor *keys, int64_t at);

typedef struct translation {
    key_index from;
    const tensor *values;
    const tensor *fallback; /* one element */
} translation;

/* Of CategoryMapper and LabelEncoder. Some go both ways, and the input's type chooses. */
typedef struct encoder_attrs {
    translation ways[2];
} encoder_attrs;

/* NULL when none takes this type. */
const translation *translation_from(const encoder_attrs *attrs, clika_dtype dtype);

/* Of OneHotEncoder and DictVectorizer, whose keys are the output's columns. */
typedef struct vocabulary_attrs {
    key_index columns;
    bool allows_unknown;
} vocabulary_attrs;

/* In the graph, a map is a sequence of its values' type, with two vectors. */
enum { MAP_KEYS, MAP_VALUES, MAP_ITEMS };

/* Of CastMap, and of clika.MapValues, which gives the row before the cast, and says which columns the map filled. */
typedef struct cast_map_attrs {
    int64_t width; /* each key is its value's column; 0: the values follow each other, in the keys' order */
    clika_dtype to;
} cast_map_attrs;

/* ZipMap is a view [rows, keys], and the output's port has the keys. */
typedef struct zip_map_attrs {
    const tensor *keys;
} zip_map_attrs;
