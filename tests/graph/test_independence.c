/* The trait `follows`: where a schema claims independent rows, selecting them commutes with its kernel. */
#include <string.h>

#include "graph/builder/builder.h"
#include "graph/builder/independence.h"
#include "runtime/compile/observed.h"
#include "spec/operators/movement.h"
#include "tests/support/comparing.h"
#include "tests/support/rules.h"

typedef struct claim_check {
    graph_observer observer;
    const char *op;
    const char *axes; /* the digit of each that is independent */
    const char *difference;
} claim_check;

/* Integers are 0 to 2, so that they serve as indices. */
static value *random_constant(builder *b, const value *like, int32_t seed)
{
    const char *shape = "";
    for (int32_t axis = 0; axis < like->type.rank; axis++)
        shape = text("%s%d,", shape, (int)fixed_extent(like, axis));
    const char *limits = dtype_in(like->type.dtype, TYPES_INTEGER) ? "0 2" : "";
    tensor contents = tensor_from_public(
        tensor_from_text(text("%s[%s]{random %s seed %d}", clika_dtype_name(like->type.dtype), shape, limits, seed)));
    return build_constant(b, &contents);
}

static value *select_rows(builder *b, value *x, int32_t axis, value *rows)
{
    return BUILD_WITH(b, "Gather", &(gather_attrs){axis}, x, rows);
}

static const char *difference_of(const value *got, const value *expected)
{
    if (!is_constant(got) || !is_constant(expected))
        return "it does not run";
    tensor tensors[] = {tensor_of_type(&got->type), tensor_of_type(&expected->type)};
    clika_tensor compared[] = {tensor_to_public(&tensors[0]), tensor_to_public(&tensors[1])};
    return describe_difference(&compared[0], &compared[1], 1e-5);
}

/* Constants are folded as they are built, which runs the kernels. */
static const char *try_selecting(builder *b, const node *op, int32_t axis, const int32_t *followed, value *rows)
{
    value *whole[MAX_NAMED_INPUTS];
    for (int32_t i = 0; i < op->input_count; i++)
        whole[i] =
            op->inputs[i] && !is_constant(op->inputs[i]) ? random_constant(b, op->inputs[i], i + 1) : op->inputs[i];
    value *expected = select_rows(b, build_like(b, op, whole), axis, rows);

    value *selected[MAX_NAMED_INPUTS];
    for (int32_t i = 0; i < op->input_count; i++) {
        if (followed[i] == FOLLOWS_SHAPE)
            selected[i] = BUILD(b, "Shape", expected);
        else
            selected[i] = followed[i] == FOLLOWS_NOTHING ? whole[i] : select_rows(b, whole[i], followed[i], rows);
    }
    return difference_of(build_like(b, op, selected), expected);
}

static void check_node(claim_check *check, graph *owner, const node *op)
{
    block scratch = {0};
    builder b = {owner, &scratch};
    check->axes = "";
    for (int32_t axis = 0; axis < op->outputs[0]->type.rank; axis++) {
        int32_t followed[MAX_NAMED_INPUTS];
        if (!node_follows_axis(owner, op, axis, followed))
            continue;
        check->axes = text("%s%d", check->axes, axis);
        int64_t last = fixed_extent(op->outputs[0], axis) - 1;
        const char *difference = try_selecting(&b, op, axis, followed, BUILD_INTS(&b, last));
        if (!difference && last > 0)
            difference = try_selecting(&b, op, axis, followed, BUILD_INTS(&b, last, 0));
        if (difference)
            check->difference = text("along axis %d: %s", axis, difference);
    }
}

static void check_graph(graph_observer *self, const graph *owner, bool specialized)
{
    claim_check *check = (claim_check *)self;
    graph copy = *owner;
    for (const node *op = owner->main.first; op; op = op->next) {
        if (node_is(op, check->op))
            check_node(check, &copy, op);
    }
}

