/* clika runs ONNX models on the CPU, for the input shapes that the host declares.
 *
 *   model (a parsed file) + specs --compile--> graph (immutable) --> session (runs requests)
 *
 * Models and graphs may be used from many threads; a session from one at a time.
 * Objects keep what they need alive, so they can be destroyed in any order. Every destroy accepts NULL.
 * Strings and structs passed in are copied. Pointers handed out live as long as their object, unless noted.
 * The library never prints, exits or aborts. Enums gain values over time.
 */
#ifndef CLIKA_CLIKA_H
#define CLIKA_CLIKA_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#if defined(__GNUC__)
#pragma GCC visibility push(default)
#define CLIKA_CHECKED __attribute__((warn_unused_result))
#else
#define CLIKA_CHECKED
#endif

const char *clika_version(void);

/* ---- Errors ---- */

typedef enum clika_status {
    CLIKA_OK = 0,
    CLIKA_INVALID_ARGUMENT = 1, /* a wrong call: NULL, unknown name, wrong dtype, short buffer, unbound input */
    CLIKA_IO_ERROR = 2,
    CLIKA_INVALID_MODEL = 3,
    CLIKA_UNSUPPORTED = 4,    /* valid, but this build or CPU cannot run it */
    CLIKA_INVALID_SPECS = 5,  /* the specs contradict the model or each other */
    CLIKA_OUT_OF_PROFILE = 6, /* an input's rank or extents are not admitted */
    CLIKA_INVALID_INPUT = 7,  /* admitted, but an operator cannot take it: an index out of range, say */
    CLIKA_OUT_OF_MEMORY = 8,  /* also: beyond max_session_bytes */
    CLIKA_CANCELLED = 9,
    CLIKA_INTERNAL = 10,
    CLIKA_STATUS_LIMIT = INT32_MAX
} clika_status;

/* Optional last argument of each call that can fail. Written only on failure; never allocates.
 * A number that does not apply is -1. */
typedef struct clika_error {
    clika_status status;
    int32_t input; /* index of the input port at fault */
    int32_t axis;
    int64_t extent;   /* the refused extent */
    int64_t min, max; /* what was admitted */
    char message[1024];
} clika_error;

const char *clika_status_name(clika_status status);

/* ---- Tensors and coordinates ---- */

#define CLIKA_MAX_RANK 12

/* Values are ONNX's TensorProto.DataType. The narrower types continue the list, packed as ONNX packs them. */
typedef enum clika_dtype {
    CLIKA_F32 = 1,
    CLIKA_U8 = 2,
    CLIKA_I8 = 3,
    CLIKA_U16 = 4,
    CLIKA_I16 = 5,
    CLIKA_I32 = 6,
    CLIKA_I64 = 7,
    CLIKA_STRING = 8,
    CLIKA_BOOL = 9,
    CLIKA_F16 = 10,
    CLIKA_F64 = 11,
    CLIKA_U32 = 12,
    CLIKA_U64 = 13,
    CLIKA_BF16 = 16,
    CLIKA_F8E4M3FN = 17,
    CLIKA_F8E4M3FNUZ = 18,
    CLIKA_F8E5M2 = 19,
    CLIKA_F8E5M2FNUZ = 20,
    CLIKA_U4 = 21,
    CLIKA_I4 = 22,
    CLIKA_F4E2M1 = 23,
    CLIKA_F8E8M0 = 24,
    CLIKA_U2 = 25,
    CLIKA_I2 = 26,
    CLIKA_F6E2M3 = 27,
    CLIKA_F6E3M2 = 28,
    CLIKA_DTYPE_LIMIT = INT32_MAX
} clika_dtype;

/* "f32", "i64", "bool" and so on; "unknown" for a value that is not listed. */
const char *clika_dtype_name(clika_dtype dtype);
/* The size of one element in bits, as some take less than a byte; 0 for a value that is not listed. */
size_t clika_dtype_bits(clika_dtype dtype);

