/* A seeded round of each fuzz target, which needs no libFuzzer. tools/dev/fuzz runs the long ones. */
#include <string.h>

#include "graph/onnx/value_proto.h"
#include "tests/fuzz/mutate.h"
#include "tests/fuzz/targets.h"
#include "tests/support/random_graph.h"
#include "tests/support/scanner.h"
#include "tests/support/seeds.h"
#include "tests/support/uses.h"
#include "tools/common/npy.h"

enum { MODEL_MUTANTS = 12, BYTE_MUTANTS = 1000 };

/* Returns how many of the mutants were accepted. */
static int try_mutants(bool (*target)(clika_string), clika_string original, int count, dice *random)
{
    int accepted_count = 0;
    for (int i = 0; i < count; i++) {
        arena memory = {0};
        bool by_field = target == fuzz_model && !one_in(random, 5);
        clika_string mutant = original;
        do {
            mutant = (by_field ? mutate_model : mutate_bytes)(&memory, mutant, random);
        } while (one_in(random, 4));
        accepted_count += target(mutant);
        arena_clear(&memory);
    }
    return accepted_count;
}

static void changed_models_run_or_are_refused(void **state)
{
    seed_range seeds = test_seeds(100);
    int ran = 0;
    for (int seed = seeds.first; seed < seeds.first + seeds.count; seed++) {
        library_use use;
        if (!library_use_at((size_t)seed % 16, &use))
            use.bytes = model_bytes(random_graph_of(seed).source);
        ran += try_mutants(fuzz_model, use.bytes, MODEL_MUTANTS, &(dice){(uint64_t)seed});
    }
    assert_in_range(ran, seeds.count, seeds.count * (MODEL_MUTANTS - 1));
}

static void try_byte_mutants(bool (*target)(clika_string), const char *name, clika_string original)
{
    save_seed(name, original);
    assert_true(target(original));
    assert_in_range(try_mutants(target, original, BYTE_MUTANTS, &(dice){hash_of(original)}), 1, BYTE_MUTANTS - 1);
}

static void changed_tensor_files_are_read_or_refused(void **state)
{
    static const char *const literals[] = {"f32[2,3]{random}", "i64[]{7}",          "bool[3]{1, 0, 1}",
                                           "f16[2,0]{}",       "u8[2,1,4]{random}", "string[2]{\"ab\", \"é\"}"};
    for (size_t i = 0; i < COUNT_OF(literals); i++) {
        const clika_tensor *value = tensor_from_text(literals[i]);
        clika_string file;
        assert_int_equal(npy_encode(test_memory(), value, &file, NULL), CLIKA_OK);
        try_byte_mutants(fuzz_tensor_file, "tensor", file);

        char *order = memmem(file.data, file.size, "False", 5);
        memcpy(order, "True ", 5); /* NOLINT(bugprone-not-null-terminated-result) */
        try_byte_mutants(fuzz_tensor_file, "tensor", file);

        clika_port_kind kind = i % 2 ? CLIKA_PORT_TENSOR : CLIKA_PORT_OPTIONAL_SEQUENCE;
        const clika_sequence list = {true, 1, value};
        assert_int_equal(value_proto_encode(test_memory(), "x", kind, &list, &file, NULL), CLIKA_OK);
        save_seed("tensor", file);
        try_mutants(fuzz_tensor_file, file, BYTE_MUTANTS, &(dice){i});
    }
}

static void changed_flags_are_read_or_refused(void **state)
{
    static const char *const flags[] = {"x:1x3x8,'in:0':1x8", "past.*.key:2x0x64,x:scalar", "batch=1:4:16",
                                        "'a=b'=9223372036854775807"};
    for (size_t i = 0; i < COUNT_OF(flags); i++)
        try_byte_mutants(fuzz_shape_flag, "flag", (clika_string){flags[i], strlen(flags[i])});
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(changed_models_run_or_are_refused),
        cmocka_unit_test(changed_tensor_files_are_read_or_refused),
        cmocka_unit_test(changed_flags_are_read_or_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
