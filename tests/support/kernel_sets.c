/* The kernel sets that tests run on. */
#include "kernels/kernel_set.h"
#include "spec/integers.h"
#include "tests/support/testing.h"

const char *kernel_set_name(size_t index)
{
    static const char *const names[] = {"avx512", "avx2", "neon", "openblas"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const kernel_set *found;
        if (find_kernel_set(names[i], &found, NULL) == CLIKA_OK && index-- == 0)
            return names[i];
    }
    return NULL;
}

bool has_tuned_kernels(void)
{
    return kernel_set_name(1) != NULL;
}
