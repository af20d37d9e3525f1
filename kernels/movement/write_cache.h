/* The kernel of clika.WriteCache. */
#pragma once

#include "kernels/kernel.h"

clika_status write_cache_run(kernel_call *call);
scratch_need write_cache_scratch(const kernel_site *site);
void write_cache_undo(const kernel_call *call);
