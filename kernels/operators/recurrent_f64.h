/* The kernel of RNN, GRU and LSTM on f64. */
#pragma once

#include "kernels/kernel.h"

scratch_need recurrent_f64_scratch(const kernel_site *site);
clika_status recurrent_f64_run(kernel_call *call);