static void assert_follows_on(const char *kernels, const char *op, const char *axes, const char *steps)
{
    const char *source = text("input x: f32[3,4,5,6], z: f32[3,4,5,6]; %s; output y", steps);
    claim_check check = {{.finished = check_graph}, op, "no such node"};
    clika_options options = {.size = sizeof options, .threads = 1, .kernels = kernels};
    clika_graph *compiled;
    clika_error error;
    if (compile_observed(model_from_text(source), NULL, &options, &check.observer, &compiled, &error) != CLIKA_OK)
        fail_test("%s\n  model: %s", error.message, source);
    clika_graph_destroy(compiled);
    if (check.difference)
        fail_test("%s is not independent %s\n  model: %s", op, check.difference, source);
    if (strcmp(check.axes, axes) != 0)
        fail_test("%s follows the axes \"%s\", expected \"%s\"\n  model: %s", op, check.axes, axes, source);
}

/* The call is of the operator, on x and z or on what other inputs there are. */
static void assert_follows(const char *op, const char *call, const char *axes)
{
    assert_follows_on("openblas", op, axes, text("y = %s%s", op, call));
}

static void elementwise_operators_follow_what_is_not_broadcast(void **state)
{
    assert_follows("Add", "(x, f32[4,1,6]{random})", "0123");
    assert_follows("Clip", "(x, _, 0.5)", "0123");
    assert_follows("Where", "(c, x, 1.0); input c: bool[3,1,5,1]", "0123");
}

static void products_follow_rows_columns_and_stacks(void **state)
{
    assert_follows("MatMul", "(x, w); input w: f32[4,6,7]", "0123");
    assert_follows("MatMul", "(w, x); input w: f32[3,1,7,5]", "0123");
    assert_follows("MatMul", "(x, w); input w: f32[6]", "012");
    assert_follows("MatMul", "(w, x); input w: f32[5]", "012");
    assert_follows("Gemm", "<transA=1, transB=1>(a, w, c); input a: f32[3,4], w: f32[5,3], c: f32[5]", "01");
    assert_follows_on("openblas", "clika.MatMul", "0123", "y = MatMul(x, Transpose<perm=[0, 1, 3, 2]>(z))");
}

static void reductions_follow_the_axes_that_they_keep(void **state)
{
    assert_follows("ReduceSum", "(x, [1, -1])", "02");
    assert_follows("ReduceMax", "<keepdims=0>(x, [0, 2])", "01");
    assert_follows("ReduceMean", "(x)", "");
    assert_follows("ArgMax", "<axis=1, keepdims=0>(x)", "012");
    assert_follows("CumSum", "(x, -2)", "013");
    assert_follows_on("openblas", "TopK", "013", "y, at = TopK<axis=2>(x, [3])");
}

static void views_follow_the_axes_that_they_leave_whole(void **state)
{
    assert_follows("Reshape", "(x, [3, 20, 6])", "02");
    assert_follows("Reshape", "(x, [4, 3, 5, 2, 3])", "2");
    assert_follows("Flatten", "(x)", "0");
    assert_follows("Unsqueeze", "(x, [2])", "0134");
    assert_follows("Squeeze", "(w, [1]); input w: f32[3,1,3]", "01");
    assert_follows("Squeeze", "(w); input w: f32[3,1,3]", "");
}

static void a_gather_follows_its_indices(void **state)
{
    assert_follows("Gather", "<axis=1>(x, at); input at: i64[2,3]", "01234");
    assert_follows("Gather", "<axis=-2>(x, 1)", "012");
}

