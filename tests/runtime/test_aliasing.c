/* Outputs that share memory with inputs, as schemas declare. */
#include "tests/support/sessions.h"

static size_t bound_of(const char *model)
{
    return clika_graph_memory(compile_text(model, NULL, OPTIONS(.flags = CLIKA_NO_OPTIMIZE)))->session_bytes;
}

static void an_activation_overwrites_what_nothing_else_needs(void **state)
{
    const size_t tensor_size = 65536 * sizeof(float);
    assert_in_range(bound_of("input x: f32[65536]; y = Tanh(Reshape(Relu(Neg(x)), [2, -1])); output y"), tensor_size,
                    tensor_size * 5 / 4);
    assert_computes("input x: f32[3]; a = Neg(x); y = Sub(Relu(Reshape(a, [1, 3])), a); output y", "f32[3]{1, -2, 3}",
                    "f32[1,3]{1, 0, 3}");
    assert_computes("input x: f32[3]; a = Neg(x); y = Relu(a); output y, a", "f32[3]{1, -2, 3}",
                    "f32[3]{0, 2, 0}; f32[3]{-1, 2, -3}");
    assert_computes("input x: f32[3]; y = Sub(Relu(x), x); output y", "f32[3]{1, -2, 3}", "f32[3]{0, 2, 0}");
    assert_computes("input x: f32[1]; a = Neg(x); y = Loop<body={input i: i64[], on: bool[], sum: f32[1];"
                    "next = Add(sum, LeakyRelu<alpha=0.5>(a)); output on, next}>(3, _, f32[1]{0}); output y",
                    "f32[1]{2}", "f32[1]{-3}");
}

/* Equal scores, so y is the mean of the values that a sequence sees. The Gather fails after the caches are written. */
static const char *const ragged_decoder =
    "input x: f32[2, tokens, 2], last: i32[2], total: i32[], pick: i64[]\n"
    "input past.0.key: f32[2, 1, past, 2], past.0.value: f32[2, 1, past, 2]\n"
    "mean, present.0.key, present.0.value = com.microsoft.GroupQueryAttention<num_heads=1, kv_num_heads=1>("
    "Sub(x, x), x, x, past.0.key, past.0.value, last, total)\n"
    "y = Gather<axis=2>(CumSum(mean, 2), pick); output y, present.0.key, present.0.value";

static void a_failed_run_puts_back_what_it_overwrote_in_a_cache(void **state)
{
    const char *const bindings[] = {"tokens=1:1:4, past=0:2:8", NULL};
    for (size_t i = 0; i < COUNT_OF(bindings); i++) {
        clika_session *session =
            open_session(compile_text(ragged_decoder, clika_specs_link_kv(new_specs(bindings[i])), NULL));
        assert_ok(run_with(session,
                           "x=f32[2,2,2]{1, 0, 2, 0, 3, 0, 4, 0}; last=i32[2]{1, 1}; total=i32[]{2}; pick=i64[]{0}"));
        assert_fails(run_with(session, "x=f32[2,1,2]{90}; last=i32[2]{2, 0}; total=i32[]{3}; pick=i64[]{7}"),
                     CLIKA_INVALID_INPUT, "out of range");
        assert_ok(run_with(session, "x=f32[2,1,2]{6, 0, 8, 0}; last=i32[2]{2, 2}; total=i32[]{3}; pick=i64[]{0}"));
        assert_output(session, 0, "f32[2,1]{3, 5}");
    }
}

static void so_does_one_that_fails_among_others(void **state)
{
    const clika_graph *compiled =
        compile_text(ragged_decoder, clika_specs_link_kv(new_specs("tokens=1:1:4, past=0:2:8")), OPTIONS(.threads = 2));
    clika_session *pair[] = {open_session(compiled), open_session(compiled)};
    for (size_t i = 0; i < COUNT_OF(pair); i++) {
        assert_ok(run_with(pair[i],
                           "x=f32[2,2,2]{1, 0, 2, 0, 3, 0, 4, 0}; last=i32[2]{1, 1}; total=i32[]{2}; pick=i64[]{0}"));
        assert_int_equal(run_with(pair[i], "x=f32[2,1,2]{90}; last=i32[2]{2, 0}; total=i32[]{3}; pick=i64[]{7}"),
                         CLIKA_INVALID_INPUT);
    }
    assert_fails(clika_session_run_together(pair, 2, NULL, &last_error), CLIKA_INVALID_INPUT, "out of range");
    assert_ok(run_with(pair[1], "x=f32[2,1,2]{6, 0, 8, 0}; last=i32[2]{2, 2}; total=i32[]{3}; pick=i64[]{0}"));
    assert_output(pair[1], 0, "f32[2,1]{3, 5}");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_activation_overwrites_what_nothing_else_needs),
        cmocka_unit_test(a_failed_run_puts_back_what_it_overwrote_in_a_cache),
        cmocka_unit_test(so_does_one_that_fails_among_others),
    };
    return cmocka_run_group_tests(tests, NULL, close_sessions);
}
