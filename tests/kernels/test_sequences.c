/* Positions and sizes are inputs here, so that the sequences last until the run. */
#include "tests/support/testing.h"

static const char three_items[] =
    "input at: i64[], x: f32[n]; list = SequenceConstruct(f32[1]{1}, x, f32[2]{4, 5}); y = %s; output y";

static void check_at(const char *expression, int position, const char *expected)
{
    assert_computes(text(three_items, expression), text("i64[]{%d}; f32[2]{2, 3}", position), expected);
}

static void refuse_at(const char *expression, int position)
{
    assert_refuses(text(three_items, expression), text("i64[]{%d}; f32[2]{2, 3}", position), CLIKA_INVALID_INPUT,
                   text("position %d is outside a sequence of 3", position));
}

static void an_item_is_found_from_either_end(void **state)
{
    check_at("SequenceAt(list, at)", 1, "f32[2]{2, 3}");
    check_at("SequenceAt(list, at)", -3, "f32[1]{1}");
    refuse_at("SequenceAt(list, at)", 3);
    refuse_at("SequenceAt(list, at)", -4);
}

static void insertion_may_also_go_past_the_end(void **state)
{
    const char *inserted = "ConcatFromSequence<axis=0>(SequenceInsert(list, f32[1]{9}, at))";
    check_at(inserted, 0, "f32[6]{9, 1, 2, 3, 4, 5}");
    check_at(inserted, -1, "f32[6]{1, 2, 3, 9, 4, 5}");
    check_at(inserted, 3, "f32[6]{1, 2, 3, 4, 5, 9}");
    refuse_at(inserted, 4);
}

static void erasing_leaves_the_original_whole(void **state)
{
    const char *both = "Concat<axis=0>(ConcatFromSequence<axis=0>(SequenceErase(list, at)), SequenceAt(list, at))";
    check_at(both, 1, "f32[5]{1, 4, 5, 2, 3}");
    check_at(both, -3, "f32[5]{2, 3, 4, 5, 1}");
    check_at("SequenceAt(SequenceErase(SequenceErase(list, at)), -1)", 0, "f32[2]{2, 3}");
    refuse_at("ConcatFromSequence<axis=0>(SequenceErase(list, at))", 3);
}

static void a_split_takes_one_size_or_a_list(void **state)
{
    const char *model = "input x: f32[2,3], sizes: i64; list = SplitToSequence<axis=-1>(x, sizes)\n"
                        "count = SequenceLength(list); last = SequenceAt(list, -1); output count, last";
    const char *x = "f32[2,3]{1, 2, 3, 4, 5, 6}";
    assert_computes(model, text("%s; i64[]{2}", x), "i64[]{2}; f32[2,1]{3, 6}");
    assert_computes(model, text("%s; i64[3]{1, 0, 2}", x), "i64[]{3}; f32[2,2]{2, 3, 5, 6}");
    assert_refuses(model, text("%s; i64[2]{1, 1}", x), CLIKA_INVALID_INPUT, "total");
    assert_refuses(model, text("%s; i64[]{0}", x), CLIKA_INVALID_INPUT, "parts of 0");
}

static void unstacking_and_stacking_on_another_axis_transposes(void **state)
{
    const char *model =
        "input x: %s[n,2]; y = ConcatFromSequence<axis=-1, new_axis=1>(SplitToSequence<keepdims=0>(x))\n"
        "output y";
    assert_computes(text(model, "u8"), "u8[3,2]{1, 2, 3, 4, 5, 6}", "u8[2,3]{1, 3, 5, 2, 4, 6}");
    assert_computes(text(model, "string"), "string[2,2]{\"a\", \"b\", \"c\", \"\"}",
                    "string[2,2]{\"a\", \"c\", \"b\", \"\"}");
    assert_refuses(text(model, "u8"), "u8[0,2]{}", CLIKA_INVALID_INPUT, "the sequence is empty");
}

static void a_map_runs_its_body_on_each_item(void **state)
{
    assert_computes(
        "input x: f32[n]\n"
        "mapped = SequenceMap<body={input a: f32, b: f32; c = Mul(a, b); output c}>(SplitToSequence(x), 10.0)\n"
        "y = ConcatFromSequence<axis=0>(mapped); output y",
        "f32[3]{1, 2, 3}", "f32[3]{10, 20, 30}");
}

static void an_optional_gives_back_what_it_holds(void **state)
{
    assert_computes("input x: f32[n]; full = Optional(x); y = OptionalGetElement(full)\n"
                    "a = OptionalHasElement(full); b = OptionalHasElement(Optional<type=f32[1]>()); output y, a, b",
                    "f32[2]{1, 2}", "f32[2]{1, 2}; bool[]{1}; bool[]{0}");
    assert_refuses("input c: bool[]; full = Optional(1.0); none = Optional<type=f32[]>()\n"
                   "y = OptionalGetElement(If<then_branch={output full}, else_branch={output none}>(c)); output y",
                   "bool[]{0}", CLIKA_INVALID_INPUT, "holds nothing");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_item_is_found_from_either_end),
        cmocka_unit_test(insertion_may_also_go_past_the_end),
        cmocka_unit_test(erasing_leaves_the_original_whole),
        cmocka_unit_test(a_split_takes_one_size_or_a_list),
        cmocka_unit_test(unstacking_and_stacking_on_another_axis_transposes),
        cmocka_unit_test(a_map_runs_its_body_on_each_item),
        cmocka_unit_test(an_optional_gives_back_what_it_holds),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
