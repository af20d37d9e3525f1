#include <math.h>
#include <string.h>

#include "kernels/kernel.h"

static void swap_rows(double *first, double *second, int64_t length)
{
    for (int64_t i = 0; i < length; i++) {
        double kept = first[i];
        first[i] = second[i];
        second[i] = kept;
    }
}

/* Gaussian elimination with partial pivoting, in place. */
static double determinant(double *rows, int64_t size)
{
    double product = 1;
    for (int64_t step = 0; step < size; step++) {
        double *corner = rows + step * size + step;
        int64_t left = size - step;
        int64_t pivot = 0;
        for (int64_t row = 1; row < left; row++) {
            if (fabs(corner[row * size]) > fabs(corner[pivot * size]))
                pivot = row;
        }
        swap_rows(corner, corner + pivot * size, left);
        product *= pivot ? -*corner : *corner;
        for (int64_t row = 1; row < left && *corner != 0; row++) {
            double factor = corner[row * size] / *corner;
            for (int64_t column = 1; column < left; column++)
                corner[row * size + column] -= factor * corner[column];
        }
    }
    return product;
}

static void determinant_task(void *context, int64_t begin, int64_t end, int32_t worker)
{
    const kernel_call *call = context;
    const tensor *x = call->inputs[0];
    int64_t size = x->shape[x->rank - 1];
    double *rows = worker_scratch(call, worker);
    for (int64_t i = begin; i < end; i++) {
        if (size > 0)
            memcpy(rows, (const double *)x->data + i * size * size, (size_t)(size * size) * sizeof *rows);
        ((double *)call->outputs[0]->data)[i] = determinant(rows, size);
    }
}

static clika_status determinant_run(kernel_call *call)
{
    int64_t size = call->inputs[0]->shape[call->inputs[0]->rank - 1];
    parallel_for(call, tensor_count(call->outputs[0]), saturating_mul(size * size + 1, size + 1), determinant_task,
                 call);
    return CLIKA_OK;
}

static scratch_need determinant_scratch(const kernel_site *site)
{
    const tensor_type *x = site->inputs[0];
    return (scratch_need){.per_worker = extent_times(extent_product(x->shape, x->rank - 2, x->rank), sizeof(double))};
}

const op_kernel algebra_kernels[] = {
    {"Det", determinant_run, determinant_scratch},
    {0},
};