/* One element of a CLIKA_STRING tensor. */
typedef struct clika_string {
    const char *data;
    size_t size;
} clika_string;

/* A view of dense, row-major data, aligned to its element size. It owns nothing. */
typedef struct clika_tensor {
    clika_dtype dtype;
    int32_t rank;
    int64_t shape[CLIKA_MAX_RANK];
    const void *data; /* may be NULL when there are no elements */
    size_t bytes;     /* size of the buffer at data */
} clika_tensor;

/* The value of a port that is not a plain tensor. An optional tensor is a sequence of one. */
typedef struct clika_sequence {
    bool present; /* false: an optional that holds nothing */
    size_t count;
    const clika_tensor *items;
} clika_sequence;

/* A position in a tensor, outermost axis first: for NCHW, N, C, H, W = 0, 1, 2, 3. {0} has no axes. */
typedef struct clika_coordinates {
    int32_t size;
    int64_t at[CLIKA_MAX_RANK];
} clika_coordinates;

/* Sets one axis; a shorter position grows, zero-filled. False when axis is out of range. */
bool clika_coordinates_set(clika_coordinates *position, int32_t axis, int64_t value);
/* The element offset of position in tensor, or -1 when it lies outside or the ranks differ. */
int64_t clika_tensor_offset(const clika_tensor *tensor, const clika_coordinates *position);

/* ---- Dimension domains and ports ---- */

typedef enum clika_dim_kind { CLIKA_DIM_FIXED = 0, CLIKA_DIM_RANGE = 1, CLIKA_DIM_FREE = 2 } clika_dim_kind;

/* The extents one dimension admits. min, opt and max are -1 when it is free. */
typedef struct clika_dim_domain {
    clika_dim_kind kind;
    int64_t min, opt, max;
    const char *name; /* the ONNX dim_param, or "" */
} clika_dim_domain;

#define CLIKA_DIM_DOMAIN_INIT          \
    {                                  \
        CLIKA_DIM_FREE, -1, -1, -1, "" \
    }

bool clika_dim_domain_admits(const clika_dim_domain *domain, int64_t extent);

typedef enum clika_port_kind {
    CLIKA_PORT_TENSOR = 0,
    CLIKA_PORT_SEQUENCE = 1,
    CLIKA_PORT_OPTIONAL_TENSOR = 2,
    CLIKA_PORT_OPTIONAL_SEQUENCE = 3,
    CLIKA_PORT_MAP = 4, /* an input, bound as a sequence of two vectors: the keys, then the values */
    CLIKA_PORT_KIND_LIMIT = INT32_MAX
} clika_port_kind;

/* An input or output. Only the library creates these, so fields can be appended. */
typedef struct clika_port {
    const char *name;
    clika_dtype dtype;
    int32_t rank; /* -1 when unknown */
    const clika_dim_domain *dims;
    clika_port_kind kind; /* unless a tensor, dtype, rank and dims describe each item */
    bool linked;          /* one end of a link: see clika_specs_link */
    bool has_default;     /* an input that may stay unbound */
    /* For an output that ONNX types as a sequence of maps: it is an f32 tensor [rows, keys], and this i64 or string
     * vector names its columns. For a CLIKA_PORT_MAP: an empty vector of the keys' type. Otherwise NULL. */
    const clika_tensor *keys;
    bool unread; /* an output that has no data: see clika_specs_read */
} clika_port;

/* ---- Models ---- */

typedef struct clika_model clika_model;

/* The file is mapped: replace it by rename, never in place, while the model or its graphs live. */
CLIKA_CHECKED clika_status clika_model_load(const char *path, clika_model **model, clika_error *error);
/* bytes is borrowed for as long. data_dir holds external data, and may be NULL. */
CLIKA_CHECKED clika_status clika_model_load_memory(const void *bytes, size_t size, const char *data_dir,
                                                   clika_model **model, clika_error *error);
