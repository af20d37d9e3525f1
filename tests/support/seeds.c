#include "tests/support/seeds.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "graph/onnx/tensor_proto.h"
#include "graph/onnx/wire.h"
#include "tests/support/scanner.h"

enum { MAX_SEED_BYTES = 32 << 10 };

/* FNV-1a. */
uint64_t hash_of(clika_string bytes)
{
    uint64_t hash = 0xcbf29ce484222325U;
    for (size_t i = 0; i < bytes.size; i++)
        hash = (hash ^ (uint8_t)bytes.data[i]) * 0x100000001b3U;
    return hash;
}

static const char *seed_folder(void)
{
    return getenv("CLIKA_SEED_FOLDER");
}

void save_seed(const char *target, clika_string bytes)
{
    if (!seed_folder() || bytes.size > MAX_SEED_BYTES)
        return;
    const char *path = text("%s/%s/%016" PRIx64, seed_folder(), target, hash_of(bytes));
    FILE *file = fopen(path, "wb");
    if (!file || fwrite(bytes.data, 1, bytes.size, file) != bytes.size || fclose(file) != 0)
        fail_test("cannot write %s", path);
}

/* Protobuf merges messages that follow one another, so the initializers go in a second model. */
void save_seed_with_inputs(clika_string model, const clika_tensor *inputs, size_t count)
{
    clika_model *loaded;
    if (!seed_folder() || clika_model_load_memory(model.data, model.size, NULL, &loaded, NULL) != CLIKA_OK)
        return;
    ClikaPb__Graph graph = CLIKA_PB__GRAPH__INIT;
    for (size_t i = 0; i < count && i < clika_model_input_count(loaded); i++) {
        ClikaPb__Tensor *initializer = tensor_to_proto(test_memory(), clika_model_input(loaded, i)->name, &inputs[i]);
        ARENA_APPEND(test_memory(), graph.initializer, graph.n_initializer, initializer);
    }
    ClikaPb__Model second = CLIKA_PB__MODEL__INIT;
    second.graph = &graph;
    clika_string added;
    assert_int_equal(wire_pack(test_memory(), &second.base, &added, NULL), CLIKA_OK);
    clika_model_destroy(loaded);

    char *both = arena_alloc(test_memory(), model.size + added.size, 1);
    memcpy(mempcpy(both, model.data, model.size), added.data, added.size);
    save_seed("model", (clika_string){both, model.size + added.size});
}
