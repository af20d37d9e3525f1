/* An operator's schema: what it accepts and what it gives. How it is computed is its row in kernels/, or in
 * graph/expansions/ if it is made of other operators. */
#pragma once

#include "spec/attributes.h"
#include "spec/axes.h"
#include "spec/lowering/epilogue.h"
#include "spec/shape_rule.h"

/* The newest opset of the default domain. */
enum { LATEST_OPSET = 29 };

/* Types that a kernel leaves to the graph, which casts such inputs up and the outputs back. */
typedef enum widening {
    WIDEN_HALVES = 1,   /* f16 and bf16 become f32 */
    WIDEN_FLOATS = 2,   /* f16, bf16 and f32 become f64 */
    WIDEN_INTEGERS = 4, /* every integer type becomes i64; u64 keeps its bits */
    WIDEN_PACKED = 8,   /* types smaller than a byte become i8, u8 or f32 */
} widening;

typedef enum operator_flag {
    OP_VIEW = 1,           /* the output is the first input's data under another shape; there is no kernel */
    OP_COMMUTATIVE = 2,    /* patterns match its two inputs in either order */
    OP_ELEMENTWISE = 4,    /* each output element needs only the same position of the broadcast inputs */
    OP_RANDOM = 8,         /* never folded or merged */
    OP_FOLDS_LATE = 16,    /* folded only after fusion has had its look, as DequantizeLinear is */
    OP_PACKS = 32,         /* lays weights out for a kernel: always folded, whatever the size */
    OP_ALLOCATES = 64,     /* its kernel uses kernel_call.heap, so a graph with it is not bounded */
    OP_SHAPE_ONLY = 128,   /* reads its inputs' shapes and not their values */
    OP_CONTROL_FLOW = 256, /* see spec/operators/control_flow.h */
    OP_ANY_RANK = 512,     /* its shape rule also takes inputs whose rank is unknown */
    OP_REDUCES = 1024,     /* has reduce_attrs, and reduces the axes that its second input lists, in any order */
    /* With OP_VIEW, these say where the first output may lie: see runtime/compile/aliasing.h. */
    OP_IN_PLACE = 1 << 16, /* on the first input, if that has its size and is not needed afterwards */
    OP_APPENDS = 1 << 17,  /* from where the first input starts, if it is that input with more after it */
} operator_flag;

typedef struct op_schema {
    /* "Conv" in the default domain, "com.microsoft.Gelu" in others. Files cannot use the domain "clika", which holds
     * what rewrites make. */
    const char *name;

    /* Inputs, then outputs: "T, T, i64? -> T, i64?". Each is
     *   T, U or V     a type from that set below, the same wherever the letter stands
     *   f32, i64 ...  that type          index    i32 or i64
     *   any           anything, containers too; as an output, the first input's type
     *   seq(T)        a sequence of T    *        an output whose type output_dtype gives
     * followed by ? when it may be absent, or by ... when it is the last and stands for one or more. */
    const char *signature;
    dtype_set t, u, v; /* 0: all */
    /* inputs holds 0 for an absent one. A result of 0 refuses the types. */
    clika_dtype (*output_dtype)(const void *attrs, const clika_dtype *inputs, int32_t output);

    size_t attrs_size;
    void (*read)(attribute_reader *reader, void *attrs); /* attrs comes from schema_new_attrs */

    /* NULL for an operator that always expands. */
    clika_status (*shape)(shape_context *cx);
    /* Along which axes its rows are independent; NULL for none, and for an elementwise operator. */
    axis_rule *follows;

    /* How small integer tensors are carried through the operator, if they can be; one of: */
    uint32_t moves; /* a bit for each input whose elements it only selects or copies; bit 31 is all from there on */
    extent (*combine)(const void *attrs, const extent *operands, int32_t count); /* one broadcast position */
    bool (*carry)(shape_context *cx, extent *elements); /* all of the first output; false if it cannot */

    /* Which activation it is. Its attributes are then an `activation`, which starts with this kind, and any further
     * inputs stand for alpha and beta. Products take it into their epilogues, and it needs no kernel of its own. */
    activation_kind activation;
    /* For a product that can take in what follows it. Its inputs start as spec/lowering/epilogue.h lists them. */
    epilogue_room (*epilogue)(void *attrs);

    uint32_t widen;
    uint32_t unaligned; /* a bit for each input that its kernel can read unaligned, straight from the model's file */
    uint32_t flags;
} op_schema;

#define ALL_INPUTS UINT32_MAX
#define INPUT(index) ((uint32_t)1 << (index))
#define ATTRS(type, reader) .attrs_size = sizeof(type), .read = (reader)

static inline bool inputs_include(uint32_t inputs, int32_t index)
{
    return inputs >> (index < 31 ? index : 31) & 1;
}

/* NULL when there is none. */
const op_schema *find_schema(const char *name);
/* Every schema in turn; NULL past the end. */
const op_schema *schema_at(size_t index);

/* Fills in attrs, which starts zeroed. Returns the first attribute that is neither read nor harmless, or NULL. */
const attribute *schema_read(const op_schema *schema, attribute_reader *reader, void *attrs);
/* Whether it cannot change what the operator gives. */
bool attribute_is_harmless(const char *op, const char *name);

/* The most that a node can have; INT32_MAX for any number. */
int32_t schema_input_limit(const op_schema *schema);
int32_t schema_output_limit(const op_schema *schema);
/* Attributes that are yet to be read: zeroed, but for the kind of an activation. */
void *schema_new_attrs(const op_schema *schema, arena *memory);

/* How many outputs the signature names, optional ones included. */
int32_t schema_output_count(const op_schema *schema);
bool schema_output_is_optional(const op_schema *schema, int32_t output);
/* The type that the kernel takes in place of this one: see widening. */
clika_dtype schema_widen(const op_schema *schema, clika_dtype dtype);
/* Checks the input types (0: absent) against the signature, and gives the types of output_count outputs.
 * inputs is padded with zeros up to MAX_NAMED_INPUTS. */
clika_status schema_check_types(const op_schema *schema, const void *attrs, const clika_dtype *inputs,
                                int32_t input_count, clika_dtype *outputs, int32_t output_count, clika_error *error);

enum { MAX_NAMED_INPUTS = 16 };
