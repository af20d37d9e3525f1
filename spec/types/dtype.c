#include "spec/types/dtype.h"

#include <stdalign.h>
#include <string.h>

#include "spec/base/integers.h"
#include "spec/types/tensor.h"

static const struct {
    const char *name;
    size_t bits;
} dtypes[] = {
    [CLIKA_F32] = {"f32", 32},
    [CLIKA_U8] = {"u8", 8},
    [CLIKA_I8] = {"i8", 8},
    [CLIKA_U16] = {"u16", 16},
    [CLIKA_I16] = {"i16", 16},
    [CLIKA_I32] = {"i32", 32},
    [CLIKA_I64] = {"i64", 64},
    [CLIKA_STRING] = {"string", 8 * sizeof(clika_string)},
    [CLIKA_BOOL] = {"bool", 8},
    [CLIKA_F16] = {"f16", 16},
    [CLIKA_F64] = {"f64", 64},
    [CLIKA_U32] = {"u32", 32},
    [CLIKA_U64] = {"u64", 64},
    [CLIKA_BF16] = {"bf16", 16},
    [CLIKA_F8E4M3FN] = {"f8e4m3fn", 8},
    [CLIKA_F8E4M3FNUZ] = {"f8e4m3fnuz", 8},
    [CLIKA_F8E5M2] = {"f8e5m2", 8},
    [CLIKA_F8E5M2FNUZ] = {"f8e5m2fnuz", 8},
    [CLIKA_U4] = {"u4", 4},
    [CLIKA_I4] = {"i4", 4},
    [CLIKA_F4E2M1] = {"f4e2m1", 4},
    [CLIKA_F8E8M0] = {"f8e8m0", 8},
    [CLIKA_U2] = {"u2", 2},
    [CLIKA_I2] = {"i2", 2},
    [CLIKA_F6E2M3] = {"f6e2m3", 6},
    [CLIKA_F6E3M2] = {"f6e3m2", 6},
};

const char *clika_dtype_name(clika_dtype dtype)
{
    return dtype_in(dtype, TYPES_ALL) ? dtypes[dtype].name : "unknown";
}

size_t clika_dtype_bits(clika_dtype dtype)
{
    return dtype_in(dtype, TYPES_ALL) ? dtypes[dtype].bits : 0;
}

clika_dtype dtype_of_port(const clika_port *port)
{
    bool sequence =
        port->kind == CLIKA_PORT_SEQUENCE || port->kind == CLIKA_PORT_MAP || port->kind == CLIKA_PORT_OPTIONAL_SEQUENCE;
    bool optional = port->kind == CLIKA_PORT_OPTIONAL_TENSOR || port->kind == CLIKA_PORT_OPTIONAL_SEQUENCE;
    return (clika_dtype)(port->dtype | (sequence ? DTYPE_SEQUENCE : 0) | (optional ? DTYPE_OPTIONAL : 0));
}

clika_dtype dtype_from_name(const char *name, size_t length)
{
    for (size_t i = 0; i < COUNT_OF(dtypes); i++) {
        const char *known = dtypes[i].name;
        if (known && strncmp(known, name, length) == 0 && known[length] == '\0')
            return (clika_dtype)i;
    }
    return 0;
}

size_t dtype_bits(clika_dtype dtype)
{
    return dtype_is_container(dtype) ? 8 * sizeof(tensor) : clika_dtype_bits(dtype);
}

size_t dtype_size(clika_dtype dtype)
{
    return (dtype_bits(dtype) + 7) / 8;
}

size_t dtype_alignment(clika_dtype dtype)
{
    size_t size = dtype_size(dtype);
    return size < alignof(int64_t) ? size : alignof(int64_t);
}

int64_t dtype_bytes(clika_dtype dtype, int64_t count)
{
    int64_t bits = (int64_t)dtype_bits(dtype);
    return bits % 8 ? count / 8 * bits + ceil_div(count % 8 * bits, 8) : saturating_mul(count, bits / 8);
}
