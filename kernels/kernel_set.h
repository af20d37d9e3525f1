/* The micro-kernels for one instruction set, chosen at run time.
 *
 * A file in kernels/simd/ is compiled once for each instruction set, and exports one table of routines as
 * SIMD_NAME(name). Files in kernels/simd/tuned/ skip the portable build. To add a table, give it a field here, then
 * declare and list it in kernel_set.c. */
#pragma once

#include "kernels/kernel.h"
#include "spec/lowering/target.h"

struct kernel_set {
    const char *name;
    target_traits traits;

    const struct elementwise_routines *elementwise;
    const struct transpose_routines *transpose;
    const struct attention_routines *attention;
    const struct normalization_routines *normalization;
    const struct reduction_routines *reduction;
    const struct quantization_routines *quantization;

    /* Tables from kernels/simd/tuned/ follow. They are NULL unless traits.tuned. */
    const struct gemm_kernels *gemm;
    const struct window_routines *windows;
    const struct stored_kernels *stored_gemm;
    const struct nibble_kernels *nibble_gemm;
    const struct integer_kernels *integer_gemm;
    const struct bf16_kernels *bf16_gemm; /* NULL without AVX512-BF16 */
};

/* name NULL gives the fastest that this CPU runs. An unknown name is an invalid argument, and one that this CPU or
 * build lacks is unsupported. */
clika_status find_kernel_set(const char *name, const kernel_set **found, clika_error *error);
