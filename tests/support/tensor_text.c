/* Tensor literals. */
#include <inttypes.h>
#include <string.h>

#include "spec/types/halves.h"
#include "spec/types/packed.h"
#include "tests/support/dice.h"
#include "tests/support/scanner.h"

/* The buffer starts zeroed. */
static void store_element(const tensor *value, int64_t index, scanned_number number)
{
    uint64_t bits = (uint64_t)number.integer;
    if (value->dtype == CLIKA_F64)
        memcpy(&bits, &number.real, sizeof bits);
    else if (value->dtype == CLIKA_F32)
        bits = float_to_bits((float)number.real);
    else if (value->dtype == CLIKA_F16)
        bits = f16_from_float((float)number.real);
    else if (value->dtype == CLIKA_BF16)
        bits = bf16_from_float((float)number.real);

    size_t width = dtype_bits(value->dtype);
    if (width < 8)
        store_code(value->data, index, (int)width, bits);
    else
        memcpy(element_at(value, index), &bits, width / 8);
}

/* ---- Random values ---- */

static uint64_t seed_from(const char *name)
{
    uint64_t seed = 0;
    for (; *name; name++)
        seed = roll_bits(&(dice){seed}) + (unsigned char)*name;
    return seed;
}

typedef struct limits {
    double low, high;
} limits;

static limits default_limits(clika_dtype dtype)
{
    if (dtype_in(dtype, TYPES_FLOAT))
        return (limits){-1, 1};
    if (dtype == CLIKA_BOOL)
        return (limits){0, 1};
    /* Bit patterns that are finite in every 8-bit format. */
    if (dtype_in(dtype, TYPES_FLOAT8))
        return (limits){0, 0x77};
    if (dtype_bits(dtype) > 8)
        return (limits){0, 9};
    double values = 1 << dtype_bits(dtype);
    double low = dtype_in(dtype, TYPE(I8) | TYPE(I4) | TYPE(I2)) ? -values / 2 : 0;
    return (limits){low, low + values - 1};
}

static void fill_random(scanner *in, const tensor *value, const char *name)
{
    limits range = default_limits(value->dtype);
    if (at_number(in)) {
        range.low = scan_number(in).real;
        range.high = scan_number(in).real;
    }
    shape_text shape = shape_to_text(value->rank, value->shape);
    dice random = {accept_word(in, "seed") ? (uint64_t)scan_integer(in) : seed_from(name ? name : shape.text)};
    expect_mark(in, "}");

    double span = range.high - range.low + (dtype_in(value->dtype, TYPES_FLOAT) ? 0 : 1);
    int64_t count = tensor_count(value);
    for (int64_t i = 0; i < count; i++) {
        double drawn = range.low + span * (double)(roll_bits(&random) >> 32) * 0x1p-32;
        double whole = floor(drawn);
        store_element(value, i, (scanned_number){.real = drawn, .integer = element_as_integer(CLIKA_F64, &whole, 0)});
    }
}

/* ---- Literals ---- */

static void scan_element(scanner *in, const tensor *value, int64_t index)
{
    if (value->dtype == CLIKA_STRING)
        ((clika_string *)value->data)[index] = scan_string(in);
    else
        store_element(value, index, scan_number(in));
}

static void fill_listed(scanner *in, const tensor *value)
{
    const scanner first = *in;
    int64_t count = tensor_count(value);
    int64_t given = 0;
    while (list_continues(in, "}", (size_t)given)) {
        if (given == count)
            fail_expecting(&first, text("only %" PRId64 " values", count));
        scan_element(in, value, given++);
    }
    if (given != count && given != 1)
        fail_expecting(&first, text("%" PRId64 " values, not %" PRId64 ",", count, given));
    for (; given < count; given++) {
        scanner again = first;
        scan_element(&again, value, given);
    }
}

bool at_tensor_literal(scanner *in)
{
    scanner ahead = *in;
    return accept_dtype(&ahead) && peek_char(&ahead) == '[';
}

clika_tensor scan_tensor(scanner *in, const char *name)
{
    tensor value = {.dtype = accept_dtype(in)};
    if (!value.dtype)
        fail_expecting(in, "a tensor literal");
    expect_mark(in, "[");
    while (list_continues(in, "]", (size_t)value.rank)) {
        if (value.rank == CLIKA_MAX_RANK)
            fail_expecting(in, "no more axes");
        value.shape[value.rank++] = scan_integer(in);
    }
    if (!shape_is_valid(value.dtype, value.rank, value.shape))
        fail_expecting(in, "a valid shape");

    /* A buffer of its own, so that AddressSanitizer sees a read past its end. */
    value.data = memset(arena_alloc_buffer(test_memory(), tensor_bytes(&value)), 0, tensor_bytes(&value));
    expect_mark(in, "{");
    if (value.dtype != CLIKA_STRING && accept_word(in, "random"))
        fill_random(in, &value, name);
    else
        fill_listed(in, &value);
    return tensor_to_public(&value);
}

const clika_tensor *scan_tensor_list(tensor_list list, bool vary, size_t *count)
{
    scanner in = {list ? list : ""};
    clika_tensor *tensors = NULL;
    for (*count = 0; peek_char(&in); accept_mark(&in, ";")) {
        clika_tensor next = scan_tensor(&in, vary ? text("input %zu", *count) : NULL);
        ARENA_APPEND(test_memory(), tensors, *count, next);
    }
    return tensors;
}

const clika_tensor *tensor_from_text(const char *literal)
{
    size_t count;
    const clika_tensor *tensors = scan_tensor_list(literal, false, &count);
    if (count == 0)
        fail_test("test text: expected a tensor literal");
    return tensors;
}
