/* Random operators. Each call draws the next numbers of a session's stream. With a seed, all sessions draw alike. */
#pragma once

#include "spec/schema.h"

typedef struct random_attrs {
    int_list shape;    /* of RandomNormal and RandomUniform */
    clika_dtype dtype; /* 0: the input's */
    float offset, scale;
    float seed;
    bool seeded;
    int64_t samples; /* of Multinomial */
} random_attrs;
