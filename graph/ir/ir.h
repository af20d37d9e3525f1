/* The graph while it is compiled: typed values, and nodes in running order. Everything lives in arenas. */
#pragma once

#include "graph/ir/observer.h"
#include "graph/model/model.h"
#include "spec/base/map.h"
#include "spec/lowering/target.h"
#include "spec/schema.h"

typedef struct node node;
typedef struct block block;

typedef enum value_kind {
    VALUE_COMPUTED, /* by its producer */
    VALUE_INPUT,    /* of the graph, or of a loop's body */
    VALUE_CONSTANT, /* type.data holds it */
    VALUE_EXTENTS,  /* type.elements holds it, and each plan fills it in */
    VALUE_UNREAD,   /* an output that has only a type */
} value_kind;

typedef struct value {
    value_kind kind;
    tensor_type type;
    node *producer;
    int32_t uses;              /* by nodes and as a block's output; exact during rewrites */
    struct value *replacement; /* what later nodes use instead */
    void *buffer;              /* a constant's data, when that is an arena buffer of its own */
    struct value *viewed;      /* the constant whose data this one shares */
} value;

struct node {
    const op_schema *schema;
    const void *attrs;
    const char *name; /* for messages: as the file has it, with the operator that the file has */
    const char *source_op;
    int32_t input_count, output_count;
    value **inputs;  /* NULL where absent; padded with NULL up to the signature's length */
    value **outputs; /* never NULL; an output that nothing uses need not be computed */
    block **blocks;  /* of If and Loop */
    int32_t block_count;
    bool deferred; /* its shapes are found during the run */
    bool removed;
    block *owner;
    node *previous, *next;
};

/* A requirement, and the node to blame. */
typedef struct node_check {
    requirement requirement;
    const char *name, *op;
    bool conditional; /* of a node in a branch, which is not certain to run */
} node_check;

struct block {
    value **inputs, **outputs;
    int32_t input_count, output_count;
    node *first, *last;
    block *parent; /* NULL for the main block, whose nodes are certain to run */
    /* They outlive their nodes, so that rewrites never change which shapes are accepted. */
    node_check *checks;
    size_t check_count;
    bool doomed; /* one of them never holds */

    /* Of an If's branch, while it is built. */
    value *condition;
    bool condition_holds;
};

/* How graph/ reaches kernels/, which it cannot include. */
typedef struct evaluator {
    /* Runs a node's kernel on these tensors. Outputs come shaped and allocated; the kernel may lower an extent. */
    clika_status (*run)(struct evaluator *self, const node *op, const tensor *const *inputs, tensor *const *outputs,
                        clika_error *error);
    /* May be NULL. For a node that packs weights: its output's data from cache_dir, where it is put if need be. That
     * outlives the graph. NULL if it cannot be had there. */
    const void *(*recall)(struct evaluator *self, const node *op, const tensor *const *inputs, const tensor *output);
} evaluator;

typedef struct graph {
    arena *memory;    /* freed when compiling ends */
    arena *lasting;   /* for what a program keeps: the data of constants, and whatever attributes point to */
    arena *temporary; /* cleared by each pass of apply_rules */
    const clika_model *model;
    custom_operators customs;
    struct expression_pool *expressions;
    evaluator *evaluator;
    graph_observer *observer; /* or NULL */
    target_traits target;
    clika_precision precision;
    bool optimize;
    bool folds_late; /* OP_FOLDS_LATE no longer holds anything back */
    block main;
    size_t nodes_built;
    void *workspace; /* see graph/builder/inference.h */
    size_t workspace_bytes;
    struct constant_pool *constants;
} graph;

value *value_create(graph *owner, value_kind kind, const tensor_type *type);
/* What stands for this value now. NULL stays NULL. */
value *value_resolve(value *original);
/* A node that is in no block yet, with outputs of unknown rank. */
node *node_create(graph *owner, const op_schema *schema, value *const *inputs, int32_t input_count,
                  int32_t output_count);

static inline bool node_is(const node *op, const char *name)
{
    return op && __builtin_strcmp(op->schema->name, name) == 0;
}

/* The node that computes result, if it is this operator; otherwise NULL. result may be NULL. */
static inline node *produced_by(const value *result, const char *name)
{
    return result && node_is(result->producer, name) ? result->producer : NULL;
}

/* The value whose data this one is, under whatever shape. */
static inline const value *behind_views(const value *source)
{
    while (source->producer && source->producer->schema->flags & OP_VIEW)
        source = source->producer->inputs[0];
    return source;
}

static inline bool is_constant(const value *candidate)
{
    return candidate && candidate->kind == VALUE_CONSTANT;
}

static inline int64_t fixed_extent(const value *constant, int32_t axis)
{
    return constant->type.shape[axis].constant;
}
