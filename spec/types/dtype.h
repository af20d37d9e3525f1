/* Element types, and sets of them. */
#pragma once

#include <clika/clika.h>

/* Inside the library, a sequence is a rank-1 tensor whose elements are `tensor` structs, and an optional is the same
 * with at most one. Their dtype is that of the tensors at the bottom, with these bits added. */
enum { DTYPE_SEQUENCE = 1 << 8, DTYPE_OPTIONAL = 1 << 9, DTYPE_CONTAINER = DTYPE_SEQUENCE | DTYPE_OPTIONAL };

typedef uint32_t dtype_set;

#define TYPE(name) ((dtype_set)1 << CLIKA_##name)
#define TYPES_HALF (TYPE(F16) | TYPE(BF16))
#define TYPES_FLOAT (TYPE(F32) | TYPE(F64) | TYPES_HALF)
#define TYPES_FLOAT8 (TYPE(F8E4M3FN) | TYPE(F8E4M3FNUZ) | TYPE(F8E5M2) | TYPE(F8E5M2FNUZ) | TYPE(F8E8M0))
#define TYPES_SIGNED (TYPE(I8) | TYPE(I16) | TYPE(I32) | TYPE(I64))
#define TYPES_UNSIGNED (TYPE(U8) | TYPE(U16) | TYPE(U32) | TYPE(U64))
#define TYPES_INTEGER (TYPES_SIGNED | TYPES_UNSIGNED)
#define TYPES_NUMBER (TYPES_FLOAT | TYPES_INTEGER)
#define TYPES_INDEX (TYPE(I32) | TYPE(I64))
#define TYPES_FLOAT6 (TYPE(F6E2M3) | TYPE(F6E3M2))
#define TYPES_PACKED_FLOAT (TYPES_FLOAT6 | TYPE(F4E2M1))
/* Smaller than a byte: see spec/types/packed.h. */
#define TYPES_PACKED (TYPES_PACKED_FLOAT | TYPE(U4) | TYPE(I4) | TYPE(U2) | TYPE(I2))
#define TYPES_ALL (TYPES_NUMBER | TYPES_FLOAT8 | TYPES_PACKED | TYPE(BOOL) | TYPE(STRING))

/* False for containers, and for numbers that name no type. */
static inline bool dtype_in(clika_dtype dtype, dtype_set set)
{
    return (uint32_t)dtype < 32 && (set >> dtype & 1);
}

static inline bool dtype_is_container(clika_dtype dtype)
{
    return (dtype & DTYPE_CONTAINER) != 0;
}

static inline clika_dtype dtype_without_containers(clika_dtype dtype)
{
    return (clika_dtype)(dtype & ~DTYPE_CONTAINER);
}

/* The type that sums and products of this one are taken in. */
static inline clika_dtype dtype_at_least_f32(clika_dtype dtype)
{
    return dtype_in(dtype, TYPES_HALF) ? CLIKA_F32 : dtype;
}

/* The port's dtype, with the container bits of its kind. */
clika_dtype dtype_of_port(const clika_port *port);
/* The reverse of clika_dtype_name; 0 when nothing has that name. */
clika_dtype dtype_from_name(const char *name, size_t length);

/* Like clika_dtype_bits, and it knows containers. */
size_t dtype_bits(clika_dtype dtype);
/* Bytes in one element; 1 for the packed types. */
size_t dtype_size(clika_dtype dtype);
size_t dtype_alignment(clika_dtype dtype);
/* Bytes that hold count elements. Saturates. */
int64_t dtype_bytes(clika_dtype dtype, int64_t count);
