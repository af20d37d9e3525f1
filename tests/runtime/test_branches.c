/* What compile and plan know after an If. */
#include "tests/support/sessions.h"

/* PyTorch's squeeze(0), which leaves an axis alone unless its extent is 1. */
static const char *after_squeeze(const char *rest)
{
    return text("input x: f32[n, 2, 2]\n"
                "s = If<then_branch={t = Squeeze(x, [0]); output t}, else_branch={t = Identity(x); output t}>("
                "Equal(Shape<end=1>(x), [1]))\n%s; output y",
                rest);
}

static void assert_plans(clika_session *session, const char *x, const char *shape)
{
    assert_ok(bind_text(session, "x", x));
    assert_ok(clika_session_plan(session, &last_error));
    assert_output_shape(session, 0, shape);
}

static clika_session *open_bounded(const char *model)
{
    const clika_graph *compiled = compile_text(model, new_specs("n=1:2:4"), NULL);
    assert_true(clika_graph_memory(compiled)->bounded);
    return open_session(compiled);
}

static void an_if_around_a_squeeze_is_bounded_and_decided_at_plan(void **state)
{
    clika_session *session = open_bounded(after_squeeze("y = Neg(s)"));
    assert_plans(session, "f32[1,2,2]{1}", "2x2");
    assert_plans(session, "f32[3,2,2]{1}", "3x2x2");
    assert_ok(run_with(session, "x=f32[1,2,2]{1}"));
    assert_output(session, 0, "f32[2,2]{-1}");
}

static void so_is_a_squeeze_without_axes(void **state)
{
    clika_session *session = open_bounded("input x: f32[n, 1, 2]; y = Neg(Squeeze(x)); output y");
    assert_plans(session, "f32[1,1,2]{1}", "2");
    assert_plans(session, "f32[4,1,2]{1}", "4x2");
}

static void branches_of_one_rank_give_a_planned_shape(void **state)
{
    clika_session *session = open_bounded(
        "input x: f32[n]; y = If<then_branch={t = Concat<axis=0>(x, x); output t}, else_branch={output x}>("
        "Less(Size(x), 3)); output y");
    assert_plans(session, "f32[2]{1}", "4");
    assert_plans(session, "f32[3]{1}", "3");
}

static void einsum_takes_either_rank(void **state)
{
    const char *model = after_squeeze("y = Einsum<equation=\"...ii->...\">(s)");
    assert_computes(model, "f32[1,2,2]{1, 2, 3, 4}", "f32[]{5}");
    assert_computes(model, "f32[2,2,2]{1, 2, 3, 4, 5, 6, 7, 8}", "f32[2]{5, 13}");
}

static void attention_refuses_only_the_rank_that_it_cannot_take(void **state)
{
    const char *model = after_squeeze("q = Unsqueeze(s, [0, 1]); y = Attention(Mul(q, 0.0), q, q)");
    assert_computes(model, "f32[1,2,2]{1, 2, 3, 4}", "f32[1,1,2,2]{2, 3, 2, 3}");
    assert_refuses(model, "f32[2,2,2]{1}", CLIKA_INVALID_INPUT, "Attention");
}

static void a_condition_on_values_keeps_the_bound_through_two_ranks(void **state)
{
    const char *model = "input x: f32[n, 2], c: bool[]\n"
                        "s = If<then_branch={t = Reshape(x, [-1]); output t}, else_branch={output x}>(c)\n"
                        "y = Einsum<equation=\"...i->...\">(s); output y";
    open_bounded(model);
    assert_computes(model, "f32[2,2]{1, 2, 3, 4}; bool[]{1}", "f32[]{10}");
    assert_computes(model, "f32[2,2]{1, 2, 3, 4}; bool[]{0}", "f32[2]{3, 7}");
}

static void i32_arithmetic_on_shapes_wraps_around(void **state)
{
    const char *model = "input x: f32[n]; size = Cast<to=i32>(Shape(x)); y = Mul(size, i32[]{1000000000})\n"
                        "z = Cast<to=i64>(Div(Add(size, i32[]{2147483647}), i32[]{2})); below = Less(y, i32[]{0})\n"
                        "output y, z, below";
    assert_computes(model, "f32[3]{0}", "i32[1]{-1294967296}; i64[1]{-1073741823}; bool[1]{1}");
    assert_computes(model, "f32[0]{}", "i32[1]{0}; i64[1]{1073741823}; bool[1]{0}");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_if_around_a_squeeze_is_bounded_and_decided_at_plan),
        cmocka_unit_test(so_is_a_squeeze_without_axes),
        cmocka_unit_test(branches_of_one_rank_give_a_planned_shape),
        cmocka_unit_test(einsum_takes_either_rank),
        cmocka_unit_test(attention_refuses_only_the_rank_that_it_cannot_take),
        cmocka_unit_test(a_condition_on_values_keeps_the_bound_through_two_ranks),
        cmocka_unit_test(i32_arithmetic_on_shapes_wraps_around),
    };
    return cmocka_run_group_tests(tests, NULL, close_sessions);
}