void clika_model_destroy(clika_model *model);
/* As declared; NULL past the end. */
const clika_port *clika_model_input(const clika_model *model, size_t index);
const clika_port *clika_model_output(const clika_model *model, size_t index);
size_t clika_model_input_count(const clika_model *model);
size_t clika_model_output_count(const clika_model *model);

/* What the file says about itself, by ONNX's names; "" where it is silent. Fields can be appended. */
typedef struct clika_description {
    const char *producer_name, *domain, *doc_string;
    const char *graph_name, *graph_doc_string;
    int64_t model_version;
    bool has_model_version;
} clika_description;

const clika_description *clika_model_description(const clika_model *model);

/* Only the library creates these two. */
typedef struct clika_metadata {
    const char *key;
    const char *value;
} clika_metadata;

typedef struct clika_operator_use {
    const char *name; /* "Conv", or with its domain: "com.microsoft.Gelu" */
    size_t count;
    bool supported;
} clika_operator_use;

/* The model's metadata_props, in the file's order; NULL past the end. */
const clika_metadata *clika_model_metadata(const clika_model *model, size_t index);
/* The operators in the file, subgraphs and functions included, by name; NULL past the end. */
const clika_operator_use *clika_model_operator(const clika_model *model, size_t index);

/* ---- Input specs ---- */

typedef struct clika_specs clika_specs;

/* 0 <= min <= opt <= max. In an entry, all three -1 says nothing about that axis. */
typedef struct clika_range {
    int64_t min, opt, max;
} clika_range;

/* Only the library creates these two. */
typedef struct clika_binding {
    const char *dim;
    clika_range range;
} clika_binding;

typedef struct clika_entry {
    const char *input;
    int32_t rank;
    const clika_range *axes;
} clika_entry;

/* Never NULL. Builders return their first argument, so calls chain. Specs remember their first fault,
 * lack of memory included, and clika_compile reports it. */
clika_specs *clika_specs_create(void);
void clika_specs_destroy(clika_specs *specs);
/* Binds every input dimension declared with this name. */
clika_specs *clika_specs_bind(clika_specs *specs, const char *dim, clika_range range);
/* Appends an entry to profile 0, or to the given profile, creating it if absent. */
clika_specs *clika_specs_add(clika_specs *specs, const char *input, int32_t rank, const clika_range *axes);
clika_specs *clika_specs_add_to(clika_specs *specs, size_t profile, const char *input, int32_t rank,
                                const clika_range *axes);
/* Appends other's bindings, links, limits and reads, and its profile i to profile i. */
clika_specs *clika_specs_merge(clika_specs *specs, const clika_specs *other);

/* True with no binding and no entry. */
bool clika_specs_empty(const clika_specs *specs);
size_t clika_specs_profile_count(const clika_specs *specs);
/* NULL past the end; valid until the specs change. */
const clika_binding *clika_specs_binding(const clika_specs *specs, size_t index);
const clika_entry *clika_specs_entry(const clika_specs *specs, size_t profile, size_t index);

/* Entries for a decoder's caches (past), its tokens and positions (step) and its mask, which must equal
 * past + step. Any other mask length, or more than max_total tokens in all, is out of profile.
 * The caller binds the batch axis. */
CLIKA_CHECKED clika_status clika_generate_kv_input_specs(const clika_model *model, clika_range past, clika_range step,
                                                         int64_t max_total, clika_specs **specs, clika_error *error);

/* Makes input a state that each session keeps: after a successful run it holds output, and after any other
 * it is unchanged. It starts as zeros of the smallest admitted shape; binding it copies a value in. */
clika_specs *clika_specs_link(clika_specs *specs, const char *output, const char *input);
/* Links all of a decoder's key/value caches, or fails the compile. They start empty, take their batch from
 * the other inputs and grow in place, so their outputs have a shape but no data. */
clika_specs *clika_specs_link_kv(clika_specs *specs);

/* Admits a request only if the product of these bound dimensions is at most max, as in batch * tokens <= 4096.
 * Plan refuses others as CLIKA_OUT_OF_PROFILE, with the product in extent, and the memory bound uses the limit. */
