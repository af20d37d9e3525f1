#include "kernels/products/gemm.h"
#include "kernels/windows/channels_last.h"
#include "kernels/windows/im2col.h"
#include "kernels/winograd/winograd.h"

const op_kernel convolution_kernels[] = {
    {"Conv", im2col_conv_run, im2col_scratch, .load = gemm_load},
    {"ConvTranspose", col2im_conv_run, im2col_scratch, .load = gemm_load},
    {"clika.Conv", tuned_conv_run, tuned_conv_scratch},
    {"clika.OverlapAdd", overlap_add_run},
    {"clika.PackWinograd", pack_winograd_run},
    {"clika.Pointwise", pointwise_run, pointwise_scratch},
    {"clika.Separable", separable_run, separable_scratch},
    {0},
};
