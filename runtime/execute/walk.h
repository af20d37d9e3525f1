/* A run that stops at each product with weights, so that the runs of other sessions can join it there. */
#pragma once

#include "runtime/program/program.h"

typedef enum walk_phase { WALK_NONE, WALK_STARTING, WALK_READY, WALK_AT_PRODUCT, WALK_OVER } walk_phase;

typedef struct walk {
    walk_phase phase;
    int32_t block, step; /* what runs next */
    kernel_call call;    /* at a product: its call, ready to run */
    clika_status status; /* these two once it is over */
    clika_error error;
} walk;

/* Goes on to the next product, or to the end of the run. With only_small, it may also stop ready at a step that is
 * large enough to want threads of its own. Any thread may call it. */
void walk_advance(clika_session *session, bool only_small);
/* Moves past the product, which has run in this many seconds. */
void walk_pass_product(clika_session *session, double seconds);

/* The weights that it waits at. */
const void *walk_weights(const clika_session *session);
/* How many steps it is from these weights; INT32_MAX unless it may come to them soon. */
int32_t walk_distance(const clika_session *session, const void *weights);