clika_specs *clika_specs_limit(clika_specs *specs, const char *const *dims, size_t count, int64_t max);

/* Once any read is declared, an output that no read or link names is not computed: it keeps its index and its shape,
 * and has no data. One output takes at most one read_at and one read_masked; an unknown name is invalid specs.
 * A read is right for every model. How much work it saves is the optimizer's business. */
clika_specs *clika_specs_read(clika_specs *specs, const char *output);
/* One position of one axis: 0 for a class token, -1 for the last. The output keeps its rank, with extent 1 there.
 * A position that the request does not have is CLIKA_INVALID_INPUT. */
clika_specs *clika_specs_read_at(clika_specs *specs, const char *output, int32_t axis, int64_t index);
/* The rows where the input mask is not zero; its axes are the output's leading axes. Other rows are zeros. */
clika_specs *clika_specs_read_masked(clika_specs *specs, const char *output, const char *mask);

/* ---- The host's own operators ---- */

/* Values are ONNX's AttributeProto.AttributeType. */
typedef enum clika_attribute_kind {
    CLIKA_ATTRIBUTE_FLOAT = 1,   /* real */
    CLIKA_ATTRIBUTE_INT = 2,     /* integer */
    CLIKA_ATTRIBUTE_STRING = 3,  /* data is a C string */
    CLIKA_ATTRIBUTE_TENSOR = 4,  /* data is a clika_tensor */
    CLIKA_ATTRIBUTE_FLOATS = 6,  /* data is count floats */
    CLIKA_ATTRIBUTE_INTS = 7,    /* data is count int64_t */
    CLIKA_ATTRIBUTE_STRINGS = 8, /* data is count pointers to C strings */
    CLIKA_ATTRIBUTE_KIND_LIMIT = INT32_MAX
} clika_attribute_kind;

typedef struct clika_attribute {
    const char *name;
    clika_attribute_kind kind;
    float real;
    int64_t integer;
    const void *data;
    size_t count;
} clika_attribute;

/* Only the library creates these, so fields can be appended. An absent input has rank -1. */
typedef struct clika_custom_call {
    void *context;
    const clika_attribute *attributes;
    size_t attribute_count;
    const clika_tensor *inputs;
    size_t input_count;
    size_t output_count;
    const clika_tensor *outputs; /* for run: their shapes and sizes; NULL for shape */
} clika_custom_call;

enum {
    CLIKA_CUSTOM_MONOTONIC = 1 /* larger inputs never give smaller outputs, so the graph can stay bounded */
};

/* Versioned by size. Both functions may be called from many threads, and fill in error->message when they fail. */
typedef struct clika_custom_operator {
    size_t size;
    const char *name; /* as in clika_operator_use: "org.example.Twice" */
    void *context;
    /* Sets each output's dtype, rank and shape. Only constant inputs have data. */
    clika_status (*shape)(const clika_custom_call *call, clika_tensor *outputs, clika_error *error);
    clika_status (*run)(const clika_custom_call *call, void *const *outputs, clika_error *error);
    uint32_t flags;
} clika_custom_operator;

/* ---- Graphs ---- */

typedef struct clika_graph clika_graph;

typedef enum clika_precision {
    CLIKA_PRECISION_FULL = 0, /* operands keep their type; sums may be reordered, and Winograd used */
    CLIKA_PRECISION_BF16 = 1, /* f32 matrix products may round their operands */
    CLIKA_PRECISION_INT8 = 2, /* products with f32 weight matrices may round both operands to 8 bits */
    CLIKA_PRECISION_INT4 = 3, /* the same, and their weights to 4 bits */
    CLIKA_PRECISION_LIMIT = INT32_MAX
} clika_precision;

enum {
    CLIKA_NO_OPTIMIZE = 1,       /* run each node as written */
    CLIKA_STRICT_PROFILES = 2,   /* admit only shapes that one profile holds as a whole */
    CLIKA_DIRECT_CONVOLUTION = 4 /* no Winograd, whose error follows the largest value in a tile, not in a window */
};

