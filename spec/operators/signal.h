/* Fourier transforms, and the windows and filter banks that go with them. */
#pragma once

#include "spec/schema.h"

/* Of DFT, whose inputs are the signal, its length and the axis, and of STFT. */
typedef struct fourier_attrs {
    bool inverse, onesided;
} fourier_attrs;

enum { DFT_DEFAULT_AXIS = -2 };

/* Of the three windows and MelWeightMatrix. */
typedef struct signal_table_attrs {
    clika_dtype dtype;
    int32_t periodic;
    double cosines[3]; /* a window is the sum of cos(0), cos(x) and cos(2x), with these weights */
} signal_table_attrs;
