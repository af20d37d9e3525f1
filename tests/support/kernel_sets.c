/* The kernel sets that tests run on. */
#include "kernels/kernel_set.h"
#include "spec/base/integers.h"
#include "tests/support/testing.h"

const kernel_set *kernel_set_at(size_t index)
{
    static const char *const names[] = {"avx512", "avx2", "neon", "openblas"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const kernel_set *found;
        if (find_kernel_set(names[i], &found, NULL) == CLIKA_OK && index-- == 0)
            return found;
    }
    return NULL;
}

const char *kernel_set_name(size_t index)
{
    const kernel_set *kernels = kernel_set_at(index);
    return kernels ? kernels->name : NULL;
}

bool has_tuned_kernels(void)
{
    return kernel_set_at(0)->traits.tuned;
}
