/* Comparisons, and operators on their results. */
#include <string.h>

#include "kernels/kernel_set.h"
#include "kernels/movement/strided_copy.h"
#include "kernels/routines/logic_routines.h"

/* Cycles for 16 elements. */
enum { VECTOR_COST = 6, COST = 30 };

/* ---- Comparisons ---- */

typedef struct comparison {
    relation wanted;
    bool swaps; /* its operands */
} comparison;

/* The type that has a loop, and holds every value of this one. */
static clika_dtype compared_dtype(clika_dtype dtype)
{
    if (dtype_in(dtype, TYPE(F64) | TYPE(I64)))
        return dtype;
    if (dtype_in(dtype, TYPES_FLOAT))
        return CLIKA_F32;
    return dtype == CLIKA_U32 ? CLIKA_I64 : CLIKA_I32;
}

static void compare_numbers(const kernel_call *call, const broadcast_tile *tile)
{
    const comparison *how = call->row_data;
    broadcast_tile ordered = {
        tile->rows, tile->columns, {tile->inputs[how->swaps], tile->inputs[!how->swaps]}, tile->output};
    call->kernels->logic->compare(how->wanted, compared_dtype(call->inputs[0]->dtype), &ordered);
}

static void compare_unsigned(const kernel_call *call, const broadcast_tile *row)
{
    const comparison how = *(const comparison *)call->row_data;
    const tile_operand left = row->inputs[how.swaps];
    const tile_operand right = row->inputs[!how.swaps];
    for (int64_t i = 0; i < row->columns; i++) {
        uint64_t a = ((const uint64_t *)left.data)[i * left.step];
        uint64_t b = ((const uint64_t *)right.data)[i * right.step];
        ((uint8_t *)row->output)[i] = a == b ? how.wanted != RELATION_LESS : a < b && how.wanted != RELATION_EQUAL;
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
    else if (dtype == compared_dtype(dtype))
        for_each_tile(call, VECTOR_COST, compare_numbers);
    else
        for_each_row(call, COST, compared_dtype(dtype), CLIKA_BOOL, compare_numbers);
    return CLIKA_OK;
}

/* ---- And, Or, Xor and Not ---- */

/* Not is Xor with true. */
static void connect_bools(const kernel_call *call, const broadcast_tile *tile)
{
    static const uint8_t truth = 1;
    broadcast_tile both = *tile;
    if (call->input_count == 1)
        both.inputs[1] = (tile_operand){&truth};
    call->kernels->logic->connect(*(const connective *)call->row_data, &both);
}

static clika_status connective_run(kernel_call *call)
{
    for_each_tile(call, 1, connect_bools);
    return CLIKA_OK;
}

/* ---- Where ---- */

/* For a condition that is the same along each row, or elements that have no vector loop. */
static void copy_chosen(const broadcast_tile *tile, size_t size)
{
    int64_t run = tile->inputs[0].step ? 1 : tile->columns;
    for (int64_t row = 0; row < tile->rows; row++) {
        const uint8_t *condition = operand_row(tile, 0, row, 1);
        char *target = output_row(tile, row, (int64_t)size);
        for (int64_t i = 0; i < tile->columns; i += run, target += size) {
            int32_t chosen = 2 - (condition[i] != 0);
            const char *source = operand_row(tile, chosen, row, (int64_t)size);
            if (run > 1 && tile->inputs[chosen].step == 0)
                fill_elements(NULL, target, source, size, run);
            else
                copy_element(target, source + (size_t)(i * tile->inputs[chosen].step) * size, (size_t)run * size);
        }
    }
}

static void select_elements(const kernel_call *call, const broadcast_tile *tile)
{
    size_t size = dtype_size(call->outputs[0]->dtype);
    if (tile->inputs[0].step && (size == 1 || size == sizeof(uint32_t) || size == sizeof(uint64_t)))
        call->kernels->logic->select(size, tile);
    else
        copy_chosen(tile, size);
}

static clika_status where_run(kernel_call *call)
{
    for_each_tile(call, VECTOR_COST, select_elements);
    return CLIKA_OK;
}

const op_kernel logic_kernels[] = {
    {"And", connective_run, .data = &(const connective){CONNECTIVE_AND}},
    {"Equal", compare_run, .data = &(const comparison){RELATION_EQUAL}},
    {"Greater", compare_run, .data = &(const comparison){RELATION_LESS, true}},
    {"GreaterOrEqual", compare_run, .data = &(const comparison){RELATION_LESS_EQUAL, true}},
    {"Less", compare_run, .data = &(const comparison){RELATION_LESS}},
    {"LessOrEqual", compare_run, .data = &(const comparison){RELATION_LESS_EQUAL}},
    {"Not", connective_run, .data = &(const connective){CONNECTIVE_XOR}},
    {"Or", connective_run, .data = &(const connective){CONNECTIVE_OR}},
    {"Xor", connective_run, .data = &(const connective){CONNECTIVE_XOR}},
    {"Where", where_run},
    {0},
};
