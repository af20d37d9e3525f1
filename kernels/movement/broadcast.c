#include "kernels/movement/broadcast.h"

#include "kernels/elements/convert.h"
#include "spec/types/coordinates.h"

/* Threads take whole groups of elements, so that they share no cache line of the output. */
enum { GROUP = 64, ELEMENTS_PER_COST = 16, CONVERTED_BLOCK = 256, MAX_ROW_OPERANDS = 3 };

/* The output's axes, with neighbours merged where every input treats them alike. There are at least two. */
typedef struct walk {
    const kernel_call *call;
    tile_loop loop;
    bool by_row;
    clika_dtype input_dtype, output_dtype;

    int64_t count;
    int32_t rank;
    int64_t shape[CLIKA_MAX_RANK];
    int64_t strides[MAX_TILE_OPERANDS][CLIKA_MAX_RANK];
} walk;

/* A bit for each input that runs along this axis of the output. */
static uint32_t inputs_along(const kernel_call *call, int32_t axis)
{
    uint32_t along = 0;
    for (int32_t i = 0; i < call->input_count; i++) {
        const tensor *input = call->inputs[i];
        int32_t own_axis = axis - (call->outputs[0]->rank - input->rank);
        if (own_axis >= 0 && input->shape[own_axis] != 1)
            along |= 1U << i;
    }
    return along;
}

static void merge_axes(walk *w)
{
    const tensor *output = w->call->outputs[0];
    uint32_t along[CLIKA_MAX_RANK];
    int64_t shape[CLIKA_MAX_RANK];
    int32_t merged = 0;
    for (int32_t axis = output->rank - 1; axis >= 0; axis--) {
        if (output->shape[axis] == 1)
            continue;
        uint32_t inputs = inputs_along(w->call, axis);
        if (merged == 0 || inputs != along[merged - 1]) {
            along[merged] = inputs;
            shape[merged++] = 1;
        }
        shape[merged - 1] *= output->shape[axis];
    }
    for (; merged < 2; merged++) {
        along[merged] = UINT32_MAX;
        shape[merged] = 1;
    }

    w->rank = merged;
    for (int32_t axis = 0; axis < merged; axis++)
        w->shape[axis] = shape[merged - 1 - axis];
    for (int32_t i = 0; i < w->call->input_count; i++) {
        int64_t stride = 1;
        for (int32_t from_end = 0; from_end < merged; from_end++) {
            bool runs = along[from_end] >> i & 1;
            w->strides[i][merged - 1 - from_end] = runs ? stride : 0;
            stride *= runs ? shape[from_end] : 1;
        }
    }
}

static const void *typed_element(const void *data, clika_dtype dtype, int64_t index)
{
    return (const char *)data + index * (int64_t)dtype_size(dtype);
}

static bool needs_converting(clika_dtype given, clika_dtype wanted)
{
    return wanted != 0 && given != wanted;
}

/* Runs the loop on count elements of one row of the tile, from this column on. */
static void run_part_of_row(const walk *w, const broadcast_tile *tile, int64_t row, int64_t column, int64_t count)
{
    const kernel_call *call = w->call;
    /* The converted operands, then the results. */
    union {
        float f32[CONVERTED_BLOCK];
        double f64[CONVERTED_BLOCK];
        int64_t i64[CONVERTED_BLOCK];
    } blocks[MAX_ROW_OPERANDS + 1];

    broadcast_tile part;
    part.rows = 1;
    part.columns = count;
    for (int32_t i = 0; i < call->input_count; i++) {
        const tile_operand *input = &tile->inputs[i];
        clika_dtype dtype = call->inputs[i]->dtype;
        const void *data = typed_element(input->data, dtype, row * input->row_step + column * input->step);
        if (needs_converting(dtype, w->input_dtype)) {
            cast_attrs how = {w->input_dtype};
            convert_elements(call->kernels, dtype, data, 0, &how, &blocks[i], input->step ? count : 1);
            data = &blocks[i];
        }
        part.inputs[i] = (tile_operand){data, input->step};
    }

    cast_attrs result = {call->outputs[0]->dtype};
    void *output = (void *)typed_element(tile->output, result.to, row * tile->columns + column);
    bool converts = needs_converting(result.to, w->output_dtype);
    part.output = converts ? &blocks[MAX_ROW_OPERANDS] : output;
    w->loop(call, &part);
    if (converts)
        convert_elements(call->kernels, w->output_dtype, part.output, 0, &result, output, count);
}

static void run_by_row(const walk *w, const broadcast_tile *tile)
{
    bool converts = needs_converting(w->call->outputs[0]->dtype, w->output_dtype);
    for (int32_t i = 0; i < w->call->input_count; i++)
        converts |= needs_converting(w->call->inputs[i]->dtype, w->input_dtype);
    int64_t block = converts ? CONVERTED_BLOCK : tile->columns;
    for (int64_t row = 0; row < tile->rows; row++) {
        for (int64_t column = 0; column < tile->columns; column += block)
            run_part_of_row(w, tile, row, column, min_i64(block, tile->columns - column));
    }
}

/* The largest tile that starts at the output's element `first` and holds at most `limit`. */
static broadcast_tile tile_at(const walk *w, int64_t first, int64_t limit)
{
    int32_t row_axis = w->rank - 2;
    int32_t column_axis = w->rank - 1;
    int64_t width = w->shape[column_axis];
    clika_coordinates start = coordinates_at(w->rank, w->shape, first);
    broadcast_tile tile = {1, min_i64(width - start.at[column_axis], limit)};
    if (tile.columns == width)
        tile.rows = min_i64(w->shape[row_axis] - start.at[row_axis], limit / width);

    for (int32_t i = 0; i < w->call->input_count; i++) {
        const tensor *input = w->call->inputs[i];
        const int64_t *strides = w->strides[i];
        const void *data = typed_element(input->data, input->dtype, coordinates_offset(&start, strides));
        tile.inputs[i] = (tile_operand){data, strides[column_axis], strides[row_axis]};
    }
    const tensor *output = w->call->outputs[0];
    tile.output = (void *)typed_element(output->data, output->dtype, first);
    return tile;
}

static void walk_groups(void *context, int64_t begin, int64_t end, int32_t worker)
{
    (void)worker;
    const walk *w = context;
    int64_t stop = min_i64(end * GROUP, w->count);
    for (int64_t next = begin * GROUP; next < stop;) {
        broadcast_tile tile = tile_at(w, next, stop - next);
        if (w->by_row)
            run_by_row(w, &tile);
        else
            w->loop(w->call, &tile);
        next += tile.rows * tile.columns;
    }
}

static void run_walk(walk *w, int64_t cost)
{
    w->count = tensor_count(w->call->outputs[0]);
    merge_axes(w);
    parallel_for(w->call, ceil_div(w->count, GROUP), cost * (GROUP / ELEMENTS_PER_COST), walk_groups, w);
}

void for_each_tile(const kernel_call *call, int64_t cost, tile_loop loop)
{
    run_walk(&(walk){call, loop}, cost);
}

void for_each_row(const kernel_call *call, int64_t cost, clika_dtype input_dtype, clika_dtype output_dtype,
                  tile_loop loop)
{
    run_walk(&(walk){call, loop, true, input_dtype, output_dtype}, cost);
}
