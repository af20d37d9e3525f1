/* The process's OpenBLAS. Linking it would start its threads before main, so it is loaded when a graph needs it. */
#pragma once

#include <cblas.h>

#include "spec/base/error.h"

typedef struct openblas {
    __typeof__(cblas_sgemm) *sgemm;
    __typeof__(cblas_dgemm) *dgemm;
    __typeof__(openblas_get_parallel) *get_parallel;
    __typeof__(openblas_get_num_threads) *get_num_threads;
} openblas;

/* Takes the host's if it links one. A fully static program that does not can load nothing, and succeeds without it. */
clika_status openblas_load(clika_error *error);

/* Waits until it can take another caller, who then leaves. NULL, with no need to leave, when it is not loaded. */
const openblas *openblas_enter(void);
void openblas_leave(void);
