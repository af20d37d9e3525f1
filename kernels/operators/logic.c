/* Comparisons, and operators on their results. */
#include <string.h>

#include "kernels/movement/broadcast.h"

/* Cycles for 16 elements. */
enum { COST = 30 };

/* ---- Comparisons ---- */

/* The outcomes for which a comparison holds. With a NaN there is none of them. */
typedef struct comparison {
    bool less, equal, greater;
} comparison;

static void compare_reals(const kernel_call *call, const broadcast_tile *row)
{
    const comparison holds = *(const comparison *)call->row_data;
    const broadcast_tile at = *row;
    for (int64_t i = 0; i < at.columns; i++) {
        double a = ((const double *)at.inputs[0].data)[i * at.inputs[0].step];
        double b = ((const double *)at.inputs[1].data)[i * at.inputs[1].step];
        ((uint8_t *)at.output)[i] = (holds.less & (a < b)) | (holds.equal & (a == b)) | (holds.greater & (a > b));
    }
}

static void compare_signed(const kernel_call *call, const broadcast_tile *row)
{
    const comparison holds = *(const comparison *)call->row_data;
    const broadcast_tile at = *row;
    for (int64_t i = 0; i < at.columns; i++) {
        int64_t a = ((const int64_t *)at.inputs[0].data)[i * at.inputs[0].step];
        int64_t b = ((const int64_t *)at.inputs[1].data)[i * at.inputs[1].step];
        ((uint8_t *)at.output)[i] = (holds.less & (a < b)) | (holds.equal & (a == b)) | (holds.greater & (a > b));
    }
}

static void compare_unsigned(const kernel_call *call, const broadcast_tile *row)
{
    const comparison holds = *(const comparison *)call->row_data;
    const broadcast_tile at = *row;
    for (int64_t i = 0; i < at.columns; i++) {
        uint64_t a = ((const uint64_t *)at.inputs[0].data)[i * at.inputs[0].step];
        uint64_t b = ((const uint64_t *)at.inputs[1].data)[i * at.inputs[1].step];
        ((uint8_t *)at.output)[i] = (holds.less & (a < b)) | (holds.equal & (a == b)) | (holds.greater & (a > b));
    }
}

static void equal_strings(const kernel_call *call, const broadcast_tile *row)
{
    (void)call;
    for (int64_t i = 0; i < row->columns; i++) {
        clika_string a = ((const clika_string *)row->inputs[0].data)[i * row->inputs[0].step];
        clika_string b = ((const clika_string *)row->inputs[1].data)[i * row->inputs[1].step];
        ((uint8_t *)row->output)[i] = a.size == b.size && (a.size == 0 || memcmp(a.data, b.data, a.size) == 0);
    }
}

static clika_status compare_run(kernel_call *call)
{
    clika_dtype dtype = call->inputs[0]->dtype;
    if (dtype == CLIKA_STRING)
        for_each_row(call, COST, CLIKA_STRING, CLIKA_BOOL, equal_strings);
    else if (dtype == CLIKA_U64)
        for_each_row(call, COST, CLIKA_U64, CLIKA_BOOL, compare_unsigned);
    else if (dtype_in(dtype, TYPES_FLOAT))
        for_each_row(call, COST, CLIKA_F64, CLIKA_BOOL, compare_reals);
    else
        for_each_row(call, COST, CLIKA_I64, CLIKA_BOOL, compare_signed);
    return CLIKA_OK;
}

/* ---- And, Or, Xor and Not ---- */

/* The result when none, one or both of the operands are true. A single operand counts twice. */
typedef struct connective {
    uint8_t when[3];
} connective;

static void connect_bools(const kernel_call *call, const broadcast_tile *row)
{
    const connective truth = *(const connective *)call->row_data;
    const tile_operand a = row->inputs[0];
    const tile_operand b = row->inputs[call->input_count - 1];
    const uint8_t *left = a.data;
    const uint8_t *right = b.data;
    uint8_t *y = row->output;
    for (int64_t i = 0, count = row->columns; i < count; i++)
        y[i] = truth.when[(left[i * a.step] != 0) + (right[i * b.step] != 0)];
}

static clika_status connective_run(kernel_call *call)
{
    for_each_row(call, COST, CLIKA_BOOL, CLIKA_BOOL, connect_bools);
    return CLIKA_OK;
}

/* ---- Where ---- */

/* It picks an address, and does not branch, since masks can be as good as random. */
static inline void select_sized(broadcast_tile row, size_t size)
{
    const uint8_t *condition = row.inputs[0].data;
    for (int64_t i = 0; i < row.columns; i++) {
        const tile_operand *chosen = &row.inputs[2 - (condition[i * row.inputs[0].step] != 0)];
        memcpy((char *)row.output + (size_t)i * size, (const char *)chosen->data + (size_t)(i * chosen->step) * size,
               size);
    }
}

static void select_elements(const kernel_call *call, const broadcast_tile *row)
{
    size_t size = dtype_size(call->outputs[0]->dtype);
    switch (size) {
    case 1:
        select_sized(*row, 1);
        break;
    case 4:
        select_sized(*row, 4);
        break;
    case 8:
        select_sized(*row, 8);
        break;
    default:
        select_sized(*row, size);
    }
}

static clika_status where_run(kernel_call *call)
{
    for_each_row(call, COST, 0, 0, select_elements);
    return CLIKA_OK;
}

const op_kernel logic_kernels[] = {
    {"And", connective_run, .data = &(const connective){{0, 0, 1}}},
    {"Equal", compare_run, .data = &(const comparison){.equal = true}},
    {"Greater", compare_run, .data = &(const comparison){.greater = true}},
    {"GreaterOrEqual", compare_run, .data = &(const comparison){.equal = true, .greater = true}},
    {"Less", compare_run, .data = &(const comparison){.less = true}},
    {"LessOrEqual", compare_run, .data = &(const comparison){.less = true, .equal = true}},
    {"Not", connective_run, .data = &(const connective){{1, 0, 0}}},
    {"Or", connective_run, .data = &(const connective){{0, 1, 1}}},
    {"Xor", connective_run, .data = &(const connective){{0, 1, 0}}},
    {"Where", where_run},
    {0},
};
