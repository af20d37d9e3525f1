/* clika_specs_limit: what it admits, and the memory bound that it buys. */
#include <inttypes.h>

#include "tests/support/sessions.h"

static const char *const batch_and_tokens[] = {"batch", "tokens"};
static const char *const doubled = "input x: f32[batch, tokens]; y = Add(x, x); output y";

static clika_specs *limited(const char *bindings, int64_t max)
{
    return clika_specs_limit(new_specs(bindings), batch_and_tokens, 2, max);
}

static void plan_refuses_a_product_beyond_the_limit(void **state)
{
    clika_session *session = open_session(compile_text(doubled, limited("batch=1:1:8, tokens=1:2:8", 12), NULL));
    assert_ok(run_with(session, "x=f32[3,4]{1}"));
    assert_ok(bind_text(session, "x", "f32[2,7]{1}"));
    assert_fails(clika_session_plan(session, &last_error), CLIKA_OUT_OF_PROFILE,
                 "batch * tokens is 14, beyond the limit of 12");
    assert_int_equal(last_error.extent, 14);
    assert_int_equal(last_error.max, 12);
    assert_ok(run_with(session, "x=f32[1,8]{3}"));
    assert_output(session, 0, "f32[1,8]{6}");
}

static void merged_specs_keep_their_limits(void **state)
{
    clika_specs *specs = clika_specs_merge(new_specs("batch=1:1:8, tokens=1:2:8"), limited(NULL, 12));
    assert_fails(run_with(open_session(compile_text(doubled, specs, NULL)), "x=f32[4,4]{1}"), CLIKA_OUT_OF_PROFILE,
                 "is 16");
}

static void limits_that_cannot_hold_fail_the_compile(void **state)
{
    const char *bindings = "batch=1:2:8, tokens=1:4:8";
    assert_fails(try_compile(doubled, limited("batch=1:2:8", 12), NULL), CLIKA_INVALID_SPECS,
                 "\"tokens\", which is not bound");
    assert_fails(try_compile(doubled, limited(bindings, 7), NULL), CLIKA_INVALID_SPECS,
                 "the opt shapes cannot run: batch * tokens is 8");
    clika_specs *misspelt = clika_specs_limit(new_specs(bindings), (const char *[]){"token"}, 1, 12);
    assert_fails(try_compile(doubled, misspelt, NULL), CLIKA_INVALID_SPECS, "\"tokens\"");
    assert_fails(try_compile(doubled, clika_specs_limit(new_specs(bindings), NULL, 0, 12), NULL), CLIKA_INVALID_SPECS,
                 "no dim");
    assert_fails(try_compile(doubled, clika_specs_limit(new_specs(bindings), NULL, 1, 12), NULL),
                 CLIKA_INVALID_ARGUMENT, "NULL");
}

/* Plans the longest admitted request of each batch size, whose input is shaped as form says. */
static void assert_bound_is_tight(const char *model, const char *bindings, int64_t max, const char *form)
{
    const clika_graph *compiled = compile_text(model, limited(bindings, max), NULL);
    const clika_port *input = clika_graph_input(compiled, 0);
    int64_t longest = input->dims[input->rank - 1].max;
    clika_session *session = open_session(compiled);
    size_t most = 0;
    for (int64_t batch = 1; batch <= 64; batch++) {
        assert_ok(bind_text(session, "x", text(form, batch, min_i64(max / batch, longest))));
        assert_ok(clika_session_plan(session, &last_error));
        most = (size_t)max_i64((int64_t)most, (int64_t)clika_session_used_bytes(session));
    }
    const clika_memory *usage = clika_graph_memory(compiled);
    assert_true(usage->bounded);
    assert_in_range(usage->session_bytes, most, most + most / 8);
}

static void the_bound_is_near_the_largest_admitted_need(void **state)
{
    const char *squares = "input x: f32[batch, tokens]; rows = Mul(Unsqueeze(x, [2]), f32[256]{random})\n"
                          "y = MatMul(Softmax(MatMul(rows, Transpose<perm=[0, 2, 1]>(rows))), rows); output y";
    assert_bound_is_tight(squares, "batch=1:1:64, tokens=1:16:512", 4096, "f32[%" PRId64 ",%" PRId64 "]{1}");
    const char *strided = "input x: f32[1, 1, batch, tokens]; const w = f32[256,1,3,3]{random}\n"
                          "y = Conv<strides=[2, 2], pads=[1, 1, 1, 1]>(x, w); output y";
    assert_bound_is_tight(strided, "batch=1:8:64, tokens=1:16:512", 4096, "f32[1,1,%" PRId64 ",%" PRId64 "]{1}");
}

static void linked_state_is_bounded_by_the_limit_too(void **state)
{
    const char *model = "input x: f32[batch, tokens, 1024]; y = Neg(x); output y";
    clika_specs *specs = clika_specs_link(limited("batch=1:1:64, tokens=1:1:64", 64), "y", "x");
    size_t row_bytes = 1024 * sizeof(float);
    assert_in_range(clika_graph_memory(compile_text(model, specs, NULL))->session_bytes, row_bytes * 2 * 64,
                    row_bytes * 2 * 72);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(plan_refuses_a_product_beyond_the_limit),
        cmocka_unit_test(merged_specs_keep_their_limits),
        cmocka_unit_test(limits_that_cannot_hold_fail_the_compile),
        cmocka_unit_test(the_bound_is_near_the_largest_admitted_need),
        cmocka_unit_test(linked_state_is_bounded_by_the_limit_too),
    };
    return cmocka_run_group_tests(tests, NULL, close_sessions);
}
