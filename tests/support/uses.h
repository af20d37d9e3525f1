/* Whole uses of the library, from load to destroy, which between them reach each way that it holds memory. */
#pragma once

#include "tests/support/testing.h"

typedef struct library_use {
    const char *name, *source;
    tensor_list inputs;    /* for the first inputs, in order */
    const char *bound_dim; /* bound to 1..16, with opt 2; may be NULL */
    const char *link[2];   /* an output and an input; may be NULL */
    bool links_caches;

    /* Filled in by library_use_at. */
    clika_string bytes;
    const char *path; /* NULL: load the bytes */
    const clika_tensor *tensors;
    size_t tensor_count;
} library_use;

/* False past the end. */
bool library_use_at(size_t index, library_use *use);
/* The same for a use that the test has described. */
library_use prepare_use(library_use use);

/* These make no assertion, so any thread can call them. */

/* Loads, makes the specs and compiles. */
clika_status compile_use(const library_use *use, const clika_options *options, clika_graph **compiled,
                         clika_error *error);
/* Resets, binds, plans and runs. The digest is a hash of the first output, which is a tensor of numbers. */
clika_status run_use(const library_use *use, const clika_graph *compiled, clika_session *session, uint64_t *digest,
                     clika_error *error);
/* Both, on a session of its own, and destroys everything. */
clika_status perform_use(const library_use *use, const clika_options *options, uint64_t *digest, clika_error *error);
