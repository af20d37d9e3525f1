#include "spec/operators/packing.h"

#include <string.h>

#include "kernels/elements/convert.h"
#include "kernels/elements/gguf.h"
#include "kernels/movement/lines.h"

/* ---- Pack and Unpack ---- */

typedef struct packing_job {
    const packing_attrs *attrs;
    const tensor *codes, *words;
    lines code_lines, word_lines;
} packing_job;

/* The bits of one line of words, lowest first. */
typedef struct bit_stream {
    uint8_t *first_word;
    int64_t word_bytes, word_stride;
    int64_t position;
} bit_stream;

static bit_stream stream_of_line(const packing_job *job, int64_t line)
{
    int64_t size = (int64_t)dtype_size(job->words->dtype);
    return (bit_stream){element_at(job->words, line_start(&job->word_lines, line)), size, size * job->word_lines.inner};
}

static uint8_t *current_byte(const bit_stream *stream)
{
    int64_t byte = stream->position / 8;
    return stream->first_word + byte / stream->word_bytes * stream->word_stride + byte % stream->word_bytes;
}

/* The words start as zeros. */
static void write_bits(bit_stream *stream, uint64_t bits, int64_t count)
{
    for (int64_t done = 0, taken; done < count; done += taken, stream->position += taken) {
        int64_t shift = stream->position % 8;
        taken = min_i64(8 - shift, count - done);
        *current_byte(stream) |= (uint8_t)((bits >> done & ((1U << taken) - 1)) << shift);
    }
}

static uint64_t read_bits(bit_stream *stream, int64_t count)
{
    uint64_t bits = 0;
    for (int64_t done = 0, taken; done < count; done += taken, stream->position += taken) {
        int64_t shift = stream->position % 8;
        taken = min_i64(8 - shift, count - done);
        bits |= (uint64_t)(*current_byte(stream) >> shift & ((1U << taken) - 1)) << done;
    }
    return bits;
}

static void pack_lines(void *context, int64_t begin, int64_t end, int32_t worker)
{
    (void)worker;
    const packing_job *job = context;
    const lines *all = &job->code_lines;
    for (int64_t line = begin; line < end; line++) {
        const uint8_t *codes = element_at(job->codes, line_start(all, line));
        bit_stream stream = stream_of_line(job, line);
        for (int64_t first = 0; first < all->length; first += job->attrs->group_size) {
            uint64_t group = 0;
            for (int64_t i = min_i64(first + job->attrs->group_size, all->length) - 1; i >= first; i--)
                group = group * (uint64_t)job->attrs->radix + codes[i * all->inner];
            write_bits(&stream, group, job->attrs->group_bits);
        }
    }
}

static void unpack_lines(void *context, int64_t begin, int64_t end, int32_t worker)
{
    (void)worker;
    const packing_job *job = context;
    const lines *all = &job->code_lines;
    uint64_t radix = (uint64_t)job->attrs->radix;
    for (int64_t line = begin; line < end; line++) {
        uint8_t *codes = element_at(job->codes, line_start(all, line));
        bit_stream stream = stream_of_line(job, line);
        for (int64_t first = 0; first < all->length; first += job->attrs->group_size) {
            uint64_t group = read_bits(&stream, job->attrs->group_bits);
            for (int64_t i = first; i < min_i64(first + job->attrs->group_size, all->length); i++, group /= radix)
                codes[i * all->inner] = (uint8_t)(group % radix);
        }
    }
}

static void for_each_line(const kernel_call *call, const tensor *codes, const tensor *words, parallel_task task)
{
    const packing_attrs *attrs = call->attrs;
    int32_t axis = wrap_axis(attrs->axis, codes->rank);
    packing_job job = {attrs, codes, words, lines_along(codes, axis, axis + 1), lines_along(words, axis, axis + 1)};
    parallel_for(call, job.code_lines.outer * job.code_lines.inner, 30 * job.code_lines.length, task, &job);
}

static clika_status pack_run(kernel_call *call)
{
    memset(call->outputs[0]->data, 0, tensor_bytes(call->outputs[0]));
    for_each_line(call, call->inputs[0], call->outputs[0], pack_lines);
    return CLIKA_OK;
}

static clika_status unpack_run(kernel_call *call)
{
    for_each_line(call, call->outputs[0], call->inputs[0], unpack_lines);
    return CLIKA_OK;
}

/* ---- DequantizePacked ---- */

static void decode_blocks(void *context, int64_t begin, int64_t end, int32_t worker)
{
    (void)worker;
    const kernel_call *call = context;
    const dequantize_packed_attrs *attrs = call->attrs;
    float numbers[MAX_GGUF_BLOCK];
    for (int64_t block = begin; block < end; block++) {
        void *target = element_at(call->outputs[0], block * attrs->block_elements);
        bool is_f32 = attrs->output == CLIKA_F32;
        gguf_decode(attrs->format, element_at(call->inputs[0], block * attrs->block_bytes), is_f32 ? target : numbers);
        if (!is_f32)
            convert_elements(call->kernels, CLIKA_F32, numbers, 0, &(cast_attrs){attrs->output}, target,
                             attrs->block_elements);
    }
}

static clika_status dequantize_packed_run(kernel_call *call)
{
    const dequantize_packed_attrs *attrs = call->attrs;
    parallel_for(call, call->inputs[0]->shape[0] / attrs->block_bytes, 4 * attrs->block_elements, decode_blocks, call);
    return CLIKA_OK;
}

const op_kernel packing_kernels[] = {
    {"DequantizePacked", dequantize_packed_run},
    {"Pack", pack_run},
    {"Unpack", unpack_run},
    {0},
};
