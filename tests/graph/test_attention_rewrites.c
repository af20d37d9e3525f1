#include "tests/support/testing.h"

#define BINDINGS "b=1:2:4, n=1:20:200"
#define LOWEST "-3.4028234663852886e38"

/* The steps make y from q, k and v, which are [b, n, 2, 8], and from m, which is [b, 1, n, n]. */
static void assert_becomes(const char *steps, const char *operators)
{
    const char *model =
        text("input q: f32[b,n,2,8]; input k: f32[b,n,2,8]; input v: f32[b,n,2,8]; input m: f32[b,1,n,n];"
             "qh = Transpose<perm=[0, 2, 1, 3]>(q); kh = Transpose<perm=[0, 2, 1, 3]>(k);"
             "vh = Transpose<perm=[0, 2, 1, 3]>(v); kt = Transpose<perm=[0, 2, 3, 1]>(k); %s; output y",
             steps);
    if (operators && has_tuned_kernels())
        assert_operators(model, BINDINGS, operators);
    static const int lengths[] = {1, 3, 75};
    for (size_t i = 0; i < COUNT_OF(lengths); i++) {
        const char *heads = text("f32[2,%d,2,8]", lengths[i]);
        assert_matches_unoptimized(model, BINDINGS,
                                   text("%s{random}; %s{random -2 2}; %s{random -3 3}; f32[2,1,%d,%d]{random}", heads,
                                        heads, heads, lengths[i], lengths[i]),
                                   1e-5);
    }
}

static void the_scale_may_stand_anywhere(void **state)
{
    static const char *const scores[] = {
        "MatMul(qh, kt)",
        "Add(Mul(MatMul(qh, kt), 0.3), m)",
        "Add(m, Div(MatMul(qh, Transpose<perm=[0, 1, 3, 2]>(kh)), 3.0))",
        "Add(MatMul(Mul(qh, 0.6), Mul(kt, 0.6)), m)",
        "MatMul(Transpose<perm=[0, 2, 1, 3]>(Div(q, 2.0)), kt)",
        "Add(Mul(Tanh(Div(Mul(MatMul(qh, kt), 0.7), 1.5)), 1.5), m)",
    };
    for (size_t i = 0; i < COUNT_OF(scores); i++)
        assert_becomes(text("y = Transpose<perm=[0, 2, 1, 3]>(MatMul(Softmax(%s), vh))", scores[i]), "clika.Attention");
}

static void any_order_of_the_leading_axes_is_absorbed(void **state)
{
    assert_becomes("y = Transpose<perm=[2, 0, 1, 3]>(MatMul(Softmax(MatMul(qh, kt)), vh))", "clika.Attention");
    assert_becomes("y = Transpose<perm=[0, 1, 3, 2]>(MatMul(Softmax(MatMul(qh, kt)), vh))",
                   "Transpose, clika.Attention");
}

static void masks_may_select_and_add_up(void **state)
{
    assert_becomes("s = Where(Less(m, 0.0), MatMul(qh, kt), " LOWEST "); y = MatMul(Softmax(Add(s, m)), vh)",
                   "Add, Less, Where, clika.Attention");
    assert_becomes("s = Where(Less(m, 0.0), " LOWEST ", Add(MatMul(qh, kt), m)); y = MatMul(Softmax(s), vh)",
                   "Less, Where, clika.Attention");
}

/* Query i sees the keys i - 40 to i - 10, so the first ten see none. */
#define BAND                                                                       \
    "at = Range(0, Gather(Shape(q), 1), 1); behind = Sub(Unsqueeze(at, [1]), at);" \
    "seen = And(GreaterOrEqual(behind, 10), LessOrEqual(behind, 40));"

static void fully_masked_rows_equal_the_unfused_ones(void **state)
{
    static const char *const fills[] = {LOWEST, "f32[]{-inf}", "-1e30", "-1e20"};
    for (size_t i = 0; i < COUNT_OF(fills); i++)
        assert_becomes(text(BAND "y = MatMul(Softmax(Add(MatMul(qh, kt), Where(seen, 0.0, %s))), vh)", fills[i]), NULL);
}

