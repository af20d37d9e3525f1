/* The tables that every instruction set has. */
#include "kernels/kernel_set.h"
#include "kernels/simd/vector.h"

extern const struct elementwise_routines SIMD_NAME(elementwise);
extern const struct logic_routines SIMD_NAME(logic);
extern const struct number_routines SIMD_NAME(numbers);
extern const struct sampling_routines SIMD_NAME(sampling);
extern const struct transpose_routines SIMD_NAME(transpose);
extern const struct attention_routines SIMD_NAME(attention);
extern const struct normalization_routines SIMD_NAME(normalization);
extern const struct reduction_routines SIMD_NAME(reduction);
extern const struct quantization_routines SIMD_NAME(quantization);
extern const struct recurrent_routines SIMD_NAME(recurrent);

void SIMD_NAME(install_common)(kernel_set *set);

void SIMD_NAME(install_common)(kernel_set *set)
{
    set->elementwise = &SIMD_NAME(elementwise);
    set->logic = &SIMD_NAME(logic);
    set->numbers = &SIMD_NAME(numbers);
    set->sampling = &SIMD_NAME(sampling);
    set->transpose = &SIMD_NAME(transpose);
    set->attention = &SIMD_NAME(attention);
    set->normalization = &SIMD_NAME(normalization);
    set->reduction = &SIMD_NAME(reduction);
    set->quantization = &SIMD_NAME(quantization);
    set->recurrent = &SIMD_NAME(recurrent);
}
