/* The micro-kernels for one instruction set, chosen at run time. kernels/instruction_sets.inc lists the sets.
 *
 * A file in kernels/simd/ is compiled once for each instruction set, and exports a table of routines as
 * SIMD_NAME(name). Files in kernels/simd/tuned/ skip the portable build. To add a table, give it a field here, and set
 * that in its folder's install.c. */
#pragma once

#include "kernels/kernel.h"
#include "spec/lowering/target.h"
#include "spec/lowering/weights.h"

struct kernel_set {
    const char *name;
    target_traits traits;
    const kernel_set *plain; /* the same set without its variants */
    uint32_t variants;       /* a bit for each one that it has */
    bool streams_slowly;     /* see cpu_streams_slowly */

    const struct elementwise_routines *elementwise;
    const struct logic_routines *logic;
    const struct number_routines *numbers;
    const struct sampling_routines *sampling;
    const struct transpose_routines *transpose;
    const struct attention_routines *attention;
    const struct normalization_routines *normalization;
    const struct reduction_routines *reduction;
    const struct quantization_routines *quantization;
    const struct recurrent_routines *recurrent;

    /* Tables from kernels/simd/tuned/ follow. They are NULL unless traits.tuned. */
    const struct gemm_kernels *gemm;
    const struct window_routines *windows;
    const struct weight_kernels *weights[WEIGHT_FORMAT_COUNT]; /* NULL for a format that needs a missing variant */
};

/* The sets that this CPU runs, fastest first; NULL past the end. */
const kernel_set *kernel_set_at(size_t index);

/* name NULL gives the fastest that this CPU runs. An unknown name is an invalid argument, and one that this CPU or
 * build lacks is unsupported. */
clika_status find_kernel_set(const char *name, const kernel_set **found, clika_error *error);
