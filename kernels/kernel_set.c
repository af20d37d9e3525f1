#include "kernels/kernel_set.h"

#include <string.h>

#include "kernels/routines/attention_routines.h"
#include "kernels/routines/elementwise_routines.h"
#include "kernels/routines/gemm_kernels.h"
#include "kernels/routines/integer_kernels.h"
#include "kernels/routines/normalization_routines.h"
#include "kernels/routines/quantization_routines.h"
#include "kernels/routines/reduction_routines.h"
#include "kernels/routines/transpose_routines.h"
#include "kernels/routines/window_routines.h"

extern const elementwise_routines elementwise_portable, elementwise_avx2, elementwise_avx512, elementwise_neon;
extern const attention_routines attention_portable, attention_avx2, attention_avx512, attention_neon;
extern const normalization_routines normalization_portable, normalization_avx2, normalization_avx512,
    normalization_neon;
extern const reduction_routines reduction_portable, reduction_avx2, reduction_avx512, reduction_neon;
extern const gemm_kernels gemm_avx2, gemm_avx512, gemm_neon;
extern const stored_kernels stored_gemm_avx2, stored_gemm_avx512, stored_gemm_neon;
extern const window_routines windows_avx2, windows_avx512, windows_neon;
extern const quantization_routines quantization_portable, quantization_avx2, quantization_avx512, quantization_neon;
extern const nibble_kernels nibble_gemm_avx2, nibble_gemm_avx512, nibble_gemm_neon;
extern const integer_kernels integer_gemm_avx2, integer_gemm_avx512, vnni_gemm_avx2, vnni_gemm_avx512,
    integer_gemm_neon;
extern const bf16_kernels bf16_gemm_avx512;
extern const transpose_routines transpose_portable, transpose_avx2, transpose_avx512, transpose_neon;

// clang-format off
/* From kernels/simd/. */
#define COMMON_TABLES(isa) \
    .elementwise = &elementwise_##isa, \
    .transpose = &transpose_##isa, \
    .attention = &attention_##isa, \
    .normalization = &normalization_##isa, \
    .reduction = &reduction_##isa, \
    .quantization = &quantization_##isa, \

/* From kernels/simd/tuned/. */
#define TUNED_TABLES(isa) \
    .gemm = &gemm_##isa, \
    .windows = &windows_##isa, \
    .stored_gemm = &stored_gemm_##isa, \
    .nibble_gemm = &nibble_gemm_##isa, \
    .traits.tuned = true,

// clang-format on

static const kernel_set openblas_set = {"openblas", COMMON_TABLES(portable)};

enum { MAX_SETS = 3 };

/* Each runnable_tuned_sets lists what this CPU runs, fastest first, and returns how many there are. */
#if defined(__x86_64__)

#include <cpuid.h>

#define AVX512_TABLES COMMON_TABLES(avx512) TUNED_TABLES(avx512)
static const kernel_set avx512_set = {"avx512", .integer_gemm = &integer_gemm_avx512, AVX512_TABLES};
static const kernel_set avx512_vnni_set = {"avx512", .integer_gemm = &vnni_gemm_avx512, AVX512_TABLES};
#define AVX512_BF16_TABLES .bf16_gemm = &bf16_gemm_avx512, .integer_gemm = &vnni_gemm_avx512, AVX512_TABLES
static const kernel_set avx512_slow_bf16_set = {"avx512", AVX512_BF16_TABLES};
static const kernel_set avx512_fast_bf16_set = {"avx512", .traits.fast_bf16 = true, AVX512_BF16_TABLES};
static const kernel_set avx2_set = {"avx2", .integer_gemm = &integer_gemm_avx2, COMMON_TABLES(avx2) TUNED_TABLES(avx2)};

static const kernel_set avx2_vnni_set = {"avx2", .integer_gemm = &vnni_gemm_avx2,
                                         COMMON_TABLES(avx2) TUNED_TABLES(avx2)};

/* clang's __builtin_cpu_supports cannot ask about AVX-VNNI. */
static const kernel_set *best_avx2_set(void)
{
    enum { FEATURES = 7, AVX_VNNI = 1 << 4 };
    unsigned words[4];
    bool known = __get_cpuid_count(FEATURES, 1, &words[0], &words[1], &words[2], &words[3]);
    return known && words[0] & AVX_VNNI ? &avx2_vnni_set : &avx2_set;
}

static const kernel_set *best_avx512_set(void)
{
    if (!__builtin_cpu_supports("avx512vnni"))
        return &avx512_set;
    if (!__builtin_cpu_supports("avx512bf16"))
        return &avx512_vnni_set;
    /* Products of bf16 pairs run at twice the speed of f32 on Zen 5, but at half of it on Emerald Rapids. */
    return __builtin_cpu_is("amd") ? &avx512_fast_bf16_set : &avx512_slow_bf16_set;
}

static int runnable_tuned_sets(const kernel_set *sets[MAX_SETS])
{
    __builtin_cpu_init();
    /* Every CPU with these two has F16C, which clang cannot ask about. */
    bool avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
    bool avx512 = avx2 && __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
                  __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl");
    int count = 0;
    if (avx512)
        sets[count++] = best_avx512_set();
    if (avx2)
        sets[count++] = best_avx2_set();
    return count;
}

#elif defined(__aarch64__)

static const kernel_set neon_set = {"neon", .integer_gemm = &integer_gemm_neon, COMMON_TABLES(neon) TUNED_TABLES(neon)};

static int runnable_tuned_sets(const kernel_set *sets[MAX_SETS])
{
    sets[0] = &neon_set;
    return 1;
}

#else

static int runnable_tuned_sets(const kernel_set *sets[MAX_SETS])
{
    (void)sets;
    return 0;
}

#endif

clika_status find_kernel_set(const char *name, const kernel_set **found, clika_error *error)
{
    const kernel_set *sets[MAX_SETS];
    int count = runnable_tuned_sets(sets);
    sets[count++] = &openblas_set;
    for (int i = 0; i < count; i++) {
        if (!name || strcmp(name, sets[i]->name) == 0) {
            *found = sets[i];
            return CLIKA_OK;
        }
    }

    static const char *const tuned_names[] = {"avx512", "avx2", "neon"};
    for (size_t i = 0; i < COUNT_OF(tuned_names); i++) {
        if (strcmp(name, tuned_names[i]) == 0)
            return error_set(error, CLIKA_UNSUPPORTED, "this CPU does not run the \"%s\" kernels", name);
    }
    return error_set(error, CLIKA_INVALID_ARGUMENT, "no kernels are named \"%s\": try avx512, avx2, neon or openblas",
                     name);
}
