/* Adds nodes to a graph. Each is checked, expanded or widened if need be, given shapes, and folded if it is constant.
 *
 * A builder remembers its first fault and from then on returns a placeholder, so calls nest without checks.
 */
#pragma once

#include "graph/builder/state.h"

/* One node with its outputs. attrs is the operator's struct, which is copied, or NULL for its defaults in the newest
 * opset. An input may be NULL for absent. */
void build_node(builder *b, const char *op, const void *attrs, value *const *inputs, int32_t input_count,
                value **outputs, int32_t output_count);
/* The same, returning the only output. */
value *build_value(builder *b, const char *op, const void *attrs, value *const *inputs, int32_t input_count);
/* A node like an existing one, on other inputs, of which there are as many. Returns its first output. */
value *build_like(builder *b, const node *original, value *const *inputs);

#define VALUE_LIST(...) \
    (value *const[]){__VA_ARGS__}, (int32_t)(sizeof((value *const[]){__VA_ARGS__}) / sizeof(value *))
/* BUILD(b, "Add", x, y) */
#define BUILD(b, op, ...) build_value(b, op, NULL, VALUE_LIST(__VA_ARGS__))
/* BUILD_WITH(b, "Flatten", &attrs, x) */
#define BUILD_WITH(b, op, attrs, ...) build_value(b, op, attrs, VALUE_LIST(__VA_ARGS__))

/* Small constants are interned: equal ones are the same value. The data is copied. */
value *build_constant(builder *b, const tensor *contents);
/* A scalar of any number type. */
value *build_scalar(builder *b, clika_dtype dtype, double number);
/* A scalar of another value's type. */
value *build_scalar_like(builder *b, const value *like, double number);
/* An i64 vector. */
value *build_ints(builder *b, const int64_t *numbers, int32_t count);
#define BUILD_INTS(b, ...) \
    build_ints(b, (const int64_t[]){__VA_ARGS__}, (int32_t)(sizeof((const int64_t[]){__VA_ARGS__}) / sizeof(int64_t)))

/* The extent of one axis, negative from the end, as an i64 vector of one element. Works for any tensor. */
value *build_dimension(builder *b, value *source, int32_t axis);
/* An i64 vector of extents that do not depend on data; NULL if one does. */
value *build_extents(builder *b, const extent *extents, int32_t count);
/* A Reshape in which 0 means 0. NULL for a NULL shape, such as build_extents may give. */
value *build_reshape(builder *b, value *source, value *shape);
/* source itself when it has that type already. */
value *build_cast(builder *b, value *source, clika_dtype dtype);
/* The same around a computation in a wider type. Between two of those, optimization drops the rounding. */
value *build_widening_cast(builder *b, value *source, clika_dtype dtype);

/* Like require() in a shape rule, for expansions. A condition that depends on data is left to the nodes built. */
void builder_require(builder *b, extent condition, const char *message, extent first, extent second);

/* ---- For the code that constructs and copies graphs ---- */

/* build_node, with attributes that already live as long as the graph. */
void build_operator(builder *b, const op_schema *schema, const void *attrs, value *const *inputs, int32_t input_count,
                    value **outputs, int32_t output_count);
