#include "kernels/kernel_set.h"

#include <string.h>

static const kernel_set openblas_set = {"openblas"};

clika_status find_kernel_set(const char *name, const kernel_set **found, clika_error *error)
{
    if (name && strcmp(name, openblas_set.name) != 0)
        return error_set(error, CLIKA_UNSUPPORTED, "this build has no \"%s\" kernels", name);
    *found = &openblas_set;
    return CLIKA_OK;
}
