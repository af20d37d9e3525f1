/* The kernel of clika.GatherPacked, which reads rows back from packed weights. */
#pragma once

#include "kernels/kernel.h"

clika_status gather_packed_run(kernel_call *call);
