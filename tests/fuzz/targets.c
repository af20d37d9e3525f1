#include "tests/fuzz/targets.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "graph/onnx/value_proto.h"
#include "spec/types/tensor.h"
#include "tools/common/npy.h"
#include "tools/common/shape_flags.h"

void expect(bool holds, const char *promise)
{
    if (holds)
        return;
    fprintf(stderr, "broken promise: %s\n", promise);
    abort();
}

bool accepted(clika_status status, const clika_error *error)
{
    if (status == CLIKA_OK)
        return true;
    expect(status != CLIKA_INTERNAL, error->message);
    expect(error->status == status && error->message[0], "a refusal says why");
    return false;
}

static void read_bytes(const char *data, size_t size)
{
    if (size == 0)
        return;
    const void *volatile found = memchr(data, 0x55, size);
    volatile char last = data[size - 1];
    (void)found;
    (void)last;
}

void inspect_tensor(const clika_tensor *value)
{
    expect(value->rank >= 0 && value->rank <= CLIKA_MAX_RANK, "a tensor has a valid rank");
    expect(shape_is_valid(value->dtype, value->rank, value->shape), "a tensor has a valid shape");
    int64_t count = shape_product(value->shape, 0, value->rank);
    expect(value->bytes == (size_t)dtype_bytes(value->dtype, count), "a tensor has the bytes of its shape");
    read_bytes(value->data, value->bytes);
    const clika_string *strings = value->data;
    for (int64_t i = 0; value->dtype == CLIKA_STRING && i < count; i++)
        read_bytes(strings[i].data, strings[i].size);
}

/* ---- What the tools read ---- */

typedef struct reading {
    clika_string bytes;
    arena memory;
    clika_error error;
    bool understood;
} reading;

static bool read_guarded(clika_string bytes, clika_status (*read)(void *context))
{
    reading job = {bytes};
    accepted(arena_guard(&job.memory, read, &job, &job.error), &job.error);
    arena_clear(&job.memory);
    return job.understood;
}

static clika_status read_tensor_file(void *context)
{
    reading *job = context;
    for (clika_port_kind kind = CLIKA_PORT_TENSOR; kind <= CLIKA_PORT_OPTIONAL_SEQUENCE; kind++) {
        clika_sequence list;
        clika_status status =
            value_proto_decode(&job->memory, job->bytes.data, job->bytes.size, kind, &list, &job->error);
        for (size_t i = 0; accepted(status, &job->error) && i < list.count; i++)
            inspect_tensor(&list.items[i]);
    }

    clika_tensor value;
    TRY(npy_decode(&job->memory, job->bytes.data, job->bytes.size, &value, &job->error));
    job->understood = true;
    inspect_tensor(&value);
    clika_string written;
    TRY(npy_encode(&job->memory, &value, &written, &job->error));
    clika_tensor again;
    expect(npy_decode(&job->memory, written.data, written.size, &again, NULL) == CLIKA_OK, "what is written reads");
    expect(again.dtype == value.dtype && again.bytes == value.bytes, "what is written has the same type");
    expect(value.dtype == CLIKA_STRING || memcmp(again.data, value.data, value.bytes) == 0, "and the same values");
    return CLIKA_OK;
}

bool fuzz_tensor_file(clika_string bytes)
{
    return read_guarded(bytes, read_tensor_file);
}

static clika_status read_shape_flag(void *context)
{
    reading *job = context;
    char *flag = arena_alloc(&job->memory, job->bytes.size + 1, 1);
    memcpy(flag, job->bytes.data, job->bytes.size);

    clika_binding binding;
    job->understood = accepted(parse_binding(&job->memory, flag, &binding, &job->error), &job->error);
    expect(!job->understood || binding.range.min >= 0, "a range is not negative");

    shape_list shapes = {0};
    TRY(parse_shapes(&job->memory, flag, &shapes, &job->error));
    job->understood = true;
    for (const named_shape *shape = shapes.items; shape < shapes.items + shapes.count; shape++)
        expect(shape->rank >= 0 && shape->rank <= CLIKA_MAX_RANK, "a shape has a valid rank");
    clika_port ports[] = {{"x"}, {"in:0"}, {"past.0.key"}, {"past.1.key"}};
    shape_list expanded = {0};
    return expand_wildcards(&job->memory, &shapes, &(port_list){"input", ports, 4}, &expanded, &job->error);
}

bool fuzz_shape_flag(clika_string bytes)
{
    return read_guarded(bytes, read_shape_flag);
}
