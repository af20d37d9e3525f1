#include "tools/run/elements.h"

#include <inttypes.h>
#include <string.h>

#include "spec/base/integers.h"
#include "spec/types/packed.h"
#include "spec/types/tensor.h"
#include "tools/common/text.h"

enum { SHOWN_STRING_BYTES = 40 };

int64_t element_count(const clika_tensor *value)
{
    return shape_product(value->shape, 0, value->rank);
}

static uint64_t element_code(const clika_tensor *value, int64_t index)
{
    if (dtype_in(value->dtype, TYPES_PACKED))
        return load_code(value->data, index, (int)dtype_bits(value->dtype));
    size_t size = dtype_size(value->dtype);
    uint64_t code = 0;
    memcpy(&code, (const char *)value->data + (size_t)index * size, size);
    return code;
}

bool elements_equal(const clika_tensor *a, const clika_tensor *b, int64_t index)
{
    if (a->dtype != CLIKA_STRING)
        return element_code(a, index) == element_code(b, index);
    clika_string left = ((const clika_string *)a->data)[index];
    clika_string right = ((const clika_string *)b->data)[index];
    return left.size == right.size && (left.size == 0 || memcmp(left.data, right.data, left.size) == 0);
}

static const char *string_text(arena *memory, clika_string string)
{
    size_t size = (size_t)min_i64((int64_t)string.size, SHOWN_STRING_BYTES);
    char shown[4 * SHOWN_STRING_BYTES + 1];
    make_printable(string.data, size, shown);
    return arena_format(memory, "\"%s%s\"", shown, size < string.size ? "..." : "");
}

const char *element_text(arena *memory, const clika_tensor *value, int64_t index)
{
    if (value->dtype == CLIKA_STRING)
        return string_text(memory, ((const clika_string *)value->data)[index]);
    if (dtype_in(value->dtype, TYPES_FLOAT))
        return arena_format(memory, "%g", element_as_number(value->dtype, value->data, index));
    uint64_t code = element_code(value, index);
    if (value->dtype == CLIKA_BOOL)
        return code ? "true" : "false";
    if (dtype_in(value->dtype, TYPES_SIGNED | TYPE(I4) | TYPE(I2))) {
        size_t unused_bits = 64 - dtype_bits(value->dtype);
        return count_text(memory, (int64_t)(code << unused_bits) >> unused_bits);
    }
    if (dtype_in(value->dtype, TYPES_FLOAT8 | TYPES_PACKED_FLOAT))
        return arena_format(memory, "0x%02" PRIx64, code);
    return arena_format(memory, "%" PRIu64, code);
}
