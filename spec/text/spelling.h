/* Finding the name that a user probably meant. */
#pragma once

#include "spec/base/error.h"

/* Start from {.wanted = the unknown name}, and offer each valid name. */
typedef struct nearest_name {
    const char *wanted;
    const char *found; /* NULL until a name is offered */
    size_t distance;
} nearest_name;

/* Never allocates. */
void nearest_name_offer(nearest_name *search, const char *candidate);
/* Adds the name that was found, if any, to an error that is already set, and returns status. */
clika_status nearest_name_suggest(const nearest_name *search, clika_status status, clika_error *error);
/* For specs whose `entry`, such as "read", names an input or an output (the `role`) that the model lacks. */
clika_status nearest_name_refuse_port(const nearest_name *search, const char *entry, const char *role,
                                      clika_error *error);