static void moves_and_norms_follow_the_axes_that_they_leave_alone(void **state)
{
    assert_follows("Transpose", "<perm=[2, 0, 3, 1]>(x)", "0123");
    assert_follows("Concat", "<axis=-2>(x, z)", "013");
    assert_follows("Slice", "(x, [1, 0], [3, 5], [1, -1], [1, 2])", "02");
    assert_follows("Slice", "(x, [1], [3])", "123");
    assert_follows_on("openblas", "Split", "023", "y, rest = Split<axis=1>(x, [3, 1])");
    assert_follows("Softmax", "<axis=1>(x)", "023");
    assert_follows_on("openblas", "Softmax", "01", "y = Softmax<axis=2>(x); opset 11");
    assert_follows("LayerNormalization", "<axis=2>(x, f32[5,6]{random})", "01");
    assert_follows("RMSNormalization", "(x, f32[6]{random})", "012");
    assert_follows("InstanceNormalization", "(x, f32[4]{random}, f32[4]{random})", "0");
}

static void attention_follows_its_items_and_queries(void **state)
{
    need_tuned_kernels();
    const char *op = "clika.Attention";
    assert_follows_on(NULL, op, "02", "y = Attention<is_causal=1>(x, z, z)");
    assert_follows_on(NULL, op, "02", "input m: f32[3,1,5,5]; y = Attention(x, z, z, m)");
    assert_follows_on(NULL, op, "01",
                      "input m: f32[4,4]; t = Transpose<perm=[0, 2, 1, 3]>(x);"
                      "y = Transpose<perm=[0, 2, 1, 3]>(Attention(t, t, t, m))");
    assert_follows_on(NULL, "clika.Rotary", "012",
                      "input c: f32[5,6]; a, b = Split<axis=3>(x, [3, 3]);"
                      "y = Add(Mul(x, c), Mul(Concat<axis=3>(Neg(b), a), Sin(c)))");
}

static void tuned_products_follow_their_rows_with_their_operand(void **state)
{
    need_tuned_kernels();
    assert_follows_on(NULL, "clika.Dense", "012", "y = Add(Add(MatMul(x, f32[6,6]{random}), f32[6]{random}), z)");
    assert_follows_on(NULL, "clika.IntegerProduct", "01", "input a: u8[3,4,8]; y = MatMulInteger(a, i8[8,5]{random})");
    assert_follows_on(NULL, "clika.IntegerProduct", "0",
                      "input a: u8[3,4,5,5]; y = ConvInteger(a, i8[4,4,3,3]{random})");
}

static void channels_last_operators_follow_their_items(void **state)
{
    need_tuned_kernels();
    assert_follows_on(NULL, "clika.Conv", "0",
                      "y = Add(Conv<pads=[1, 1, 0, 0]>(x, f32[4,4,2,2]{random}), Conv(z, f32[4,4,1,1]{random}))");
    assert_follows_on(NULL, "clika.OverlapAdd", "0", "y = ConvTranspose(x, f32[4,4,2,2]{random})");
    assert_follows_on(NULL, "clika.Pointwise", "0",
                      "input p: f32[2,32,32,4]; y = MatMul(MatMul(p, f32[4,64]{random}), f32[64,2]{random})");
    assert_follows_on(NULL, "clika.Pool", "0", "y = MaxPool<kernel_shape=[2, 2]>(Transpose<perm=[0, 3, 1, 2]>(x))");
    assert_follows_on(
        NULL, "clika.Separable", "0",
        "input p: f32[2,64,25,25]; y = Conv(Conv<group=64>(p, f32[64,1,2,2]{random}), f32[8,64,1,1]{random})");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(elementwise_operators_follow_what_is_not_broadcast),
        cmocka_unit_test(products_follow_rows_columns_and_stacks),
        cmocka_unit_test(reductions_follow_the_axes_that_they_keep),
        cmocka_unit_test(views_follow_the_axes_that_they_leave_whole),
        cmocka_unit_test(a_gather_follows_its_indices),
        cmocka_unit_test(moves_and_norms_follow_the_axes_that_they_leave_alone),
        cmocka_unit_test(attention_follows_its_items_and_queries),
        cmocka_unit_test(tuned_products_follow_their_rows_with_their_operand),
        cmocka_unit_test(channels_last_operators_follow_their_items),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
