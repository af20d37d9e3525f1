/* The kernel of clika.Formula. */
#pragma once

#include "kernels/kernel.h"

clika_status formula_run(kernel_call *call);
