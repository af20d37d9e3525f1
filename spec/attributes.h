/* A node's attributes, and how an operator's schema reads them into its own struct. */
#pragma once

#include "spec/base/arena.h"
#include "spec/text/spelling.h"
#include "spec/types/tensor.h"

/* Values are ONNX's AttributeProto.AttributeType. */
typedef enum attribute_kind {
    ATTRIBUTE_EMPTY = 0, /* has neither type nor value, as an empty list in an early file; read as absent */
    ATTRIBUTE_FLOAT = 1,
    ATTRIBUTE_INT = 2,
    ATTRIBUTE_STRING = 3,
    ATTRIBUTE_TENSOR = 4,
    ATTRIBUTE_GRAPH = 5,
    ATTRIBUTE_FLOATS = 6,
    ATTRIBUTE_INTS = 7,
    ATTRIBUTE_STRINGS = 8,
    ATTRIBUTE_TYPE = 13,
} attribute_kind;

typedef struct attribute {
    const char *name;
    attribute_kind kind;
    /* Numbers and strings are an f32, i64 or string tensor too: a scalar, or of rank 1 for a list. Their strings end
     * in a NUL. A TENSOR's data may be unaligned; a sparse one is made dense. A TYPE sets only the dtype, and
     * kinds that are not named above set nothing. */
    tensor value;
    const struct model_graph *graph;
    const char *reference; /* in a function's body: the function's attribute that stands here; else NULL */
} attribute;

/* A list with up to two numbers for each axis. It is held by value, so that equal attributes are equal bytes. */
typedef struct int_list {
    int64_t count;
    int64_t at[2 * CLIKA_MAX_RANK];
} int_list;

/* The most inputs that a node can have once attributes are turned into inputs. */
enum { MAX_MOVED_INPUTS = 8 };

/* Remembers its first fault, so a schema reads on without checking. An attribute that the schema does not ask for
 * refuses the node, unless spec/harmless_attributes.c lists it. */
typedef struct attribute_reader {
    int32_t opset; /* of the operator's domain */
    int32_t input_count, output_count;
    const attribute *attributes;
    size_t attribute_count;
    arena *memory; /* lives as long as the graph */

    const tensor *added_inputs[MAX_MOVED_INPUTS];
    int32_t inserted_input; /* where an absent input is inserted; 0: nowhere */
    clika_status status;
    clika_error *error;
    bool unknown_value;     /* the fault came from reject_value */
    bool *asked;            /* for each attribute; may be NULL */
    nearest_name *spelling; /* is offered each name that the schema asks for; may be NULL */
} attribute_reader;

/* NULL when absent; a fault when it is of another kind. */
const attribute *find_attribute(attribute_reader *reader, const char *name, attribute_kind kind);
bool has_attribute(attribute_reader *reader, const char *name);
/* A fault when absent. */
void require_attribute(attribute_reader *reader, const char *name);

int64_t read_int(attribute_reader *reader, const char *name, int64_t fallback);
/* A fault when outside low..high. */
int64_t read_int_within(attribute_reader *reader, const char *name, int64_t fallback, int64_t low, int64_t high);
/* One of the numbers low..high, each of which names a behaviour. Any other is not supported. */
int64_t read_mode(attribute_reader *reader, const char *name, int64_t fallback, int64_t low, int64_t high);
/* A mode of 0 or 1. */
bool read_flag(attribute_reader *reader, const char *name, bool fallback);
float read_float(attribute_reader *reader, const char *name, float fallback);
const char *read_string(attribute_reader *reader, const char *name, const char *fallback);
/* Empty when absent. */
int_list read_ints(attribute_reader *reader, const char *name);
clika_dtype read_dtype(attribute_reader *reader, const char *name, clika_dtype fallback);
/* The index of a string attribute among choices, which end with NULL. 0 when absent. */
int read_choice(attribute_reader *reader, const char *name, const char *const *choices);
/* Numbers, strings or a tensor, of whichever kind. NULL when absent. */
const tensor *read_as_tensor(attribute_reader *reader, const char *name);

/* Older opsets give as attributes what newer ones take as inputs. This turns the attribute, if present, into a
 * constant input, so that shape rules, kernels and rewrites meet only the newest form. */
void attribute_as_input(attribute_reader *reader, const char *name, int32_t input);
/* Shifts the inputs from this index (1 or more) up by one, for an input that a newer opset put in between. */
void insert_absent_input(attribute_reader *reader, int32_t input);

/* Records a fault: CLIKA_INVALID_MODEL, or CLIKA_UNSUPPORTED for what is valid but cannot run. */
PRINTF_LIKE(3) void reject_attributes(attribute_reader *reader, clika_status status, const char *format, ...);
/* Records that a value is none of those that clika knows. A newer ONNX may, so that is CLIKA_UNSUPPORTED. */
PRINTF_LIKE(2) void reject_value(attribute_reader *reader, const char *format, ...);
