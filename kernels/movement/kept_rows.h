/* clika.KeptRows. */
#pragma once

#include "kernels/kernel.h"

clika_status kept_rows_run(kernel_call *call);
scratch_need kept_rows_scratch(const kernel_site *site);
