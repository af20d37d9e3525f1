#include "tests/support/rules.h"

/* The steps make q, or k and v, of 2 items, 4 heads, 4 tokens and a size of 4. */
static rule_example absorbing(const char *steps)
{
    need_tuned_kernels();
    return example_of("attention-operands", text("%s; y = Attention<scale=0.5>(q, k, v); output y", steps));
}

#define KEYS "input k: f32[2,4,4,4], v: f32[2,4,4,4];"

static void transposes_must_keep_each_head_together(void **state)
{
    const char *moves = "the Transpose moves the elements of a head";
    rule_example before = absorbing(KEYS "input x: f32[2,4,4,4]; q = Transpose<perm=[0, 2, 1, 3]>(x)");
    assert_miss(before, moves, "2, 1, 3]", "1, 3, 2]");

    rule_example after =
        example_of("attention-transpose", KEYS "input q: f32[2,4,4,4];"
                                               "y = Transpose<perm=[0, 2, 1, 3]>(Attention(q, k, v)); output y");
    assert_miss(after, moves, "2, 1, 3]", "1, 3, 2]");
    assert_miss(after, "the rank of the transposed heads is unknown", "v: f32[2,4,4,4]", "v: f32[2,4,5,4], c: bool[]",
                "y = ", "y = Loop<body={input i: i64[], on: bool[]; t = ", "; output y",
                "; output on, t}>(2, c); output y");
}

static void factors_must_fit_the_scale(void **state)
{
    rule_example scaled = absorbing(KEYS "input x: f32[2,4,4,4]; q = Mul(f32[1]{2}, x)");
    assert_miss(scaled, "the operand is not scaled by a single number", "f32[1]{2}", "f32[4]{random}");
    assert_miss(scaled, "the operand is not scaled by a single number", "Mul", "Div");
    assert_miss(scaled, "the attention's scale would be beyond the range of f32", "{2}", "{0}");
    assert_miss(scaled, "the attention's own scale is known only during the run", "<scale=0.5>", "", ",4]", ",n]");
    assert_miss(scaled, "the factor may change the operand's shape", "f32[1]", "f32[1,1,1,1]", "[2,4,4,4]", "[1,4,4,4]",
                "x: f32[1,", "x: f32[");
}

#define COLUMNS "c = Slice(x, [16], [32], [2], [1])"

static void columns_must_be_whole_heads(void **state)
{
    rule_example cut = absorbing(KEYS "input x: f32[2,4,48]; " COLUMNS ";"
                                      "q = Transpose<perm=[0, 2, 1, 3]>(Reshape(c, [2, 4, 4, 4]))");
    assert_miss(cut, "the columns are not neighbours", "[32], [2], [1]", "[48], [2], [2]");
    assert_miss(cut, "the columns start within a head", "[16], [32]", "[18], [34]");
    assert_miss(cut, "the projection is not made of whole heads", "48]", "50]");
    assert_miss(cut, "the heads of a token are not just its columns", "[2,4,48]", "[2,2,48]", "[32]", "[48]");
    assert_miss(cut, "the columns are cut from another axis than the heads", "Transpose<perm=[0, 2, 1, 3]>",
                "Identity");
    assert_miss(cut, "the operand is only some heads already", "Slice(x,", "Slice(Slice(x, [4], [44], [2]),");
    assert_miss(cut, "the columns are none, or not fixed", "[32]", "[16]", "[2, 4, 4, 4]", "[2, 4, -1, 4]");
    assert_miss(cut, "the heads are empty, or their size is not fixed", "[2,4,48]", "[2,n,48]", "[2, 4, 4, 4]",
                "[2, 3, 4, -1]");
    assert_miss(cut, "the projection's width is not fixed, or too large", "48]", "n]", COLUMNS,
                "c, rest = Split<axis=2>(x, Concat<axis=0>([16], Sub(Shape<start=2>(x), 16)))");
    assert_miss(cut, "the projection's width is not fixed, or too large", "48]", "17179869200]", "f32[2,", "f32[0,",
                "[2, 4, 4, 4]", "[0, 4, 4, 4]");
    assert_miss(cut, "the shape of the heads is known only during the run", "input x: f32[2,4,48]",
                "input all: f32[2,4,48], keep: bool[4]; x = Compress<axis=1>(all, keep)", "[2, 4, 4, 4]",
                "[2, 0, 4, 4]");
}

