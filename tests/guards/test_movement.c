#include "tests/support/rules.h"

#define X "input x: f32[2,3]; output y;"

static const char changes[] = "the shape may change";
static const char checks[] = "the node checks its operands during the run";

/* The edit after which x has a shape that only the run knows: [2, 3] or less. */
#define RAGGED "input x: f32[2,3];", "input w: f32[2,3], keep: bool[2]; x = Compress<axis=0>(w, keep);"

static void only_nodes_that_move_nothing_are_dropped(void **state)
{
    example_of("identity", X "y = Neg(Identity(x))");

    rule_example view = example_of("same-shape", X "y = Reshape(x, [0, 3])");
    assert_miss(view, changes, "[0, 3]", "[3, 2]");
    assert_miss(view, checks, RAGGED);

    rule_example tile = example_of("single-tile", X "y = Tile(x, [1, 1])");
    assert_miss(tile, changes, "[1, 1]", "[1, 2]");

    rule_example slice = example_of("whole-slice", X "y = Slice(x, [0], [9], [1], [1])");
    assert_miss(slice, changes, "[9]", "[2]");
    assert_miss(slice, "a step may be negative", "[0], [9], [1], [1]", "[9], [-9], [1], [-1]");

    rule_example pad = example_of("zero-pad", X "y = Pad(x, [0, 0, 0, 0])");
    assert_miss(pad, "a pad is not 0", "[0, 0, 0, 0]", "[0, 1, 0, -1]");
    assert_miss(pad, checks, RAGGED);

    rule_example split = example_of("single-split", X "y = Split(x, [2])");
    assert_miss(split, "there are several parts", "y = Split(x, [2])", "y, z = Split(x, [2, 0])");
    assert_miss(split, checks, RAGGED);
}

static void only_empty_parts_are_dropped(void **state)
{
    rule_example concat = example_of("empty-parts", X "input e: f32[2,0]; y = Concat<axis=1>(x, e, x)");
    assert_miss(concat, "no part is sure to be empty", "[2,0]", "[2,n]");
    assert_miss(concat, checks, RAGGED);
}

static void views_that_check_their_operands_stay(void **state)
{
    rule_example twice = example_of("view-of-view", X "y = Reshape(Reshape(x, [6]), [3, 2])");
    assert_miss(twice, "the inner view checks its operands during the run", RAGGED);
    assert_miss(twice, checks, "[3, 2]", "s", "output", "input s: i64[2]; output");

    rule_example around = example_of("views-around", X "y = Reshape(Abs(Reshape(x, [6])), [2, 3])");
    assert_miss(around, changes, "[2, 3]", "[3, 2]");
}

static void transposes_become_views_only_if_nothing_moves(void **state)
{
    rule_example twice = example_of("transpose-of-transpose", X "y = Transpose(Transpose(x))");
    assert_miss(twice, "the rank of what is transposed is unknown", "f32[2,3]", "f32");

    rule_example ones = example_of("transpose-of-ones", X "y = Transpose<perm=[1, 0, 2]>(Unsqueeze(x, [0]))");
    assert_miss(ones, "the Transpose moves elements", "[1, 0, 2]", "[2, 0, 1]");
    assert_miss(ones, checks, RAGGED);
}

static void an_expand_goes_only_where_its_shape_comes_anyway(void **state)
{
    rule_example ones = example_of("expand-by-ones", X "y = Expand(x, [1, 1, 3])");
    assert_miss(ones, "the Expand may repeat elements", "[1, 1, 3]", "[2, 1, 3]");
    assert_miss(ones, checks, RAGGED);

    rule_example sum = example_of("expand-into-broadcast", X "input z: f32[4,1,1]; y = Add(z, Expand(x, [4, 2, 3]))");
    assert_miss(sum, "no other operand brings the expanded shape", "[4,1,1]", "[1,1,1]");
    assert_miss(sum, "the Expand checks its operands during the run", RAGGED);
    assert_miss(sum, checks, "input z: f32[4,1,1]", "input v: f32[4,1,1], k: bool[4]; z = Compress<axis=0>(v, k)");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_nodes_that_move_nothing_are_dropped),
        cmocka_unit_test(only_empty_parts_are_dropped),
        cmocka_unit_test(views_that_check_their_operands_stay),
        cmocka_unit_test(transposes_become_views_only_if_nothing_moves),
        cmocka_unit_test(an_expand_goes_only_where_its_shape_comes_anyway),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
