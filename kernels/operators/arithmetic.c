/* Arithmetic on two operands that broadcast. Integers wrap, and dividing one by zero gives 0. */
#include <math.h>

#include "kernels/kernel_set.h"
#include "kernels/operators/formula.h"
#include "kernels/routines/elementwise_routines.h"
#include "kernels/routines/number_routines.h"
#include "spec/operators/elementwise.h"

/* Integers are widened to 64 bits, and floats to f64, unless there is a vector form. */
typedef struct binary_function {
    binary_kind vector;
    double (*real)(double a, double b);
    uint64_t (*bits)(uint64_t a, uint64_t b);
    int64_t (*signed_integer)(int64_t a, int64_t b); /* where the sign matters */
} binary_function;

/* ---- Loops ---- */

/* Cycles for 16 elements. */
enum { VECTOR_COST = 6, SCALAR_COST = 100 };

static void vector_loop(const kernel_call *call, const broadcast_tile *tile)
{
    const binary_function *function = call->row_data;
    call->kernels->elementwise->binary(function->vector, tile);
}

static void number_loop(const kernel_call *call, const broadcast_tile *tile)
{
    const binary_function *function = call->row_data;
    call->kernels->numbers->binary(function->vector, call->inputs[0]->dtype, tile);
}

static void real_loop(const kernel_call *call, const broadcast_tile *row)
{
    const binary_function *function = call->row_data;
    const double *a = row->inputs[0].data;
    const double *b = row->inputs[1].data;
    double *y = row->output;
    for (int64_t i = 0; i < row->columns; i++)
        y[i] = function->real(a[i * row->inputs[0].step], b[i * row->inputs[1].step]);
}

static void bits_loop(const kernel_call *call, const broadcast_tile *row)
{
    const binary_function *function = call->row_data;
    const uint64_t *a = row->inputs[0].data;
    const uint64_t *b = row->inputs[1].data;
    uint64_t *y = row->output;
    for (int64_t i = 0; i < row->columns; i++)
        y[i] = function->bits(a[i * row->inputs[0].step], b[i * row->inputs[1].step]);
}

static void signed_integer_loop(const kernel_call *call, const broadcast_tile *row)
{
    const binary_function *function = call->row_data;
    const int64_t *a = row->inputs[0].data;
    const int64_t *b = row->inputs[1].data;
    int64_t *y = row->output;
    for (int64_t i = 0; i < row->columns; i++)
        y[i] = function->signed_integer(a[i * row->inputs[0].step], b[i * row->inputs[1].step]);
}

static clika_status binary_run(kernel_call *call)
{
    const binary_function *function = call->row_data;
    clika_dtype dtype = call->inputs[0]->dtype;
    binary_kind kind = function->vector;
    if (dtype == CLIKA_F32 && call->inputs[1]->dtype == CLIKA_F32 && kind != BINARY_NONE)
        for_each_tile(call, kind == BINARY_POW ? SCALAR_COST : VECTOR_COST, vector_loop);
    else if (dtype_in(dtype, TYPES_INDEX | TYPE(F64)) && kind != BINARY_NONE && kind != BINARY_POW &&
             kind != BINARY_PRELU)
        for_each_tile(call, 2 * VECTOR_COST, number_loop);
    else if (dtype_in(dtype, TYPES_FLOAT) || dtype_in(call->inputs[1]->dtype, TYPES_FLOAT))
        for_each_row(call, SCALAR_COST, CLIKA_F64, CLIKA_F64, real_loop);
    else if (dtype_in(dtype, TYPES_SIGNED) && function->signed_integer)
        for_each_row(call, SCALAR_COST, CLIKA_I64, CLIKA_I64, signed_integer_loop);
    else
        for_each_row(call, SCALAR_COST, CLIKA_I64, CLIKA_I64, bits_loop);
    return CLIKA_OK;
}

/* For an operator whose attributes choose its function. */
static clika_status run_function(const kernel_call *call, const binary_function *function)
{
    kernel_call chosen = *call;
    chosen.row_data = function;
    return binary_run(&chosen);
}

/* ---- Floats ---- */

static double add(double a, double b)
{
    return a + b;
}

static double subtract(double a, double b)
{
    return a - b;
}

static double multiply(double a, double b)
{
    return a * b;
}

static double divide(double a, double b)
{
    return a / b;
}

static double minimum(double a, double b)
{
    return a < b || isnan(a) ? a : b;
}

static double maximum(double a, double b)
{
    return a > b || isnan(a) ? a : b;
}

static double prelu(double a, double b)
{
    return a < 0 ? a * b : a;
}

static double floored_mod(double a, double b)
{
    double rest = fmod(a, b);
    if (rest == 0)
        return copysign(0, b);
    return (rest < 0) != (b < 0) ? rest + b : rest;
}

/* ---- Unsigned integers, and signed ones where the bits come out the same ---- */

static uint64_t add_bits(uint64_t a, uint64_t b)
{
    return a + b;
}

static uint64_t subtract_bits(uint64_t a, uint64_t b)
{
    return a - b;
}