/* Start from {.size = sizeof options}; zero is every other field's default. The size of any release is accepted.
 * A smaller one is an invalid argument, and a flag or later field that this version does not know is unsupported. */
typedef struct clika_options {
    size_t size;
    int32_t threads; /* the most per session; 0: the CPUs that affinity and cgroup quota allow */
    clika_precision precision;
    const char *kernels;      /* "avx512", "avx2", "neon" or "openblas"; NULL: the fastest here */
    size_t max_session_bytes; /* refuse to compile, or to run, beyond this; 0: no limit */
    uint64_t flags;
    const char *cache_dir; /* packed weights are kept in this folder, and shared by processes; NULL: nowhere */
    const clika_custom_operator *const *operators; /* ends with NULL; they are copied */
    clika_dtype kv_dtype;                          /* how linked caches are stored: F16 or I8; 0: as declared */
} clika_options;

/* When bounded, a session reserves session_bytes as it is created (outputs, scratch and state included; thread
 * stacks and OpenBLAS's own buffers not), and bind, plan, run, reset and truncate never allocate.
 * Otherwise session_bytes is an estimate, and a session grows on demand. Fields can be appended. */
typedef struct clika_memory {
    size_t weight_bytes; /* shared by all sessions */
    size_t session_bytes;
    bool bounded;
    const char *unbounded_reason; /* names the input or the node; "" when bounded */
} clika_memory;

/* specs and options may be NULL. */
CLIKA_CHECKED clika_status clika_compile(const clika_model *model, const clika_specs *specs,
                                         const clika_options *options, clika_graph **graph, clika_error *error);
void clika_graph_destroy(clika_graph *graph);
/* With the domains that the specs gave them; NULL past the end. */
const clika_port *clika_graph_input(const clika_graph *graph, size_t index);
const clika_port *clika_graph_output(const clika_graph *graph, size_t index);
size_t clika_graph_input_count(const clika_graph *graph);
size_t clika_graph_output_count(const clika_graph *graph);
const clika_memory *clika_graph_memory(const clika_graph *graph);
/* What the options' defaults came to. */
const char *clika_graph_kernels(const clika_graph *graph);
int32_t clika_graph_threads(const clika_graph *graph);
/* The operators that run at the opt shapes, by name; NULL past the end. Fused ones are in the domain "clika". */
const clika_operator_use *clika_graph_operator(const clika_graph *graph, size_t index);

/* ---- Sessions ---- */

typedef struct clika_session clika_session;
/* Threads that sessions of any graphs share. Idle, they use no CPU. */
typedef struct clika_pool clika_pool;

/* Starts threads - 1 workers, with 0 as in clika_options. The thread that calls run works too, and never waits for
 * another session's run. */
CLIKA_CHECKED clika_status clika_pool_create(int32_t threads, clika_pool **pool, clika_error *error);
void clika_pool_destroy(clika_pool *pool);

enum {
    CLIKA_SESSION_PREFAULT = 1 /* touch a bounded session's memory now, so that no run takes a page fault for it */
};

/* Versioned by size, as clika_options is. */
typedef struct clika_session_options {
    size_t size;
    int32_t threads; /* 0: the graph's. Give parallel sessions 1 each, or a pool */
    uint32_t flags;
    clika_pool *pool; /* NULL: the session starts its own threads */
} clika_session_options;

/* options may be NULL. */
CLIKA_CHECKED clika_status clika_session_create(const clika_graph *graph, const clika_session_options *options,
                                                clika_session **session, clika_error *error);
void clika_session_destroy(clika_session *session);

/* Checks the tensor against the input's domains. Its data is borrowed, never written, and read at each run
 * until the input is bound again. This session's own outputs are refused: copy or link them.
 * A refusal leaves that input unbound and the session usable. */
CLIKA_CHECKED clika_status clika_session_bind(clika_session *session, const char *input, const clika_tensor *tensor,
                                              clika_error *error);
