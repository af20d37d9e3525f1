/* Linked state: inputs that a session keeps, and fills from outputs. */
#pragma once

#include "spec/admission/admission.h"
#include "spec/lowering/head_codes.h"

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
    clika_dtype coded, plain; /* unless 0, its heads are stored as the first and declared as the second */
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

/* The declared type and shape of what a program gives for a link, which may be NULL. */
static inline tensor declared_form(const linked_state *link, const tensor *stored)
{
    tensor declared = *stored;
    for (int32_t axis = 0; axis < stored->rank; axis++)
        declared.shape[declared_axis(link, axis)] = stored->shape[axis];
    if (link && link->coded) {
        declared.dtype = link->plain;
        declared.shape[declared.rank - 1] -= head_trailer(link->coded);
    }
    return declared;
}
