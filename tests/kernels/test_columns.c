#include "tests/support/testing.h"

static void col2im_sums_overlapping_blocks_and_drops_the_padding(void **state)
{
    const char *model = "input x: i32[1, 2, ?]; y = Col2Im<pads=[1, 0]>(x, [3], [2]); output y";
    assert_computes(model, "i32[1,2,3]{1, 2, 3, 10, 20, 30}", "i32[1,1,3]{12, 23, 30}");
    assert_refuses(model, "i32[1,2,2]{1, 2, 3, 4}", CLIKA_INVALID_INPUT, "2 columns for 3 blocks");
}

static void col2im_places_strided_and_dilated_blocks(void **state)
{
    const char *model =
        "input x: f32[1, 2, 3]; y = Col2Im<strides=[2], dilations=[3], pads=[1, 1]>(x, [6], [2]); output y";
    assert_computes(model, "f32[1,2,3]{1, 2, 3, 10, 20, 30}", "f32[1,1,6]{0, 2, 10, 3, 20, 0}");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(col2im_sums_overlapping_blocks_and_drops_the_padding),
        cmocka_unit_test(col2im_places_strided_and_dilated_blocks),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
