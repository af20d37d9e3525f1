/* From tokens to vectors, with a sentence encoder such as MiniLM. */
#pragma once

#include <clika/clika.h>

#include "wordpiece.h"

typedef struct encoder {
    clika_graph *graph;
    clika_session *session;
    size_t width; /* of a vector */
} encoder;

encoder open_encoder(const char *path);
void close_encoder(encoder *model);

/* Returns count vectors of length 1, to be freed. Each is the mean of its text's tokens. */
float *embed(const encoder *model, const tokens *texts, size_t count);
