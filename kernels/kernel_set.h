/* The micro-kernels for one instruction set, chosen at run time. */
#pragma once

#include "kernels/kernel.h"
#include "spec/target.h"

struct kernel_set {
    const char *name;
    target_traits traits;
};

/* name NULL gives the fastest that this CPU runs. An unknown name is an invalid argument, and one that this CPU or
 * build lacks is unsupported. */
clika_status find_kernel_set(const char *name, const kernel_set **found, clika_error *error);