static uint64_t multiply_bits(uint64_t a, uint64_t b)
{
    return a * b;
}

static uint64_t and_bits(uint64_t a, uint64_t b)
{
    return a & b;
}

static uint64_t or_bits(uint64_t a, uint64_t b)
{
    return a | b;
}

static uint64_t xor_bits(uint64_t a, uint64_t b)
{
    return a ^ b;
}

static uint64_t shift_left(uint64_t a, uint64_t b)
{
    return b < 64 ? a << b : 0;
}

static uint64_t shift_right(uint64_t a, uint64_t b)
{
    return b < 64 ? a >> b : 0;
}

static uint64_t unsigned_divide(uint64_t a, uint64_t b)
{
    return b == 0 ? 0 : a / b;
}

static uint64_t unsigned_mod(uint64_t a, uint64_t b)
{
    return b == 0 ? 0 : a % b;
}

static uint64_t unsigned_minimum(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

static uint64_t unsigned_maximum(uint64_t a, uint64_t b)
{
    return a > b ? a : b;
}

static uint64_t unsigned_prelu(uint64_t a, uint64_t b)
{
    (void)b;
    return a;
}

/* ---- Signed integers ---- */

static int64_t signed_divide(int64_t a, int64_t b)
{
    /* The lowest number over -1 would trap. */
    if (b == 0 || b == -1)
        return (int64_t)multiply_bits((uint64_t)a, (uint64_t)b);
    return a / b;
}

/* Many CPUs divide 32 bits several times as fast. */
static bool are_small(int64_t dividend, int64_t divisor)
{
    return (uint64_t)(dividend | divisor) <= UINT32_MAX && divisor != 0;
}

static int64_t signed_floored_mod(int64_t a, int64_t b)
{
    return are_small(a, b) ? (uint32_t)a % (uint32_t)b : floor_mod(a, b);
}

static int64_t signed_truncated_mod(int64_t a, int64_t b)
{
    if (are_small(a, b))
        return (uint32_t)a % (uint32_t)b;
    return b == 0 || b == -1 ? 0 : a % b;
}

/* A negative count, like one that is too large, leaves only the sign. */
static int64_t signed_shift_right(int64_t a, int64_t b)
{
    return a >> (b < 0 || b > 63 ? 63 : b);
}

static int64_t signed_prelu(int64_t a, int64_t b)
{
    return a < 0 ? (int64_t)multiply_bits((uint64_t)a, (uint64_t)b) : a;
}

static int64_t signed_power(int64_t base, int64_t exponent)
{
    if (exponent < 0 && base != 1 && base != -1)
        return 0;
    uint64_t product = 1;
    uint64_t square = (uint64_t)base;
    for (uint64_t rest = (uint64_t)exponent; rest != 0; rest >>= 1) {
        if (rest & 1)
            product *= square;
        square *= square;
    }
    return (int64_t)product;
}

/* ---- Kernels ---- */

static clika_status mod_run(kernel_call *call)
{
    static const binary_function truncated = {BINARY_NONE, fmod, unsigned_mod, signed_truncated_mod};
    static const binary_function floored = {BINARY_NONE, floored_mod, unsigned_mod, signed_floored_mod};
    const mod_attrs *attrs = call->attrs;
    return run_function(call, attrs->truncates ? &truncated : &floored);
}

static clika_status bit_shift_run(kernel_call *call)
{
    static const binary_function left = {.bits = shift_left};
    static const binary_function right = {.bits = shift_right, .signed_integer = signed_shift_right};
    const bit_shift_attrs *attrs = call->attrs;
    return run_function(call, attrs->left ? &left : &right);
}

const op_kernel arithmetic_kernels[] = {
    {"Add", binary_run, .data = &(const binary_function){BINARY_ADD, add, add_bits}},
    {"BitShift", bit_shift_run},
    {"BitwiseAnd", binary_run, .data = &(const binary_function){.bits = and_bits}},
    {"BitwiseOr", binary_run, .data = &(const binary_function){.bits = or_bits}},
    {"BitwiseXor", binary_run, .data = &(const binary_function){.bits = xor_bits}},
    {"Div", binary_run, .data = &(const binary_function){BINARY_DIV, divide, unsigned_divide, signed_divide}},
    {"Max", binary_run, .data = &(const binary_function){BINARY_MAX, maximum, unsigned_maximum, max_i64}},
    {"Min", binary_run, .data = &(const binary_function){BINARY_MIN, minimum, unsigned_minimum, min_i64}},
    {"Mod", mod_run},
    {"Mul", binary_run, .data = &(const binary_function){BINARY_MUL, multiply, multiply_bits}},
    {"PRelu", binary_run, .data = &(const binary_function){BINARY_PRELU, prelu, unsigned_prelu, signed_prelu}},
    {"Pow", binary_run, .data = &(const binary_function){BINARY_POW, pow, .signed_integer = signed_power}},
    {"Sub", binary_run, .data = &(const binary_function){BINARY_SUB, subtract, subtract_bits}},
    {"clika.Formula", formula_run},
    {0},
};
