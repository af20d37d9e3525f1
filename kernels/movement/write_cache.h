/* The kernel of clika.WriteCache. */
#pragma once

#include "kernels/kernel.h"

clika_status write_cache_run(kernel_call *call);
