#include "tests/support/rules.h"
#include "tests/support/sessions.h"

#define INT8 OPTIONS(.threads = 1, .precision = CLIKA_PRECISION_INT8)

static void assert_stays(const char *source, const char *rule, const char *reason)
{
    assert_declines_with(source, NULL, INT8, rule, reason);
}

static const char *product_with(int depth, const char *weights)
{
    return text("input x: f32[2,%d]; y = MatMul(x, %s); output y", depth, weights);
}

static void small_and_computed_matrices_stay_in_floats(void **state)
{
    need_tuned_kernels();
    const char *rule = "round-product";
    const char *small = "the matrix is too small to gain from rounding";
    assert_fires_with(product_with(64, "f32[64,128]{random}"), NULL, INT8, rule);
    assert_stays(product_with(63, "f32[63,140]{random}"), rule, small);
    assert_stays(product_with(300, "f32[300,31]{random}"), rule, small);
    assert_stays(product_with(64, "f32[64,127]{random}"), rule, small);
    assert_stays(product_with(64, "Relu(f32[64,128]{random})"), rule,
                 "the weights have one sign, as filters and masks do");
    assert_stays(product_with(64, "Sin(f32[64,128]{random -99 99})"), rule, "the weights look like sines");
}

static const char *gather_from(const char *table, int axis)
{
    return text("input i: i64[5]; y = Gather<axis=%d>(%s, i); output y", axis, table);
}

static void only_large_tables_of_floats_are_rounded(void **state)
{
    need_tuned_kernels();
    const char *rule = "round-table";
    const char *table = "f32[1000,64]{random}";
    assert_fires_with(gather_from(table, 0), NULL, INT8, rule);
    assert_declines_with(gather_from(table, 0), NULL, OPTIONS(.precision = CLIKA_PRECISION_INT8, .kernels = "openblas"),
                         rule, "these kernels take no packed tables");
    assert_stays(gather_from("f64[1000,64]{random}", 0), rule, "the table is not of f32 or halves");
    assert_stays(gather_from(table, 1), rule, "the Gather takes no rows of a matrix");
    assert_stays(gather_from("f32[1000,64,1]{random}", 0), rule, "the Gather takes no rows of a matrix");
    assert_stays(gather_from("f32[999,64]{random}", 0), rule, "the table is too small to gain from rounding");
    assert_stays(gather_from("f32[1000,63]{random}", 0), rule, "the table is too small to gain from rounding");
}

#define DECODED "DequantizeLinear<axis=0, block_size=32>(i8[128,128]{random}, f32[4,128]{random})"

static void codes_stay_packed_in_whole_groups(void **state)
{
    need_tuned_kernels();
    rule_example kept = example_of("keep-codes", product_with(128, DECODED));
    assert_miss_untuned(kept, "these kernels take no packed codes");
    assert_miss(kept, "the codes are no integers of 4 or 8 bits", "i8", "i16");
    assert_miss(kept, "the codes are no matrix", "i8[", "i8[1,", "f32[4,", "f32[1,4,", "axis=0", "axis=1");
    assert_miss(kept, "the codes are too few to gain from staying packed", "128]{", "127]{");
    assert_miss(kept, "the sums are not whole groups of 32", "2,128", "2,144", "[128,", "[144,", "[4,", "[5,");
    assert_miss(kept, "the blocks are not whole groups of 32", "=32", "=16", "[4,", "[8,");
    const char *crosswise = "the scales are for neither columns nor blocks of a column";
    assert_miss(kept, crosswise, "axis=0", "axis=1", "[4,128]", "[128,4]");
    assert_miss(kept, crosswise, ", block_size=32", "", "[4,128]", "[128]");
    assert_stays(kept.source, kept.rule, "the bytes are rounded anew, for an integer product");
    example_of("keep-turned-codes", product_with(128, "Transpose(DequantizeLinear(u4[128,128]{random}, 0.5))"));
}

static void codes_of_halves_stay_packed_too(void **state)
{
    need_tuned_kernels();
    rule_example widened =
        example_of("keep-widened-codes", "input x: f32[2,128]; w = DequantizeLinear(i4[128,128]{random}, f16[]{0.5})\n"
                                         "y = MatMul(Cast<to=f16>(Round(x)), w); output y");
    assert_miss(widened, "the model itself casts the decoded weights", "Cast<to=f16>(Round(x)), w",
                "x, Cast<to=f32>(w)");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(small_and_computed_matrices_stay_in_floats),
        cmocka_unit_test(only_large_tables_of_floats_are_rounded),
        cmocka_unit_test(codes_stay_packed_in_whole_groups),
        cmocka_unit_test(codes_of_halves_stay_packed_too),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
