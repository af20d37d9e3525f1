/* Times matrix products of the sizes that models have, on one core, beside OpenBLAS and the core's ceiling.
 * Each run takes another copy of the weights, so that they come from memory as a model's do.
 *
 *   clika-bench-gemm [KERNELS [ROWS COLUMNS DEPTH]...]
 */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>

#include "kernels/cpu.h"
#include "kernels/kernel_set.h"
#include "kernels/products/packed.h"

enum { POOL_BYTES = 256 << 20, HUGE_PAGE_BYTES = 2 << 20, MIN_RUNS = 5 };

typedef struct product_size {
    int64_t rows, columns, depth;
} product_size;

static const product_size model_sizes[] = {
    {1, 1536, 576},   {4, 1536, 576},   {16, 1536, 384},  {16, 384, 1536}, {49, 2048, 512}, {128, 1536, 384},
    {128, 576, 1536}, {384, 3072, 768}, {384, 768, 3072}, {784, 512, 128}, {3136, 384, 96}, {3136, 64, 256},
};

typedef enum method { OPENBLAS, UNPACKED, PACKED, STORED_F16, PACKED_BF16 } method;

typedef struct bench {
    const kernel_set *kernels, *openblas;
    float *a, *c;
    char *weights;
    void *scratch;
    size_t next_weights;
} bench;

/* From ceiling.c; only this machine's instruction sets are linked. */
#define VARIANT(set, name, processor, runs, flags)
#define INSTRUCTION_SET(name, processor, runs, flags) double multiply_in_registers_##name(int64_t rounds);
#include "kernels/instruction_sets.inc"
#undef INSTRUCTION_SET

static const struct {
    const char *name;
    double (*multiply)(int64_t rounds);
} ceilings[] = {
#define INSTRUCTION_SET(name, processor, runs, flags) {#name, ON_##processor(multiply_in_registers_##name)},
#include "kernels/instruction_sets.inc"
};

static double seconds_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

static double ceiling_gflops(const kernel_set *kernels)
{
    size_t row = 0;
    while (row + 1 < COUNT_OF(ceilings) && strcmp(ceilings[row].name, kernels->name) != 0)
        row++;
    double best = 0;
    for (int run = 0; run < 50; run++) {
        double start = seconds_now();
        double operations = ceilings[row].multiply(100000);
        best = fmax(best, operations / (seconds_now() - start) * 1e-9);
    }
    return best;
}

/* The values are ordinary numbers whether they are read as f32 or as 16-bit floats, packed or not. */
static void *filled_pool(void)
{
    float *pool = aligned_alloc(HUGE_PAGE_BYTES, POOL_BYTES);
    if (!pool) {
        perror("clika-bench-gemm");
        exit(1);
    }
    madvise(pool, POOL_BYTES, MADV_HUGEPAGE);
    for (size_t i = 0; i < POOL_BYTES / sizeof(float); i++)
        pool[i] = (float)(i * 37 % 101) / 64 - 0.75F;
    return pool;
}

static void multiply_once(bench *state, product_size size, method how)
{
    static const weight_format formats[] = {[STORED_F16] = WEIGHTS_STORED_F16, [PACKED_BF16] = WEIGHTS_BF16};
    weight_format format = formats[how];
    size_t bytes = (size_t)packed_bytes(format, size.depth, size.columns);
    if (state->next_weights + bytes > POOL_BYTES)
        state->next_weights = 0;
    const void *weights = state->weights + state->next_weights;
    state->next_weights += bytes;

    if (how != OPENBLAS && how != UNPACKED) {
        packed_product product = {size.rows,        size.columns,  size.depth,
                                  state->a,         size.depth,    .weights = weights,
                                  .format = format, .c = state->c, .c_stride = size.columns};
        packed_serial(state->kernels, &product, state->scratch);
        return;
    }
    gemm_problem problem = {CLIKA_F32, size.rows, size.columns, size.depth, .c = state->c, .c_stride = size.columns,
                            .alpha = 1};
    problem.a = row_major(state->a, size.depth);
    problem.b = row_major(weights, size.columns);
    gemm_serial(how == OPENBLAS ? state->openblas : state->kernels, &problem, state->scratch);
}

