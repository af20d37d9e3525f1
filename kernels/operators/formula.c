#include "kernels/operators/formula.h"

#include "kernels/kernel_set.h"
#include "kernels/routines/elementwise_routines.h"

/* The results of all steps fit in the L1 cache together. */
enum { BLOCK = 512, LINE_FLOATS = 16 };

static bool is_read_from(const formula_attrs *attrs, int64_t first_step, int64_t operand)
{
    for (int64_t i = first_step; i < attrs->step_count; i++) {
        if (attrs->steps[i].operands[0] == operand || attrs->steps[i].operands[1] == operand)
            return true;
    }
    return false;
}

/* If this step multiplies and the next only adds to that, lays out both as the inputs of scale_and_shift. */
static bool joins_next_step(const formula_attrs *attrs, int64_t index, const tile_operand *operands,
                            broadcast_tile *part)
{
    const formula_step *step = &attrs->steps[index];
    if (step->binary != BINARY_MUL || index + 1 == attrs->step_count || step[1].binary != BINARY_ADD)
        return false;
    const int64_t product = MAX_FORMULA_INPUTS + index;
    const bool comes_first = step[1].operands[0] == product;
    if (comes_first == (step[1].operands[1] == product) || is_read_from(attrs, index + 2, product))
        return false;
    const bool swaps = operands[step->operands[0]].step == 0;
    part->inputs[0] = operands[step->operands[swaps]];
    part->inputs[1] = operands[step->operands[!swaps]];
    part->inputs[2] = operands[step[1].operands[comes_first]];
    return part->inputs[0].step == 1 && part->inputs[1].step == part->inputs[2].step;
}

static void run_block(const kernel_call *call, const broadcast_tile *tile, int64_t row, int64_t column, int64_t rows,
                      int64_t columns)
{
    const formula_attrs *attrs = call->attrs;
    const elementwise_routines *routines = call->kernels->elementwise;
    _Alignas(BUFFER_ALIGNMENT) float results[MAX_FORMULA_STEPS - 1][BLOCK];
    tile_operand operands[MAX_FORMULA_INPUTS + MAX_FORMULA_STEPS];
    for (int32_t i = 0; i < call->input_count; i++) {
        operands[i] = tile->inputs[i];
        operands[i].data = (const float *)operand_row(tile, i, row, sizeof(float)) + column * operands[i].step;
    }

    /* Only the last step writes to memory, which would otherwise stand idle until then. */
    float *output = (float *)output_row(tile, row, sizeof(float)) + column;
    for (int64_t i = 0; i < rows * columns; i += LINE_FLOATS)
        __builtin_prefetch(output + i, 1);

    broadcast_tile part;
    part.rows = rows;
    part.columns = columns;
    for (int64_t i = 0; i < attrs->step_count; i++) {
        const formula_step *step = &attrs->steps[i];
        bool joins = joins_next_step(attrs, i, operands, &part);
        if (joins) {
            i++;
        } else {
            part.inputs[0] = operands[step->operands[0]];
            part.inputs[1] = operands[step->operands[1]];
        }
        part.output = i + 1 < attrs->step_count ? results[i] : output;
        if (joins)
            routines->scale_and_shift(&part);
        else if (step->binary != BINARY_NONE)
            routines->binary(step->binary, &part);
        else if (step->unary != UNARY_NONE)
            routines->unary(step->unary, part.inputs[0].data, part.output, rows * columns);
        else
            routines->activate(&step->function, part.inputs[0].data, part.output, rows * columns);
        operands[MAX_FORMULA_INPUTS + i] = (tile_operand){part.output, 1, columns};
    }
}

static void formula_loop(const kernel_call *call, const broadcast_tile *tile)
{
    const formula_attrs *attrs = call->attrs;
    broadcast_tile whole = *tile;
    if (attrs->step_count == 2 && joins_next_step(attrs, 0, tile->inputs, &whole)) {
        call->kernels->elementwise->scale_and_shift(&whole);
        return;
    }
    int64_t rows = max_i64(BLOCK / tile->columns, 1);
    for (int64_t row = 0; row < tile->rows; row += rows) {
        for (int64_t column = 0; column < tile->columns; column += BLOCK)
            run_block(call, tile, row, column, min_i64(rows, tile->rows - row), min_i64(BLOCK, tile->columns - column));
    }
}

clika_status formula_run(kernel_call *call)
{
    enum { STEP_CYCLES_FOR_16 = 6 };
    for_each_tile(call, STEP_CYCLES_FOR_16 * ((const formula_attrs *)call->attrs)->step_count, formula_loop);
    return CLIKA_OK;
}
