#include "tests/support/rules.h"

static void an_operand_joins_only_where_that_saves_a_pass(void **state)
{
    rule_example chain = example_of("formula", "input x: f32[4,5], z: f32[4,5]; t = Exp(x); y = Add(t, z); output y");
    assert_miss(chain, "the operand is needed elsewhere too", "output y", "output y, t");
    assert_miss(chain, "the operand may broadcast, and would be worked out again and again", "x: f32[4,5]",
                "x: f32[5]");
    assert_miss(chain, "the operand is worked out in an outer block", "z: f32[4,5]", "z: f32[4,5], c: bool[]",
                "Add(t, z)", "If<then_branch={a = Add(t, z); output a}, else_branch={output z}>(c)");

    const char *no_loop = "the operator is no vector loop over f32 of a planned shape";
    assert_miss(chain, no_loop, "f32", "f64");
    assert_miss(chain, no_loop, "Add", "Less");
    assert_miss(chain, no_loop, "f32[4,5]", "f32");
    assert_miss(chain, no_loop, "z: f32[4,5]", "z: f32[]", "Add", "Clip");
}

static void a_formula_has_room_for_only_so_much(void **state)
{
    const char *steps = "x";
    for (int i = 0; i < 12; i++)
        steps = text("Sin(%s)", steps);
    assert_declines(text("input x: f32[9]; y = %s; output y", steps), NULL, "formula", "the formula is full");
    const char *inputs = "x";
    for (int i = 0; i < 8; i++)
        inputs = text("Add(%s, f32[9]{random seed %d})", inputs, i + 1);
    assert_declines(text("input x: f32[9]; y = %s; output y", inputs), NULL, "formula", "the formula is full");
}

static void a_product_and_a_sum_agree_in_every_arrangement(void **state)
{
    static const char *const shapes[] = {"3,37", "37", "3,1", ""};
    static const char *const forms[] = {"Add(Mul(x, s), b)", "Add(b, Mul(s, x))", "Relu(Add(Mul(Neg(x), s), b))"};
    for (size_t i = 0; i < COUNT_OF(shapes) * COUNT_OF(shapes); i++) {
        const char *scale = shapes[i / COUNT_OF(shapes)];
        const char *shift = shapes[i % COUNT_OF(shapes)];
        for (size_t form = 0; form < COUNT_OF(forms); form++)
            example_of("formula",
                       text("input x: f32[3,37], s: f32[%s], b: f32[%s]; y = %s; output y", scale, shift, forms[form]));
    }
}

static void one_hot_rows_become_a_lookup(void **state)
{
    const char *model = "input x: i32[5,1]; y = MatMul(Cast<to=f32>(Equal(x, i32[1,3]{0, 1, 2})), f32[3,2]{1, 2, 3, 4, "
                        "5, 6}); output y";
    assert_computes(model, "i32[5,1]{2, -1, 0, 3, -2147483648}", "f32[5,2]{5, 6, 0, 0, 1, 2, 0, 0, 0, 0}");
    rule_example lookup = example_of("one-hot-product", model);
    const char *not_one = "a row is not one number compared with every key";
    assert_miss(lookup, not_one, "i32[5,1]", "i32[5,3]");
    assert_miss(lookup, not_one, "i32[1,3]", "i32[1,1,3]");

    const char *not_finite = "the weights are no matrix of finite f32";
    assert_miss(lookup, not_finite, "5, 6", "5, inf");
    assert_miss(lookup, not_finite, "f32[3,2]", "f32[2,3,1]");
    assert_miss(lookup, not_finite, "f32", "f64");

    const char *no_count = "the keys do not count the rows of the weights";
    assert_miss(lookup, no_count, "0, 1, 2", "0, 1, 1");
    assert_miss(lookup, no_count, "i32", "u8");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_operand_joins_only_where_that_saves_a_pass),
        cmocka_unit_test(a_formula_has_room_for_only_so_much),
        cmocka_unit_test(a_product_and_a_sum_agree_in_every_arrangement),
        cmocka_unit_test(one_hot_rows_become_a_lookup),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
