/* The limits in docs/limits.md: small files that ask for much get a refusal, or their work is left to the run. */
#include <string.h>

#include "tests/support/allocations.h"
#include "tests/support/sessions.h"

static void a_node_cannot_give_more_than_twelve_axes(void **state)
{
    assert_refuses("input x: f32[1,1,1,1,1,1,1,1,1,1,1,1]; y = Unsqueeze(x, [0]); output y", "", CLIKA_UNSUPPORTED,
                   "more than 12 axes");
    assert_refuses("input x: f32[1], s: i64[n]; y = Reshape(x, s); output y", "f32[1]{0}; i64[13]{1}",
                   CLIKA_UNSUPPORTED, "more than 12 axes");
}

/* f0 is the given body, and each function above it calls the one below this many times. */
static const char *tower_of_functions(const char *body, int height, int calls)
{
    const char *source = text("function my.f0(a) -> b {%s}", body);
    for (int level = 1; level <= height; level++) {
        const char *call = "a";
        for (int i = 0; i < calls; i++)
            call = text("my.f%d(%s)", level - 1, call);
        source = text("%s\nfunction my.f%d(a) -> b {b = %s}", source, level, call);
    }
    return text("%s\ninput x: f32[1]; y = my.f%d(x); output y", source, height);
}

static void functions_nest_32_deep(void **state)
{
    assert_computes(tower_of_functions("b = Neg(a)", 31, 1), "f32[1]{2}", "f32[1]{-2}");
    assert_fails(try_compile(tower_of_functions("b = Neg(a)", 32, 1), NULL, NULL), CLIKA_UNSUPPORTED, "32 deep");
}

static void functions_that_expand_to_billions_of_nodes_are_refused_early(void **state)
{
    watch_system_use(0);
    assert_fails(try_compile(tower_of_functions("b = Neg(a)", 31, 2), NULL, NULL), CLIKA_UNSUPPORTED,
                 "expands to more than");
    assert_true(system_use_since().bytes < 512 << 20);
}

static void large_results_are_left_to_the_run(void **state)
{
    assert_operators("y = ConstantOfShape([1024, 1024]); z = ReduceSum(y); output z", NULL, "clika.Copy");
    assert_operators("y = ConstantOfShape([65536, 65536]); output y", NULL, "ConstantOfShape");
}

static bool runs_operator(const char *source, const char *name)
{
    const clika_graph *compiled = compile_text(source, NULL, OPTIONS(.threads = 1));
    for (size_t i = 0; clika_graph_operator(compiled, i); i++) {
        if (strstr(clika_graph_operator(compiled, i)->name, name))
            return true;
    }
    return false;
}

static void so_is_long_work(void **state)
{
    const char *form = "x = ConstantOfShape([1, 1, %d, %d]); y = LpPool<kernel_shape=[%d, %d]>(x); output y";
    assert_false(runs_operator(text(form, 10, 10, 5, 5), "Pool"));
    assert_true(runs_operator(text(form, 1000, 1000, 500, 500), "Pool"));
}

static void strings_that_double_are_held_to_the_session_limit(void **state)
{
    const char *source = "s0 = Identity(string[1]{\"a\"})";
    for (int i = 0; i < 50; i++)
        source = text("%s; s%d = StringConcat(s%d, s%d)", source, i + 1, i, i);
    const clika_graph *compiled =
        compile_text(text("%s; output s50", source), NULL, OPTIONS(.max_session_bytes = 1 << 20));
    assert_fails(run_with(open_session(compiled), ""), CLIKA_OUT_OF_MEMORY, "max_session_bytes is 1048576");
}

static void sizes_that_overflow_are_refused(void **state)
{
    const char *huge = "i64[3]{4294967296, 4294967296, 4}";
    assert_refuses("input s: i64[3]; y = ConstantOfShape(s); output y", huge, CLIKA_INVALID_INPUT, "too large");
    assert_refuses("input s: i64[3]; y = Expand(1.0, s); output y", huge, CLIKA_INVALID_INPUT, "too large");
    assert_refuses("input s: i64[3]; y = Tile(f32[2,2,2]{0}, s); output y", huge, CLIKA_INVALID_INPUT, "too large");
    assert_refuses("input s: i64[3]; y = Reshape(f32[0]{}, s); output y", huge, CLIKA_INVALID_INPUT, "");
}

static void a_plan_refuses_shapes_whose_results_would_overflow(void **state)
{
    const char *square = "y = ConstantOfShape(Concat<axis=0>(Shape<end=1>(x), Shape<end=1>(x)))";
    assert_refuses(text("input x: f32[n, 0]; %s; output y", square), "f32[4294967296,0]{}", CLIKA_OUT_OF_MEMORY,
                   "node \"y\" (ConstantOfShape): an output would be too large");

    const char *branching = text("input x: f32[n, 0], c: bool[]\n"
                                 "z = If<then_branch={%s; output y}, else_branch={output x}>(c); output z",
                                 square);
    assert_refuses(branching, "f32[4294967296,0]{}; bool[]{1}", CLIKA_OUT_OF_MEMORY, "too large");
    assert_computes(branching, "f32[4294967296,0]{}; bool[]{0}", "f32[4294967296,0]{}");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_node_cannot_give_more_than_twelve_axes),
        cmocka_unit_test(functions_nest_32_deep),
        cmocka_unit_test(functions_that_expand_to_billions_of_nodes_are_refused_early),
        cmocka_unit_test(large_results_are_left_to_the_run),
        cmocka_unit_test(so_is_long_work),
        cmocka_unit_test(strings_that_double_are_held_to_the_session_limit),
        cmocka_unit_test(sizes_that_overflow_are_refused),
        cmocka_unit_test(a_plan_refuses_shapes_whose_results_would_overflow),
    };
    return cmocka_run_group_tests(tests, NULL, close_sessions);
}