/* The same, for an input that is a sequence or an optional. The items are copied. */
CLIKA_CHECKED clika_status clika_session_bind_sequence(clika_session *session, const char *input,
                                                       const clika_sequence *sequence, clika_error *error);
/* Has runs write this output straight into data, which must be aligned to the element size and overlap no other
 * bound buffer. A run whose output does not fit is an invalid argument. NULL undoes it. */
CLIKA_CHECKED clika_status clika_session_bind_output(clika_session *session, const char *output, void *data,
                                                     size_t bytes, clika_error *error);
/* Forgets the bound inputs and output buffers. Linked state stays. */
void clika_session_unbind_all(clika_session *session);
/* Checks the bound shapes against each other and works out the output shapes; reads no data, so an extent or
 * rank that depends on values stays -1. Optional: run does it too. */
CLIKA_CHECKED clika_status clika_session_plan(clika_session *session, clika_error *error);
CLIKA_CHECKED clika_status clika_session_run(clika_session *session, clika_error *error);
/* Runs distinct sessions of one graph, each with its own inputs, shapes and state, in one pass over the weights and on
 * the first session's threads. Each ends as a run of its own would have, up to the order of sums, and one failure
 * stops no other. None may be bound to another's output. statuses has count places, or is NULL. The result and error
 * describe the first in the list that failed. */
CLIKA_CHECKED clika_status clika_session_run_together(clika_session *const *sessions, size_t count,
                                                      clika_status *statuses, clika_error *error);
/* Valid until the next plan, run or reset; never aliases an input. After plan it has no data.
 * Each plan and run fills in the same struct.
 * NULL past the end, and unless the last plan or run succeeded. */
const clika_tensor *clika_session_output(const clika_session *session, size_t index);
const clika_tensor *clika_session_output_named(const clika_session *session, const char *name);
/* For an output that is a sequence or an optional, where the two above give NULL. Only after a run. */
const clika_sequence *clika_session_output_sequence(const clika_session *session, size_t index);
/* The part of session_bytes that the last plan or run needed. */
size_t clika_session_used_bytes(const clika_session *session);
/* Gives the system back the pages that hold no linked state. The reservation stays; outputs are no longer valid. */
void clika_session_trim(clika_session *session);

/* One node of the compiled graph, just run. Only the library creates these, so fields can be appended. */
typedef struct clika_node_timing {
    size_t index;       /* the same in every run that takes this node */
    const char *name;   /* as in the file; for a fusion, that of its last node */
    const char *op;     /* as clika_graph_operator names it */
    const char *kernel; /* the method chosen for these shapes */
    double seconds;
    double flops;               /* 0 when the kernel does not count them */
    const clika_tensor *output; /* the shape of its first output, without data; valid during the call */
} clika_node_timing;

typedef void (*clika_node_hook)(void *context, const clika_node_timing *timing);

/* Runs call hook after each node, on the thread that called run. NULL turns it off. */
void clika_session_set_node_hook(clika_session *session, clika_node_hook hook, void *context);

/* From any thread. While set, the run in progress and later runs return CLIKA_CANCELLED. */
void clika_session_set_cancelled(clika_session *session, bool cancelled);

/* Returns linked state to its start. */
void clika_session_reset(clika_session *session);
/* Keeps only the first tokens of the linked key/value caches. */
CLIKA_CHECKED clika_status clika_session_truncate(clika_session *session, int64_t tokens, clika_error *error);

/* None of these three allocates in a bounded session, and a refusal changes nothing. */

/* Makes the linked state of to equal that of from, a session of the same graph. Many threads may copy from one. */
CLIKA_CHECKED clika_status clika_session_copy_state(clika_session *to, const clika_session *from, clika_error *error);
/* Row i of every linked cache, and of other state with a batch axis, becomes what row rows[i] was. count is the new
 * batch size, and must be admitted. */
CLIKA_CHECKED clika_status clika_session_reorder(clika_session *session, const int64_t *rows, size_t count,
                                                 clika_error *error);
