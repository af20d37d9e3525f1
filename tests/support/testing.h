/* What every suite includes: cmocka, and models written as text.
 *
 *   opset 13                            optional; the default is the newest
 *   input x: f32[batch, 3, ?, 8]        names, ? for unnamed, [] for a scalar, no brackets for an unknown rank
 *   input list: seq f32                 also: optional f32[2], optional seq f32, map string f32
 *   const w = f32[2,2]{1, 2, 3, 4}      also: f32[8,3,3,3]{random}, seeded by the name; string[1]{"a"}
 *   a, b = Split<axis=1, num_outputs=2>(x)
 *   y = com.microsoft.Gelu(Add(Mul(a, 0.5), Reshape(b, [0, -1])))
 *   z = If<then_branch={t = Neg(y); output t}, else_branch={output y}>(bool[]{1})
 *   output y, z: f32[batch]             the type is optional
 *   function my.Leak<slope=0.1>(a) -> b {opset 16; b = LeakyRelu<alpha=@slope>(a)}     an overload: my.Leak:wide
 *   metadata author = "someone"
 *
 * Statements end at ; or a line's end. As an operand, 1.5 is an f32 scalar, 2 an i64 scalar, [1, 2] an i64 vector, a
 * tensor literal itself, and _ an absent input. An attribute is 1, 1.5, "text", a list of those, a tensor literal,
 * a dtype's name or a {graph}. A node is named after its first output. Random floats lie in -1..1, random integers
 * cover their type up to 8 bits and 0..9 beyond; {random 2 5} gives other limits.
 *
 * A name may be quoted. Each domain that a node uses is imported at version 1, unless `opset my.domain 2` says more.
 * An attribute called type takes a port's type. A literal with one value is filled with it, and the floats of 8 bits
 * and fewer are given as bit patterns. Outside a const, random values are seeded by the shape, so that a test can
 * make the same tensor again; {random seed 7} or {random 2 5 seed 7} gives others, and the same ones in a const.
 */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "spec/base/error.h"
#include "spec/base/integers.h"
#include "spec/types/tensor.h"

/* Whatever these functions return lives until the process ends, and they fail the test on any fault of their own.
 * Call them from the test's own thread. */

PRINTF_LIKE(1) const char *text(const char *format, ...);
PRINTF_LIKE(1) _Noreturn void fail_test(const char *format, ...);

/* The bytes of an ONNX file. */
clika_string model_bytes(const char *source);
const clika_model *model_from_text(const char *source);
/* From a tensor literal, such as "f32[2]{1, 2}" or "i64[1,8]{random}". */
const clika_tensor *tensor_from_text(const char *literal);
/* "batch=1:2:8, width=3" binds those names. */
const clika_specs *specs_from_text(const char *bindings);

/* The kernel sets that this CPU runs, the default first; NULL past the end. */
const char *kernel_set_name(size_t index);
/* Whether the default set is more than OpenBLAS, which some rewrites need. */
bool has_tuned_kernels(void);

/* The largest difference allowed is tolerance times the largest finite expected value. NaNs must match NaNs, and
 * whatever is not a float must be equal. */
void assert_tensors_close(const clika_tensor *got, const clika_tensor *expected, double tolerance);

/* A list of tensor literals, one for each input or output in order: "f32[2]{1, 2}; i64[]{0}". */
typedef const char *tensor_list;

/* Runs a model once, and returns copies of its outputs. bindings and options may be NULL. */
const clika_tensor *run_model(const char *source, const char *bindings, const clika_options *options,
                              tensor_list inputs);

/* Checks the outputs within 1e-5, optimized and not, on every kernel set, with 1 and 3 threads. */
void assert_computes(const char *source, tensor_list inputs, tensor_list expected);
/* The same against tensors that the test worked out, one for each output. */
void assert_computes_tensors(const char *source, tensor_list inputs, const clika_tensor *expected, double tolerance);
/* The same against the unoptimized graph on OpenBLAS. Built-in kernels must give the same bits with 1 and 3 threads.
 * Here each random input has a seed of its own. */
void assert_matches_unoptimized(const char *source, const char *bindings, tensor_list inputs, double tolerance);

/* Checks that load, compile, bind or run fails with this status, and a message that contains fragment. */
void assert_refuses(const char *source, tensor_list inputs, clika_status status, const char *fragment);
void assert_error(const clika_error *error, clika_status status, const char *fragment);

/* Checks the operators that are left after optimization with the default kernels, by name: "Add, Relu*2". The
 * steps of a clika.Formula count as the operators that they were. */
void assert_operators(const char *source, const char *bindings, const char *expected);