#define STACK "[2, 0, 3, 1, 4]"

static void a_stack_must_hold_the_operands_side_by_side(void **state)
{
    rule_example stack =
        absorbing(KEYS "input x: f32[2,4,4,4,4]; all = Transpose<perm=" STACK ">(x); q = Gather(all, 1)");
    assert_miss(stack, "the operands are not stacked just outside their heads", STACK, "[1, 0, 3, 2, 4]");
    assert_miss(stack, "the stack moves the elements of a head", STACK, "[2, 0, 3, 4, 1]");
    assert_miss(stack, "the stack has its heads on another axis", STACK, "[2, 0, 1, 3, 4]");
    assert_miss(stack, "the operand's index does not count from the start of the stack", "all, 1", "all, -1");
    assert_miss(stack, "the number of the stack's heads is not fixed", "[2,4,4,4,4]", "[2,4,n,4,4]");
    assert_miss(stack, "the stack has no heads, or too many", "[2,4,4,4,4]", "[2,4,4,0,4]");
    assert_miss(stack, "the stack has no heads, or too many", "[2,4,4,4,4]", "[2,0,4294967296,4,4]", "all, 1",
                "all, 4294967295");
    const char *split = "a, b, c, d = Split<num_outputs=4>(all); q = Reshape(b, [2, 4, 4, 4])";
    assert_miss(stack, "the operand is reshaped as it leaves the stack", "q = Gather(all, 1)", split, "[2,4,4,4,4]",
                "[4,2,4,4,4]");
    assert_miss(stack, "the stack of operands has another rank than 5", "q = Gather(all, 1)", split, "[2,4,4,4,4]",
                "[8,4,4,4]", STACK, "[2, 0, 1, 3]");
}

static void keys_and_values_must_repeat_each_head_in_a_row(void **state)
{
    rule_example grouped = absorbing("input q: f32[2,4,4,4], a: f32[2,2,1,4,4], b: f32[2,2,1,4,4];"
                                     "k = Reshape(Expand(a, [2, 2, 2, 4, 4]), [2, 4, 4, 4]);"
                                     "v = Reshape(Expand(b, [2, 2, 2, 4, 4]), [2, 4, 4, 4])");
    assert_miss(grouped, "a head's copies are not next to it", "[2,2,1,", "[2,1,2,");
    assert_miss(grouped, "more than the heads is repeated", "[2,2,1,", "[1,2,1,");
    assert_miss(grouped, "the repeated heads have another rank", "[2,2,1,", "[2,1,");
    assert_miss(grouped, "of keys and values, only one repeats its heads", "v = Reshape(Expand(b, [2, 2, 2, 4, 4]),",
                "v = Reshape(Neg(q),");
    assert_miss(grouped, "keys and values are repeated differently", "b: f32[2,2,", "b: f32[2,1,", "b, [2, 2, 2,",
                "b, [2, 1, 4,");
    assert_miss(grouped, "the copies are merged with another axis than the heads", "[2, 4, 4, 4]", "[2, 2, 8, 4]");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(transposes_must_keep_each_head_together),
        cmocka_unit_test(factors_must_fit_the_scale),
        cmocka_unit_test(columns_must_be_whole_heads),
        cmocka_unit_test(a_stack_must_hold_the_operands_side_by_side),
        cmocka_unit_test(keys_and_values_must_repeat_each_head_in_a_row),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
