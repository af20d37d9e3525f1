#pragma once

#include "kernels/kernel.h"

/* Serves all of the host's own operators: see spec/operators/custom.h. */
extern const op_kernel custom_kernel;
