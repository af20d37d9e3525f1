/* The kernel sets that tests run on. */
#include "kernels/kernel_set.h"
#include "tests/support/testing.h"

const char *kernel_set_name(size_t index)
{
    const kernel_set *kernels = kernel_set_at(index);
    return kernels ? kernels->name : NULL;
}

bool has_tuned_kernels(void)
{
    return kernel_set_at(0)->traits.tuned;
}
