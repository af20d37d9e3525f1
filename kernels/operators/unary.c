/* Mathematical functions of one operand. */
#include "kernels/operators/unary.h"

#include <math.h>

#include "kernels/kernel_set.h"
#include "kernels/routines/logic_routines.h"
#include "kernels/routines/number_routines.h"
#include "spec/operators/elementwise.h"

/* ---- Loops ---- */

/* Cycles for 16 elements. */
enum { VECTOR_COST = 12, INTEGER_COST = 60, REAL_COST = 400 };

static void vector_loop(const kernel_call *call, const broadcast_tile *tile)
{
    const unary_function *function = call->row_data;
    call->kernels->elementwise->unary(function->vector, tile->inputs[0].data, tile->output, tile->columns);
}

static void integer_vector_loop(const kernel_call *call, const broadcast_tile *tile)
{
    const unary_function *function = call->row_data;
    call->kernels->numbers->unary(function->vector, call->inputs[0]->dtype, tile->inputs[0].data, tile->output,
                                  tile->columns);
}

static void real_loop(const kernel_call *call, const broadcast_tile *row)
{
    const unary_function *function = call->row_data;
    const double *x = row->inputs[0].data;
    double *y = row->output;
    for (int64_t i = 0; i < row->columns; i++)
        y[i] = function->real ? function->real(x[i]) : function->parameterized(x[i], call->attrs);
}

static void integer_loop(const kernel_call *call, const broadcast_tile *row)
{
    const unary_function *function = call->row_data;
    bool is_signed = dtype_in(call->inputs[0]->dtype, TYPES_SIGNED);
    const int64_t *x = row->inputs[0].data;
    uint64_t *y = row->output;
    for (int64_t i = 0; i < row->columns; i++)
        y[i] = function->integer((uint64_t)x[i], is_signed && x[i] < 0);
}

clika_status unary_run(kernel_call *call)
{
    const unary_function *function = call->row_data;
    clika_dtype dtype = call->inputs[0]->dtype;
    if (dtype == CLIKA_F32 && function->vector != UNARY_NONE)
        for_each_tile(call, VECTOR_COST, vector_loop);
    else if (dtype_in(dtype, TYPES_INDEX) && (function->vector == UNARY_ABS || function->vector == UNARY_NEG))
        for_each_tile(call, VECTOR_COST, integer_vector_loop);
    else if (dtype_in(dtype, TYPES_INTEGER) && function->integer)
        for_each_row(call, INTEGER_COST, CLIKA_I64, CLIKA_I64, integer_loop);
    else
        for_each_row(call, REAL_COST, CLIKA_F64, CLIKA_F64, real_loop);
    return CLIKA_OK;
}

static void classifying_loop(const kernel_call *call, const broadcast_tile *tile)
{
    const unary_function *function = call->row_data;
    const is_inf_attrs *signs = call->attrs;
    float_classes wanted =
        function->real ? (float_classes){.nan = true} : (float_classes){false, signs->negative, signs->positive};
    call->kernels->logic->classify(wanted, tile->inputs[0].data, tile->output, tile->columns);
}

/* IsInf and IsNaN. */
static clika_status classify_run(kernel_call *call)
{
    if (call->inputs[0]->dtype != CLIKA_F32)
        return unary_run(call);
    for_each_tile(call, VECTOR_COST, classifying_loop);
    return CLIKA_OK;
}

/* ---- Functions ---- */

static double negate(double x)
{
    return -x;
}

static double reciprocal(double x)
{
    return 1 / x;
}

static double sign(double x)
{
    return x == 0 || isnan(x) ? x : copysign(1, x);
}

static double is_nan(double x)
{
    return isnan(x) != 0;
}

static double is_inf(double x, const void *attrs)
{
    const is_inf_attrs *signs = attrs;
    return isinf(x) && (x < 0 ? signs->negative : signs->positive);
}

static uint64_t integer_abs(uint64_t bits, bool negative)
{
    return negative ? -bits : bits;
}

static uint64_t integer_negate(uint64_t bits, bool negative)
{
    (void)negative;
    return -bits;
}

static uint64_t integer_sign(uint64_t bits, bool negative)
{
    return negative ? UINT64_MAX : bits != 0;
}

static uint64_t complement(uint64_t bits, bool negative)
{
    (void)negative;
    return ~bits;
}

const op_kernel unary_kernels[] = {
    {"Abs", unary_run, .data = &(const unary_function){fabs, UNARY_ABS, integer_abs}},
    {"Acos", unary_run, .data = &(const unary_function){acos}},
    {"Acosh", unary_run, .data = &(const unary_function){acosh}},
    {"Asin", unary_run, .data = &(const unary_function){asin}},
    {"Asinh", unary_run, .data = &(const unary_function){asinh}},
    {"Atan", unary_run, .data = &(const unary_function){atan, UNARY_ATAN}},
    {"Atanh", unary_run, .data = &(const unary_function){atanh}},
    {"BitwiseNot", unary_run, .data = &(const unary_function){.integer = complement}},
    {"Ceil", unary_run, .data = &(const unary_function){ceil, UNARY_CEIL}},
    {"Cos", unary_run, .data = &(const unary_function){cos, UNARY_COS}},
    {"Cosh", unary_run, .data = &(const unary_function){cosh}},
    {"Erf", unary_run, .data = &(const unary_function){erf, UNARY_ERF}},
    {"Exp", unary_run, .data = &(const unary_function){exp, UNARY_EXP}},
    {"Expm1", unary_run, .data = &(const unary_function){expm1}},
    {"Floor", unary_run, .data = &(const unary_function){floor, UNARY_FLOOR}},
    {"IsInf", classify_run, .data = &(const unary_function){.parameterized = is_inf}},
    {"IsNaN", classify_run, .data = &(const unary_function){is_nan}},
    {"Log", unary_run, .data = &(const unary_function){log, UNARY_LOG}},
    {"Log1p", unary_run, .data = &(const unary_function){log1p}},
    {"Neg", unary_run, .data = &(const unary_function){negate, UNARY_NEG, integer_negate}},
    {"Reciprocal", unary_run, .data = &(const unary_function){reciprocal, UNARY_RECIPROCAL}},
    {"Round", unary_run, .data = &(const unary_function){rint, UNARY_ROUND}},
    {"Sign", unary_run, .data = &(const unary_function){sign, UNARY_SIGN, integer_sign}},
    {"Sin", unary_run, .data = &(const unary_function){sin, UNARY_SIN}},
    {"Sinh", unary_run, .data = &(const unary_function){sinh}},
    {"Sqrt", unary_run, .data = &(const unary_function){sqrt, UNARY_SQRT}},
    {"Tan", unary_run, .data = &(const unary_function){tan, UNARY_TAN}},
    {0},
};
