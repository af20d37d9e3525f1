/* Between a linked state as the model declares it and as a session stores it. Nothing else converts one to the other.
 */
#pragma once

#include "spec/admission/linked_state.h"

/* In each of these, declared has the state's declared type and shape. Each run of `repeats` neighbouring rows of the
 * batch is known to be equal, and is stored once where the link shares rows. */

/* The type and shape of what is stored. */
tensor stored_form(const linked_state *link, const tensor *declared, int64_t repeats);
size_t stored_bytes(const linked_state *link, const tensor *declared, int64_t repeats);

/* From declared->data, with no repeats. */
void store_state(const linked_state *link, const tensor *declared, void *stored);
/* To declared->data. */
void load_state(const linked_state *link, const void *stored, int64_t repeats, const tensor *declared);

/* A tensor seen as [outer][count][bytes], around one axis. */
typedef struct slabs {
    size_t outer, count, bytes;
} slabs;

/* Those of a stored form, around the axis that was declared at this place. */
slabs stored_slabs(const linked_state *link, const tensor *stored, int32_t declared);
