/* The entry points that libFuzzer calls. CLIKA_FUZZ_TARGET chooses the target. */
#include <stdlib.h>
#include <string.h>

#include "tests/fuzz/mutate.h"
#include "tests/fuzz/targets.h"

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed);
size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t max_size);

static bool (*target)(clika_string bytes);

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
    const char *name = getenv("CLIKA_FUZZ_TARGET");
    if (!name || strcmp(name, "model") == 0)
        target = fuzz_model;
    else if (strcmp(name, "tensor") == 0)
        target = fuzz_tensor_file;
    else if (strcmp(name, "flag") == 0)
        target = fuzz_shape_flag;
    expect(target, "CLIKA_FUZZ_TARGET is model, tensor or flag");
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    target((clika_string){(const char *)data, size});
    return 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed)
{
    dice random = {seed};
    if (target != fuzz_model || one_in(&random, 5))
        return LLVMFuzzerMutate(data, size, max_size);
    arena memory = {0};
    clika_string changed = mutate_model(&memory, (clika_string){(const char *)data, size}, &random);
    bool usable = changed.data != (const char *)data && changed.size <= max_size;
    if (usable)
        memcpy(data, changed.data, changed.size);
    arena_clear(&memory);
    return usable ? changed.size : LLVMFuzzerMutate(data, size, max_size);
}
