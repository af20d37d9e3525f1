#include "spec/operators/features.h"

#include <math.h>

#include "kernels/kernel.h"

static double norm_of(row_norm norm, const float *row, int64_t width)
{
    double total = norm == NORM_MAX ? -INFINITY : 0;
    for (int64_t i = 0; i < width; i++) {
        double feature = row[i];
        if (norm == NORM_MAX)
            total = feature > total ? feature : total;
        else
            total += norm == NORM_L1 ? fabs(feature) : feature * feature;
    }
    return norm == NORM_L2 ? sqrt(total) : total;
}

static void normalize_rows(void *context, int64_t begin, int64_t end, int32_t worker)
{
    (void)worker;
    const kernel_call *call = context;
    int64_t width = call->inputs[0]->shape[call->inputs[0]->rank - 1];
    for (int64_t row = begin; row < end; row++) {
        const float *x = kernel_floats(call, 0) + row * width;
        float *y = (float *)call->outputs[0]->data + row * width;
        double norm = norm_of(((const normalizer_attrs *)call->attrs)->norm, x, width);
        double divisor = norm == 0 ? 1 : norm;
        for (int64_t i = 0; i < width; i++)
            y[i] = (float)(x[i] / divisor);
    }
}

/* The graph has cast the input to f32. */
static clika_status normalizer_run(kernel_call *call)
{
    const tensor *x = call->inputs[0];
    parallel_for(call, shape_product(x->shape, 0, x->rank - 1), 6 * x->shape[x->rank - 1], normalize_rows, call);
    return CLIKA_OK;
}

const op_kernel feature_kernels[] = {
    {"ai.onnx.ml.Normalizer", normalizer_run},
    {0},
};