/* Heads of size 64 have a loop of their own. Each row's mask keeps the keys from low to high, which may be none. */
static void few_queries_stream_a_cache_that_is_stored_by_token(void **state)
{
    const char *model =
        "input q: f32[b,h,n,d]; input k: f32[t,b,h,d]; input low: i64[b,1,n,1]; input high: i64[b,1,n,1];"
        "at = Range(0, Gather(Shape(k), 0), 1);"
        "mask = Where(And(GreaterOrEqual(at, low), Less(at, high)), 0.0, " LOWEST ");"
        "p = Softmax(Add(MatMul(q, Transpose<perm=[1, 2, 3, 0]>(k)), mask));"
        "y = MatMul(p, Transpose<perm=[1, 2, 0, 3]>(Neg(k))); output y";
    const char *bindings = "b=1:1:2, h=1:3:40, n=1:1:3, d=1:64:64, t=1:100:1100";
    if (has_tuned_kernels())
        assert_operators(model, bindings, "And, GreaterOrEqual, Less, Neg, Range, Where, clika.Attention");
    static const struct {
        int heads, queries, size, keys;
    } cases[] = {{3, 1, 64, 1100}, {3, 3, 21, 301}, {35, 2, 3, 130}, {2, 1, 64, 67}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const char *limits = text("i64[2,1,%d,1]", cases[i].queries);
        const char *operands = text("f32[2,%d,%d,%d]{random}; f32[%d,2,%d,%d]{random}", cases[i].heads,
                                    cases[i].queries, cases[i].size, cases[i].keys, cases[i].heads, cases[i].size);
        assert_matches_unoptimized(
            model, bindings, text("%s; %s{random 0 30}; %s{random 31 %d}", operands, limits, limits, cases[i].keys),
            1e-5);
        assert_matches_unoptimized(model, bindings,
                                   text("%s; %s{random 40 50}; %s{random 35 47}", operands, limits, limits), 1e-5);
    }
}

static void a_guard_against_nan_weights_is_absorbed(void **state)
{
    assert_becomes("p = Softmax(Add(MatMul(qh, kt), Where(Less(m, 0.0), 0.0, f32[]{-inf})));"
                   "y = MatMul(Where(IsNaN(p), 0.0, p), vh)",
                   "Less, Where, clika.Attention");
}

static void heads_may_be_stacked_with_the_batch(void **state)
{
    const char *stacked = "n = Shape<start=1, end=2>(q); three = Concat<axis=0>([-1], n, [8]);"
                          "s = MatMul(Reshape(qh, three), Transpose<perm=[0, 2, 1]>(Reshape(kh, three)));"
                          "y = Reshape(MatMul(Softmax(%s), Reshape(vh, three)), Shape(qh))";
    assert_becomes(text(stacked, "s"), "clika.Attention");
    assert_becomes(text(stacked, "Reshape(Add(Reshape(s, Concat<axis=0>([-1, 2], n, n)), m), Shape(s))"),
                   "clika.Attention");
}

static void keys_may_be_transposed_as_a_stack(void **state)
{
    assert_becomes(
        "n = Shape<start=1, end=2>(q); t = Transpose<perm=[0, 2, 1]>(Reshape(kh, Concat<axis=0>([-1], n, [8])));"
        "y = MatMul(Softmax(MatMul(qh, Mul(Reshape(t, Shape(kt)), 0.5))), vh)",
        "clika.Attention");
}

static const char *with_repeated_heads(int axis, const char *copies)
{
    const char *repeat = "Reshape(Expand(Unsqueeze(%s, [%d]), %s), Shape(wide))";
    return text("wide = Concat<axis=1>(qh, Neg(qh)); t = Transpose<perm=[0, 1, 3, 2]>(%s);"
                "y = MatMul(Softmax(MatMul(wide, t)), %s)",
                text(repeat, "kh", axis, copies), text(repeat, "vh", axis, copies));
}

static void grouped_heads_are_not_repeated(void **state)
{
    assert_becomes(with_repeated_heads(2, "[1, 1, 2, 1, 1]"), "Concat, Neg, Transpose, clika.Attention");
    assert_becomes("one = ReduceSum(kh, [1]); y = MatMul(Softmax(MatMul(qh, Transpose<perm=[0, 1, 3, 2]>(one))), one)",
                   "ReduceSum, Transpose, clika.Attention");
}

static void heads_repeated_in_turn_are_no_group(void **state)
{
    assert_becomes(with_repeated_heads(1, "[1, 2, 1, 1, 1]"),
                   "Concat, Expand*2, Neg, Reshape*2, Transpose*3, Unsqueeze*2, clika.Attention");
}

static void columns_of_one_projection_are_read_in_place(void **state)
{
    const char *steps = "all = Reshape(Concat<axis=2>(q, k, v), [0, 0, 48]); %s;"
                        "y = Attention<q_num_heads=2, kv_num_heads=2>(first, second, third)";
    assert_becomes(text(steps, "third, first, second = Split<axis=2, num_outputs=3>(all)"),
                   "Concat, Reshape, clika.Attention");
    assert_becomes(text(steps, "first = Slice(all, [4], [20], [2]); second = Slice(all, [8], [40], [2], [2]);"
                               "third = Slice(all, [-16], [48], [-1])"),
                   "Concat, Reshape*4, Slice*2, clika.Attention");
}

static void a_stack_of_queries_keys_and_values_is_read_in_place(void **state)
{
    const char *steps =
        "all = Transpose<perm=[2, 0, 3, 1, 4]>(Reshape(Concat<axis=2>(q, k, v), [0, 0, 3, 2, 8])); %s;"
        "s = MatMul(Mul(first, 0.3), Transpose<perm=[0, 1, 3, 2]>(second)); y = MatMul(Softmax(s), third)";
    assert_becomes(text(steps, "first = Gather(all, 0); second = Gather(all, 2); third = Gather(all, 1)"),
                   "Concat, clika.Attention");
    assert_becomes(text(steps, "s0, s1, s2 = Split<num_outputs=3>(all);"
                               "first = Squeeze(s1, [0]); second = Squeeze(s0, [0]); third = Squeeze(s2, [0])"),
                   "Concat, clika.Attention");
}

