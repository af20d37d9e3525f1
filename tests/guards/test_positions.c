#include "tests/support/rules.h"

static void a_selection_passes_only_what_computes_its_rows_apart(void **state)
{
    rule_example taken = example_of("select-earlier", "input x: f32[2,3,4], c: bool[]; whole = Softmax(x);"
                                                      "y = Gather<axis=1>(whole, 2); output y");
    assert_miss(taken, "more than one position may be taken", "whole, 2", "whole, [0, 2]");
    assert_miss(taken, "more than one position may be taken", "Gather<axis=1>(whole, 2)",
                "Slice(whole, [1], [3], [1])");
    assert_miss(taken, "the axis has no other position", "[2,3,4]", "[2,1,4]", "whole, 2", "whole, 0");
    assert_miss(taken, "the rows are computed outside the subgraph", "y = Gather<axis=1>(whole, 2)",
                "y = If<then_branch={a = Gather<axis=1>(whole, 2); output a}, "
                "else_branch={b = Gather<axis=1>(x, 0); output b}>(c)");
    assert_miss(taken, "the rows are a selection themselves", "Softmax(x)", "Gather<axis=2>(x, [1])");
    assert_miss(taken, "another node needs all the rows", "output y", "output y, whole");
    assert_miss(taken, "the rows are not known to be independent", "Softmax(x)", "Softmax<axis=1>(x)");
}

static void a_selection_passes_views_and_both_parts_of_a_split(void **state)
{
    const char *model = "input x: f32[2,t,8]; a, b = Split<axis=2>(Tanh(x), [4, 4]);"
                        "y = Slice(Reshape(Mul(a, b), [0, 0, 2, 2]), [-1], [9999], [1]); output y";
    assert_operators(model, "t=1:3:9", "Mul, Reshape, Slice, Split, Tanh");
    assert_matches_unoptimized(model, "t=1:3:9", "f32[2,5,8]{random}", 1e-6);
    assert_matches_unoptimized(model, NULL, "f32[2,0,8]{}", 1e-6);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_selection_passes_only_what_computes_its_rows_apart),
        cmocka_unit_test(a_selection_passes_views_and_both_parts_of_a_split),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