/* Writes a linked input's value to data, in the declared type and order, so that binding it restores the state.
 * state describes it; with data NULL that is all that happens, and state->bytes is the room that it needs. */
CLIKA_CHECKED clika_status clika_session_read_state(const clika_session *session, const char *input, void *data,
                                                    size_t bytes, clika_tensor *state, clika_error *error);

/* ---- Profiles from seen shapes ---- */

/* Only the library creates these, so fields can be appended. */
typedef struct clika_seen_profile {
    uint64_t runs; /* those that computed their outputs */
    /* An entry for each tensor input whose rank never changed, with the smallest and largest extents of those runs.
     * opt is the most frequent request, or among very many different ones an estimate of it. Empty before any run. */
    const clika_specs *specs;
    const char *flags; /* the same as the tools' --minShapes, --optShapes and --maxShapes, quoted for a shell */
    const char *code;  /* and as calls of clika_specs_add */
} clika_seen_profile;

/* Sums up what sessions of one graph have run since they were created. Other threads may be running them. */
CLIKA_CHECKED clika_status clika_seen_profile_create(clika_session *const *sessions, size_t count,
                                                     clika_seen_profile **profile, clika_error *error);
void clika_seen_profile_destroy(clika_seen_profile *profile);

/* ---- Traces ---- */

/* A trace runs ONNX operators one at a time and records them as a model. It is used from one thread at a time.
 * It remembers its first fault and from then on gives NULL for every value, so calls nest without checks. */
typedef struct clika_trace clika_trace;
/* A tensor in a trace. It lives as long as the trace. */
typedef struct clika_value clika_value;

/* In C, each stands for an array and its length. */
#define CLIKA_VALUES(...) \
    (const clika_value *[]){__VA_ARGS__}, sizeof((const clika_value *[]){__VA_ARGS__}) / sizeof(const clika_value *)
#define CLIKA_ATTRIBUTES(...) \
    (clika_attribute[]){__VA_ARGS__}, sizeof((clika_attribute[]){__VA_ARGS__}) / sizeof(clika_attribute)

#define CLIKA_AXIS(axis) ((uint32_t)1 << (axis))

/* Operators mean what they do in this opset of ai.onnx. */
CLIKA_CHECKED clika_status clika_trace_create(int32_t opset, clika_trace **trace, clika_error *error);
void clika_trace_destroy(clika_trace *trace);
/* The first fault. */
CLIKA_CHECKED clika_status clika_trace_status(const clika_trace *trace, clika_error *error);

/* An input of the model, which holds a copy of example while tracing. Axes in dynamic_axes, a union of CLIKA_AXIS,
 * are free, and the others are fixed. */
const clika_value *clika_trace_input(clika_trace *trace, const char *name, const clika_tensor *example,
                                     uint32_t dynamic_axes);
/* The data is copied. */
const clika_value *clika_trace_constant(clika_trace *trace, const clika_tensor *contents);
/* Runs an operator, named as in clika_operator_use, and returns its first output. A NULL input is an absent one. */
const clika_value *clika_trace_op(clika_trace *trace, const char *op, const clika_value *const *inputs,
                                  size_t input_count, const clika_attribute *attributes, size_t attribute_count);
/* The same, for several outputs. */
void clika_trace_op_outputs(clika_trace *trace, const char *op, const clika_value *const *inputs, size_t input_count,
                            const clika_attribute *attributes, size_t attribute_count, const clika_value **outputs,
                            size_t output_count);
/* NULL for NULL. */
const clika_tensor *clika_value_tensor(const clika_value *value);

/* Makes value the model's next output. */
void clika_trace_output(clika_trace *trace, const char *name, const clika_value *value);
/* Gives the operators that the outputs depend on as a model, and ends the recording.
 * Specs with a binding or an entry are invalid for that model. */
CLIKA_CHECKED clika_status clika_trace_finish(clika_trace *trace, clika_model **model, clika_error *error);

#if defined(__GNUC__)
#pragma GCC visibility pop
#endif

#ifdef __cplusplus
}
#endif
#endif