static void masks_may_see_the_scores_in_other_stacks(void **state)
{
    assert_becomes("s = Add(MatMul(qh, kt), m); windows = Add(Unsqueeze(s, [2]), f32[2,1,1,1]{random});"
                   "y = MatMul(Softmax(Squeeze(windows, [2])), vh)",
                   "Add, Expand, Reshape*2, clika.Attention");
}

static void near_misses_stay_spelled_out(void **state)
{
    const char *unfused = "MatMul*2, Softmax, Transpose*3";
    assert_becomes("y = MatMul(Softmax<axis=2>(MatMul(qh, kt)), vh)", unfused);
    assert_becomes("p = Softmax(MatMul(qh, kt)); y = Concat<axis=3>(MatMul(p, vh), p)", text("Concat, %s", unfused));
    assert_becomes("y = MatMul(Softmax(Mul(MatMul(qh, kt), m)), vh)", "MatMul*2, Mul, Softmax, Transpose*3");
    assert_becomes("y = MatMul(Softmax(Where(Less(m, 0.0), MatMul(qh, kt), -2.0)), vh)",
                   text("Less, %s, Where", unfused));
}

/* ---- Rotary embedding ---- */

#define TABLES "c = ReduceSum(kh, [1]); s = ReduceSum(vh, [1]);"
#define HALVES "low = Slice(qh, [0], [4], [3]); high = Slice(qh, [4], [99], [-1]);"

static void rotation_by_halves_is_recognised(void **state)
{
    const char *rotated = "r = Add(Mul(qh, c), Mul(Concat<axis=-1>(Neg(high), low), s));"
                          "y = Transpose<perm=[0, 2, 1, 3]>(r)";
    const char *operators = "ReduceSum*2, Reshape*2, Transpose*2, clika.Rotary";
    assert_becomes(text(TABLES HALVES "%s", rotated), operators);
    assert_becomes(text(TABLES "low, high = Split<axis=3, num_outputs=2>(qh); %s", rotated), operators);
}

static void rotation_with_tables_of_half_width_is_recognised(void **state)
{
    assert_becomes("const c = f32[4]{random}; const s = f32[4]{random}; low, high = Split<axis=3, num_outputs=2>(q);"
                   "y = Concat<axis=3>(Sub(Mul(low, c), Mul(high, s)), Add(Mul(low, s), Mul(high, c)))",
                   "clika.Rotary");
}

static void interleaved_rotation_is_recognised(void **state)
{
    assert_becomes("even = Slice(q, [0], [8], [3], [2]); odd = Slice(q, [1], [8], [3], [2]);"
                   "pairs = Concat<axis=-1>(Unsqueeze(Neg(odd), [-1]), Unsqueeze(even, [-1]));"
                   "y = Add(Mul(q, k), Mul(Reshape(pairs, Shape(q)), v))",
                   "clika.Rotary");
}

static void halves_in_their_own_order_are_no_rotation(void **state)
{
    assert_becomes(
        "low, high = Split<axis=3, num_outputs=2>(q); y = Add(Mul(q, k), Mul(Concat<axis=3>(Neg(low), high), v))",
        "Add, Concat, Mul*2, Neg, Split");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_scale_may_stand_anywhere),
        cmocka_unit_test(any_order_of_the_leading_axes_is_absorbed),
        cmocka_unit_test(masks_may_select_and_add_up),
        cmocka_unit_test(fully_masked_rows_equal_the_unfused_ones),
        cmocka_unit_test(few_queries_stream_a_cache_that_is_stored_by_token),
        cmocka_unit_test(a_guard_against_nan_weights_is_absorbed),
        cmocka_unit_test(heads_may_be_stacked_with_the_batch),
        cmocka_unit_test(keys_may_be_transposed_as_a_stack),
        cmocka_unit_test(grouped_heads_are_not_repeated),
        cmocka_unit_test(heads_repeated_in_turn_are_no_group),
        cmocka_unit_test(columns_of_one_projection_are_read_in_place),
        cmocka_unit_test(a_stack_of_queries_keys_and_values_is_read_in_place),
        cmocka_unit_test(masks_may_see_the_scores_in_other_stacks),
        cmocka_unit_test(near_misses_stay_spelled_out),
        cmocka_unit_test(rotation_by_halves_is_recognised),
        cmocka_unit_test(rotation_with_tables_of_half_width_is_recognised),
        cmocka_unit_test(interleaved_rotation_is_recognised),
        cmocka_unit_test(halves_in_their_own_order_are_no_rotation),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
