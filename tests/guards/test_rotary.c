#include "tests/support/rules.h"

#define INPUTS "input x: f32[2,2,8], z: f32[2,2,8], c: f32[2,8], s: f32[2,8]; output y;"
#define HALVES "low = Slice(x, [0], [4], [2], [1]); high = Slice(x, [4], [8], [2], [1]);"

static void halves_must_be_those_of_what_is_rotated(void **state)
{
    rule_example turn =
        example_of("rotary-halves", INPUTS HALVES "y = Add(Mul(x, c), Mul(Concat<axis=2>(Neg(high), low), s))");
    assert_miss(turn, "the pairs are not cut from one tensor's last axis", "high = Slice(x", "high = Slice(z");
    assert_miss(turn, "the rotation is not of f32", "f32", "f64");
    assert_miss(turn, "a part is not half of the axis", "[4]", "[3]");
    assert_miss(turn, "a part has another step", "[0], [4], [2], [1]", "[0], [8], [2], [2]");
    assert_miss(turn, "a part starts elsewhere", "[0], [4]", "[1], [5]");
    assert_miss(turn, "a part starts elsewhere", "[4], [8]", "[3], [7]");
    assert_miss(turn, "what is turned is not what the cosines multiply", "Mul(x, c)", "Mul(z, c)");
    assert_miss(turn, "the rotated axis is empty or not fixed", ",8]", ",n]", HALVES,
                "low, high = Split<axis=2>(x, Concat<axis=0>([1], Sub(Shape<start=2>(x), 1)));");
    assert_miss(turn, "the tables differ in shape", "s: f32[2,8]", "s: f32[1,8]");
    assert_miss(turn, "the tables have another width", "f32[2,8]", "f32[2,1]");
    assert_miss(turn, "the tables may enlarge what is rotated", "f32[2,2,8]", "f32[2,1,8]");
}

static void pairs_must_be_stacked_back_as_they_were(void **state)
{
    rule_example turn = example_of("rotary-interleaved",
                                   INPUTS "even = Slice(x, [0], [8], [2], [2]); odd = Slice(x, [1], [8], [2], [2]);"
                                          "pairs = Concat<axis=3>(Unsqueeze(Neg(odd), [3]), Unsqueeze(even, [3]));"
                                          "y = Add(Mul(x, c), Mul(Reshape(pairs, [2, 2, 8]), s))");
    assert_miss(turn, "the parts are not stacked as columns", "[3])", "[2])");
    assert_miss(turn, "the parts are joined along another axis", "axis=3", "axis=2");
    assert_miss(turn, "the stacked pairs take another shape", "[2, 2, 8]", "[2, 1, 2, 8]");
}

static void half_tables_must_fit_the_halves(void **state)
{
    rule_example turn = example_of(
        "rotary-half-tables", "input x: f32[2,2,8], c: f32[2,4], s: f32[2,4]; output y;" HALVES
                              "y = Concat<axis=2>(Sub(Mul(low, c), Mul(high, s)), Add(Mul(high, c), Mul(low, s)))");
    assert_miss(turn, "the parts are joined along another axis", "axis=2", "axis=1");
    assert_miss(turn, "the tables have another width", "[2,4]", "[2,1]");
}

static void a_rotation_moves_only_before_a_transpose_of_whole_heads(void **state)
{
    rule_example turn = example_of("rotary-transpose",
                                   "input q: f32[2,2,8,8], c: f32[8], s: f32[8]; x = Transpose<perm=[0, 2, 1, 3]>(q);"
                                   "low, high = Split<axis=-1>(x, [4, 4]);"
                                   "y = Add(Mul(x, c), Mul(Concat<axis=-1>(Neg(high), low), s)); output y");
    assert_miss(turn, "what is rotated is not a tensor of heads", "[2,2,8,8]", "[2,8,8]", "0, 2, 1, 3", "1, 0, 2");
    assert_miss(turn, "the Transpose moves the rotated axis", "0, 2, 1, 3", "0, 1, 3, 2");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(halves_must_be_those_of_what_is_rotated),
        cmocka_unit_test(pairs_must_be_stacked_back_as_they_were),
        cmocka_unit_test(half_tables_must_fit_the_halves),
        cmocka_unit_test(a_rotation_moves_only_before_a_transpose_of_whole_heads),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