/* From the fastest of several rounds, each long enough to time. */
static double measure_gflops(bench *state, product_size size, method how)
{
    double operations = 2.0 * (double)size.rows * (double)size.columns * (double)size.depth;
    double best = 0;
    double deadline = seconds_now() + 0.08;
    for (int round = 0; round < MIN_RUNS || seconds_now() < deadline; round++) {
        double start = seconds_now();
        int runs = 0;
        for (; seconds_now() < start + 0.002; runs++)
            multiply_once(state, size, how);
        best = fmax(best, runs * operations / (seconds_now() - start) * 1e-9);
    }
    return best;
}

static void report(bench *state, product_size size, double ceiling)
{
    double openblas = measure_gflops(state, size, OPENBLAS);
    double unpacked = measure_gflops(state, size, UNPACKED);
    double packed = measure_gflops(state, size, PACKED);
    double weight_gigabytes = packed / (2.0 * (double)size.rows) * sizeof(float);
    printf("%5lld %7lld %5lld %9.1f %9.1f %7.1f %8.0f%% %7.1f", (long long)size.rows, (long long)size.columns,
           (long long)size.depth, openblas, unpacked, packed, 100 * packed / ceiling, weight_gigabytes);
    printf(" %11.1f", measure_gflops(state, size, STORED_F16));
    if (state->kernels->weights[WEIGHTS_BF16])
        printf(" %7.1f", measure_gflops(state, size, PACKED_BF16));
    printf("\n");
}

static bool parse_size(char **words, product_size *size)
{
    const int64_t limit = POOL_BYTES / 2 / sizeof(float);
    *size = (product_size){strtoll(words[0], NULL, 10), strtoll(words[1], NULL, 10), strtoll(words[2], NULL, 10)};
    return size->rows > 0 && size->columns > 0 && size->depth > 0 && size->columns <= limit &&
           saturating_mul(size->rows, max_i64(size->columns, size->depth)) <= limit &&
           saturating_mul(round_up(size->columns, PANEL_ALIGNMENT), size->depth) <= limit;
}

static int usage_error(const char *message)
{
    fprintf(stderr, "clika-bench-gemm: %s\nusage: clika-bench-gemm [KERNELS [ROWS COLUMNS DEPTH]...]\n", message);
    return 2;
}

int main(int argc, char **argv)
{
    static _Alignas(BUFFER_ALIGNMENT) char scratch[PACKED_SCRATCH_BYTES];
    bench state = {.scratch = scratch};
    clika_error error;
    if (find_kernel_set(argc > 1 ? argv[1] : NULL, &state.kernels, &error) != CLIKA_OK ||
        find_kernel_set("openblas", &state.openblas, &error) != CLIKA_OK ||
        gemm_load(state.openblas, CLIKA_F32, &error) != CLIKA_OK)
        return usage_error(error.message);
    if (!state.kernels->traits.tuned)
        return usage_error("there are no tuned kernels to time");
    product_size size;
    for (int word = 2; word < argc; word += 3) {
        if (word + 3 > argc || !parse_size(argv + word, &size))
            return usage_error("a size is three positive numbers, and each matrix is at most 128 MiB");
    }
    state.weights = filled_pool();
    state.a = filled_pool();
    state.c = state.a + POOL_BYTES / 2 / sizeof(float);

    double ceiling = ceiling_gflops(state.kernels);
    printf("%s kernels, in GFLOP/s; the f32 ceiling is %.1f\n", state.kernels->name, ceiling);
    printf(" rows columns depth  OpenBLAS  unpacked  packed  of ceil.    GB/s f16 weights%s\n",
           state.kernels->weights[WEIGHTS_BF16] ? "    bf16" : "");
    for (int word = 2; word < argc && parse_size(argv + word, &size); word += 3)
        report(&state, size, ceiling);
    for (size_t i = 0; argc <= 2 && i < COUNT_OF(model_sizes); i++)
        report(&state, model_sizes[i], ceiling);
    free(state.weights);
    free(state.a);
    return 0;
}
