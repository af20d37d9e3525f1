/* Working out what a node gives, short of running the graph: shapes, elements of shape arithmetic, and constants. */
#pragma once

#include "graph/builder/state.h"

/* Sets a node's output shapes and its `deferred`, and adds its requirements to the builder's block.
 * A node that cannot take its inputs is a fault if it is certain to run, and otherwise fails when it does. */
void infer_shapes(builder *b, node *op);

/* Adds requirements to the builder's block. */
void record_requirements(builder *b, const requirement *requirements, size_t count);
void record_check(builder *b, const node_check *check);
/* Has the builder's block fail with this message whenever it is entered. */
void record_failure(builder *b, const char *message);

/* A context for calling the node's rule, with the types of its inputs and outputs as they stand.
 * It lives until the next one is made. */
shape_context node_shape_context(graph *owner, const node *op, clika_error *error);

/* Whether a tensor of this type can be followed as extents. */
bool can_carry(const tensor_type *type);
/* Sets the elements of a node's outputs, if it is shape arithmetic on small tensors. */
void carry_elements(graph *owner, node *op);

/* Runs a node whose inputs all have data, unless its results would be too large or it fails.
 * Returns constants for its outputs, or NULL. */
value *const *fold_node(graph *owner, const node *op);

/* Bytes that are equal for nodes that compute the same. They live until the next call. */
clika_string node_key(graph *owner, const node *op);
