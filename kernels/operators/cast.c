#include <inttypes.h>
#include <locale.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "kernels/elements/convert.h"
#include "spec/types/packed.h"

/* Threads take whole groups, so that they never share a byte of a packed type. */
enum { GROUP = 64 };
/* Room for any f64 written out in full, without an exponent. */
enum { MAX_NUMBER_TEXT = 1100 };

#define TYPES_WHOLE (TYPES_INTEGER | TYPE(BOOL) | (TYPES_PACKED & ~TYPES_PACKED_FLOAT))

/* ---- Numbers and text ---- */

/* Runs a kernel with the calling thread in the "C" locale, where the decimal mark is a point.
 * C libraries keep that locale built in, so asking for it allocates nothing. */
static clika_status run_in_c_locale(kernel_call *call, clika_status (*run)(kernel_call *call))
{
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    if (!plain)
        return error_set(call->error, CLIKA_OUT_OF_MEMORY, "out of memory");
    locale_t hosts = uselocale(plain);
    clika_status status = run(call);
    uselocale(hosts);
    freelocale(plain);
    return status;
}

/* One element, in the widest type of its kind. */
typedef struct wide_number {
    clika_dtype dtype;
    union {
        int64_t i64;
        uint64_t u64;
        double f64;
    } as;
} wide_number;

static clika_dtype widest_like(clika_dtype dtype)
{
    if (dtype == CLIKA_U64)
        return CLIKA_U64;
    return dtype_in(dtype, TYPES_WHOLE) ? CLIKA_I64 : CLIKA_F64;
}

static bool is_blank(const char *text)
{
    return text[strspn(text, " \t\r\n")] == '\0';
}

static bool parse_number(clika_string string, clika_dtype to, wide_number *number)
{
    char text[MAX_NUMBER_TEXT];
    if (string.size == 0 || string.size >= sizeof text || memchr(string.data, '\0', string.size))
        return false;
    memcpy(text, string.data, string.size);
    text[string.size] = '\0';

    /* An f64 would lose the low bits of a long integer. */
    char *end = text;
    number->dtype = widest_like(to);
    if (number->dtype == CLIKA_I64)
        number->as.i64 = strtoll(text, &end, 10);
    else if (number->dtype == CLIKA_U64)
        number->as.u64 = strtoull(text, &end, 10);
    if (end == text || !is_blank(end)) {
        number->dtype = CLIKA_F64;
        number->as.f64 = strtod(text, &end);
    }
    return end != text && is_blank(end);
}

static clika_status parse_strings(kernel_call *call)
{
    const clika_string *strings = call->inputs[0]->data;
    tensor *output = call->outputs[0];
    int bits = (int)clika_dtype_bits(output->dtype);
    for (int64_t i = 0; i < tensor_count(output); i++) {
        wide_number number;
        if (!parse_number(strings[i], output->dtype, &number))
            return kernel_error(call, "element %" PRId64 " is not a number", i);
        uint8_t *target = (uint8_t *)output->data + i * bits / 8;
        uint8_t code = 0;
        convert_elements(call->kernels, number.dtype, &number.as, 0, call->attrs, bits < 8 ? &code : target, 1);
        if (bits < 8)
            store_code(output->data, i, bits, code);
    }
    return CLIKA_OK;
}

/* Uses more digits than a type always keeps only if the number would not read back the same. */
static const char *format_real(arena *memory, double number, bool is_f64)
{
    if (isnan(number))
        return "NaN";
    if (isinf(number))
        return number < 0 ? "-INF" : "INF";
    char text[32];
    for (int digits = is_f64 ? 15 : 7; digits <= 17; digits++) {
        snprintf(text, sizeof text, "%.*g", digits, number);
        if ((is_f64 ? strtod(text, NULL) : strtof(text, NULL)) == number)
            break;
    }
    return arena_format(memory, "%s", text);
}

static const char *format_element(const kernel_call *call, const tensor *input, int64_t index)
{
    wide_number number = {widest_like(input->dtype)};
    convert_elements(call->kernels, input->dtype, input->data, index, &(cast_attrs){number.dtype}, &number.as, 1);
    if (number.dtype == CLIKA_I64)
        return arena_format(call->heap, "%" PRId64, number.as.i64);
    if (number.dtype == CLIKA_U64)
        return arena_format(call->heap, "%" PRIu64, number.as.u64);
    return format_real(call->heap, number.as.f64, input->dtype == CLIKA_F64);
}

static clika_status format_all(void *context)
{
    const kernel_call *call = context;
    clika_string *strings = call->outputs[0]->data;
    for (int64_t i = 0; i < tensor_count(call->outputs[0]); i++) {
        const char *text = format_element(call, call->inputs[0], i);
        strings[i] = (clika_string){text, strlen(text)};
    }
    return CLIKA_OK;
}

/* Its own guard keeps a failed allocation from jumping past the locale's restoring. */
static clika_status format_numbers(kernel_call *call)
{
    return arena_guard(call->heap, format_all, call, call->error);
}

static clika_status to_string_run(kernel_call *call)
{
    return run_in_c_locale(call, format_numbers);
}

/* ---- Cast and BitCast ---- */

static clika_status bit_cast_run(kernel_call *call)
{
    const tensor *input = call->inputs[0];
    tensor *output = call->outputs[0];
    /* A bool is always 0 or 1. */
    if (output->dtype == CLIKA_BOOL)
        convert_elements(call->kernels, CLIKA_U8, input->data, 0, call->attrs, output->data, tensor_count(output));
    else
        memcpy(output->data, input->data, tensor_bytes(output));
    return CLIKA_OK;
}

static void cast_groups(void *context, int64_t begin, int64_t end, int32_t worker)
{
    (void)worker;
    const kernel_call *call = context;
    const tensor *input = call->inputs[0];
    tensor *output = call->outputs[0];
    int64_t first = begin * GROUP;
    int64_t count = min_i64(end * GROUP, tensor_count(output)) - first;
    void *target = (char *)output->data + dtype_bytes(output->dtype, first);
    convert_elements(call->kernels, input->dtype, input->data, first, call->attrs, target, count);
}

static clika_status cast_run(kernel_call *call)
{
    const tensor *input = call->inputs[0];
    if (input->dtype == call->outputs[0]->dtype)
        return bit_cast_run(call);
    if (input->dtype == CLIKA_STRING)
        return run_in_c_locale(call, parse_strings);
    parallel_for(call, ceil_div(tensor_count(input), GROUP), GROUP / 2, cast_groups, call);
    return CLIKA_OK;
}

const op_kernel cast_kernels[] = {
    {"BitCast", bit_cast_run},
    {"Cast", cast_run},
    {"clika.ToString", to_string_run},
    {0},
};
