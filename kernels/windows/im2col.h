/* Convolutions as models write them, channels first and in any float type: tiles of im2col on the general product. */
#pragma once

#include "kernels/kernel.h"

/* The kernels of Conv and ConvTranspose. */
clika_status im2col_conv_run(kernel_call *call);
clika_status col2im_conv_run(kernel_call *call);
scratch_need im2col_scratch(const kernel_site *site);
