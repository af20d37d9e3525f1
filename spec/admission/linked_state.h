/* Linked state: inputs that a session keeps, and fills from outputs. */
#pragma once

#include "spec/admission/admission.h"

typedef enum state_kind {
    STATE_PLAIN,
    STATE_CACHE,      /* a decoder's keys or values, which grow */
    STATE_CROSS_CACHE /* those of its encoder, which only the first step of a sequence sets */
} state_kind;

/* In place of a state's batch axis. */
enum { BATCH_NONE = -1, BATCH_UNKNOWN = -2 };

typedef struct linked_state {
    state_kind kind;
    int32_t input, output;
    int32_t token_axis;   /* of a cache */
    int32_t branch_input; /* of a cross cache: the merged decoder's use_cache_branch, or -1 */
    /* The graph takes and gives it with the token axis moved to the front, so that growing is appending. */
    bool tokens_first;
    int32_t batch_axis;
    bool shares_rows; /* a cross cache whose readers all take one stored row for several equal ones */
    input_axis
        follows[CLIKA_MAX_RANK]; /* for each axis: where a cache takes its first extent from, such as its batch */
} linked_state;

/* The axis of the declared tensor that a stored axis is. */
static inline int32_t declared_axis(const linked_state *link, int32_t stored_axis)
{
    if (!link || !link->tokens_first || stored_axis > link->token_axis)
        return stored_axis;
    return stored_axis == 0 ? link->token_axis : stored_axis - 1;
}
